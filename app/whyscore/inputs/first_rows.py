"""The first rows of an upload, for a user to choose the columns' roles by."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from whyscore.errors import UsageError
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import kind_of, read_file
from whyscore.inputs.records import Record
from whyscore.inputs.structure_files import STRUCTURES
from whyscore.inputs.text import codec_named
from whyscore.wording import storable

_ROWS, _COLUMNS, _CHARACTERS = 5, 100, 120


@dataclass
class FirstRows:
    file: str
    headers: list[str]
    rows: list[list[str]]
    # The header that has each role.
    roles: dict[str, str]


def first_rows(
    paths: Sequence[Path], chosen: Mapping[str, str], encoding: str | None
) -> FirstRows | None:
    """Give the first rows of the first table, even of an upload that is refused."""
    if not (
        path := next((path for path in paths if kind_of(path) not in (*STRUCTURES, None)), None)
    ):
        return None
    records: list[Record] = []
    with suppress(UsageError):
        columns = Columns(chosen)
        records += islice(
            read_file(path, columns.known, lambda _: None, codec_named(encoding)), _ROWS
        )
    if not records:
        return None
    rows = [record.cells for record in records]
    names = dict.fromkeys(name for cells in rows for name in cells if name[:1] != "\0")
    roles = dict(chosen)
    with suppress(ColumnError):
        roles = columns.roles_in({name: cells[name] for cells in rows[::-1] for name in cells})
    shown = list(names)[:_COLUMNS]
    return FirstRows(
        file=path.name,
        headers=[storable(name) for name in shown],
        rows=[[_cell(cells.get(name)) for name in shown] for cells in rows],
        roles={role: storable(name) for role, name in roles.items()},
    )


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return storable(text[:_CHARACTERS]) + "…" * (len(text) > _CHARACTERS)
