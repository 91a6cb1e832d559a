"""AUROC, Brier score and calibration error of some beliefs, each with its interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whyscore.stats import intervals
from whyscore.stats.differences import Floats, Integers
from whyscore.stats.figures import Figure
from whyscore.studies.base.calibrated import Assessment, Bin

BINS = 10
_DRAWS = 2000


def assess(
    truths: Sequence[bool], beliefs: Sequence[float], bounds: Sequence[bool] = ()
) -> Assessment:
    truth, p = np.array(truths, float), np.array(beliefs, float)
    found = Assessment(n=len(p), n_true=int(truth.sum()))
    if not 0 < truth.sum() < len(p):
        found.reason = "it takes both true and false statements that the judge answered"
        return found
    auroc, brier = intervals.auroc(p, truth == 1), intervals.mean((p - truth) ** 2)
    error = _calibration_error(truth, p)
    found.intervals = {"auroc": auroc, "brier": brier, "calibration_error": error}
    found.auroc, found.brier, found.calibration_error = auroc.value, brier.value, error.value
    for n, part in pd.DataFrame({"belief": p, "true": truth}).groupby(_bin(p)):
        one_sided = sum(bounds[i] for i in part.index if bounds)
        means = float(part.belief.mean()), float(part.true.mean())
        found.reliability.append(Bin(int(n) / BINS, len(part), one_sided, *means))
    return found


def _bin(p: Floats) -> Integers:
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], p)


def _calibration_error(truth: Floats, p: Floats) -> Figure:
    """Chance alone gives each bin some error. The margin is how much, by simulation."""
    bins, sizes = np.unique(_bin(p), return_inverse=True, return_counts=True)[1:]
    value = np.abs(np.bincount(bins, p - truth)).sum() / len(p)
    if len(p) < intervals.FEWEST_ROWS:
        return intervals.figure(value, None, len(p))
    # Half a statement more of each label, so that a bin with only one label has noise too.
    true = (np.bincount(bins, truth) + 0.5) / (sizes + 1)
    draws = np.random.default_rng(0).binomial(sizes, true, (_DRAWS, len(sizes)))
    margin = np.quantile(np.abs(draws - sizes * true).sum(axis=1), 1 - intervals.TAIL) / len(p)
    return intervals.figure(value, (max(value - margin, 0), min(value + margin, 1)), len(p))
