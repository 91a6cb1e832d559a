"""Conditions that mean nothing, to show how large a difference chemistry gives to anything.

A placebo is "has one of these random elements". It takes as many elements as make it exactly as
common as the real condition, and of the last only some chemical systems. So a rare condition is
set against rare placebos, whose differences are larger, and a common one against common ones.
Without formulas a placebo is a random set of items.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from whyscore.stats.differences import Integers
from whyscore.studies.evidence.sample import Sample

PLACEBOS = 1000


def orders(sample: Sample, seed: int) -> Iterator[Integers]:
    """Orders of the items. The first k of an order are a placebo that holds for k items."""
    random = np.random.default_rng(seed)
    if not sample.has_formulas:
        yield from (random.permutation(sample.size) for _ in range(PLACEBOS))
        return
    members = [name.split("-") for name in sample.system_names]
    symbols, elements = np.unique([s for each in members for s in each], return_inverse=True)
    starts = np.cumsum([0, *map(len, members[:-1])])
    # The systems in a random order, with the items of each together.
    shuffled = np.argsort(random.permutation(len(members))[sample.clusters], kind="stable")
    systems = sample.clusters[shuffled]
    for _ in range(PLACEBOS):
        # Bytes, because numpy sorts them in linear time.
        ranks = random.permutation(len(symbols)).astype(np.uint8)
        first = np.minimum.reduceat(ranks[elements], starts)[systems]
        turn = int(random.integers(sample.size))
        yield np.roll(shuffled, turn)[np.argsort(np.roll(first, turn), kind="stable")]


def band(differences: Sequence[float]) -> tuple[float, float] | None:
    """The range of the central 95%, or None if most placebos had no difference to give.

    It is the same on both sides of zero, as far out as its further end, because "lacks these
    elements" is as good a placebo as "has one of them".
    """
    if len(differences) < PLACEBOS / 2:
        return None
    reach = float(np.abs(np.quantile(differences, [0.025, 0.975])).max())
    return -reach, reach
