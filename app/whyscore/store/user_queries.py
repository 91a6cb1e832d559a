"""A user's own SQL. The database itself refuses writes, whatever the text says."""

import hashlib
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, inspect, text

from whyscore.errors import UsageError
from whyscore.store.database import Database, describe_fault
from whyscore.store.queries import Table


def reader_url(database: Database) -> str:
    """Give the URL of a PostgreSQL login that can only read. Raises if it cannot be made.

    SET ROLE would not do, since a query can undo it.
    """
    url = database.url
    role = "whyscore_reader_" + hashlib.sha256(str(url.database).encode()).hexdigest()[:12]
    # The same for every server on one database, so that none locks another out.
    password = hashlib.sha256(f"{role} {url.password or secrets.token_hex()}".encode()).hexdigest()
    with database.write() as connection:
        may = "SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"
        if not connection.scalar(text(may)):
            raise UsageError(
                "Queries need a role that can only read, and this login lacks CREATEROLE."
            )
        exists = connection.scalar(
            text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}
        )
        schema = connection.scalar(text("SELECT quote_ident(current_schema())"))
        for statement in (
            f"{'ALTER' if exists else 'CREATE'} ROLE {role} LOGIN PASSWORD '{password}'",
            f"ALTER ROLE {role} SET search_path = {schema}",
            f"GRANT USAGE ON SCHEMA {schema} TO {role}",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}",
        ):
            connection.exec_driver_sql(statement)
    return url.set(username=role, password=password).render_as_string(hide_password=False)


# Texts, comments and quoted names. The group holds a name in double quotes.
_QUOTED = re.compile(
    r"""'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?(?:\*/|\Z)|"((?:[^"]|"")*+)\"""", re.DOTALL
)
_IS_EXPLAIN = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+EXPLAIN\b", re.DOTALL | re.IGNORECASE)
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


@contextmanager
def user_query(database: Database, query: str, most: int | None = None) -> Iterator[Table]:
    """Run one statement, and give up to `most` rows. The database itself allows only reading."""
    with database.read() as connection:
        views = ", ".join(_view_names(connection))
        driver: Any = connection.connection.driver_connection
        if database.is_sqlite:
            driver.set_authorizer(_only_reading)
        else:  # From version 14, it then ends a query whose process is gone.
            connection.exec_driver_sql(
                "SELECT set_config(name, '1000', true) FROM pg_settings "
                "WHERE name = 'client_connection_check_interval'"
            )
        # A named cursor takes a single SELECT, so no COMMIT can end the read-only transaction.
        cursor = driver.cursor() if database.is_sqlite else driver.cursor("query")
        try:
            if database.is_sqlite:
                _check_names(cursor, query)
            if not cursor.execute(query).description:
                raise UsageError("The query gives no rows. The database is read-only here.")
            rows = cursor.fetchmany(most) if most else cursor
            yield Table(_distinct([column[0] for column in cursor.description]), iter(rows))
        except (connection.dialect.loaded_dbapi.Error, ValueError, MemoryError) as error:
            cause, code = describe_fault(error)
            if code == "SQLITE_AUTH":
                cause = "the database is read-only here"
            # SQLite has one code for every mistake in a query, an unknown table among them.
            hint = f" The views are {views}." if code in ("SQLITE_ERROR", "42P01") else ""
            if '"' in query and (code == "42703" or cause.startswith("no such column")):
                hint = f" Double quotes are for names. Text goes in single quotes: 'P'.{hint}"
            message = f"The query failed: {cause.rstrip('.') or 'out of memory'}.{hint}"
            raise UsageError(message, code="bad_query") from error
        finally:
            cursor.close()
            if database.is_sqlite:
                driver.set_authorizer(None)


def views_of(connection: Connection) -> dict[str, list[str]]:
    """Give each view's columns."""
    quote = connection.dialect.identifier_preparer.quote
    return {
        view: list(connection.exec_driver_sql(f"SELECT * FROM {quote(view)} LIMIT 0").keys())
        for view in _view_names(connection)
    }


def _view_names(connection: Connection) -> list[str]:
    """List the views, with the scores first."""
    return sorted(inspect(connection).get_view_names(), key=lambda v: ("_scores" not in v, v))


def _check_names(cursor: sqlite3.Cursor, query: str) -> None:
    """SQLite reads an unknown "name" as text, and Python 3.11 cannot turn that off.

    It never reads `name` so. The query is therefore compiled once with those quotes, and not run.
    """

    def requoted(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return " `" + found[1].replace('""', '"').replace("`", "``") + "` "

    if (strict := _QUOTED.sub(requoted, query)) != query:
        cursor.execute(strict if _IS_EXPLAIN.match(query) else "EXPLAIN " + strict.lstrip("; \n"))


def _only_reading(action: int, first: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _DESCRIBING + _CHECKING
    # SQLite asks this while it sets up json_each. `query_only` stops a real update.
    declares = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READS or describes or declares else sqlite3.SQLITE_DENY


def _distinct(names: list[str]) -> list[str]:
    """Rename repeated column names, so that no column is lost where rows become objects."""
    result: list[str] = []
    for name in names:
        while name in result:
            name += "_"
        result.append(name)
    return result
