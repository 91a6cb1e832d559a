"""The user's own input columns in an export: the type of each, and its cells in that type."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from msgspec import Raw

from whyscore.exports.formats import as_json

# A number as a program would write it. 007, 1e5 and 1.10 may be ids, so they stay text.
_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)
_FLOAT = re.compile(
    r"-?(?:0|[1-9]\d{0,14})(?:\.(?:0|\d*[1-9])(?:[eE][+-]?\d{1,3})?|[eE]-\d{1,3})", re.ASCII
)


def cells_of(extra: str | None) -> dict[str, Any]:
    """Give an item's own columns, from their JSON. Numbers stay exactly as they were written."""
    cells: dict[str, Any] = _decode(extra or "{}")
    return cells


def kinds_of(extras: Iterable[str | None]) -> dict[str, type]:
    """Give the one type that fits all values of each of the user's own columns."""
    seen: dict[str, set[type]] = {}
    for extra in extras:
        for name, value in cells_of(extra).items():
            seen.setdefault(name, set()).add(_kind(value))
    return {
        name: float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
        for name, kinds in seen.items()
    }


def for_format(value: Any, kind: type, suffix: str) -> Any:
    """Give a cell of a column of this kind, as a file with this suffix takes it."""
    if value is None or kind is bool:
        return value
    if suffix == ".jsonl" and (kind is not str or isinstance(value, Raw)):
        return _number(_text(value))
    return _text(value) if suffix == ".csv" else kind(_text(value))


def _number(text: str) -> Raw:
    return Raw(text.encode())


_decode = json.JSONDecoder(parse_int=_number, parse_float=_number).decode


def _text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def _kind(value: Any) -> type:
    if isinstance(value, bool):
        return bool
    if _INTEGER.fullmatch(text := _text(value)):
        return int
    # A JSON number such as 1e+20 is no name, though it may have more digits than a float holds.
    if _FLOAT.fullmatch(text) or (isinstance(value, Raw) and re.fullmatch(r"-?\de\+?\d\d?", text)):
        number = float(text)
        if Decimal(text) in (Decimal(repr(number)), Decimal(f"{number:.17g}")):
            return float
    return str
