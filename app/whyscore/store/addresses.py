"""What `--db` takes: the path of a SQLite file, or a PostgreSQL URL with libpq's parameters."""

import sqlite3

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from whyscore.errors import UsageError, require
from whyscore.phrases import say
from whyscore.secrets import remember

_OLDEST_SQLITE = (3, 34)
_SECRET = ("password", "sslpassword")


def parse(target: str) -> URL:
    # Also with PostgreSQL, since inputs are read into a temporary SQLite file.
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise UsageError(
            f"whyscore needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer, and this "
            f"Python has {sqlite3.sqlite_version}. A Python from conda or uv brings its own."
        )
    try:
        url = make_url(target) if "://" in target else URL.create("sqlite", database=target)
    except (ArgumentError, ValueError) as error:
        # The text is not repeated, since it may hold a password.
        raise UsageError(say("{--db} is neither a path nor a valid URL.")) from error
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _on_server(url)
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError(say("{--db} takes the path of a SQLite file, or a postgresql:// URL."))
    return url


def label_of(url: URL) -> str:
    """Give the address without its secrets, for messages and for the commands that they suggest."""
    if url.get_backend_name() == "sqlite":
        return url.database or ""
    shown = url.set(drivername="postgresql").difference_update_query(_SECRET)
    return shown._replace(password=None).render_as_string()


def _on_server(url: URL) -> URL:
    require("cluster")
    from psycopg.pq import Conninfo

    remember(url.password)
    for name in _SECRET:
        for secret in url.normalized_query.get(name, ()):
            remember(secret)
    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    if unknown := url.query.keys() - known:
        raise UsageError(
            say(
                "{--db} has a parameter that PostgreSQL does not know: {unknown}.",
                unknown=min(unknown),
            )
        )
    if not str(url.query.get("connect_timeout", 0)).isdecimal():
        raise UsageError(say("In {--db}, connect_timeout takes a whole number of seconds."))
    return url.set(drivername="postgresql+psycopg")
