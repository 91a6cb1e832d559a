"""A user's list of rules, their map of rules to conditions, and their file of conditions."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from whyscore.errors import InputError
from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file, readable, warn
from whyscore.inputs.records import Record, bad
from whyscore.inputs.text import codec_named, open_text
from whyscore.method.placeholders import bare
from whyscore.properties.conditions import Catalog, tidy
from whyscore.studies.evidence.entries import Entry
from whyscore.wording import count

COLUMNS = ("rule", "condition", "holds", "direction")
_MOST_RULES, LONGEST_RULE = 100_000, 5000
_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_MARKER = re.compile(
    r"\s*(?:[-*+•–]\s|\**(?:rule\s*#?)?\(?\d{1,6}[.):](?!\d)\**)\s*", re.IGNORECASE
)


class Row(NamedTuple):
    """A rule of a file. Without a condition of its own, its entry has at most a direction."""

    rule: str
    entry: Entry
    path: Path
    line: int


def rule_key(rule: str) -> str:
    """Give the same after a spreadsheet has changed its quotes, spaces or case."""
    text = unicodedata.normalize("NFKC", rule).translate(_PUNCTUATION).casefold()
    return " ".join(text.split()).lstrip("' ")


def read_rules(
    given: Path, catalog: Catalog, encoding: str | None, *, is_map: bool
) -> dict[str, Row]:
    """Give the rows by `rule_key`."""
    columns, found = Columns({}, {name: name for name in COLUMNS}), dict[str, Row]()
    headers: set[str] = set()
    for path, (line, cells) in _records(given, columns, codec_named(encoding)):
        try:
            headers.update(roles := columns.roles(tuple(cells)))
            row = {role: values.text_of(cells[name], role) or "" for role, name in roles.items()}
            if not any(row.values()):
                continue
            if not (key := rule_key(row.get("rule", ""))):
                raise ColumnError("it has no rule.")
            if len(key) > LONGEST_RULE or len(found) >= _MOST_RULES:
                raise ColumnError(
                    f"the limit is {_MOST_RULES:,} rules of {LONGEST_RULE:,} characters."
                )
            new = Row(row["rule"], _entry(row, catalog), path, line)
            if found.setdefault(key, new).entry != new.entry:
                raise ColumnError(f"line {found[key].line} maps the same rule differently.")
        except ColumnError as error:
            raise bad(path, line, str(error)) from error
    if not found or (is_map and "condition" not in headers):
        needed = "rule, condition and direction" if is_map else "rule"
        raise bad(given, None, f"it needs rows, under a header that has {needed}.")
    return found


def _records(given: Path, columns: Columns, encoding: str | None) -> Iterator[tuple[Path, Record]]:
    if given.suffix.lower() in (".txt", ".md", "") and not given.is_dir():
        with readable(given), open_text(given, encoding) as file:
            lines = [(n, line.rstrip()) for n, line in enumerate(file, 1) if line.strip()]
        if not (lines and "rule" in map(bare, re.split("[\t;,|]", lines[0][1]))):
            yield from ((given, record) for record in _listed(given, lines))
            return
    for path in expand([given], warn):
        yield from ((path, record) for record in read_file(path, columns.known, warn, encoding))


def _listed(path: Path, lines: list[tuple[int, str]]) -> list[Record]:
    """Take a list's items, or else each line."""
    lines = [(n, line) for n, line in lines if re.search(r"[^\W\d_]", line) and line[0] != "#"]
    found, skipped, last = list[Record](), list[int](), 0
    is_list = any(_MARKER.match(line) for _, line in lines)
    for n, line in lines:
        if (marker := _MARKER.match(line)) or not is_list:
            found.append(Record(last := n, {"rule": line[marker.end() if marker else 0 :].strip()}))
        elif found and last == n - 1 and not line[0].isupper():  # An item may run on.
            found[-1].cells["rule"] += f" {line.strip()}"
            last = n
        else:
            skipped.append(n)
    if len(skipped) > max(len(found), 2):
        raise bad(
            path, skipped[0], "some lines are items of a list, and more are not. Mark all or none."
        )
    if skipped:
        warn(
            f"{path.name}: left out {count(len(skipped), 'line')} outside the list, from line "
            f"{skipped[0]}."
        )
    return found


def _entry(row: dict[str, str], catalog: Catalog) -> Entry:
    direction = row.get("direction", "").casefold()
    if direction not in ("easier", "harder", ""):
        raise ColumnError(f"direction is easier or harder, not {direction[:40]!r}.")
    entry = Entry(direction="easier" if direction == "easier" else "harder" if direction else None)
    if condition := tidy(row.get("condition", "")):
        is_name = re.fullmatch(r"[\w -]+", condition)
        names = (name for name in catalog.named if is_name and bare(name) == bare(condition))
        entry.condition = next(names, condition)
        try:
            entry.holds = values.class_of(row.get("holds") or None, "holds") != "U"
        except ColumnError:
            raise ColumnError(f"holds is 1 or 0, not {row['holds'][:40]!r}.") from None
    return entry


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with readable(path), open_text(path, None) as file:
            return tomllib.loads(file.read())
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error
