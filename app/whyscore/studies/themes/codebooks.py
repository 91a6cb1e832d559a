"""A codebook: a spreadsheet of themes, each with a name and example rules."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from whyscore.inputs.columns import ColumnError
from whyscore.inputs.files import expand, read_file, warn
from whyscore.inputs.records import MOST_COLUMNS, bad
from whyscore.inputs.text import codec_named
from whyscore.inputs.values import text_of
from whyscore.method.labels import same_rule
from whyscore.method.placeholders import bare

MOST_THEMES, MOST_EXAMPLES, _LONGEST_NAME = 500, 5000, 200
# The name of a row whose examples, and the rules that are nearest to them, get no theme.
DROPPED = "(drop)"

_NAME = ("theme", "name", "themename")
_EXAMPLE = re.compile(r"(example(rule)?|rule)s?\W?\d*")
_DROPS = ("drop", "dropped", "none", "unassigned", "-")

Codebook = dict[str, list[str]]  # each theme's examples, by its name


def read_codebook(given: Path, encoding: str | None = None) -> Codebook:
    """Rows with one name are one theme. Its name serves as the example of a row that has none."""
    themes: Codebook = {}
    names: dict[str, str] = {}
    places: dict[str, tuple[str, int]] = {}
    for path in expand([given], warn):
        for line, cells in read_file(path, _known, warn, codec_named(encoding)):
            try:
                if not (row := _row(cells)):
                    continue
                name = names.setdefault(row[0].casefold(), row[0])
                own = themes.setdefault(name, [])
                for example in row[1] or [name] * (name != DROPPED):
                    other, first = places.get(example.casefold(), (name, 0))
                    if other != name:
                        raise ColumnError(
                            f"{example[:60]!r} is an example of {other!r} too, on line {first}. "
                            "Keep it in one theme."
                        )
                    own += [example] * (example.casefold() not in places)
                    places.setdefault(example.casefold(), (name, line))
                if len(themes) > MOST_THEMES or len(places) > MOST_EXAMPLES:
                    limits = f"{MOST_THEMES} themes and {MOST_EXAMPLES:,} examples"
                    raise ColumnError(f"a codebook may have {limits}.")
            except ColumnError as error:
                raise bad(path, line, str(error)) from error
    if not themes.keys() - {DROPPED}:
        raise bad(given, None, "it has no theme. Write a name and examples in each row.")
    return themes


def _row(cells: dict[str, Any]) -> tuple[str, list[str]] | None:
    """Give a row's name and examples, unless it is empty."""
    headers = [header for header in cells if bare(header) in _NAME]
    # In the tables of `themes` and in claim_themes, theme is a number, and the name is beside it.
    headers = [header for header in headers if bare(header) != "theme"] or headers
    if cells and len(headers) != 1:
        raise ColumnError("it needs one column, theme, and columns named example 1, example 2...")
    # A spreadsheet's user may go on typing examples past the last header.
    filled = [
        text_of(part, "example") or ""
        for header, cell in cells.items()
        if _is_example(header) or (re.fullmatch(r"column \d+", header) and _is_prose(cell))
        for part in (cell if isinstance(cell, list) else [cell])
    ]
    examples = [same_rule(line) for text in filled for line in text.splitlines()]
    examples = list(filter(None, examples))
    name = same_rule(text_of(cells[headers[0]], "theme") or "") if cells else ""
    if not name and examples:
        raise ColumnError(f"it has examples and no theme. Name one, or write {DROPPED}.")
    if len(name) > _LONGEST_NAME:
        raise ColumnError(f"a theme's name may have {_LONGEST_NAME} characters.")
    return (DROPPED if name.casefold().strip("()") in _DROPS else name, examples) if name else None


def _is_example(header: str) -> bool:
    return bool(_EXAMPLE.fullmatch(bare(header)))


def _is_prose(cell: Any) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell))


def _known(headers: Iterable[Any]) -> float:
    names = [name for name in list(headers)[:MOST_COLUMNS] if isinstance(name, str)]
    return sum(len(name) < 200 and (bare(name) in _NAME or _is_example(name)) for name in names)
