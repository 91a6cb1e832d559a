"""Working on one run in this process, with its keys and limits."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import wait

import anyio
from anyio.from_thread import start_blocking_portal

from whyscore.engine.limits.dispatcher import Limits, open_dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.runner import Mode, open_runner
from whyscore.engine.stop_signal import StopSignal, first_of
from whyscore.engine.task import Task
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.phrases import say
from whyscore.runs.keys import access_for
from whyscore.runs.progress_display import show_progress
from whyscore.settings.fields import Settings
from whyscore.signals import FINISHING
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.store.session import open_session


def limits_of(settings: Settings) -> Limits:
    return Limits(
        settings.concurrency, settings.rpm, settings.tpm, settings.timeout, settings.patience
    )


class LocalRun:
    """The work on one run in this process, to wait for or to interrupt."""

    def __init__(
        self,
        database: Database,
        run: RunRecord,
        settings: Settings,
        mode: Mode,
        tasks: Mapping[str, Task],
    ) -> None:
        self._tasks = tasks
        self._database, self._run, self._settings, self._mode = database, run, settings, mode
        self.progress, self._stop_signal = RunProgress(), StopSignal()
        self.interrupted = False

    @property
    def error(self) -> StoppedError | None:
        """Why it stopped early, if it did."""
        if self._mode.offline and self.progress.pending and not self._stop_signal.is_set:
            return StoppedError(
                say("The cache lacks some replies. Resume without {--offline:True}.")
            )
        return self._database.fault or self._stop_signal.error

    def raise_if_cut_short(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        if self.error:
            raise self.error

    def wait(self) -> None:
        """The event loop runs in another thread, which leaves this one free for Ctrl-C."""
        with start_blocking_portal() as portal:
            work = portal.start_task_soon(self._work)
            interrupts = 0
            while not work.done():
                try:  # A second Ctrl-C may come on any of these lines.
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
        self._stop_signal.set()

    async def _work(self) -> None:
        try:
            await self._work_in_session()
        except* StoppedError as errors:  # the database failed before the work could begin
            self._stop_signal.set(first_of(errors))

    async def _work_in_session(self) -> None:
        settings, stop_signal = self._settings, self._stop_signal
        async with (
            open_session(self._database, settings.patience) as session,
            open_dispatcher(limits_of(settings), access_for(settings)) as dispatcher,
            open_runner(
                self._run, self._tasks, session, dispatcher, self._mode, stop_signal, self.progress
            ) as runner,
            anyio.create_task_group() as tasks,
        ):
            stop_signal.on_set(dispatcher.halt_providers)
            tasks.start_soon(show_progress, self.progress)
            await runner.finish()
            tasks.cancel_scope.cancel()
