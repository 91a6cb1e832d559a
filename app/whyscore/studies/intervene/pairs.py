"""A pair is two edits of one kind, of one compound. One has a condition, and the other lacks it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from whyscore.studies.intervene.task import Edit


class Pair(NamedTuple):
    """Places in a list of edits."""

    cost: float
    having: int
    lacking: int


def values_of(edits: Sequence[Edit]) -> Any:
    """Give a row for each edit, with 1, 0 or NaN for each condition."""
    return np.array([[float(each.replace("?", "nan")) for each in e.values] for e in edits])


def groups_of(edits: Sequence[Edit]) -> list[list[int]]:
    found = defaultdict(list)
    for n, edit in enumerate(edits):
        if edit.kind:
            found[edit.original, edit.kind].append(n)
    return list(found.values())


def best_pairs(edits: Sequence[Edit], values: Any, condition: int, costs: Any) -> list[Pair]:
    """Give the pair of each compound in which fewest other conditions differ, the best first."""

    def each() -> Iterator[tuple[Pair, str]]:
        for group in map(np.array, groups_of(edits)):
            ones, zeros = (group[values[group, condition] == side] for side in (1, 0))
            if len(ones) and len(zeros):
                total = (known[ones, None] != known[zeros]).sum(axis=2)
                total = total + costs[ones, None] + costs[zeros]
                i, j = np.unravel_index(total.argmin(), total.shape)
                yield Pair(total[i, j], int(ones[i]), int(zeros[j])), edits[group[0]].original

    known, found = np.nan_to_num(values, nan=2), dict[str, Pair]()
    for pair, original in sorted(each()):
        found.setdefault(original, pair)
    return list(found.values())


def choose(edits: Sequence[Edit], values: Any, seed: int) -> list[int]:
    """Give the places of the edits to ask about, and of their originals.

    Small edits are preferred, and those that another condition has taken. Chance decides a little,
    or a condition would always be flipped by the same element.
    """
    originals = {edit.original: n for n, edit in enumerate(edits) if not edit.kind}
    chance = np.random.default_rng(seed).random(len(edits))
    costs, chosen = 0.2 + 0.15 * (np.array([edit.size for edit in edits]) + chance), set()
    for condition in range(values.shape[1]):
        for _, *pair in best_pairs(edits, values, condition, costs):
            chosen |= {*pair, originals[edits[pair[0]].original]}
            costs[pair] = 0
    return sorted(chosen)
