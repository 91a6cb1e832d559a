"""Intervals from resamples. Claims of one explanation are not independent, so a row is an item."""

import numpy as np
from numpy.typing import NDArray

from whyscore.analysis.layout import Result, number

RESAMPLES = 1000
FEWEST_ROWS = 5  # for an interval


def resampled_sums(values: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """Column sums of the rows, and then of each resample of the rows."""
    n = len(values)
    draws = (np.bincount(rng.integers(n, size=n), minlength=n) @ values for _ in range(RESAMPLES))
    return np.array([values.sum(axis=0), *draws])


def figure(values: NDArray[np.float64], n: int) -> Result:
    """From a statistic and its resamples of `n` rows. Resamples that never vary say nothing."""
    found: Result = {"value": number(values[0]), "low": None, "high": None}
    rest = values[1:][np.isfinite(values[1:])]
    if n >= FEWEST_ROWS and len(rest):
        low, high = np.percentile(rest, [2.5, 97.5])
        if high - low > 1e-12:
            found |= {"low": float(low), "high": float(high)}
    return found
