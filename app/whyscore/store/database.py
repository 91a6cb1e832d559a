"""Opening a database: a SQLite file or a PostgreSQL server, checked and migrated."""

import errno
import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.pool import NullPool

from whyscore.errors import BusyError, StoppedError, UsageError, WhyscoreError
from whyscore.log import log
from whyscore.phrases import say
from whyscore.store import addresses
from whyscore.store.disks import is_local
from whyscore.store.locks import FileLocks, Locks, ServerLocks
from whyscore.store.schema import REVISION, VERSION_TABLE
from whyscore.store.waiting import STEP_SECONDS, LockWait

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

_MIGRATION_LOCK = ""  # No run has this name.
# With a write-ahead log, readers go on. Without one, this waits for them now, not at the commit.
_BEGIN_WRITE = "BEGIN EXCLUSIVE"

# In PostgreSQL, and in SQLite, which reports a spent quota as a failed write.
_NO_SPACE = ("53100", "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_NO_LOCKS = say(
    "Its disk cannot lock files, so two commands could damage it. Put it on a local disk "
    "with {--db}, or use PostgreSQL"
)


def describe_fault(error: BaseException) -> tuple[str, str]:
    """Give the first line of a driver's error, and its code."""
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
    return str(error).strip().partition("\n")[0], code or ""


class Database:
    """Where a database is, with its transactions and locks. Nothing is touched before `open`."""

    def __init__(self, target: str | Path) -> None:
        self.move_to(target)
        self.waiting = LockWait(self.label)
        # Set if the file is moved, replaced or deleted during a run.
        self.fault: StoppedError | None = None
        self._run_locks: dict[str, Locks] = {}

    def move_to(self, target: str | Path) -> None:
        self.url = addresses.parse(str(target))
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.path = Path(self.url.database or "").expanduser().resolve() if self.is_sqlite else None
        self.label = addresses.label_of(self.url)
        self._reader = self._engine(write=False)
        self._writer = self._engine(write=True)

    @property
    def address(self) -> str:
        """Give a name for it that holds in another process, or another working folder."""
        return str(self.path or self.url.render_as_string(hide_password=False))

    def exists(self) -> bool:
        """Tell whether it holds whyscore's tables. One that is not ours, or newer, is refused."""
        return self._revision() is not None

    def is_outdated(self) -> bool:
        return self._revision() not in (None, REVISION)

    def open(self, *, create: bool = False, journal: str | None = None) -> "Database":
        revision = self._revision()
        if revision is None and not create:
            raise UsageError(
                say(
                    "There is no database at {label}. Start one with {$`whyscore score FILE`}, "
                    "or name another with {--db}.",
                    label=self.label,
                )
            )
        if revision not in (None, REVISION):
            self._upgrade()
        if create and self.path and not journal and not is_local(self.path):
            journal = "delete" if revision is None or self._journal() == "wal" else None
        if revision is None or journal:
            with self.explained(UsageError), self._migration_lock():
                if self.path:
                    if revision is None:
                        sqlite3.connect(self.path).close()  # Nothing else may create the file.
                    self._set_journal(journal or "wal")
                if self._revision() is None:
                    self._create_tables()
        return self

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Give one consistent snapshot, through a connection that cannot write."""
        with self.explained(UsageError), self._transaction(self._reader) as connection:
            yield connection

    def read_if_present(self) -> AbstractContextManager[Connection | None]:
        """Read the database if it exists, since planning a run must not create it."""
        return self.read() if self.exists() else nullcontext()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.explained(StoppedError), self._transaction(self._writer) as connection:
            yield connection

    def async_engine(self, *, write: bool, silence: float) -> "AsyncEngine":
        """Its statements give up on a lock after a moment, and the caller tries them again."""
        from sqlalchemy.ext.asyncio import create_async_engine

        def configure(driver: Any, _: object) -> None:
            cursor = driver.cursor()
            if self.is_sqlite:
                driver.isolation_level = None
                for pragma in _pragmas(write=write):
                    cursor.execute(pragma)
            else:
                cursor.execute(f"SET lock_timeout = '{STEP_SECONDS}s'")
                if silence:
                    cursor.execute(f"SET idle_in_transaction_session_timeout = '{silence:.3f}s'")
                driver.commit()
            cursor.close()

        options = self._options() | ({} if write else {"isolation_level": "AUTOCOMMIT"})
        engine = create_async_engine(self._address("aiosqlite"), **options)
        event.listen(engine.sync_engine, "connect", configure)
        if write and self.is_sqlite:
            event.listen(engine.sync_engine, "begin", lambda on: on.exec_driver_sql(_BEGIN_WRITE))
        return engine

    def driver_arguments(self) -> dict[str, Any]:
        """Give the arguments for connecting with psycopg directly."""
        _, arguments = self._writer.dialect.create_connect_args(self.url)
        return {**arguments, **self._options()["connect_args"], "context": None}

    @contextmanager
    def explained(self, kind: type[WhyscoreError]) -> Iterator[None]:
        """Turn a fault of the disk or the server into a message. Bugs in our SQL are not caught."""
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except (DBAPIError, sqlite3.Error) as error:
            cause, code = describe_fault(getattr(error, "orig", error))
            if code.startswith("SQLITE_IOERR") and code.endswith(("LOCK", "SHMMAP")):
                cause += ". " + _NO_LOCKS
            elif code in _NO_SPACE:
                cause += ". Free some space on its disk"
            message = f"Could not use the database {self.label}: " + cause + "."
            raise kind(message, code="database", database_code=code) from error

    @contextmanager
    def lock(self, run: str, *, wait: float = 0.5) -> Iterator[None]:
        """Keep other processes off a run. `wait` gives one that was just killed time to let go."""
        with self._locks().kept() as locks:
            try:
                with self.explained(UsageError):
                    taken = locks.take(run, wait)
            except OSError as error:
                if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                    message = f"Could not use the database {self.label}. " + _NO_LOCKS + "."
                    raise UsageError(message, code="database") from error
                raise UsageError(f"Cannot write beside {self.label}: {error.strerror}.") from error
            if not taken:
                raise BusyError(
                    say(
                        "Another process is working on the run {run!r}<< in {label}|>>. "
                        "Wait for it or stop it. A run with another name can start now.",
                        run=run,
                        label=self.label,
                    )
                )
            self._run_locks[run] = locks
            try:
                yield
            finally:
                del self._run_locks[run]

    def has_lock(self, run: str) -> bool:
        return run in self._run_locks

    def lock_fault(self, run: str) -> StoppedError | None:
        """Give the error to stop with, if another process has taken the run's lock."""
        if not (locks := self._run_locks.get(run)) or run not in locks.lost:
            return None
        cause = "its lock file was deleted" if self.path else "the connection to PostgreSQL was cut"
        return StoppedError(f"Another process took over the run {run!r} after {cause}.")

    def is_running(self, run: str) -> bool:
        with self.explained(UsageError):
            return self._locks().is_held(run)

    def server_locks(self, silence: float = math.inf) -> ServerLocks:
        return ServerLocks(self._writer.execution_options(isolation_level="AUTOCOMMIT"), silence)

    def _locks(self) -> Locks:
        return FileLocks(self.path) if self.path else self.server_locks()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        with engine.begin() as connection, ExitStack() as stack:
            if not self.is_sqlite:
                stack.enter_context(self.waiting.watched(connection, self._reader))
            yield connection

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
            is_foreign = error.facts.get("database_code") == "SQLITE_NOTADB"
            raise foreign if is_foreign else error from error.__cause__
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
        with self.lock(_MIGRATION_LOCK, wait=math.inf):
            yield

    def _create_tables(self) -> None:
        from whyscore.store.migrating import migrate

        with self._transaction(self._writer) as connection:
            migrate(connection)

    def _upgrade(self) -> None:
        from whyscore.store.migrating import upgrade

        if self.is_running(_MIGRATION_LOCK):
            log.info("upgrade_awaited", message=f"Waiting while {self.label} is upgraded.")
        if self.path and not all(os.access(at, os.W_OK) for at in (self.path, self.path.parent)):
            raise UsageError(
                f"{self.label} is in an earlier format, and is read-only. "
                "Open a copy that whyscore may upgrade."
            )
        with self._migration_lock():
            if self._revision() == REVISION:
                return
            untouched = "It is in an earlier format, and was left as it is."
            try:
                with self.write() as connection:
                    upgrade(connection, self.label, self.is_running)
            except StoppedError as error:
                raise UsageError(f"{error} {untouched}", code=error.code, **error.facts) from error
            except DBAPIError as error:  # a user without the right, or a table of the user's own
                cause, _ = describe_fault(error.orig or error)
                raise UsageError(f"Could not upgrade {self.label}: {cause}. {untouched}") from error

    def _journal(self) -> str:
        with self.read() as connection:
            return str(connection.exec_driver_sql("PRAGMA journal_mode").scalar())

    def _set_journal(self, mode: str) -> None:
        connection = self._writer.raw_connection()
        try:
            self.waiting.execute(connection, f"PRAGMA journal_mode = {mode}")
        finally:
            connection.close()

    def _address(self, driver: str) -> URL:
        if not self.path:
            return self.url
        query = {"uri": "true", "mode": "rw"}
        return URL.create(f"sqlite+{driver}", database=self.path.as_uri(), query=query)

    def _options(self) -> dict[str, Any]:
        # A statement over many rows is large, and the next one has another number of them.
        sqlite = {"timeout": STEP_SECONDS, "cached_statements": 16}
        server = {"connect_timeout": self.url.query.get("connect_timeout", 10)}
        arguments = sqlite if self.is_sqlite else server
        return {"poolclass": NullPool, "connect_args": arguments, "hide_parameters": True}

    def _engine(self, *, write: bool) -> Engine:
        def configure(driver: Any, _: object) -> None:
            driver.isolation_level = None  # so that the driver begins nothing by itself
            self.waiting.execute(driver, *_pragmas(write=write))

        def begin(connection: Connection) -> None:
            if self.is_sqlite:
                # Each takes its lock at once, so that no later statement has to wait.
                start = [_BEGIN_WRITE] if write else ["BEGIN", "PRAGMA schema_version"]
                self.waiting.execute(connection.connection, *start)
            elif not write:
                start_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
                connection.exec_driver_sql(start_reading)

        engine = create_engine(self._address("pysqlite"), **self._options())
        if self.is_sqlite:
            event.listen(engine, "connect", configure)
        event.listen(engine, "begin", begin)
        return engine


def _pragmas(*, write: bool) -> list[str]:
    settings = "foreign_keys = ON", "synchronous = FULL", f"query_only = {not write}"
    return [f"PRAGMA {setting}" for setting in settings]
