"""Made compounds that break a rule. Label U means "not known to be made", so it refutes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest

import numpy as np

from whyscore.analysis.stats.effects import cells
from whyscore.analysis.stats.sample import Sample
from whyscore.method.evidence.conditions import Mapped
from whyscore.method.evidence.readings import Column


@dataclass
class Counterexamples:
    count: int
    names: list[str]  # a few: the shortest, which a reader is likeliest to know


def counterexamples(
    sample: Sample, column: Column, rule: Mapped, names: Sequence[str | None], limit: int = 5
) -> Counterexamples:
    """Items of label P that meet, under every definition, a rule which says that they are hard.

    A rule that says "easier" has none: it is silent on items that do not meet it.
    """
    if rule.direction == "easier":
        return Counterexamples(0, [])
    found = np.flatnonzero((cells(column.certain()) == rule.holds) & (sample.made == 1))
    distinct = {name for index in found.tolist() if (name := names[index])}
    return Counterexamples(len(found), nsmallest(limit, distinct, key=lambda n: (len(n), n)))
