"""Users' conditions on their own columns, from a parsed TOML file.

[outcome]                   # only for a field other than synthesis
easier = "The molecule crosses the barrier."
harder = "The molecule does not cross the barrier."

[conditions.far_from_hull]
column = "energy_above_hull"
over = 0.1                  # or at_least, under, at_most; or one_of = ["yes", "y"]
also_try = [0.05, 0.2]      # other thresholds, under which a verdict must stand too
holds = "The compound is far above the convex hull."
fails = "The compound is on or near the convex hull."
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from whyscore.errors import UsageError
from whyscore.method.placeholders import bare
from whyscore.studies.evidence.conditions import Condition, Field
from whyscore.studies.evidence.readings import Column, Reading, unknown

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "over": operator.gt,
    "at_least": operator.ge,
    "under": operator.lt,
    "at_most": operator.le,
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_TRUTHS = dict.fromkeys(("true", "yes"), 1.0) | dict.fromkeys(("false", "no"), 0.0)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

_Text = Annotated[str, Meta(pattern=r"\S", max_length=500)]


class _Entry(Struct, forbid_unknown_fields=True):
    column: _Text
    holds: _Text
    fails: _Text
    over: float | None = None
    at_least: float | None = None
    under: float | None = None
    at_most: float | None = None
    one_of: Annotated[list[str | bool | float], Meta(min_length=1)] | None = None
    also_try: Annotated[list[float], Meta(max_length=20)] = []


class _Outcome(Struct, forbid_unknown_fields=True):
    easier: _Text
    harder: _Text


class _File(Struct, forbid_unknown_fields=True):
    conditions: Annotated[dict[str, Any], Meta(min_length=1)]
    outcome: _Outcome | None = None


@dataclass(frozen=True)
class OwnCondition:
    """A condition that compares one of the user's columns with thresholds or listed values."""

    condition: Condition
    column: str
    comparison: str  # a key of the file, such as over or one_of
    limits: tuple[float, ...] = ()
    accepted: tuple[str | bool | float, ...] = ()

    @property
    def definitions(self) -> list[str]:
        if self.accepted:
            return [f"{self.column} is {' or '.join(map(str, self.accepted))}"]
        return [f"{self.column} is {self.comparison.replace('_', ' ')} {n:g}" for n in self.limits]

    def find_column(self, headers: Collection[str]) -> str:
        """The header that it names, whatever the case and spacing."""
        if self.column in headers:
            return self.column
        found = [header for header in headers if bare(header) == bare(self.column)]
        if len(found) == 1:
            return found[0]
        close = found or get_close_matches(self.column, headers, 3) or sorted(headers)[:20]
        raise UsageError(
            f"The condition {self.condition.name} needs the column {self.column!r}, which "
            + ("could be any of several. " if found else "the items do not have. ")
            + (f"Name one of: {', '.join(close)}." if close else "They have no extra columns.")
        )

    def read(self, cell: object) -> Reading:
        value = _value(cell)
        if value in _MISSING and value not in map(_value, self.accepted):
            return unknown(f"It has no {self.column}")
        values: tuple[bool, ...]
        if self.accepted:
            values = (value in map(_value, self.accepted),)
        elif isinstance(value, float):
            values = tuple(_COMPARISONS[self.comparison](value, limit) for limit in self.limits)
        else:
            return unknown(f"Its {self.column}, {cell!r}, cannot be read as one number")
        return Reading(values, lambda: f"Its {self.column} is {cell}")

    def measure(self, cells: Iterable[object]) -> tuple[Column, list[tuple[int, object]]]:
        """The column, and the index and content of each cell that should be a number and is not."""
        column, unreadable = Column(self.definitions), []
        for index, cell in enumerate(cells):
            column.append(reading := self.read(cell))
            if not reading.values and _value(cell) not in _MISSING:
                unreadable.append((index, cell))
        return column, unreadable


def read_conditions(
    parsed: Mapping[str, Any], source: str, taken: Collection[str] = ()
) -> tuple[list[OwnCondition], Field | None]:
    """The conditions, and the field if the file has an outcome. `taken` names the catalogue's."""
    try:
        file = msgspec.convert(parsed, _File)
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{source}: {error}. Give a table [conditions.NAME] for each condition, and "
            "[outcome] with `easier` and `harder` for a field other than synthesis."
        ) from error
    conditions = []
    for name, entry in file.conditions.items():
        try:
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
                raise ValueError("A name is made of small letters, digits and underscores")
            if name in taken:
                raise ValueError("The catalogue has a condition of that name, so choose another")
            conditions.append(_condition(name, msgspec.convert(entry, _Entry)))
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"{source}, [conditions.{name}]: {error}. A condition has `column`, the sentences "
                f"`holds` and `fails`, and one of {', '.join(_COMPARISONS)} or one_of. "
                "It may have a list `also_try`."
            ) from error
    return conditions, Field(file.outcome.easier, file.outcome.harder) if file.outcome else None


def _condition(name: str, entry: _Entry) -> OwnCondition:
    given = [key for key in (*_COMPARISONS, "one_of") if getattr(entry, key) is not None]
    if len(given) != 1:
        raise ValueError(f"It has {' and '.join(given) or 'no comparison'}")
    if entry.one_of and entry.also_try:
        raise ValueError("`also_try` lists thresholds, and `one_of` has none")
    limits = () if entry.one_of else (getattr(entry, given[0]), *entry.also_try)
    if not all(map(math.isfinite, limits)):
        raise ValueError("A threshold must be a finite number")
    holds, fails = (" ".join(sentence.split()) for sentence in (entry.holds, entry.fails))
    if holds == fails:
        raise ValueError("`holds` and `fails` are the same sentence")
    condition = Condition(name, holds, fails, numbers=tuple(map(abs, limits[:1])))
    limits = tuple(dict.fromkeys(limits))
    return OwnCondition(condition, entry.column, given[0], limits, tuple(entry.one_of or ()))


def _value(cell: object) -> float | str:
    """One value for 1, "1.0", "1,0" and "Yes". Other text comes back trimmed, in small letters."""
    text = "" if cell is None else str(cell).strip().casefold()
    if text in _TRUTHS:
        return _TRUTHS[text]
    number = text.replace("−", "-")
    if not _THOUSANDS_OR_DECIMAL.fullmatch(number):
        number = number.replace(",", ".")
    return float(number) if _NUMBER.fullmatch(number) else text
