"""Sharing a rate limit without Redis: each worker that is connected keeps to an equal part."""

from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from whyscore.engine.limits.meter import Acquire, local_bucket
from whyscore.errors import StoppedError
from whyscore.method.design import Endpoint
from whyscore.store.locks import ServerLocks, holders
from whyscore.store.session import Session

_LOCK = "\0worker"
_COUNT_SECONDS = 0.25


class EvenShares:
    """Makes rate limiters that charge each call once for every worker."""

    def __init__(self, session: Session) -> None:
        self._session, self._workers = session, 1

    async def join(self, locks: ServerLocks) -> None:
        with self._session.database.explained(StoppedError):
            await run_sync(lambda: locks.take(_LOCK, shared=True))
        await self._count()

    async def keep_counting(self) -> None:
        while True:
            await anyio.sleep(_COUNT_SECONDS)
            with suppress(StoppedError):  # While PostgreSQL is away, the last count stands.
                await self._count()

    def bucket(self, endpoint: Endpoint, name: str, rate: float) -> Acquire:
        take = local_bucket(name, rate)

        async def acquire(amount: float) -> None:
            for _ in range(self._workers):
                await take(amount)

        return acquire

    async def _count(self) -> None:
        self._workers = max(await self._session.read(holders, _LOCK), 1)
