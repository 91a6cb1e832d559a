"""Made compounds that break a rule. Label U means "not known to be made", so it refutes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest

import numpy as np

from whyscore.studies.evidence.effects import cells
from whyscore.studies.evidence.readings import Column
from whyscore.studies.evidence.sample import Sample

_NAMED = 5


@dataclass
class Counterexamples:
    count: int
    names: list[str]  # a few: the shortest, which a reader is likeliest to know


def counterexamples(
    sample: Sample, column: Column, holds: bool, names: Sequence[str]
) -> Counterexamples:
    """To "if the condition is `holds`, it is hard to make", under every definition."""
    found = np.flatnonzero((cells(column.certain()) == holds) & (sample.made == 1))
    distinct = {names[index] for index in found.tolist()}
    return Counterexamples(len(found), nsmallest(_NAMED, distinct, key=lambda n: (len(n), n)))
