"""The database as a run in progress uses it: one connection that writes, and one that reads."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Concatenate, ParamSpec, Protocol, TypeVar
from weakref import WeakKeyDictionary

import anyio
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.ext.asyncio import AsyncConnection

from whyscore.errors import StoppedError
from whyscore.log import Reminder, log
from whyscore.store.database import Database
from whyscore.store.rescue import OpenFiles
from whyscore.store.waiting import is_locked_out

P = ParamSpec("P")
T = TypeVar("T")

_LOOK_SECONDS = 0.1


class Stoppable(Protocol):
    """A run's stop signal. The store cannot import the engine, which defines it."""

    def set(self, error: StoppedError) -> None: ...


class _FilesChanged(Exception):
    """The SQLite file was moved, replaced or deleted."""


class Transactions:
    """One connection. Calling it runs a function of the store in a transaction of its own."""

    def __init__(self, database: Database, patience: float, silence: float, *, write: bool) -> None:
        self._database, self._patience, self._silence = database, patience, silence
        self._writes = write
        self._connection: AsyncConnection | None = None
        self._warning = Reminder(60)
        self.turn = anyio.Lock(fast_acquire=True)

    async def __call__(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def transact(connection: Connection) -> T:
            with connection.begin():
                self._check(connection)
                return work(connection, *args, **kwargs)

        async with self.turn:
            started = answered = monotonic()
            with self._database.explained(StoppedError):
                while True:
                    try:
                        with anyio.CancelScope(shield=True):
                            return await self._run(transact)
                    except (DBAPIError, sqlite3.Error) as error:
                        # Paid replies may be waiting, so wait for any lock, however long.
                        if is_locked_out(error) and self._database.waiting.goes_on(started):
                            answered = monotonic()
                        elif self._may_come_back(error, monotonic() - answered):
                            await self.aclose()
                        else:
                            raise
                    await anyio.sleep(0.05 if self._connection else 0.5)

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with anyio.CancelScope(shield=True), suppress(DBAPIError):
                await connection.close()

    def _check(self, connection: Connection) -> None:
        """Run first in each transaction, for a subclass to refuse it."""

    async def _run(self, transact: Callable[[Connection], T]) -> T:
        if not self._connection:
            engine = self._database.async_engine(write=self._writes, silence=self._silence)
            self._connection = await engine.connect()
        return await self._connection.run_sync(transact)

    def _may_come_back(self, error: Exception, waited: float) -> bool:
        """Tell whether to reconnect and try again, since PostgreSQL may be restarting."""
        is_cut = isinstance(error, DBAPIError) and error.connection_invalidated
        if self._database.is_sqlite or self._database.waiting.is_abandoned:
            return False
        if not (is_cut or isinstance(error, OperationalError | InterfaceError)):
            return False
        if self._warning.due():
            log.warning("database_away", message="Waiting for PostgreSQL.")
        return waited <= self._patience


class FileTransactions(Transactions):
    """Writes to SQLite. If the file is moved or deleted, they go on in the rescued file."""

    def __init__(self, database: Database, reader: Transactions, stop: Callable[[], None]) -> None:
        super().__init__(database, 0, 0, write=True)
        self._reader, self._stop = reader, stop
        self._files: OpenFiles | None = None
        self._is_new = True

    async def look(self) -> None:
        """Notice a missing file even while nothing is being written."""
        if self._files and self._files.are_gone():
            with suppress(StoppedError):
                await self(lambda _: None)

    def _check(self, connection: Connection) -> None:
        if self._is_new and self._database.path:
            self._files, self._is_new = OpenFiles(connection, self._database.path), False
        if self._files and not self._files.are_sound(connection):
            raise _FilesChanged

    async def _run(self, transact: Callable[[Connection], T]) -> T:
        try:
            return await super()._run(transact)
        except (_FilesChanged, DBAPIError, sqlite3.Error) as error:
            files = self._files
            if not (files and (isinstance(error, _FilesChanged) or files.are_gone())):
                raise
        await self._rescue(files)
        return await self._run(transact)

    async def _rescue(self, files: OpenFiles) -> None:
        assert self._connection
        database, self._files = self._database, None
        async with self._reader.turn:
            path, event = await self._connection.run_sync(files.rescue)
            what = f"The database {database.label} {event} while it was in use."
            where = f"All that it held is in {path}." if path else "It could not be saved."
            database.fault = StoppedError(f"{what} {where}")
            self._stop()
            if path:
                # Close both first: a process's connections to a file share one WAL index.
                await self._reader.aclose()
                await self.aclose()
                database.move_to(path)
                self._is_new = True


class Session:
    """`read` and `write` run store functions. A run is stopped if its file or lock is lost."""

    def __init__(self, database: Database, patience: float, silence: float) -> None:
        self.database = database
        self._runs: WeakKeyDictionary[Stoppable, str] = WeakKeyDictionary()
        self.read = Transactions(database, patience, silence, write=False)
        self.write = (
            FileTransactions(database, self.read, self._stop_runs)
            if database.is_sqlite
            else Transactions(database, patience, silence, write=True)
        )

    def guard(self, run: str, stop_signal: Stoppable) -> None:
        """Stop the run if the database's file is taken away, or the run's lock."""
        self._runs[stop_signal] = run
        self._stop_runs()

    async def look(self) -> None:
        """Check that the file and the runs' locks are still there."""
        if isinstance(self.write, FileTransactions):
            await self.write.look()
        self._stop_runs()

    def _stop_runs(self) -> None:
        for stop_signal, run in list(self._runs.items()):
            if error := self.database.fault or self.database.lock_fault(run):
                stop_signal.set(error)


@asynccontextmanager
async def open_session(
    database: Database, patience: float, silence: float = 0
) -> AsyncIterator[Session]:
    """With `silence`, PostgreSQL rolls back a transaction that is idle for that many seconds."""
    session, ended = Session(database, patience, silence), asyncio.Event()

    async def keep_looking() -> None:
        while not ended.is_set():
            with anyio.move_on_after(_LOOK_SECONDS):
                await ended.wait()
            await session.look()

    looking = asyncio.create_task(keep_looking())
    try:
        if database.is_sqlite:  # opened at once, since a file that is gone cannot be opened
            await session.read(lambda _: None)
            await session.write(lambda _: None)
        yield session
    finally:
        ended.set()
        try:
            with anyio.CancelScope(shield=True):
                await looking
        finally:
            # An open aiosqlite connection would keep the process alive.
            await session.read.aclose()
            await session.write.aclose()
