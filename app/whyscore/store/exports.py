"""A run's rows in a file, with the user's own columns beside them."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.types import NullType

from whyscore.errors import UsageError
from whyscore.store import formats, own_columns
from whyscore.store.copying import copy_to_file
from whyscore.store.database import Database
from whyscore.store.items import sources_of
from whyscore.store.queries import VIEWS, Table, run_rows
from whyscore.store.runs import RunRecord, all_runs, get_run
from whyscore.store.schema import claims, items

FORMATS = (".csv", ".jsonl", ".parquet", ".xlsx")


def is_copy(path: Path) -> bool:
    """Whether the name asks for the whole database."""
    return path.suffix.lower() in (".db", ".sqlite")


def export(database: Database, path: Path, run: str | None, level: str) -> int | None:
    """Gives the number of rows, or None for a copy of the database."""
    suffix = path.suffix.lower()
    if is_copy(path):
        if run:
            raise UsageError("A copy of the database holds every run. Leave out --run.")
        if path.exists():
            raise UsageError(
                f"{path} exists, and may hold paid replies. Remove it, or pick a name."
            )
        with replacing(path) as draft:
            copy_to_file(database, draft)
        return None
    if suffix not in FORMATS:
        raise UsageError(f"{path}: export writes {', '.join(FORMATS)} or .db.")
    with database.read() as connection, replacing(path) as draft:
        _refuse_input(connection, path)
        runs = [get_run(connection, run)] if run else all_runs(connection)
        count = _count(connection, runs, level)
        if suffix == ".xlsx" and count >= formats.EXCEL_ROWS:
            raise UsageError(
                f"That is {count:,} rows, and Excel holds {formats.EXCEL_ROWS - 1:,}. "
                "Export to .parquet or .csv instead."
            )
        table, kinds = _table(connection, runs, level, suffix)
        if suffix == ".parquet":
            formats.write_parquet(draft, table, _view_kinds(connection, level) + kinds)
        elif suffix == ".xlsx":
            formats.write_xlsx(draft, table)
        elif suffix == ".csv":
            formats.save_csv(draft, table)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                formats.write_jsonl(file, table)
    return count


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place only once it is whole."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".whyscore-") as folder:
            yield (draft := Path(folder) / path.name)
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


def _refuse_input(connection: Connection, path: Path) -> None:
    if not path.exists():
        return
    for run in all_runs(connection):
        keys = [source.key for source in sources_of(connection, run.id).values()]
        for key in keys + run.terms.other_inputs:
            with suppress(OSError):
                if path.samefile(key):
                    raise UsageError(f"{path} is an input of {run.name!r}. Pick another name.")


def _count(connection: Connection, runs: Sequence[RunRecord], level: str) -> int:
    rows = items.join(claims, claims.c.explanation_id == items.c.id) if level == "claims" else items
    query = select(func.count()).select_from(rows).where(items.c.run_id.in_([r.id for r in runs]))
    return connection.scalar(query) or 0


def _table(
    connection: Connection, runs: Sequence[RunRecord], level: str, suffix: str
) -> tuple[Table, list[type]]:
    """The rows, and the kinds of the user's own columns, which come last."""
    query = select(items.c.extra).where(items.c.run_id.in_([run.id for run in runs]))
    query = query.order_by(items.c.id).execution_options(yield_per=1000)
    own = own_columns.kinds_of(connection.scalars(query))
    columns = dict.fromkeys(run_rows(connection, level, "").columns)
    for name in own:
        while name in columns:
            name = f"extra_{name}"
        columns[name] = None

    def rows() -> Iterator[Sequence[Any]]:
        for run in runs:
            for *row, extra in run_rows(connection, level, run.name, with_extra=True).rows:
                cells = own_columns.cells_of(extra)
                yield row + [
                    own_columns.for_format(cells.get(name), kind, suffix)
                    for name, kind in own.items()
                ]

    return Table(list(columns), rows()), list(own.values())


def _view_kinds(connection: Connection, level: str) -> list[type]:
    """As the database declares them. SQLite declares none for a computed column."""
    view, kinds = VIEWS[level], list[type]()
    for column in inspect(connection).get_columns(view):
        name, declared = column["name"], column["type"]
        if isinstance(declared, NullType):
            declared = items.c[name].type if name in items.c else declared  # passed through
        if isinstance(declared, NullType):
            found = set(connection.scalars(text(f'SELECT DISTINCT typeof("{name}") FROM {view}')))
            is_text = "text" in found or found <= {"null"}
            kinds.append(str if is_text else float if "real" in found else int)
        else:
            kinds.append(declared.python_type)
    return kinds
