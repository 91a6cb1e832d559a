"""Opening a database: a SQLite file or a PostgreSQL server, checked and migrated."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.pool import NullPool

from whyscore.errors import BusyError, StoppedError, UsageError, WhyscoreError, require
from whyscore.secrets import remember
from whyscore.store import locks
from whyscore.store.schema import REVISION, VERSION_TABLE

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

# A paid reply waits this long for another process's import or query to let go.
_BUSY_SECONDS = 600


class Database:
    """Nothing is touched until `open` is called."""

    def __init__(self, target: str | Path) -> None:
        self.url = _parse(str(target))
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.path = Path(self.url.database or "").expanduser().resolve() if self.is_sqlite else None
        shown = self.url.set(drivername="postgresql", query={})._replace(password=None)
        self.label = self.url.database or "" if self.is_sqlite else shown.render_as_string()
        self._reader = self._engine(write=False)
        self._writer = self._engine(write=True)

    def exists(self) -> bool:
        """Whether it holds whyscore's tables. One that is not ours, or newer, is refused."""
        return self._revision() is not None

    def open(self, *, create: bool = False, journal: str | None = None) -> "Database":
        revision = self._revision()
        if revision is None and not create:
            raise UsageError(
                f"There is no database at {self.label}. "
                "Start one with `whyscore score FILE`, or name another with --db."
            )
        if revision != REVISION or journal:
            with self.explained(UsageError), self._migration_lock():
                if self.path and (journal or revision is None):
                    self._set_journal(journal or "wal")
                if self._revision() != REVISION:
                    self._migrate()
        return self

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot, through a connection that cannot write."""
        with self.explained(UsageError), self._reader.begin() as connection:
            yield connection

    def read_if_present(self) -> AbstractContextManager[Connection | None]:
        """For planning a run, which must not create the database."""
        return self.read() if self.exists() else nullcontext()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.explained(StoppedError), self._writer.begin() as connection:
            yield connection

    def async_engine(self, *, write: bool) -> "AsyncEngine":
        from sqlalchemy.ext.asyncio import create_async_engine

        url = self._address("aiosqlite", write=write)
        options = self._options() | ({} if write else {"isolation_level": "AUTOCOMMIT"})
        engine = create_async_engine(url, **options)
        self._prepare(engine.sync_engine, write=write, begin=write)
        return engine

    @contextmanager
    def explained(self, kind: type[WhyscoreError]) -> Iterator[None]:
        """Turn a fault of the disk or the server into a message. Faults of our SQL pass."""
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except (DBAPIError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            if "disk" in cause and "malformed" not in cause:
                cause += ". Free some space on its disk"
            raise kind(f"Could not use the database {self.label}: {cause}.") from error

    @contextmanager
    def lock(self, run: str, *, wait: float = 0.5) -> Iterator[None]:
        """One process for each run. The short wait outlasts `is_running`, which takes it too."""
        with ExitStack() as held:
            try:
                with self.explained(UsageError):
                    taken = held.enter_context(
                        locks.on_file(self.path, run, wait)
                        if self.path
                        else locks.on_server(self.url, run, wait)
                    )
            except OSError as error:
                raise UsageError(f"Cannot write beside {self.label}: {error.strerror}.") from error
            if not taken:
                raise BusyError(
                    f"Another process is working on the run {run!r} in {self.label}. "
                    "Wait for it or stop it. A run with another name can start now."
                )
            yield

    def is_running(self, run: str) -> bool:
        if self.path and not locks.file_for(self.path, run).exists():
            return False
        try:
            with self.lock(run, wait=0):
                return False
        except UsageError as error:
            return isinstance(error, BusyError)

    def _revision(self) -> str | None:
        if self.path and not self.path.exists():
            return None
        foreign = UsageError(f"{self.label} is not a whyscore database. It was left untouched.")
        try:
            with self.read() as connection:
                tables = inspect(connection).get_table_names()
                if not tables:
                    return None
                if VERSION_TABLE not in tables:
                    raise foreign
                revision = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        except UsageError as error:
            raise foreign if "not a database" in str(error) else error from error.__cause__
        # Revisions are numbered, so that this needs no import of Alembic.
        if not (str(revision).isdigit() and 0 < int(revision) <= int(REVISION)):
            raise UsageError(
                f"{self.label} was written by a newer whyscore (format {revision}; this one "
                f"reads up to {REVISION}). It was left untouched: upgrade whyscore to open it."
            )
        return str(revision)

    @contextmanager
    def _migration_lock(self) -> Iterator[None]:
        if self.path and not self.path.parent.is_dir():
            raise UsageError(f"The folder for the database {self.label} does not exist.")
        with self.lock("", wait=_BUSY_SECONDS):
            yield

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        package = Path(__file__).parents[1]
        # In a checkout, the copy that an editable install made would go stale.
        folder = package / "migrations"
        folder = folder if (folder / "env.py").exists() else package.parents[1] / "migrations"
        with self._writer.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(folder).replace("%", "%%"))
            command.upgrade(config, REVISION)

    def _set_journal(self, mode: str) -> None:
        connection = self._writer.raw_connection()
        try:
            connection.cursor().execute(f"PRAGMA journal_mode = {mode}")
        finally:
            connection.close()

    def _address(self, driver: str, *, write: bool) -> URL:
        if not self.path:
            return self.url
        query = {"uri": "true", "mode": "rwc" if write else "rw"}
        return URL.create(f"sqlite+{driver}", database=self.path.as_uri(), query=query)

    def _options(self) -> dict[str, Any]:
        # A statement over many rows is large, and the next one has another number of them.
        sqlite = {"timeout": _BUSY_SECONDS, "cached_statements": 16}
        arguments = sqlite if self.is_sqlite else {"connect_timeout": 10}
        return {"poolclass": NullPool, "connect_args": arguments, "hide_parameters": True}

    def _engine(self, *, write: bool) -> Engine:
        engine = create_engine(self._address("pysqlite", write=write), **self._options())
        self._prepare(engine, write=write, begin=True)
        return engine

    def _prepare(self, engine: Engine, *, write: bool, begin: bool) -> None:
        def configure(connection: Any, _: object) -> None:
            connection.isolation_level = None  # so that the driver begins nothing by itself
            cursor = connection.cursor()
            for pragma in ("foreign_keys = ON", "synchronous = FULL", f"query_only = {not write}"):
                cursor.execute(f"PRAGMA {pragma}")
            cursor.close()

        if self.is_sqlite:
            event.listen(engine, "connect", configure)
            start = "BEGIN IMMEDIATE" if write else "BEGIN"
        else:
            start = "" if write else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if begin and start:
            event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(start))


def _parse(target: str) -> URL:
    try:
        url = make_url(target) if "://" in target else URL.create("sqlite", database=target)
    except (ArgumentError, ValueError) as error:
        # The text is not repeated, since it may hold a password.
        raise UsageError("--db is neither a path nor a valid URL.") from error
    if url.get_backend_name() in ("postgresql", "postgres"):
        require("cluster")
        remember(url.password)
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError("--db takes the path of a SQLite file, or a postgresql:// URL.")
    return url
