"""Choosing rows for --sample: at random in each prediction/label cell, or matched on score."""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from whyscore.errors import UsageError
from whyscore.phrases import say

# A row's prediction score, its draw, and its number.
Candidate = tuple[float | None, bytes, int]


def draw_of(item_id: str, seed: int) -> bytes:
    """Give a row's place in the random order. A larger sample thus includes a smaller one."""
    return hashlib.sha256(f"sample {seed} {item_id}".encode()).digest()[:8]


@dataclass
class Sample:
    """What --sample, --matched and --seed ask for: one size for all cells, or a size for each."""

    sizes: int | Mapping[str, int]
    matched: bool = False
    seed: int = 0

    def random_sizes(self, cells: Mapping[str, int]) -> dict[str, int]:
        """Give how many rows to take at random from each of the input's cells."""
        usable = [c for c in cells if not self.matched or c in ("P/P", "U/P")]
        if not usable and self.matched:
            raise UsageError(
                say("{--matched:True} needs rows that have a prediction and the label P.")
            )
        if isinstance(self.sizes, int):
            return dict.fromkeys(usable, self.sizes)
        for cell in (cell for cell, size in self.sizes.items() if size and cell not in usable):
            if cell in cells:
                raise UsageError(
                    say(
                        "{--sample} names {cell}, but {--matched:True} takes sizes for P/P and U/P "
                        "alone. It chooses the rows of label U itself.",
                        cell=cell,
                    )
                )
            held = ", ".join(f"{name} ({size:,})" for name, size in sorted(cells.items()))
            raise UsageError(
                say(
                    "{--sample} names {cell}, and no row is in that prediction/label cell. The "
                    "input has {held}.",
                    cell=cell,
                    held=held,
                )
            )
        if not any(self.sizes.values()):
            raise UsageError(say("{--sample} takes no row, since every size is 0."))
        return {cell: size for cell, size in self.sizes.items() if size}


def nearest(scores: Iterable[float | None], candidates: Iterable[Candidate]) -> Iterator[int]:
    """Give, for each score in turn, the nearest candidate that is still free. The draw breaks ties.

    A row with no score can be compared only with another such row, so it gets one.
    """
    free = sorted((math.inf if s is None else s, draw, n) for s, draw, n in candidates)
    for score in scores:
        place = bisect_left(free, (math.inf if score is None else score,))
        if score is not None:
            sides = [row for row in free[max(place - 1, 0) : place + 1] if row[0] < math.inf]
            if not sides:
                continue
            _, closest = min((abs(row[0] - score), row[0]) for row in sides)
            place = bisect_left(free, (closest,))
        if place < len(free):
            yield free.pop(place)[2]
