"""Statements over many rows, in SQL that SQLite and PostgreSQL share.

Each is one statement: SQLite's driver gives up the interpreter's lock at every row of an
`executemany`, and then waits behind a busy event loop to get it back.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from more_itertools import chunked
from sqlalchemy import Connection

_MOST_VALUES = 30_000  # SQLite binds 32,766


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def insert(
    connection: Connection, target: str, rows: Sequence[Sequence[Any]], suffix: str = ""
) -> list[Any]:
    """`target` is a table with its columns in brackets. Gives what a RETURNING suffix returns."""
    if not rows:
        return []
    returned: list[Any] = []
    row = _marks(connection, len(rows[0]))
    for part in chunked(rows, _MOST_VALUES // len(rows[0])):
        sql = f"INSERT INTO {target} VALUES {','.join([row] * len(part))} {suffix}"
        returned += _run(connection, sql, tuple(chain.from_iterable(part)))
    return returned


def among(connection: Connection, sql: str, values: Iterable[Any], *before: Any) -> list[Any]:
    """Run a statement with `IN {}` for the values. `before` fills each `?` ahead of it."""
    returned: list[Any] = []
    sql = sql.replace("?", _marks(connection, 1))
    for part in chunked(values, _MOST_VALUES):
        returned += _run(connection, sql.format(_marks(connection, len(part))), (*before, *part))
    return returned


def _marks(connection: Connection, count: int) -> str:
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    return f"({','.join([mark] * count)})"


def _run(connection: Connection, sql: str, values: tuple[Any, ...]) -> Sequence[Any]:
    result = connection.exec_driver_sql(sql, values)
    return result.all() if result.returns_rows else ()
