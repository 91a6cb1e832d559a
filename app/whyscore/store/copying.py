"""A whole database or one run of it, cache included, copied from one snapshot."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Select, Table, func, select

from whyscore.errors import UsageError
from whyscore.store import bulk, one_run
from whyscore.store.database import Database
from whyscore.store.runs import get_run
from whyscore.store.schema import metadata, runs


def copy_to_file(source: Database, path: Path) -> None:
    """Copy to one file with no journal beside it, which also opens on a read-only disk."""
    if not source.is_sqlite:
        copy_rows(source, Database(path).open(create=True, journal="delete"))
        return
    with source.read() as connection:
        driver: Any = connection.connection.driver_connection
        with _on_disk(path) as copy:
            driver.backup(copy)
            copy.execute("PRAGMA journal_mode = delete")


def copy_run_to_file(source: Database, path: Path, name: str) -> None:
    """Copy one run, with its controls, calibrations and calls, into a new file."""
    with source.read() as reader:
        run = get_run(reader, name)
        queries = one_run.queries(one_run.ids_with(reader, run), run.id)
        with Database(path).open(create=True, journal="delete").write() as writer:
            for table, query in queries.items():
                _copy(reader, writer, table, query)
            one_run.drop_other_runs(reader, writer, run)
    _anonymize(path)


def export_to_file(source: Database, path: Path) -> None:
    copy_to_file(source, path)
    _anonymize(path)


def _anonymize(path: Path) -> None:
    with Database(path).write() as connection:
        one_run.detach(connection)
    with _on_disk(path) as copy:
        copy.execute("VACUUM")  # What was deleted or replaced would stay in free pages.


@contextmanager
def _on_disk(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as copy:
            yield copy
    except sqlite3.OperationalError as error:  # Its disk is at fault, and not the source's.
        raise OSError(errno.EIO, str(error)) from error


def copy_rows(source: Database, target: Database) -> dict[str, int]:
    """Copy all rows or none into an empty database. Gives the rows of each table."""
    counts = dict.fromkeys(metadata.tables, 0)
    with source.read() as reader, target.write() as writer:
        if writer.scalar(select(func.count()).select_from(runs)):
            raise UsageError(f"{target.label} already holds runs. Copy into an empty database.")
        for table in metadata.sorted_tables:
            counts[table.name] = _copy(reader, writer, table, select(table))
            if not target.is_sqlite and (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                writer.execute(select(func.setval(sequence, func.max(counter))))
    return counts


def _copy(reader: Connection, writer: Connection, table: Table, query: Select[Any]) -> int:
    into, copied = f"{table.name} ({', '.join(table.columns.keys())})", 0
    for rows in reader.execute(query.execution_options(yield_per=1000)).partitions():
        bulk.insert(writer, into, rows)
        copied += len(rows)
    return copied
