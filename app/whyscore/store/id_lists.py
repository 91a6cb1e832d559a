"""Long lists, passed to and from the database as one JSON value.

SQLite's driver releases the GIL at every row, and then waits behind the thread that scores.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import ColumnElement, Connection, Select, Text, cast, func, literal_column


class Only(NamedTuple):
    """A part of a run, by the ids of its rows."""

    items: Collection[int]
    claims: Collection[int] | None  # None for every claim of those items

    def where(self, connection: Connection, level: str, claim_id: str) -> str:
        """Give a condition on `items` and, at the level of claims, on `claim_id`."""
        found = f"items.id IN {as_sql(connection, self.items)}"
        if level == "claims" and self.claims is not None:
            found += f" AND {claim_id} IN {as_sql(connection, self.claims)}"
        return found


def values(connection: Connection, query: Select[Any]) -> list[Any]:
    """Give the query's one column, in no certain order."""
    return _gathered(connection, query, query.selected_columns[0])


def rows(connection: Connection, query: Select[Any]) -> list[Any]:
    """Give the query's rows, in no certain order."""
    as_list = func.json_array if _is_sqlite(connection) else func.json_build_array
    return _gathered(connection, query, as_list(*query.selected_columns))


def as_sql(connection: Connection, ids: Collection[int]) -> str:
    """Give a subquery that gives these numbers, however many they are."""
    listed = json.encode([int(each) for each in ids]).decode()
    if _is_sqlite(connection):
        return f"(SELECT value FROM json_each('{listed}'))"
    return f"(SELECT unnest(CAST('{{{listed[1:-1]}}}' AS bigint[])))"


def among(connection: Connection, column: Any, ids: Collection[int]) -> ColumnElement[bool]:
    found: ColumnElement[bool] = column.bool_op("IN")(literal_column(as_sql(connection, ids)))
    return found


def _gathered(connection: Connection, query: Select[Any], each: Any) -> list[Any]:
    gather = func.json_group_array if _is_sqlite(connection) else func.json_agg
    found = connection.scalar(
        query.with_only_columns(cast(gather(each), Text), maintain_column_froms=True)
    )
    return json.decode(found or "[]", type=list)


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"
