"""The record that every file reader yields, and the size limits that all of them enforce."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from whyscore.errors import InputError

MOST_CELL_CHARACTERS = 1_000_000
MOST_RECORD_CHARACTERS = 8 * MOST_CELL_CHARACTERS
MOST_NESTING = 32
MOST_COLUMNS = 10_000
TOO_WIDE = f"it has over {MOST_COLUMNS:,} columns, the limit. Keep those that you need."
# A compressed file may unpack to this many times its size, or to this many bytes if that is more.
MOST_EXPANSION, EXPANSION_FLOOR = 200, 50_000_000

# How many of a row's cells name a column that whyscore knows. See `Columns.known`.
Known = Callable[[Iterable[Any]], float]
# A key that no header can equal. Its value names the column that holds pandas' index.
INDEX = "\0index"


class NoRecordsError(InputError):
    """JSON that is valid, and holds something other than records."""


class Number(str):
    """A JSON number, kept as it was written."""


class Record(NamedTuple):
    """One row of a file, as cells by column name."""

    # Where it starts in its file, from 1. In a format without lines, the row's number.
    line: int
    cells: dict[str, Any]


def with_index(cells: dict[str, Any], label: Any, *, is_id: bool) -> dict[str, Any]:
    """Give the cells, with the row's label in pandas' index added as a column."""
    name = "_index" if "index" in cells else "index"
    return cells | {name: label} | ({INDEX: name} if is_id else {})


def bad(path: Path | str, line: int | None, cause: str) -> InputError:
    return InputError((f"{path}, line {line}: " if line else f"{path}: ") + cause)


def most_unpacked(path: Path) -> int:
    return max(EXPANSION_FLOOR, MOST_EXPANSION * path.stat().st_size)


def refuse_bomb(path: Path, unpacked: int) -> None:
    """Refuse a compressed file that would unpack to an unreasonable size."""
    if unpacked > most_unpacked(path):
        raise bad(path, None, f"it unpacks to over {MOST_EXPANSION} times its size, the limit.")
