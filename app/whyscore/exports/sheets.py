"""A spreadsheet for someone to fill in or correct."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whyscore.errors import UsageError
from whyscore.exports.files import replacing
from whyscore.exports.formats import save_csv, write_xlsx
from whyscore.store.queries import Table

WRITERS = {".csv": save_csv, ".xlsx": write_xlsx}


def check_sheet(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise UsageError("--export writes a .csv or .xlsx file.")
    if path.exists():
        raise UsageError(f"{path} exists, and may hold someone's work. Pick another name.")


def save_sheet(path: Path, columns: list[str], rows: Sequence[Sequence[Any]]) -> None:
    check_sheet(path)
    with replacing(path) as draft:
        WRITERS[path.suffix.lower()](draft, Table(columns, iter(rows)))
