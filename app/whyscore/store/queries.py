"""Reading the views: a user's own SQL, one item, or a whole run in order."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, text

from whyscore.errors import NotFoundError, UsageError
from whyscore.store.database import Database

Level = Literal["claims", "explanations"]
VIEWS: dict[str, str] = {"claims": "claim_scores", "explanations": "explanation_scores"}

_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_DESCRIBING = (
    "table_info",
    "table_xinfo",
    "table_list",
    "foreign_key_list",
    "index_list",
    "index_info",
)
_CHECKING = ("integrity_check", "quick_check", "foreign_key_check")
_MOST_SHOWN = 20


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[Sequence[Any]]


@contextmanager
def user_query(database: Database, query: str, most: int | None = None) -> Iterator[Table]:
    """One statement, and at most `most` of its rows. The database refuses anything but reading."""
    with database.read() as connection:
        driver: Any = connection.connection.driver_connection
        if database.is_sqlite:
            driver.set_authorizer(_only_reading)
        # A named cursor takes a single SELECT, so no COMMIT can end the read-only transaction.
        cursor = driver.cursor() if database.is_sqlite else driver.cursor("query")
        try:
            if not cursor.execute(query).description:
                raise UsageError("The query gives no rows. The database is read-only here.")
            rows = cursor.fetchmany(most) if most else cursor
            yield Table(_distinct([column[0] for column in cursor.description]), iter(rows))
        except (connection.dialect.loaded_dbapi.Error, ValueError, MemoryError) as error:
            cause = str(error).strip().partition("\n")[0] or "out of memory"
            if "authoriz" in cause:
                cause = "the database is read-only here"
            raise UsageError(f"The query failed: {cause.rstrip('.')}.") from error
        finally:
            cursor.close()
            if database.is_sqlite:
                driver.set_authorizer(None)


def _only_reading(action: int, first: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _DESCRIBING + _CHECKING
    # SQLite asks this while it sets up json_each. `query_only` stops a real update.
    declares = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READS or describes or declares else sqlite3.SQLITE_DENY


def _distinct(names: list[str]) -> list[str]:
    """So that no column is lost where rows become objects."""
    result: list[str] = []
    for name in names:
        while name in result:
            name += "_"
        result.append(name)
    return result


def run_rows(connection: Connection, level: str, run: str, *, with_extra: bool = False) -> Table:
    """A view's rows in the order of the input. `with_extra` adds the item's `extra` at the end."""
    if level not in VIEWS:
        raise UsageError(f"The level is claims or explanations, not {level!r}.")
    query = f"""
        SELECT scores.*{", items.extra AS item_extra" if with_extra else ""}
        FROM items JOIN runs ON runs.id = items.run_id
        JOIN {VIEWS[level]} AS scores ON scores.run = runs.name AND scores.item_id = items.item_id
        WHERE runs.name = :run
        ORDER BY items.id{", scores.position" if level == "claims" else ""}"""
    result = connection.execute(text(query).execution_options(yield_per=1000), {"run": run})
    return Table(list(result.keys()), iter(result))


def dicts(connection: Connection, query: str, **values: Any) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(text(query), values).mappings()]


def find_explanations(connection: Connection, name: str, run: str | None) -> list[dict[str, Any]]:
    """By id, else by formula. Each has its `claims`, and each claim its `tokens`."""
    for column in ("item_id", "formula"):
        where = f"{column} = :name" + (" AND run = :run" if run else "")
        query = f"SELECT * FROM explanation_scores WHERE {where} ORDER BY run, item_id"
        if found := dicts(connection, f"{query} LIMIT {_MOST_SHOWN}", name=name, run=run):
            return [_with_claims(connection, explanation) for explanation in found]
    raise NotFoundError(f"No item has the id or formula {name!r}{f' in {run}' if run else ''}.")


def _with_claims(connection: Connection, explanation: dict[str, Any]) -> dict[str, Any]:
    same = {"run": explanation["run"], "item_id": explanation["item_id"]}
    where = "WHERE run = :run AND item_id = :item_id ORDER BY position"
    claims = dicts(connection, f"SELECT * FROM claim_scores {where}", **same)
    columns = "position, statement, rank, token, verdict, logprob"
    tokens = dicts(
        connection, f"SELECT {columns} FROM token_scores {where}, statement, rank", **same
    )
    for claim in claims:
        claim["tokens"] = [token for token in tokens if token["position"] == claim["position"]]
    return explanation | {"claims": claims}
