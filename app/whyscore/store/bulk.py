"""Statements over many rows, in SQL that SQLite and PostgreSQL share.

All rows go into one statement. With `executemany`, SQLite's driver releases the GIL at every row,
and then waits behind a busy event loop to get it back.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from more_itertools import chunked, consume
from sqlalchemy import Connection, CursorResult

_MOST_VALUES = 30_000  # SQLite binds 32,766
_SKIP = "ON CONFLICT DO NOTHING"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def insert(
    connection: Connection, target: str, rows: Sequence[Sequence[Any]], suffix: str = ""
) -> None:
    """`target` is a table with its columns in brackets."""
    consume(_inserts(connection, target, rows, suffix))


def insert_new(connection: Connection, target: str, rows: Sequence[Sequence[Any]]) -> int:
    """Skip the rows that are there already. Gives how many were not."""
    return sum(result.rowcount for _, result in _inserts(connection, target, rows, _SKIP))


def insert_keyed(
    connection: Connection, target: str, rows: Sequence[Sequence[Any]]
) -> dict[Any, int]:
    """Do as `insert_new` does, and give each new row's id by `key`, its first column."""
    if connection.dialect.name != "sqlite":
        results = _inserts(connection, target, rows, f"{_SKIP} RETURNING key, id")
        return {row.key: row.id for _, result in results for row in result}
    # SQLite 3.34 cannot return them. But it has one writer, and numbers rows in their order.
    ids: dict[Any, int] = {}
    for part, result in _inserts(connection, target, rows, _SKIP):
        if result.rowcount == len(part):
            first = result.lastrowid - len(part) + 1
            ids |= {row[0]: number for number, row in enumerate(part, first)}
        else:
            newest = f"SELECT key, id FROM {target.split()[0]} ORDER BY id DESC LIMIT ?"
            ids |= dict(_run(connection, newest, (result.rowcount,)))
    return ids


def _inserts(
    connection: Connection, target: str, rows: Sequence[Sequence[Any]], suffix: str
) -> Iterator[tuple[list[Sequence[Any]], CursorResult[Any]]]:
    if not rows:
        return
    row = _marks(connection, len(rows[0]))
    for part in chunked(rows, _MOST_VALUES // len(rows[0])):
        sql = f"INSERT INTO {target} VALUES {','.join([row] * len(part))} {suffix}"
        values = tuple(chain.from_iterable(part))
        yield part, connection.exec_driver_sql(sql, values, {"preserve_rowcount": True})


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
