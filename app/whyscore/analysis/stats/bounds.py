"""How far one-sided scores could move a figure. Each is the bound itself, or any surer belief."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from whyscore.analysis.layout import Result


def ends(p: pd.Series, one_sided: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Give the least and the most that each belief could be."""
    is_bound = one_sided == 1
    return p.mask(is_bound & (p < 0.5), 0.0), p.mask(is_bound & (p >= 0.5), 1.0)


def leeway(
    figure: Result, key: str, weights: ArrayLike, down: ArrayLike, up: ArrayLike
) -> Result | None:
    """Give the range of a weighted sum whose terms may each move `down` or `up`, if they may.

    Its conclusion could change if its interval, moved as far, would lie otherwise against zero.
    """
    moves = np.multiply(weights, up), -np.multiply(weights, down)
    least, most = float(np.minimum(*moves).sum()), float(np.maximum(*moves).sum())
    if least == most or figure["low"] is None:
        return None
    sides = {(figure["low"] + move > 0, figure["high"] + move < 0) for move in (least, most)}
    return {"least": figure[key] + least, "most": figure[key] + most, "decides": len(sides) > 1}


def of_mean(figure: Result, down: ArrayLike, up: ArrayLike) -> Result:
    """Give a mean difference with its leeway."""
    return figure | {"leeway": leeway(figure, "difference", 1 / max(np.size(up), 1), down, up)}
