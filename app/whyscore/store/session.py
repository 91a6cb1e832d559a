"""The database as a running job uses it: one connection that writes, and one that looks up."""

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
    def set(self, error: StoppedError) -> None: ...


class _FilesChanged(Exception):
    pass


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
                        # Paid replies may be waiting, so another client's lock is always outlasted.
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
        pass

    async def _run(self, transact: Callable[[Connection], T]) -> T:
        if not self._connection:
            engine = self._database.async_engine(write=self._writes, silence=self._silence)
            self._connection = await engine.connect()
        return await self._connection.run_sync(transact)

    def _may_come_back(self, error: Exception, waited: float) -> bool:
        """A server may be restarting."""
        is_cut = isinstance(error, DBAPIError) and error.connection_invalidated
        if self._database.is_sqlite or self._database.waiting.is_abandoned:
            return False
        if not (is_cut or isinstance(error, OperationalError | InterfaceError)):
            return False
        if self._warning.due():
            log.warning("database_away", message="Waiting for PostgreSQL.")
        return waited <= self._patience


class FileTransactions(Transactions):
    """Writes to SQLite. If the file is taken away, they go on in the file that it is saved to."""

    def __init__(self, database: Database, reader: Transactions, stop: Callable[[], None]) -> None:
        super().__init__(database, 0, 0, write=True)
        self._reader, self._stop = reader, stop
        self._files: OpenFiles | None = None
        self._is_new = True

    async def look(self) -> None:
        """For the times when nothing is written."""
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
                # Both first: a process shares one WAL index among its connections to a file.
                await self._reader.aclose()
                await self.aclose()
                database.move_to(path)
                self._is_new = True


class Session:
    def __init__(self, database: Database, patience: float, silence: float) -> None:
        self.database = database
        self._jobs: WeakKeyDictionary[Stoppable, str] = WeakKeyDictionary()
        self.read = Transactions(database, patience, silence, write=False)
        self.write = (
            FileTransactions(database, self.read, self._stop_jobs)
            if database.is_sqlite
            else Transactions(database, patience, silence, write=True)
        )

    def guard(self, run: str, halt: Stoppable) -> None:
        """Stop a job if the database's file is taken away, or the run's lock."""
        self._jobs[halt] = run
        self._stop_jobs()

    async def look(self) -> None:
        if isinstance(self.write, FileTransactions):
            await self.write.look()
        self._stop_jobs()

    def _stop_jobs(self) -> None:
        for halt, run in list(self._jobs.items()):
            if error := self.database.fault or self.database.lock_fault(run):
                halt.set(error)


@asynccontextmanager
async def open_session(
    database: Database, patience: float, silence: float = 0
) -> AsyncIterator[Session]:
    """Given `silence`, PostgreSQL undoes a transaction whose process stands still that long."""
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
