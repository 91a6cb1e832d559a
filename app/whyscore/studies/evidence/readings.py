"""Whether items meet a condition, under each of its definitions, and what follows for a rule."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from whyscore.studies.evidence.conditions import Premise

UNKNOWN = 2  # in a column, beside 1 for true and 0 for false


class Reading(NamedTuple):
    """One condition on one item."""

    values: tuple[bool | None, ...]  # by definition, the main one first; None where it has none
    working: Callable[[], str]  # how it was computed, in words, made only when it is asked for
    # False where the sum can be done and means nothing, as with the charges of an alloy.
    meaningful: bool = True

    @property
    def certain(self) -> bool | None:
        """The value on which every definition agrees."""
        return _certain(self.values, self.meaningful)

    def premise(self, holds: bool) -> Premise:
        """Tell whether the item is as a rule assumes, which is that the condition is `holds`."""
        if self.certain is None:
            return "unclear"
        return "true" if self.certain == holds else "false"


def unknown(reason: str) -> Reading:
    return Reading((), lambda: reason)


class Column:
    """One condition on many items, at a byte for each definition and one for `certain`."""

    def __init__(self, definitions: Sequence[str]) -> None:
        self.definitions = tuple(definitions)
        self._width = len(self.definitions) + 1
        self._cells = bytearray()

    def __len__(self) -> int:
        return len(self._cells) // self._width

    def append(self, reading: Reading) -> None:
        self._cells += _row(reading.values, reading.meaningful, self._width)

    def values(self, definition: int = 0) -> bytes:
        """1, 0 or UNKNOWN for each item."""
        return bytes(self._cells[definition :: self._width])

    def certain(self) -> bytes:
        return self.values(self._width - 1)


def _certain(values: tuple[bool | None, ...], meaningful: bool) -> bool | None:
    return values[0] if meaningful and len(set(values)) == 1 else None


@cache
def _row(values: tuple[bool | None, ...], meaningful: bool, width: int) -> bytes:
    cells = [*(values or [None] * (width - 1)), _certain(values, meaningful)]
    if len(cells) != width:
        raise ValueError("A reading needs a value for each of the column's definitions.")
    return bytes(UNKNOWN if cell is None else cell for cell in cells)
