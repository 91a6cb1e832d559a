"""How far each of several conditions moves a score, with the others held equal."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from whyscore.stats.differences import Floats, Integers, Strata

SMALL = 0.02  # a difference in a score from 0 to 1 that is not worth caring about
_LEAST_WEIGHT = 4


class Moved(NamedTuple):
    difference: float
    low: float
    high: float
    finding: Literal["higher", "lower", "no_evidence", "inconclusive"]

    def negated(self) -> "Moved":
        """Give the same for the opposite condition."""
        turned: Any = {"higher": "lower", "lower": "higher"}.get(self.finding, self.finding)
        return Moved(-self.difference, -self.high, -self.low, turned)


def joint_effects(
    scores: Floats, columns: Any, strata: Integers, clusterings: Sequence[Integers]
) -> list[Moved | None]:
    """A column holds 1, 0 or NaN. Gives None for one that seldom varies apart from the others."""
    from scipy.stats import false_discovery_control  # slow to load

    given = np.column_stack([columns == 1, np.unique(np.isnan(columns), axis=1)])
    contrasts = Strata(scores, strata).together(given, clusterings)[: columns.shape[1]]
    usable = {n: c for n, c in enumerate(contrasts) if c and c.weight >= _LEAST_WEIGHT}
    found: list[Moved | None] = [None] * len(contrasts)
    chances = false_discovery_control([each.p for each in usable.values()])
    for (n, (size, margin, *_)), chance in zip(usable.items(), chances, strict=True):
        found[n] = moved = Moved(size, size - margin, size + margin, "inconclusive")
        if chance <= 0.05 and abs(size) >= SMALL:
            found[n] = moved._replace(finding="higher" if size > 0 else "lower")
        elif abs(size) + margin < SMALL:
            found[n] = moved._replace(finding="no_evidence")
    return found
