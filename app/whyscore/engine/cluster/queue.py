"""Jobs for workers, each a few units of one task. The only module that knows pgqueuer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import anyio
import msgspec
import psycopg
from more_itertools import chunked
from pgqueuer import Job, PsycopgDriver, Queries, QueueManager, RetryRequested

from whyscore.errors import StoppedError, UsageError
from whyscore.log import log
from whyscore.store import units
from whyscore.store.database import Database
from whyscore.store.runs import SCORE, RunRecord

UNITS_PER_JOB = 4
_ENTRYPOINT = "whyscore"
_AWAY = (OSError, psycopg.Error)


class QueueJob(msgspec.Struct, frozen=True):
    """What one row of the queue holds. A new field needs a default, for jobs already there."""

    run_id: int
    # ID of the --queue submission. Workers skip jobs from older ones.
    ticket: str
    # Row ids of its units.
    items: tuple[int, ...]
    task: str = SCORE


class _Driver(PsycopgDriver):
    """psycopg, so that a URL means what it means to the rest of whyscore.

    Listening takes up a connection for a second at a time, so queries have another.
    """

    def __init__(self, listener: psycopg.AsyncConnection, other: psycopg.AsyncConnection) -> None:
        super().__init__(listener)
        self._other = PsycopgDriver(other)

    async def fetch(self, query: str, *args: object) -> list[dict[str, object]]:
        return await self._other.fetch(query, *args)

    async def execute(self, query: str, *args: object) -> str:
        return await self._other.execute(query, *args)


class _Queries(Queries):
    """pgqueuer's queries, changed so that only a job that succeeded is deleted."""

    async def log_jobs(self, job_status: list[Any]) -> None:
        """pgqueuer would also delete a job that failed, or that an outage kept it from putting
        back, and its run would never end. Left alone, it is taken again after the heartbeat.
        """
        await super().log_jobs([ended for ended in job_status if ended[1] == "successful"])


@asynccontextmanager
async def _queries(database: Database) -> AsyncIterator[Queries]:
    connect, arguments = psycopg.AsyncConnection.connect, database.driver_arguments()
    async with (
        await connect(**arguments, autocommit=True) as listener,
        await connect(**arguments, autocommit=True) as other,
    ):
        yield _Queries(_Driver(listener, other))


async def _install(database: Database, queries: Queries) -> None:
    if await queries.schema_is_installed():
        return
    with database.lock("\0queue", wait=60):
        if not await queries.schema_is_installed():
            await queries.install()


async def hand_over(database: Database, run: RunRecord) -> None:
    with database.read() as connection:
        pending = {task: units.pending_ids(connection, run.id, task) for task in run.options.tasks}
    queue_jobs = (
        QueueJob(run.id, run.options.ticket or "", tuple(part), task)
        for task, pks in pending.items()
        for part in chunked(pks, UNITS_PER_JOB)
    )
    try:
        async with _queries(database) as queries:
            await _install(database, queries)
            for some in chunked(map(msgspec.json.encode, queue_jobs), 1000):
                await queries.enqueue([_ENTRYPOINT] * len(some), list(some), [0] * len(some))
    except _AWAY as error:
        told = f"Could not queue the run: {_first_line(error)}. Run the command again."
        raise StoppedError(told) from error


async def take_jobs(
    database: Database,
    work: Callable[[QueueJob], Awaitable[bool]],
    *,
    at_once: int,
    heartbeat: float,
    stopping: asyncio.Event,
) -> None:
    """Take jobs until `stopping` is set. A job for which `work` gives False is queued again."""
    for library in ("pgqueuer", "psycopg", "sqlalchemy.pool"):
        logging.getLogger(library).setLevel(logging.CRITICAL)  # an outage is told once, below

    async def handle(job: Job) -> None:
        if not await work(msgspec.json.decode(job.payload or b"", type=QueueJob)):
            raise RetryRequested(timedelta(seconds=min(heartbeat, 1)))

    away = False
    while not stopping.is_set():
        try:
            async with _queries(database) as queries:
                await _install(database, queries)
                if away:
                    log.info("database_back", message="PostgreSQL is back.")
                    await anyio.sleep(1)  # so that other workers first take their locks again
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
                log.warning(
                    "database_away", message=f"Waiting for PostgreSQL: {_first_line(error)}"
                )
            away = True
            await anyio.sleep(1)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
