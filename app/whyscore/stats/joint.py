"""How far each of several conditions moves a score, with the others held equal."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from whyscore.stats.differences import Floats, Integers, Strata

SMALL = 0.02  # a difference in a score from 0 to 1 that is not worth caring about
_LEAST_WEIGHT = 4


class Moved(NamedTuple):
    difference: float
    low: float
    high: float
    finding: Literal["higher", "lower", "no_evidence", "inconclusive"]


def joint_effects(
    scores: Floats, columns: Any, strata: Integers, clusterings: Sequence[Integers]
) -> list[Moved | None]:
    """A column holds 1, 0 or NaN. One that repeats or negates another is the same condition.

    Gives None for one that seldom varies apart from the others.
    """
    known = np.isfinite(columns)
    # Each is turned so that its first known value is 0.
    signs = np.where(columns[known.argmax(axis=0), np.arange(known.shape[1])] == 1, -1, 1)
    turned = np.where(known, columns == (signs > 0), 2).astype(np.int8)
    distinct, places = np.unique(turned, axis=1, return_inverse=True)
    given = np.column_stack([distinct == 1, np.unique(distinct == 2, axis=1)])
    contrasts = Strata(scores, strata).together(given, clusterings)[: distinct.shape[1]]
    usable = {n: c for n, c in enumerate(contrasts) if c and c.weight >= _LEAST_WEIGHT}
    chances = dict(
        zip(usable, false_discovery_control([c.p for c in usable.values()]), strict=True)
    )
    found: list[Moved | None] = [None] * len(places)
    for n, place in enumerate(places.tolist()):
        if each := usable.get(place):
            size = each.difference * int(signs[n])
            moved = Moved(size, size - each.margin, size + each.margin, "inconclusive")
            if chances[place] <= 0.05 and abs(size) >= SMALL:
                moved = moved._replace(finding="higher" if size > 0 else "lower")
            elif abs(size) + each.margin < SMALL:
                moved = moved._replace(finding="no_evidence")
            found[n] = moved
    return found
