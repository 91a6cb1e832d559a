"""The database as a running job uses it: one connection that writes, and one that looks up."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

import anyio
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.ext.asyncio import AsyncConnection

from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.store.database import Database

P = ParamSpec("P")
T = TypeVar("T")


class Transactions:
    """One connection. Calling it runs a function of the store in a transaction of its own."""

    def __init__(self, database: Database, patience: float, *, write: bool) -> None:
        self._database, self._patience = database, patience
        self._engine = database.async_engine(write=write)
        self._connection: AsyncConnection | None = None
        self._turn = anyio.Lock(fast_acquire=True)

    async def __call__(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def transact(connection: Connection) -> T:
            with connection.begin():
                return work(connection, *args, **kwargs)

        async with self._turn:
            started, warned = anyio.current_time(), False
            with self._database.explained(StoppedError):
                while True:
                    try:
                        with anyio.CancelScope(shield=True):
                            self._connection = self._connection or await self._engine.connect()
                            return await self._connection.run_sync(transact)
                    except (OperationalError, InterfaceError):
                        # A server may be restarting, and paid replies are waiting for it.
                        waited = anyio.current_time() - started
                        if self._database.is_sqlite or waited > self._patience:
                            raise
                    if not warned:
                        log.warning("database_away", message="Waiting for PostgreSQL.")
                    warned = True
                    await self.aclose()
                    await anyio.sleep(0.5)

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with anyio.CancelScope(shield=True), suppress(DBAPIError):
                await connection.close()


class Session:
    def __init__(self, database: Database, patience: float) -> None:
        self.read = Transactions(database, patience, write=False)
        self.write = Transactions(database, patience, write=True)


@asynccontextmanager
async def open_session(database: Database, patience: float) -> AsyncIterator[Session]:
    session = Session(database, patience)
    try:
        yield session
    finally:
        # An open aiosqlite connection would keep the process alive.
        await session.read.aclose()
        await session.write.aclose()
