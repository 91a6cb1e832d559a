"""The ratio itself as a factor. Explanations seldom cite it, and it may move the predictor most."""

from dataclasses import dataclass

import numpy as np

from whyscore.stats.differences import Strata
from whyscore.studies.evidence.effects import Evidence, weigh
from whyscore.studies.evidence.readings import Column, Reading
from whyscore.studies.evidence.sample import Sample


@dataclass
class RatioEvidence:
    commonest: list[str]  # the fewest ratios that cover half of the items
    evidence: Evidence  # on having one of those, which cannot be adjusted for the ratio
    # Of the prediction score's variance at equal label, allowing for the number of ratios.
    variance_explained: float | None


def weigh_ratio(sample: Sample) -> RatioEvidence | None:
    """None without formulas. The ratios are chosen by their counts, never by an outcome."""
    if not sample.has_formulas:
        return None
    counts = np.bincount(sample.ratios[sample.usable])
    ranked = np.argsort(-counts, kind="stable")
    commonest = ranked[: np.searchsorted(np.cumsum(counts[ranked]), counts.sum() / 2) + 1]
    column = Column(["has one of the commonest ratios"])
    readings = Reading((False,), str), Reading((True,), str)
    for common in np.isin(sample.ratios, commonest).tolist():
        column.append(readings[common])
    evidence = weigh(sample.unadjusted(), {"ratio": column})["ratio"]
    return RatioEvidence([sample.ratio_names[n] for n in commonest], evidence, _explained(sample))


def _explained(sample: Sample) -> float | None:
    kept = sample.usable & np.isfinite(sample.scores)
    scores, labels = sample.scores[kept], sample.label_codes[kept]
    by_ratio = Strata(scores, sample.ratios[kept] * 3 + labels)
    # With few items to a ratio, the variance within it cannot be estimated.
    if len(scores) < 2 * len(by_ratio.sizes) or not (total := Strata(scores, labels).variance()):
        return None
    return max(1 - by_ratio.variance() / total, 0.0)
