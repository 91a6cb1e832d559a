"""A client's query, in a process of its own: it can be killed, and cannot starve the scoring."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Raw

from whyscore.errors import no_room
from whyscore.exports.formats import as_json, save_csv
from whyscore.store.database import Database
from whyscore.store.user_queries import user_query

MOST_ROWS, MOST_BYTES, MOST_MEMORY = 10_000, 20_000_000, 1_000_000_000
TOO_LONG = 124  # the exit code of a process whose query ran out of time


def answer(database: Database, query: str, seconds: float) -> str:
    """Give the first rows, as JSON."""
    rows: list[str] = []
    size, truncated = 0, False
    with _limited(seconds), user_query(database, query, MOST_ROWS + 1) as table:
        for row in table.rows:
            size += len(text := as_json(row))
            if truncated := len(rows) == MOST_ROWS or size > MOST_BYTES:
                break
            rows.append(text)
    listed = [Raw(row.encode()) for row in rows]
    return as_json({"columns": table.columns, "rows": listed, "truncated": truncated})


def save(database: Database, query: str, seconds: float, path: Path) -> None:
    """Write every row as CSV. The limit on time covers the writing too."""
    try:
        with _limited(seconds), user_query(database, query) as table:
            save_csv(path, table)
    except OSError as error:
        raise no_room(error.strerror) from error


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """Limit a worker process's memory for the rest of its life."""
    os.environ["PGOPTIONS"] = f"-c statement_timeout={seconds * 1000 + 1:.0f}"
    # The time counts from here, and not from the start of the process. It needs no live server.
    (timer := threading.Timer(seconds, os._exit, [TOO_LONG])).start()
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limits
        import resource

        os.nice(10)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 * MOST_MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY,) * 2)
    try:
        yield
    finally:
        timer.cancel()
