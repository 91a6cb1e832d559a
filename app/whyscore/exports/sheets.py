"""A spreadsheet for someone to fill in or correct."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from whyscore.errors import UsageError
from whyscore.exports.formats import save_csv, write_xlsx
from whyscore.exports.replacing import check_free, replacing
from whyscore.store.queries import Table

WRITERS = {".csv": save_csv, ".xlsx": write_xlsx}


def check_sheet(path: Path, overwrite: bool) -> None:
    """Refuse what would fail later, before anything is computed or paid for."""
    if path.suffix.lower() not in WRITERS:
        raise UsageError(f"{path}: the sheet is a .csv or .xlsx file.")
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    check_free(path, overwrite)


def save_sheet(
    path: Path, columns: list[str], rows: Iterable[Sequence[Any]], overwrite: bool
) -> None:
    check_sheet(path, overwrite)
    with replacing(path, overwrite) as draft:
        WRITERS[path.suffix.lower()](draft, Table(columns, iter(rows)))
