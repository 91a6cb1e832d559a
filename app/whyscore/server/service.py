"""Runs in the background of one long-lived process. They share its rate limits."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import anyio
import msgspec
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from whyscore.engine.limits.dispatcher import Dispatcher, SharedBuckets, open_dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.runner import Mode, Runner, open_runner
from whyscore.engine.stop_signal import StopSignal
from whyscore.errors import BusyError, StoppedError, UsageError, WhyscoreError
from whyscore.inputs.first_rows import first_rows
from whyscore.log import log
from whyscore.method.terms import Terms
from whyscore.phrases import say, worded
from whyscore.runs.keys import access_for
from whyscore.runs.plan import plan
from whyscore.runs.results import Results
from whyscore.runs.running import limits_of
from whyscore.secrets import redact
from whyscore.server.admission import SINGLES, Admission, agree, limit_removal, refuse_below_spent
from whyscore.server.served_status import Pilot, ServedStatus, pilot_of
from whyscore.server.uploads import Preview, preview_of
from whyscore.settings.fields import Settings
from whyscore.store import items, runs
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session, open_session
from whyscore.store.status import RunStatus
from whyscore.studies.registry import all_tasks
from whyscore.wording import storable


@dataclass(eq=False)
class ActiveRun:
    """A run that the server is working on: how to stop it, and when it has ended."""

    stop_signal: StopSignal = field(default_factory=StopSignal)
    ended: anyio.Event = field(default_factory=anyio.Event)
    progress: RunProgress = field(default_factory=RunProgress)


class Service:
    """Starts, pauses and resumes runs for the HTTP API."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        session: Session,
        dispatcher: Dispatcher,
        runners: TaskGroup,
        tasks: TaskGroup,
    ) -> None:
        self.results, self.admission = Results(database), Admission(settings, database)
        self.settings = self.admission.settings
        self.database, self.dispatcher = database, dispatcher
        self.active: dict[str, ActiveRun] = {}
        # By run: the study that is at work, and when the last one ended, with any error.
        self.studying: dict[str, str] = {}
        self.studied: dict[str, tuple[float | None, str | None]] = {}
        # For work that may be dropped when the server ends, since the next one takes it up.
        self.tasks = tasks
        self._session, self._runners = session, runners
        self._recent: dict[str, tuple[float, ServedStatus]] = {}
        self._asking = anyio.Lock()
        self._importing, self._importing_one = anyio.CapacityLimiter(2), anyio.CapacityLimiter(1)
        self._scoring_singles: dict[ActiveRun, str] = {}

    async def status(self, name: str) -> ServedStatus:
        return (await self._served(await run_sync(self.results.statuses, name)))[0]

    async def recent_status(self, name: str) -> ServedStatus:
        """Give it as of the last half second, so that many watchers cost as much as one."""
        async with self._asking:
            self._recent = {n: v for n, v in self._recent.items() if monotonic() - v[0] < 0.45}
            if name not in self._recent:
                status = await self.status(name)
                self._recent[name] = monotonic(), status
            return self._recent[name][1]

    async def status_page(self, offset: int, limit: int) -> tuple[int, list[ServedStatus]]:
        total, found = await run_sync(self.results.status_page, offset, limit)
        return total, await self._served(found)

    async def _served(self, statuses: list[RunStatus]) -> list[ServedStatus]:
        def pilots() -> list[Pilot | None]:
            with self.database.read() as connection:
                return [pilot_of(connection, status) for status in statuses]

        found = []
        for status, pilot in zip(statuses, await run_sync(pilots), strict=True):
            active = self.active.get(status.run) if status.state == "running" else None
            singles = [each for each, run in self._scoring_singles.items() if run == status.run]
            if singles and status.pending:
                # They hold no lock on their run, so the database alone calls it paused.
                status.state, status.stop_message = "running", None
                active = active or singles[0]
            studied_at, error = self.studied.get(status.run, (None, None))
            served = ServedStatus(
                **vars(status),
                pausing=bool(active and active.stop_signal.is_set),
                delay=active.progress.delay if active else None,
                embedded_tokens=active.progress.embedded_tokens() if active else 0,
                pilot=pilot,
                classes_mean=msgspec.convert(asdict(status.terms), Terms).meaning(),
                studying=self.studying.get(status.run),
                studied_at=studied_at,
                study_error=error and worded(error, "page"),
                singles=bool(SINGLES.fullmatch(status.run)),
                server_max_cost=self.settings.max_cost,
                page_warnings=[worded(each, "page") for each in status.warnings],
                page_stop_message=status.stop_message and worded(status.stop_message, "page"),
            )
            found.append(served)
        return found

    async def preview(
        self, uploads: Sequence[Path], *, free_name: bool = False, **choices: Any
    ) -> Preview:
        def look() -> Preview:
            rows = first_rows(uploads, choices.get("column") or {}, choices.get("encoding"))
            try:
                settings = self.admission.for_upload(uploads, choices, free_name).but(dry_run=True)
                with plan(uploads, None, settings, all_tasks(), uploaded=True) as planned:
                    if self.admission.is_too_high(planned.spec.max_cost):
                        planned.spec.max_cost = self.settings.max_cost
                    return preview_of(planned, rows)
            except UsageError as error:
                error.facts["first_rows"] = rows and asdict(rows)
                raise

        return await run_sync(look, limiter=self._importing)

    async def start(
        self,
        uploads: Sequence[Path],
        *,
        free_name: bool = False,
        most_removed: int | None = None,
        **choices: Any,
    ) -> ServedStatus:
        """Import an upload, or with none resume the run that `choices` names."""
        if not uploads and choices["run"] in self.active:
            return await self.status(choices["run"])

        def begin() -> tuple[str, RunRecord | None, Mode]:
            settings = self.admission.for_upload(uploads, choices, free_name)
            with plan(uploads, None, settings, all_tasks(), uploaded=True) as planned:
                if most_removed is not None:
                    limit_removal(planned, most_removed)
                self.admission.lower_ceiling(planned)
                agree(planned, again=not uploads and not choices.get("retry_failed"))
                mode, run = planned.mode, None
                if self.settings.queue:
                    planned.hand_over()
                else:
                    run = planned.apply("served")
                return planned.name, run, mode

        name, run, mode = await run_sync(begin, limiter=self._importing)
        if run:
            await self.launch(run, mode)
        return await self.status(name)

    async def pause(self, name: str) -> ServedStatus:
        """Return once the calls in flight are committed."""
        run = await self._session.read(runs.get_run, name)
        active = self.active.get(name)
        if not active and await run_sync(self.database.is_running, name):
            raise BusyError(f"Another process is working on the run {name!r}. Stop it there.")
        await self._session.write(runs.update_run, run.id, state=None)
        if active:
            active.stop_signal.set()
            await active.ended.wait()
        return await self.status(name)

    async def set_ceiling(self, name: str, max_cost: float | None) -> ServedStatus:
        """Change what a run at rest may cost. None is the server's ceiling, if it has one."""
        if (await self.status(name)).state in ("running", "queued"):
            raise BusyError("Pause the run before you change its ceiling.")

        def change() -> None:
            settings = self.admission.settings_for(run=name, max_cost=max_cost)
            with plan((), None, settings, all_tasks()) as planned:
                refuse_below_spent(self.results.statuses(name)[0], max_cost)
                planned.spec.max_cost = max_cost
                self.admission.lower_ceiling(planned)
                planned.apply()

        await run_sync(change, limiter=self._importing)
        return await self.status(name)

    async def score_one(self, row: dict[str, Any]) -> dict[str, Any]:
        """Score one row ahead of the runs in progress. The result is stored like any other."""

        def begin() -> tuple[RunRecord, str, list[int]]:
            settings = self.settings.but(
                run=self.admission.run_for_singles(), queue=False, yes=True
            )
            with plan((), [row], settings, all_tasks()) as planned:
                planned.imports.changes.doubtful = 0  # Each is an explanation of its own.
                self.admission.lower_ceiling(planned)
                agree(planned, again=False)
                run, item = planned.apply(), next(planned.imports.stage.items())
            with self.database.read() as connection:
                (pair,) = items.pair_up(connection, run.id, [item])
            return run, item.id, [pair.old.pk] if pair.old else []

        run, item_id, pks = await run_sync(begin, limiter=self._importing_one)
        self._scoring_singles[single := ActiveRun()] = run.name
        try:
            async with self._runner(run, Mode(), single) as runner:
                await runner.pools[runs.SCORE].work(pks, urgent=True)
        finally:
            del self._scoring_singles[single]
        if error := single.stop_signal.error:
            raise error
        return (await run_sync(self.results.explanations, item_id, run.name))[0]

    async def take_up(self, run: RunRecord) -> None:
        """Go on with a run that an earlier server left at work."""
        try:
            if self.admission.is_too_high(run.spec.max_cost) or self.admission.new_address(run):
                await self.start([], run=run.name)
            elif run.state == "served":
                await self.launch(run, Mode(keep_going=self.settings.keep_going))
        except WhyscoreError as error:
            log.warning("not_resumed", message=str(error))
            if not isinstance(error, BusyError):
                await self._record_stop(run, error)

    async def launch(self, run: RunRecord, mode: Mode) -> None:
        held = ExitStack()
        await run_sync(held.enter_context, self.database.lock(run.name))
        self.active[run.name] = active = ActiveRun()
        self._runners.start_soon(self._work, run, mode, active, held)

    async def _work(self, run: RunRecord, mode: Mode, active: ActiveRun, held: ExitStack) -> None:
        try:
            async with self._runner(run, mode, active) as runner:
                await runner.finish()
            if not active.stop_signal.is_set:
                await self._session.write(runs.update_run, run.id, state=None)
            elif (stop := active.stop_signal.error) and stop.code == "ceiling":
                await self._explain_ceiling(run)
        except Exception as error:  # One run's trouble must not end the others.
            crash = _crash(error)
            active.stop_signal.set(crash)
            await self._record_stop(run, crash)
        finally:
            held.close()
            del self.active[run.name]
            active.ended.set()
        if active.stop_signal.error:
            log.error("stopped", message=f"{run.name} has stopped. {active.stop_signal.error}")

    def _runner(
        self, run: RunRecord, mode: Mode, active: ActiveRun
    ) -> AbstractAsyncContextManager[Runner]:
        shared = all_tasks(), self._session, self.dispatcher
        return open_runner(run, *shared, mode, active.stop_signal, active.progress)

    async def _explain_ceiling(self, run: RunRecord) -> None:
        """The usual advice, to raise the run's ceiling, cannot be followed at the server's."""
        if (most := self.settings.max_cost) is not None and run.spec.max_cost == most:
            said = (
                "It has spent as much as this server allows a run, ${most:g}. What is scored is "
                "kept, and can be studied and downloaded. To score the rest, the server must be "
                "started with a higher <<{--max-cost}|ceiling by whoever runs it>>. Then raise the "
                "run's {--max-cost}, and resume. Nothing is paid for twice."
            )
            await self._record_stop(run, StoppedError(say(said, most=most)))

    async def _record_stop(self, run: RunRecord, error: WhyscoreError) -> None:
        with suppress(StoppedError):  # The database may be what failed.
            await self._session.write(runs.update_run, run.id, state=None, stop_message=str(error))


def _crash(error: BaseException) -> StoppedError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, WhyscoreError):
        return StoppedError(str(error))
    cause = storable(redact(f"{type(error).__name__}: {error}"))[:400]
    return StoppedError(f"It met an unexpected error ({cause}). What was paid for is kept.")


@asynccontextmanager
async def open_service(
    settings: Settings, database: Database, buckets: SharedBuckets | None
) -> AsyncIterator[Service]:
    """Runs that were in progress when the last server ended, however it did, go on."""
    async with (
        open_session(database, settings.patience) as session,
        open_dispatcher(limits_of(settings), access_for(settings), buckets) as dispatcher,
        anyio.create_task_group() as runners,
        anyio.create_task_group() as tasks,
    ):
        service = Service(settings, database, session, dispatcher, runners, tasks)
        left = await session.read(runs.runs_in_state, "served")
        if settings.queue:  # Of the queued runs, only those that a server started are its own.
            queued = await session.read(runs.runs_in_state, "queued")
            left += [run for run in queued if run.options.agreed]
        for run in left:
            await service.take_up(run)
        yield service
        for active in service.active.values():
            active.stop_signal.set()
        dispatcher.halt_providers()
        tasks.cancel_scope.cancel()
