"""Working on one run in this process, until it is done, stopped or interrupted."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import wait

import anyio
from anyio.from_thread import start_blocking_portal

from whyscore.api.access import access_for, limits_of
from whyscore.api.progress import show_progress
from whyscore.api.settings import Settings
from whyscore.engine.halting import Halt, first_of
from whyscore.engine.hub import open_hub
from whyscore.engine.job import Job, Mode, open_job
from whyscore.engine.tally import Tally
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.signals import FINISHING
from whyscore.store.database import Database
from whyscore.store.overlaps import warn_of_overlaps
from whyscore.store.runs import RunRecord
from whyscore.store.session import open_session


class Work:
    def __init__(
        self,
        database: Database,
        run: RunRecord,
        settings: Settings,
        mode: Mode,
        task: Callable[[Job], Awaitable[None]] = Job.finish,
    ) -> None:
        self._task = task
        self._database, self._run, self._settings, self._mode = database, run, settings, mode
        self.tally, self._halt = Tally(), Halt()
        self.interrupted = False
        if not mode.offline:
            warn_of_overlaps(database, run)

    @property
    def error(self) -> StoppedError | None:
        """Why it stopped early, if it did."""
        if self._mode.offline and self.tally.pending and not self._halt.is_set:
            return StoppedError("The cache lacks some replies. Resume without --offline.")
        return self._database.fault or self._halt.error

    def raise_if_cut_short(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        if self.error:
            raise self.error

    def wait(self) -> None:
        """The loop gets a thread of its own, so that Ctrl-C and notebooks work alike."""
        with start_blocking_portal() as portal:
            work = portal.start_task_soon(self._work)
            interrupts = 0
            while not work.done():
                try:  # All of it, since the next Ctrl-C may come while the last is passed on.
                    if interrupts > 1:
                        self._database.waiting.is_abandoned = True
                        work.cancel()
                    if interrupts:
                        portal.call(self._interrupt)
                    wait([work], timeout=0.2)  # a signal may reach another thread and wake no one
                except KeyboardInterrupt:
                    interrupts += 1
            if not work.cancelled():
                work.result()

    async def wait_async(self) -> None:
        """If it is cancelled, the calls in flight are committed first."""
        work = asyncio.ensure_future(self._work())
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            self._interrupt()
            with anyio.CancelScope(shield=True):
                await work
            raise

    def _interrupt(self) -> None:
        if not self.interrupted:
            log.info("interrupted", message=FINISHING)
        self.interrupted = True
        self._halt.set()

    async def _work(self) -> None:
        try:
            await self._work_in_session()
        except* StoppedError as errors:  # the database failed before the job could begin
            self._halt.set(first_of(errors))

    async def _work_in_session(self) -> None:
        settings, halt = self._settings, self._halt
        async with (
            open_session(self._database, settings.patience) as session,
            open_hub(limits_of(settings), access_for(settings)) as hub,
            open_job(self._run, session, hub, self._mode, halt, self.tally) as job,
            anyio.create_task_group() as tasks,
        ):
            halt.on_set(hub.halt_providers)
            tasks.start_soon(show_progress, self.tally)
            await self._task(job)
            tasks.cancel_scope.cancel()
