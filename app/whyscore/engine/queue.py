"""Jobs for workers, each a few items of one run. The only module that knows pgqueuer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

import anyio
import asyncpg
import msgspec
from more_itertools import chunked
from pgqueuer import AsyncpgPoolDriver, Job, Queries, QueueManager, RetryRequested

from whyscore.errors import StoppedError, UsageError
from whyscore.log import log
from whyscore.store import jobs
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord

ITEMS_PER_JOB = 4
_ENTRYPOINT = "whyscore"
_AWAY = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)


class Parcel(msgspec.Struct, frozen=True):
    run_id: int
    # Of the hand-over that made it. Those of an earlier one are dropped.
    ticket: str
    items: tuple[int, ...]


@asynccontextmanager
async def _queries(database: Database) -> AsyncIterator[Queries]:
    dsn = database.url.set(drivername="postgresql").render_as_string(hide_password=False)
    pool = await asyncpg.create_pool(dsn, min_size=1, max_size=4)
    try:
        yield Queries(AsyncpgPoolDriver(pool))
    finally:
        pool.terminate()


async def _install(database: Database, queries: Queries) -> None:
    with database.lock("\0queue", wait=60):
        if not await queries.schema_is_installed():
            await queries.install()


async def hand_over(database: Database, run: RunRecord) -> None:
    with database.read() as connection:
        pks = jobs.pending_ids(connection, run.id)
    parcels = (
        Parcel(run.id, run.terms.ticket or "", tuple(part)) for part in chunked(pks, ITEMS_PER_JOB)
    )
    try:
        async with _queries(database) as queries:
            await _install(database, queries)
            for some in chunked(map(msgspec.json.encode, parcels), 1000):
                await queries.enqueue([_ENTRYPOINT] * len(some), list(some), [0] * len(some))
    except _AWAY as error:
        raise StoppedError(f"Could not queue the run: {error}. Run the command again.") from error


async def take_jobs(
    database: Database,
    work: Callable[[Parcel], Awaitable[bool]],
    *,
    at_once: int,
    heartbeat: float,
    stopping: asyncio.Event,
) -> None:
    """Until `stopping` is set. `work` gives False for a job that should go back in the queue."""
    logging.getLogger("pgqueuer").setLevel(logging.CRITICAL)  # an outage is told once, below

    async def handle(job: Job) -> None:
        if not await work(msgspec.json.decode(job.payload or b"", type=Parcel)):
            raise RetryRequested

    away = False
    while not stopping.is_set():
        try:
            async with _queries(database) as queries:
                await _install(database, queries)
                away = False
                manager = QueueManager(queries)
                manager.shutdown = stopping
                manager.entrypoint(_ENTRYPOINT)(handle)
                await manager.run(
                    dequeue_timeout=timedelta(seconds=min(heartbeat / 2, 1)),
                    batch_size=max(at_once // 8, 1),
                    max_concurrent_tasks=at_once,
                    heartbeat_timeout=timedelta(seconds=heartbeat),
                )
        except (*_AWAY, StoppedError, UsageError) as error:
            if not away:
                log.warning("database_away", message=f"Waiting for PostgreSQL: {error}")
            away = True
            await anyio.sleep(1)
