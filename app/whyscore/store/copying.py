"""A whole database, cache included, copied from one snapshot."""

import errno
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from whyscore.errors import UsageError
from whyscore.store import bulk
from whyscore.store.database import Database
from whyscore.store.schema import metadata, runs


def copy_to_file(source: Database, path: Path) -> None:
    """One file with no journal beside it, which also opens on a read-only disk."""
    if not source.is_sqlite:
        copy_rows(source, Database(path).open(create=True, journal="delete"))
        return
    with source.read() as connection:
        driver: Any = connection.connection.driver_connection
        try:
            with closing(sqlite3.connect(path)) as copy:
                driver.backup(copy)
                copy.execute("PRAGMA journal_mode = delete")
        except sqlite3.OperationalError as error:  # Its disk is at fault, and not the source's.
            raise OSError(errno.EIO, str(error)) from error


def copy_rows(source: Database, target: Database) -> dict[str, int]:
    """All or nothing, into an empty database. Gives the rows of each table."""
    counts = dict.fromkeys(metadata.tables, 0)
    with source.read() as reader, target.write() as writer:
        if writer.scalar(select(func.count()).select_from(runs)):
            raise UsageError(f"{target.label} already holds runs. Copy into an empty database.")
        for table in metadata.sorted_tables:
            into = f"{table.name} ({', '.join(table.columns.keys())})"
            streamed = reader.execute(select(table).execution_options(yield_per=1000))
            for rows in streamed.partitions():
                bulk.insert(writer, into, rows)
                counts[table.name] += len(rows)
            if not target.is_sqlite and (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                writer.execute(select(func.setval(sequence, func.max(counter))))
    return counts
