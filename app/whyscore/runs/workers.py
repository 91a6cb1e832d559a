"""Wiring for several machines: the shared limit, and a worker process."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

import anyio

from whyscore.engine.limits.dispatcher import SharedBuckets, open_dispatcher
from whyscore.engine.task import Task
from whyscore.errors import UsageError, require
from whyscore.log import log
from whyscore.phrases import say
from whyscore.runs.keys import access_for, remember_servers
from whyscore.runs.running import limits_of
from whyscore.settings.fields import Settings
from whyscore.signals import FINISHING, Interrupts, abandon, heeded
from whyscore.store.database import Database
from whyscore.store.locks import ServerLocks
from whyscore.store.session import open_session

_MOST_JOBS = 64
# A worker that is still connected keeps its jobs until it misses this many heartbeats.
_MOST_MISSED = 5


@asynccontextmanager
async def shared_buckets(settings: Settings) -> AsyncIterator[SharedBuckets | None]:
    if not settings.redis_url:
        yield None
        return
    require("cluster")
    from whyscore.engine.cluster.shared_limit import SharedLimit

    async with aclosing(SharedLimit(settings.redis_url)) as limit:
        await limit.ready()
        yield limit.bucket


def work(settings: Settings, kinds: Mapping[str, Task]) -> None:
    """Take jobs until a signal comes. Calls in flight are committed first."""
    if (database := Database(settings.db)).is_sqlite:
        raise UsageError(say("A worker needs PostgreSQL. Give {--db:postgresql://HOST/NAME}."))
    remember_servers(settings)
    silence = max(settings.heartbeat * _MOST_MISSED, 2)
    with database.open(create=True).server_locks(silence).kept() as locks:
        anyio.run(_work, settings, kinds, database, locks, silence)


async def _work(
    settings: Settings,
    kinds: Mapping[str, Task],
    database: Database,
    locks: ServerLocks,
    silence: float,
) -> None:
    # Loaded now, since at the first call it would hold up the heartbeat.
    import whyscore.providers.openai.chat  # noqa: F401
    from whyscore.engine.cluster.even_shares import EvenShares
    from whyscore.engine.cluster.queue import take_jobs
    from whyscore.engine.cluster.worker import Worker

    async def stop_on_signals(signals: AsyncIterator[int]) -> None:
        interrupts = Interrupts()
        async for number in signals:
            if interrupts.counts(number) and worker.stopping.is_set():
                abandon()
            if not worker.stopping.is_set():
                log.info("interrupted", message=FINISHING)
                worker.stop()

    async with (
        shared_buckets(settings) as buckets,
        open_session(database, settings.patience, silence) as session,
        open_dispatcher(
            limits_of(settings),
            access_for(settings),
            buckets or (shares := EvenShares(session)).bucket,
        ) as dispatcher,
        anyio.create_task_group() as tasks,
    ):
        if not buckets:
            await shares.join(locks)
            tasks.start_soon(shares.keep_counting)
        with anyio.open_signal_receiver(*heeded()) as signals:
            async with anyio.create_task_group() as background:
                worker = Worker(kinds, session, dispatcher, background, locks)
                tasks.start_soon(stop_on_signals, signals)
                log.info("worker_ready", message=f"Taking jobs from {database.label}.")
                await take_jobs(
                    database,
                    worker.work,
                    at_once=min(max(settings.concurrency // 8, 2), _MOST_JOBS),
                    heartbeat=settings.heartbeat,
                    stopping=worker.stopping,
                )
        tasks.cancel_scope.cancel()
