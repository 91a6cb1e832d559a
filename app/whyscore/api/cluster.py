"""Wiring for several machines: the shared limit, and a worker process."""

import signal
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import anyio

from whyscore.api.access import access_for, limits_of
from whyscore.api.settings import Settings
from whyscore.engine.hub import SharedBuckets, open_hub
from whyscore.errors import UsageError, require
from whyscore.log import log
from whyscore.store.database import Database
from whyscore.store.session import open_session

_MOST_JOBS = 64


@asynccontextmanager
async def shared_buckets(settings: Settings) -> AsyncIterator[SharedBuckets | None]:
    if not settings.redis_url:
        yield None
        return
    require("cluster")
    from whyscore.engine.shared_limit import SharedLimit

    async with aclosing(SharedLimit(settings.redis_url)) as limit:
        await limit.ready()
        yield limit.bucket


def work(settings: Settings) -> None:
    """Take jobs until SIGINT or SIGTERM. Calls in flight are committed first."""
    if (database := Database(settings.db)).is_sqlite:
        raise UsageError("A worker needs PostgreSQL. Give --db postgresql://HOST/NAME.")
    if not settings.redis_url:
        log.warning(
            "no_redis",
            message="Without --redis-url, each worker takes the whole rate limit for its own.",
        )
    anyio.run(_work, settings, database.open(create=True))


async def _work(settings: Settings, database: Database) -> None:
    # Loaded now: at the first call it would hold up the heartbeat, and others would take the jobs.
    import whyscore.providers.openai_chat  # noqa: F401
    from whyscore.engine.queue import take_jobs
    from whyscore.engine.worker import Worker

    async def stop_on_signal() -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            await anext(signals)
        worker.stop()

    async with (
        shared_buckets(settings) as buckets,
        open_session(database, settings.patience) as session,
        open_hub(limits_of(settings), access_for(settings), buckets) as hub,
        anyio.create_task_group() as tasks,
    ):
        worker = Worker(session, hub, tasks)
        tasks.start_soon(stop_on_signal)
        log.info("worker_ready", message=f"Taking jobs from {database.label}.")
        at_once = min(max(settings.concurrency // 8, 2), _MOST_JOBS)
        await take_jobs(
            database,
            worker.work,
            at_once=at_once,
            heartbeat=settings.heartbeat,
            stopping=worker.stopping,
        )
