"""A queue worker: the same runner as a local run's, given its units a few at a time."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from whyscore.engine.cluster.queue import QueueJob
from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.runner import Mode, Runner, open_runner
from whyscore.engine.stop_signal import StopSignal, first_of
from whyscore.engine.task import Task
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.store import runs, units
from whyscore.store.locks import ServerLocks
from whyscore.store.session import Session

# A crash counts against every unit that the worker had. A unit that was in two crashes is then
# tried alone, so that only the one that causes them reaches the limit and is failed.
_SUSPECT, _MOST_CRASHES = 2, 5


@dataclass
class _OpenRun:
    """A run that this worker has open, from its first job until it has had none for a while."""

    stop_signal: StopSignal
    ready: anyio.Event = field(default_factory=anyio.Event)
    runner: Runner | None = None
    working: int = 0
    # The run was stopped, paused or queued again, so these jobs are dropped.
    is_stale: bool = False


class Worker:
    """Does the queue's jobs, with one runner for each run that they belong to."""

    def __init__(
        self,
        tasks: Mapping[str, Task],
        session: Session,
        dispatcher: Dispatcher,
        background: TaskGroup,
        locks: ServerLocks,
    ) -> None:
        self._tasks, self._session, self._dispatcher = tasks, session, dispatcher
        self._background, self._locks = background, locks
        self._open_runs: dict[tuple[int, str], _OpenRun] = {}
        self._alone = anyio.Lock()
        self.stopping = asyncio.Event()

    def stop(self) -> None:
        self.stopping.set()
        for open_run in self._open_runs.values():
            open_run.stop_signal.set()
        self._dispatcher.halt_providers()

    async def work(self, job: QueueJob) -> bool:
        """Work on a job, and give False if it should be taken again.

        After a missed heartbeat the queue gives a job to a second worker, while the first may be
        only slow. Both would make every call of it, so a job also has a lock, which its worker
        keeps for as long as it is connected.
        """
        name = f"\0job {job.ticket} {job.task} {job.items[0]}"
        try:
            if self.stopping.is_set() or not await run_sync(self._locks.take, name):
                return False
        except DBAPIError:
            return False
        try:
            return await self._work(job)
        finally:
            await run_sync(self._locks.release, name)

    async def _work(self, job: QueueJob) -> bool:
        if self.stopping.is_set():
            return False
        key = job.run_id, job.ticket
        if not (open_run := self._open_runs.get(key)):
            # If this worker ever lost its locks, others may have made its waiting calls.
            stop_signal = StopSignal(partial(self._locks.held_since, monotonic()))
            open_run = self._open_runs[key] = _OpenRun(stop_signal)
            self._background.start_soon(self._keep_open, job, open_run)
        await open_run.ready.wait()
        if not (runner := open_run.runner):
            return open_run.is_stale
        open_run.working += 1
        try:
            crashes = await self._session.read(units.crash_counts, job.task, job.items)
            await self._run(runner, job.task, [pk for pk, n in crashes.items() if n < _SUSPECT])
            for pk, n in crashes.items():
                if n >= _MOST_CRASHES:
                    await self._session.write(self._give_up, runner.run, job.task, pk)
                elif n >= _SUSPECT:
                    async with self._alone:
                        await self._run(runner, job.task, [pk])
            return not open_run.stop_signal.is_set
        except StoppedError:
            return False
        finally:
            open_run.working -= 1

    async def _run(self, runner: Runner, task: str, pks: list[int]) -> None:
        if pks and not runner.stop_signal.is_set:
            await self._session.write(units.mark_taken, task, pks, taken=True)
            await runner.pools[task].work(pks)
            await self._session.write(units.mark_taken, task, pks, taken=False)

    def _give_up(self, connection: Connection, run: runs.RunRecord, task: str, pk: int) -> None:
        units.give_up(connection, task, pk)
        self._tasks[task].save(connection, run, [])  # It may have been the last pending unit.

    async def _keep_open(self, job: QueueJob, open_run: _OpenRun) -> None:
        key, stop_signal, progress = (job.run_id, job.ticket), open_run.stop_signal, RunProgress()
        try:
            if not (run := await self._session.read(runs.queued_run, *key)):
                open_run.is_stale = True
                return
            log.info("joined", message=f"Working on {run.name}.")
            mode = Mode(keep_going=run.options.keep_going)
            async with (
                open_runner(
                    run, self._tasks, self._session, self._dispatcher, mode, stop_signal, progress
                ) as runner,
                runner.turn(self._locks),
            ):
                if not await self._session.read(runs.queued_run, *key):  # paused while it waited
                    stop_signal.set()
                open_run.runner = runner
                open_run.ready.set()
                while not stop_signal.is_set:
                    await stop_signal.sleep(0.5)
                    if not open_run.working:
                        break
                    try:
                        if not await self._session.read(runs.queued_run, *key):
                            stop_signal.set()  # another worker met a fault, or it was paused
                    except StoppedError as error:
                        stop_signal.set(error)
                open_run.runner, open_run.ready = None, anyio.Event()
                while open_run.working:
                    await anyio.sleep(0.05)
            if stop_signal.error:
                log.error("stopped", message=f"{run.name} has stopped. {stop_signal.error}")
            made = f"Made {progress.calls:,} calls for {run.name}."
            log.info("left", message=made, calls=progress.calls)
        except* StoppedError as errors:
            stop_signal.set(first_of(errors))
            log.warning("left", message=f"{first_of(errors)} The jobs go back in the queue.")
        finally:
            del self._open_runs[key]
            open_run.ready.set()  # Jobs that came while it was closing go back in the queue.
