"""One condition against the labels, among compounds that are alike in one way or another."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct

from whyscore.properties.evaluation import Selection
from whyscore.stats.differences import Mask, Strata
from whyscore.studies.evidence.placebos import Placebos, Standing, log_ratio
from whyscore.studies.evidence.sample import Sample

Finding = Literal["higher", "lower", "depends", "no_evidence", "inconclusive", "too_few"]

# With fewer on either side, a clustered interval is too narrow to trust.
FEWEST_ITEMS, FEWEST_CLUSTERS = 20, 10
_LEAST_WEIGHT = 5
_STEP = 1.2  # Conditions whose frequencies differ by less share their placebos.


class Comparison(Struct, kw_only=True):
    """The share of label P with a condition, less that without it, within some groups."""

    within: str
    # The groups that hold both kinds, and their compounds.
    n_groups: int | None = 0
    n: int | None = 0
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    risk_ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    q: float | None = None  # Its p, and then that after control of false discoveries.
    placebo_rank: float | None = None
    placebo_band: float | None = None
    placebos: str | None = None
    finding: Finding = "too_few"


class Comparer:
    """Conditions that are known for the same compounds share most of the work."""

    def __init__(self, sample: Sample) -> None:
        self._sample, size = sample, len(sample.groups)
        self._strata = lru_cache(2 * size)(self._new_strata)
        self._placebos = lru_cache(2 * size)(self._new_placebos)

    def _new_strata(self, known: Selection, within: str) -> tuple[Mask, Strata]:
        sample = self._sample
        kept = sample.labelled & known.mask(known.known) & (sample.groups[within] >= 0)
        # A system's compounds differ in their ratio, which must not come back in that way.
        ratios = sample.common_ratios[kept] if within == "system" else None
        return kept, Strata(sample.made[kept], sample.groups[within][kept], ratios)

    def _new_placebos(self, known: Selection, within: str, kind: str, step: int) -> Placebos:
        kept, strata = self._strata(known, within)
        return Placebos(strata, self._sample.traits[kind][kept], min(_STEP**step, 0.5))

    def compare(self, selection: Selection, within: str, structural: bool | None) -> Comparison:
        """With `structural` None, no placebos are drawn."""
        found, known = Comparison(within=within), selection._replace(true=0)
        kept, strata = self._strata(known, within)
        chosen = selection.mask(selection.true)[kept]
        clusterings = [clusters[kept] for clusters in self._sample.clusterings]
        if not (contrast := strata.contrast(chosen, clusterings)):
            return found
        comparable, centred = strata.comparable(chosen), strata.centre(chosen)
        found.n, found.n_groups = int(comparable.sum()), len(np.unique(strata.codes[comparable]))
        found.difference = difference = contrast.difference
        risk = float(centred[chosen] @ strata.outcome[chosen]) / contrast.weight
        found.risk_ratio = _ratio(risk, risk - difference)
        enough = all(
            side.sum() >= FEWEST_ITEMS and np.count_nonzero(np.bincount(c[side])) >= FEWEST_CLUSTERS
            for side in (comparable & chosen, comparable & ~chosen)
            for c in clusterings
        )
        if not (enough and contrast.weight >= _LEAST_WEIGHT and strata.centred[comparable].any()):
            return found
        found.low, found.high = (
            max(difference - contrast.margin, -1),
            min(difference + contrast.margin, 1),
        )
        # Each end of the interval, with the share made overall held as it is.
        share, margins = float(chosen[comparable].mean()), (-contrast.margin, contrast.margin)
        found.ratio_low, found.ratio_high = (
            _ratio(risk + (1 - share) * move, risk - difference - share * move) for move in margins
        )
        found.q, found.finding = contrast.p, "inconclusive"
        standing = None
        if structural is not None and self._sample.has_formulas:
            kind = "space groups" if structural else "amounts" if within == "system" else "elements"
            rarer = chosen if chosen.mean() <= 0.5 else ~chosen
            placebos = self._placebos(known, within, kind, round(math.log(rarer.mean(), _STEP)))
            standing = placebos.standing(
                rarer, difference, log_ratio(risk, difference, contrast.weight)
            )
            found.placebos = kind
        if not standing:  # Random sets of compounds give what the interval already allows for.
            standing, found.placebos = Standing(1 - contrast.p, contrast.margin), "chance"
        found.placebo_rank, found.placebo_band = standing
        return found


def _ratio(risk: float, other: float) -> float | None:
    """Give None for a ratio with no upper end."""
    return max(risk, 0) / other if other > 1e-9 else None
