"""A queue worker: the same job as a local run's, given its items a few at a time."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync
from sqlalchemy.exc import DBAPIError

from whyscore.engine.cluster.queue import Parcel
from whyscore.engine.limits.dispatcher import Hub
from whyscore.engine.progress import Tally
from whyscore.engine.runner import Job, Mode, open_job
from whyscore.engine.stop_signal import Halt, first_of
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.store import jobs, runs
from whyscore.store.locks import ServerLocks
from whyscore.store.session import Session

# A crash takes every item of a worker with it. After two, an item is tried apart from the
# other suspects, so that only the guilty one goes on to the limit.
_SUSPECT, _MOST_CRASHES = 2, 5


@dataclass
class _Stay:
    """This worker's stay in one run, from its first job until it has had none for a while."""

    halt: Halt
    ready: anyio.Event = field(default_factory=anyio.Event)
    job: Job | None = None
    working: int = 0
    # The run was stopped, paused or handed over again, so these jobs are dropped.
    is_stale: bool = False


class Worker:
    def __init__(self, session: Session, hub: Hub, tasks: TaskGroup, locks: ServerLocks) -> None:
        self._session, self._hub, self._tasks, self._locks = session, hub, tasks, locks
        self._stays: dict[tuple[int, str], _Stay] = {}
        self._alone = anyio.Lock()
        self.stopping = asyncio.Event()

    def stop(self) -> None:
        self.stopping.set()
        for stay in self._stays.values():
            stay.halt.set()
        self._hub.halt_providers()

    async def work(self, parcel: Parcel) -> bool:
        """False if the job should be taken again.

        After a missed heartbeat the queue gives a job to a second worker, while the first may be
        only slow. Both would make every call of it, so a job also has a lock, which its worker
        keeps for as long as it is connected.
        """
        name = f"\0job {parcel.ticket} {parcel.items[0]}"
        try:
            if self.stopping.is_set() or not await run_sync(self._locks.take, name):
                return False
        except DBAPIError:
            return False
        try:
            return await self._work(parcel)
        finally:
            await run_sync(self._locks.release, name)

    async def _work(self, parcel: Parcel) -> bool:
        if self.stopping.is_set():
            return False
        key = parcel.run_id, parcel.ticket
        if not (stay := self._stays.get(key)):
            # After a gap in its locks, others may have made the calls that wait here.
            halt = Halt(partial(self._locks.held_since, monotonic()))
            stay = self._stays[key] = _Stay(halt)
            self._tasks.start_soon(self._host, parcel, stay)
        await stay.ready.wait()
        if not (job := stay.job):
            return stay.is_stale
        stay.working += 1
        try:
            crashes = await self._session.read(jobs.crash_counts, parcel.items)
            await self._score(job, [pk for pk, n in crashes.items() if n < _SUSPECT])
            for pk, n in crashes.items():
                if n >= _MOST_CRASHES:
                    await self._session.write(jobs.give_up, pk)
                elif n >= _SUSPECT:
                    async with self._alone:
                        await self._score(job, [pk])
            return not stay.halt.is_set
        except StoppedError:
            return False
        finally:
            stay.working -= 1

    async def _score(self, job: Job, pks: list[int]) -> None:
        if pks and not job.halt.is_set:
            await self._session.write(jobs.take, pks)
            await job.score(pks)
            await self._session.write(jobs.survived, pks)

    async def _host(self, parcel: Parcel, stay: _Stay) -> None:
        key, halt, tally = (parcel.run_id, parcel.ticket), stay.halt, Tally()
        try:
            if not (run := await self._session.read(runs.queued_run, *key)):
                stay.is_stale = True
                return
            log.info("joined", message=f"Working on {run.name}.")
            mode = Mode(keep_going=run.terms.keep_going)
            async with open_job(run, self._session, self._hub, mode, halt, tally) as stay.job:
                stay.ready.set()
                while not halt.is_set:
                    await halt.sleep(0.5)
                    if not stay.working:
                        break
                    try:
                        if not await self._session.read(runs.queued_run, *key):
                            halt.set()  # another worker met a fault, or it was paused
                    except StoppedError as error:
                        halt.set(error)
                stay.job, stay.ready = None, anyio.Event()
                while stay.working:
                    await anyio.sleep(0.05)
            if halt.error:
                log.error("stopped", message=f"{run.name} has stopped. {halt.error}")
            made = f"Made {tally.calls:,} calls for {run.name}."
            log.info("left", message=made, calls=tally.calls)
        except* StoppedError as errors:
            halt.set(first_of(errors))
            log.warning("left", message=f"{first_of(errors)} The jobs go back in the queue.")
        finally:
            del self._stays[key]
            stay.ready.set()  # Jobs that came while it was closing go back in the queue.
