"""Exporting a run's rows to a file, with the user's own input columns beside them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.types import NullType

from whyscore.errors import UsageError
from whyscore.exports import formats
from whyscore.exports.own_columns import cells_of, for_format, kinds_of
from whyscore.exports.replacing import replacing
from whyscore.store.copying import copy_run_to_file, export_to_file
from whyscore.store.database import Database
from whyscore.store.id_lists import Only
from whyscore.store.items import sources_of
from whyscore.store.queries import EVIDENCE_COLUMNS, VIEWS, Table, run_rows
from whyscore.store.runs import RunRecord, all_runs, get_run
from whyscore.store.schema import claims, condition_effects, items

FORMATS = (".csv", ".jsonl", ".parquet", ".xlsx")


def is_copy(path: Path) -> bool:
    """Tell whether the name asks for a copy of the database, or of one run of it."""
    return path.suffix.lower() in (".db", ".sqlite")


def export(
    database: Database,
    path: Path,
    run: str | None,
    level: str,
    only: Only | None = None,
    *,
    overwrite: bool = False,
) -> int | None:
    """Give the number of rows, or None for a copy of the database."""
    suffix = path.suffix.lower()
    if is_copy(path):
        if path.exists():
            raise UsageError(
                f"{path} exists, and may hold paid replies. Remove it, or pick a name."
            )
        with replacing(path, overwrite) as draft:
            if run:
                copy_run_to_file(database, draft, run)
            else:
                export_to_file(database, draft)
        return None
    if suffix not in FORMATS:
        raise UsageError(f"{path}: export writes {', '.join(FORMATS)} or .db.")
    with database.read() as connection:
        _refuse_input(connection, path, database)
    with database.read() as connection, replacing(path, overwrite) as draft:
        runs = [get_run(connection, run)] if run else all_runs(connection)
        count = _count(connection, runs, level, only)
        if suffix == ".xlsx" and count >= formats.EXCEL_ROWS:
            raise UsageError(
                f"That is {count:,} rows, and Excel holds {formats.EXCEL_ROWS - 1:,}. "
                "Export to .parquet or .csv instead."
            )
        table, kinds = _table(connection, runs, level, suffix, only)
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


def _refuse_input(connection: Connection, path: Path, database: Database) -> None:
    if not path.exists():
        return
    if database.path and path.samefile(database.path):
        raise UsageError(f"{path} is the database. Pick another name.")
    for run in all_runs(connection):
        stored = sources_of(connection, run.id).values()
        for key in {key for source in stored for key in (source.key, *source.options.join)}:
            with suppress(OSError):
                if path.samefile(key):
                    raise UsageError(f"{path} is an input of {run.name!r}. Pick another name.")


def _count(connection: Connection, runs: Sequence[RunRecord], level: str, only: Only | None) -> int:
    rows = items.join(claims, claims.c.explanation_id == items.c.id) if level == "claims" else items
    query = select(func.count()).select_from(rows).where(items.c.run_id.in_([r.id for r in runs]))
    if only:
        query = query.where(text(only.where(connection, level, "claims.id")))
    return connection.scalar(query) or 0


def _table(
    connection: Connection, runs: Sequence[RunRecord], level: str, suffix: str, only: Only | None
) -> tuple[Table, list[type]]:
    """Give the rows, and the kinds of the added columns: any evidence, then the user's."""
    query = select(items.c.extra).where(items.c.run_id.in_([run.id for run in runs]))
    query = query.order_by(items.c.id).execution_options(yield_per=1000)
    own = kinds_of(connection.scalars(query))
    tested = select(condition_effects).where(condition_effects.c.run_id.in_([r.id for r in runs]))
    evidence = level == "claims" and connection.execute(tested.limit(1)).first() is not None
    rows_of = partial(run_rows, connection, level, with_evidence=evidence, only=only)
    columns = dict.fromkeys(rows_of("").columns)
    for name in own:
        while name in columns:
            name = f"extra_{name}"
        columns[name] = None

    def rows() -> Iterator[Sequence[Any]]:
        for run in runs:
            for *row, extra in rows_of(run.name, with_extra=True).rows:
                cells = cells_of(extra)
                yield row + [
                    for_format(cells.get(name), kind, suffix) for name, kind in own.items()
                ]

    return Table(list(columns), rows()), [*EVIDENCE_COLUMNS.values()] * evidence + [*own.values()]


def _view_kinds(connection: Connection, level: str) -> list[type]:
    """Give the declared kinds of the columns. SQLite declares none for a computed one."""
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
