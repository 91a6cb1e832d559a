"""Telling a table's header from a first row of data."""

import re
from collections.abc import Sequence
from typing import Any

from whyscore.inputs.columns import Columns
from whyscore.inputs.records import Known
from whyscore.method.formulas import read_formula

_VALUE = re.compile(r"[+-]?[\d.,]+(?:e[+-]?\d+)? ?%?|[pu]|true|false", re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z]+-\d+")  # as in mp-149
_usual = Columns({}).known


def is_data(first: Sequence[Any], below: Sequence[Sequence[Any]], known: Known) -> bool:
    """A header differs in kind from the cells under it, as `compound` does from KF and KI."""
    cells = [str(cell).strip() for cell in first]
    numbers = [re.sub(r"^\D*|\.0$", "", cell) for cell in cells if cell]
    if numbers[1:] and numbers in (
        [str(n + start) for n in range(len(numbers))] for start in (0, 1)
    ):
        return False  # pandas and R number the columns that have no name
    lead, has_name = 0, False
    for n, cell in enumerate(cells):
        under = {_kind(text) for row in below if row[n:] and (text := str(row[n]).strip())}
        kind, is_known = _kind(cell), known([cell]) > 0
        is_alike = kind != "word" and (kind in under or not below)
        if is_known and is_alike and kind != "value":
            return True  # --column names a formula or a sentence
        # Over plain words, a word that only --column knows may well be one of them.
        has_name |= is_known and not is_alike and (under != {"word"} or _usual([cell]) > 0)
        lead += is_alike - bool(cell and under and under.isdisjoint({kind, "word"}))
    return lead > 0 and not has_name


def _kind(text: str) -> str:
    if _VALUE.fullmatch(text) or _CODE.fullmatch(text):
        return "value"
    if read_formula(text)[0]:
        return "formula"
    words = len(text.split(maxsplit=8))
    is_prose = (words > 7 and not text.endswith(("?", ":"))) or (words > 2 and text.endswith("."))
    return "prose" if is_prose else "word"
