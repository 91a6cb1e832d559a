"""Figures with 95% intervals that stay within their possible range.

Claims of one explanation are not independent, so a row is always an explanation.

Most intervals follow Korn and Graubard (1998): find how many independent yes-or-no trials would be
as precise as the data, and give the exact binomial interval for that many.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from whyscore.stats.figures import Figure

FEWEST_ROWS = 5  # for an interval
TAIL = 0.025  # on each side
_NEAR_END = 0.1


def figure(value: float | None, span: tuple[float, float] | None, n: float) -> Figure:
    low, high = map(float, span) if span else (None, None)
    return Figure(None if value is None else float(value), low, high, int(n))


def _rescaled(found: Figure, scale: Callable[[float], float]) -> Figure:
    value, low, high = (
        None if x is None else scale(x) for x in (found.value, found.low, found.high)
    )
    return Figure(value, low, high, found.n)


def binomial(share: float, trials: float, tail: float = TAIL) -> tuple[float, float]:
    """Give Clopper and Pearson's interval, for any positive number of trials."""
    yes, no = share * trials, (1 - share) * trials
    low = special.betaincinv(yes, no + 1, tail) if yes > 1e-9 else 0.0
    high = special.betaincinv(yes + 1, no, 1 - tail) if no > 1e-9 else 1.0
    return min(low, share), max(high, share)


def proportion(share: float, n: int) -> Figure:
    """Give a share of `n` independent trials."""
    return figure(share, binomial(share, n), n)


def kappa(agreement: Figure, chance: float) -> Figure:
    """Give Cohen's kappa: the share of like verdicts, on a scale where chance is 0."""
    return _rescaled(agreement, lambda share: max((share - chance) / (1 - chance), -1.0))


def student(free: float, tail: float = TAIL) -> float:
    """Give the critical value of Student's t, with `free` degrees of freedom."""
    return float(special.stdtrit(free, 1 - tail))


def unseen_share(rows: float, tail: float = TAIL) -> float:
    """Give how common a kind of row can be, if this many rows showed none of it."""
    return float(1 - tail ** (1 / rows))


def hides_spread(values: ArrayLike) -> bool:
    """Beliefs pile up at 0 and 1. Rows all at one end do not tell how often the other end comes."""
    least, most = np.min(values), np.max(values)
    return bool(most - least < 1e-12 or most < _NEAR_END or least > 1 - _NEAR_END)


def mean(
    sums: ArrayLike,
    counts: ArrayLike = 1.0,
    *,
    weights: ArrayLike = 1.0,
    strata: ArrayLike = 0,
    is_share: bool = False,
    wary: bool = False,
    tail: float = TAIL,
) -> Figure:
    """Give the mean of values from 0 to 1. A row has `counts` of them, which total `sums`.

    A row of a sample stands for `weights` rows of its stratum. `is_share` says that each value is
    0 or 1. `wary` allows for rows at either end that the data happen not to hold.
    """
    top, bottom, weight, stratum = np.broadcast_arrays(
        np.asarray(sums, float), np.asarray(counts, float), np.asarray(weights, float), strata
    )
    if not (total := (weight * bottom).sum()):
        return figure(None, None, 0)
    value, used = min(max((weight * top).sum() / total, 0.0), 1.0), bottom > 0
    sizes = np.bincount(stratum)
    # A few rows that stand for many would make the interval far too narrow.
    if min(used.sum(), *np.unique(sizes[stratum[weight > 1]]), FEWEST_ROWS) < FEWEST_ROWS:
        return figure(value, None, bottom.sum())

    errors = weight * (top - value * bottom) / total
    errors -= (np.bincount(stratum, errors) / sizes.clip(1))[stratum]
    free = (sizes - 1).clip(1)
    variances = np.bincount(stratum, errors**2) * sizes / free
    low = high = value
    if (variance := variances.sum()) > 1e-24 and 0 < value < 1:
        trials = value * (1 - value) / variance
        if is_share:
            trials = min(trials, total**2 / (weight**2 * bottom).sum())
        # The variance is itself an estimate, from few rows perhaps.
        degrees = min(variance**2 / (variances**2 / free).sum(), used.sum() - 1)
        trials *= min(student(max(trials, 1), tail) / student(degrees, tail), 1) ** 2
        low, high = binomial(value, trials, tail)
    if wary or low == high or hides_spread(top[used] / bottom[used]):
        unseen = unseen_share(total**2 / ((weight * bottom) ** 2).sum(), tail)
        low, high = min(low, value * (1 - unseen)), max(high, value + (1 - value) * unseen)
    return figure(value, (low, high), bottom.sum())


def mean_difference(
    sums: ArrayLike, counts: ArrayLike, *, weights: ArrayLike = 1.0, strata: ArrayLike = 0
) -> Figure:
    """Give the mean of values between -1 and 1, as `mean` does."""
    shifted = (np.asarray(sums) + np.asarray(counts)) / 2
    return _rescaled(mean(shifted, counts, weights=weights, strata=strata), lambda x: 2 * x - 1)


def rank_correlation(value: float, rows: int) -> Figure:
    """Give Spearman's an interval on Fisher's scale, with Bonett and Wright's variance."""
    if not math.isfinite(value):
        return figure(None, None, rows)
    value = min(max(value, -1), 1)
    if rows < FEWEST_ROWS:
        return figure(value, None, rows)
    # Fisher's scale has no place for 1, so perfect agreement counts as one swap short of it.
    most = 1 - 12 / (rows**3 - rows)
    centre = math.atanh(min(max(value, -most), most))
    margin = 1.96 * math.sqrt((1 + value**2 / 2) / (rows - 3))
    low, high = math.tanh(centre - margin), math.tanh(centre + margin)
    return figure(value, (min(low, value), max(high, value)), rows)


def auroc(values: ArrayLike, positive: ArrayLike, strata: ArrayLike = 0) -> Figure:
    """Give how often a positive beats a negative of its own stratum. Each stratum holds both."""
    rows = pd.DataFrame({"value": values, "positive": positive, "stratum": strata})
    both, own = rows.value.groupby(rows.stratum), rows.value.groupby([rows.stratum, rows.positive])
    wins = (both.rank() - own.rank()) / (both.transform("size") - own.transform("size"))
    sides = wins.groupby([rows.positive, rows.stratum]).agg(["mean", "var", "size"])
    yes, no = sides.xs(True), sides.xs(False)
    # Van Elteren's weights: fifty positives against one negative tell little more than one does.
    information = yes["size"] * no["size"] / (yes["size"] + no["size"] + 1)
    weights = information / information.sum()
    value = min(float(weights @ yes["mean"]), 1.0)
    # DeLong's variance. Its floor is Hanley and McNeil's, which at 0.5 is that of pure noise.
    spread = value * (1 - value)
    variance = weights**2 @ sum(side["var"].fillna(spread / 3) / side["size"] for side in (yes, no))
    trials = 2 * information.sum() / ((1 - value) / (2 - value) + value / (1 + value))
    if variance > 1e-24 and spread:
        trials = min(trials, spread / variance)
    else:
        trials = min(trials, np.minimum(yes["size"], no["size"]).sum())
    return figure(value, binomial(value, trials), len(rows))
