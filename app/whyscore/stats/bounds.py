"""How far one-sided scores could move a figure. Each is the bound itself, or any surer belief."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from whyscore.stats.figures import Difference, Figure, Leeway


def ends(p: pd.Series, one_sided: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Give the least and the most that each belief could be."""
    is_bound = one_sided == 1
    return p.mask(is_bound & (p < 0.5), 0.0), p.mask(is_bound & (p >= 0.5), 1.0)


def leeway(
    value: float, span: tuple[float, float], weights: ArrayLike, down: ArrayLike, up: ArrayLike
) -> Leeway | None:
    """Give the range of a weighted sum whose terms may each move `down` or `up`, if they may.

    Its conclusion could change if its interval, moved as far, would lie otherwise against zero.
    """
    moves = np.multiply(weights, up), -np.multiply(weights, down)
    least, most = float(np.minimum(*moves).sum()), float(np.maximum(*moves).sum())
    sides = {(span[0] + move > 0, span[1] + move < 0) for move in (least, most)}
    return None if least == most else Leeway(value + least, value + most, len(sides) > 1)


def difference(
    mean: Figure, one_sided: int, down: ArrayLike = (), up: ArrayLike = ()
) -> Difference:
    """Give a mean difference the leeway of its terms."""
    found = Difference(
        value=mean.value, low=mean.low, high=mean.high, n=mean.n, one_sided=one_sided
    )
    if mean.value is not None and mean.span and np.size(up):
        found.leeway = leeway(mean.value, mean.span, 1 / np.size(up), down, up)
    return found
