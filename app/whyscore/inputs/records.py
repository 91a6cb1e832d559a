"""What every reader yields, and the limits that all of them keep."""

from pathlib import Path
from typing import Any, NamedTuple

from whyscore.errors import InputError

MOST_CELL_CHARACTERS = 1_000_000
MOST_RECORD_CHARACTERS = 8 * MOST_CELL_CHARACTERS
MOST_NESTING = 32
# A packed file may unpack to this many times its size, or to the floor if that is more.
MOST_EXPANSION, EXPANSION_FLOOR = 200, 50_000_000


class Number(str):
    """A JSON number, kept as it was written."""


class Record(NamedTuple):
    # Where it starts in its file, from 1. In a format without lines, the row's number.
    line: int
    cells: dict[str, Any]


def bad(path: Path | str, line: int | None, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")


def refuse_bomb(path: Path, unpacked: int) -> None:
    if unpacked > max(EXPANSION_FLOOR, MOST_EXPANSION * path.stat().st_size):
        raise bad(path, None, f"it unpacks to over {MOST_EXPANSION} times its size, the limit.")
