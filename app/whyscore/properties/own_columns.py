"""The user's own columns, each with the one type that fits its cells."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from statistics import StatisticsError, correlation
from typing import Any, NamedTuple

from whyscore.inputs.columns import NAMES
from whyscore.inputs.values import MISSING
from whyscore.method.placeholders import bare
from whyscore.properties.schema import Column

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_OUTCOMES = {bare(n) for role in ("label", "prediction", "prediction_score") for n in NAMES[role]}
_FEW = 12  # values of a text column, up to which a model is shown them
_CHANCE = 30  # rows, from which a column cannot equal an outcome by chance


class Compound(NamedTuple):
    """An item of a run, or a row of a file. No condition reads its last three fields."""

    id: str
    formula: str | None
    description: str | None
    structure: str | None
    extra: str | None
    label: str | None
    prediction: str | None
    score: float | None


class OwnColumn(NamedTuple):
    header: str
    kind: type  # bool, float or str
    column: Column

    def read(self, cell: object) -> Any:
        """Give a cell in the column's type, or None if it is missing or does not fit."""
        if self.kind is str:
            text = cell if isinstance(cell, str) else json.dumps(cell)
            return None if cell is None or text in ("NA", "N/A", "#N/A", "NaN", "nan") else text
        value = value_of(cell)
        return None if value is None or isinstance(value, str) else self.kind(value)


def value_of(cell: object) -> bool | float | str | None:
    """Give one value for 1, "1.0" and "1,0". Other text comes back trimmed, in small letters."""
    text = "" if cell is None else str(cell).strip().casefold()
    if text in ("", "-", *MISSING):
        return None
    number = text.replace("−", "-")
    if not _THOUSANDS_OR_DECIMAL.fullmatch(number):
        number = number.replace(",", ".")
    return float(number) if _NUMBER.fullmatch(number) else _TRUTHS.get(text, text)


def cells_of(compound: Compound) -> dict[str, Any]:
    cells: dict[str, Any] = json.loads(compound.extra or "{}")
    return cells


def own_columns(compounds: Sequence[Compound]) -> tuple[dict[str, OwnColumn], list[str]]:
    """Give the columns by their names in SQL, and the headers of those that are withheld."""
    cells: dict[str, dict[int, Any]] = defaultdict(dict)
    for n, compound in enumerate(compounds):
        for header, cell in cells_of(compound).items():
            cells[header][n] = cell
    found: dict[str, OwnColumn] = {}
    withheld, taken = [], {"id", "#"}
    for header, column in sorted(cells.items()):
        values = {n: value for n, cell in column.items() if (value := value_of(cell)) is not None}
        kinds = Counter(map(type, values.values()))
        kind = str if kinds[str] > len(values) / 2 else float if kinds[float] else bool
        if bare(header) in _OUTCOMES or _tells_outcome(values, compounds):
            withheld.append(header)
            continue
        name = header or "_"
        while name.casefold() in taken:  # SQL's names have no case.
            name += "_"
        taken.add(name.casefold())
        found[name] = OwnColumn(header, kind, _described(kind, list(column.values())))
    return found, withheld


def _described(kind: type, cells: list[Any]) -> Column:
    if kind is not str:
        return Column("a number" if kind is float else "true or false")
    distinct = sorted(set(map(str, cells)))
    is_short = len(distinct) <= min(_FEW, len(cells) / 2) and max(map(len, distinct)) <= 40
    return Column("text", values=tuple(distinct) if is_short else ())


def _tells_outcome(values: dict[int, Any], compounds: Sequence[Compound]) -> bool:
    """Tell whether a column repeats the label, the prediction, their agreement or the score."""
    rows = [(value, compounds[n]) for n, value in values.items()]
    scores = [(v, c.score) for v, c in rows if type(v) is float and c.score is not None]
    with suppress(StatisticsError):  # One of the two is constant.
        if len(scores) >= _CHANCE and abs(correlation(*zip(*scores, strict=True))) > 0.999:
            return True
    if len(set(values.values())) != 2:
        return False
    for outcomes in (
        [(v, c.label) for v, c in rows if c.label],
        [(v, c.prediction) for v, c in rows if c.prediction],
        [(v, c.prediction == c.label) for v, c in rows if c.label and c.prediction],
    ):
        pairs = Counter[tuple[Any, Any]](outcomes)
        is_copy = len(pairs) == len({v for v, _ in pairs}) == len({o for _, o in pairs}) == 2
        if is_copy and min(pairs.values()) >= _CHANCE:
            return True
    return False
