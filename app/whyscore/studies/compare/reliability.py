"""How much of the spread among explanations comes back in another draw."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import special

from whyscore.stats.figures import Figure
from whyscore.stats.intervals import FEWEST_ROWS, TAIL, figure, student
from whyscore.studies.base.layout import interval
from whyscore.wording import count


class Reliability(Struct):
    draws: int
    one_draw: Figure
    mean_of_draws: Figure

    def sentence(self) -> str:
        return (
            f"Over {self.draws} draws of {count(self.one_draw.n, 'explanation')}, the "
            f"reliability of mean belief is {interval(self.one_draw, '.2f')} for one draw, and "
            f"{interval(self.mean_of_draws, '.2f')} for their mean. That is the share of the "
            "variance among explanations that is not noise of the draw."
        )


def reliability(values: NDArray[np.float64]) -> Reliability | None:
    """A row is an explanation, and a column a draw. The one-way intraclass correlation.

    None if there are too few rows, or they do not differ.
    """
    n, k = values.shape
    if n < FEWEST_ROWS or np.ptp(values) < 1e-12:
        return None
    centred, noise = (means := values.mean(axis=1)) - means.mean(), values.var(axis=1, ddof=1)

    def ratio(between: NDArray[np.float64], within: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(k * np.maximum(between, 1e-24) / np.maximum(within, 1e-24))

    squares = np.sum(centred**2)
    whole = float(ratio(squares / (n - 1), noise.mean()))
    low, high = (whole / special.fdtri(n - 1, n * (k - 1), q) for q in (1 - TAIL, TAIL))
    # The F interval assumes even, normal noise, which beliefs lack. The jackknife does not.
    without = ratio((squares - centred**2 * n / (n - 1)) / (n - 2), (noise.sum() - noise) / (n - 1))
    margin = np.exp(min(student(n - 1) * np.sqrt((n - 1) * np.log(without).var()), 100))
    ends = np.array([whole, min(low, whole / margin), max(high, whole * margin)])
    one, mean = np.clip((ends - 1) / (ends + k - 1), 0, 1), np.clip(1 - 1 / ends, 0, 1)
    if noise.max() < 1e-24:  # A rare explanation may yet differ from one draw to the next.
        one[1] = mean[1] = TAIL ** (1 / n)
    return Reliability(k, *(figure(value, (low, high), n) for value, low, high in (one, mean)))
