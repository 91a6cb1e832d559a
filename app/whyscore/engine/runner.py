"""One process's work on one run: the parts of the engine, wired for live, batch or offline."""

import asyncio
import platform
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import anyio
from sqlalchemy import Connection

from whyscore.engine.calls.ask import Asker, FailureGuard, NeededCall, UnitCalls
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.calls.live import LiveCalls
from whyscore.engine.context import Context, load_retry_state
from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.stop_signal import StopSignal
from whyscore.engine.task import Task
from whyscore.engine.turns import turn
from whyscore.errors import StoppedError, UsageError
from whyscore.method.calls import Deferred, Reply
from whyscore.method.steps import Steps
from whyscore.providers.openai.profiles import Profile, profile
from whyscore.store import batches, runs, spending, status, units
from whyscore.store.journal import Journal
from whyscore.store.locks import Locks
from whyscore.store.session import Session

if TYPE_CHECKING:
    from whyscore.engine.batch.rounds import Rounds

_PAGE = 200  # units loaded at a time
_MOST_UNSAVED = 400  # finished units that may wait to be saved
# Units in progress until the models are known to work, and units in a batch run's trial.
TRIAL_UNITS = 16
_REPLAY_UNITS = 64  # in progress when every reply comes from the cache


class Pool:
    """Works on one task's units, as many at a time as `window` allows, and saves their results."""

    def __init__(
        self, context: Context, task: Task, asker: Asker, window: Callable[["Pool"], float]
    ) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._stop_signal, self._progress = context.stop_signal, context.progress
        self._task, self._asker, self._window = task, asker, window
        self._working = self._unsaved = 0
        self.has_scored = False
        self._freed = asyncio.Event()
        # Results can be made again from the cache, so they may wait longer than replies.
        self._save: GroupedQuery[units.Finished, None] = GroupedQuery(
            context.background,
            lambda finished: session.write(task.save, run, finished),
            lambda: 0.1 if self._working and self._unsaved < _MOST_UNSAVED / 2 else 0,
        )

    async def pending_ids(self, after: int, limit: int) -> list[int]:
        name = self._task.name
        return await self._session.read(units.pending_ids, self._run.id, name, after, limit)

    async def work(self, pks: Sequence[int] | None = None, *, urgent: bool = False) -> None:
        """Take each pending unit, or each among `pks`, as far as it can go.

        The calls of `urgent` units go ahead of those of other runs.
        """
        async with anyio.create_task_group() as workers:
            try:
                async for unit in self._pending(pks):
                    while self._working >= self._window(self) or self._unsaved >= _MOST_UNSAVED:
                        self._freed.clear()
                        with anyio.move_on_after(0.05):  # The window may grow meanwhile.
                            await self._freed.wait()
                    if self._stop_signal.is_set:
                        break
                    self._working += 1
                    calls = UnitCalls(unit.pk, 0 if urgent else monotonic())
                    workers.start_soon(self._work_on, unit, calls)
            except StoppedError as error:
                self._stop_signal.set(error)

    async def _pending(self, pks: Sequence[int] | None) -> AsyncIterator[units.Unit]:
        page = await self.pending_ids(0, _PAGE) if pks is None else pks
        while page:
            for unit in await self._session.read(self._task.load, page):
                yield unit
            page = await self.pending_ids(page[-1], _PAGE) if pks is None else []

    async def _work_on(self, unit: units.Unit, calls: UnitCalls) -> None:
        try:
            steps = Steps(self._run.design.method, partial(self._asker.ask, calls))
            result = await self._task.run(unit.input, steps)
        except (UsageError, ImportError) as error:  # This machine's fault, and not the unit's.
            self._stop_signal.set(StoppedError(f"On {platform.node()}: " + str(error)))
            return
        finally:
            self._working -= 1
            self._freed.set()
        self._unsaved += 1
        try:
            await self._save(units.Finished(unit, result, calls.reused))
            self.has_scored |= result.status == "scored"
            self._progress.add_item(result.status, calls.replies)
        except StoppedError as error:
            self._stop_signal.set(error)
        finally:
            self._unsaved -= 1
            self._freed.set()


@dataclass(frozen=True)
class Mode:
    """How replies that the cache lacks are fetched, and when to give up."""

    offline: bool = False
    batch: bool = False
    # Send a few units through all their rounds before the rest.
    trial: bool = False
    poll_seconds: float = 30
    keep_going: bool = False  # even if nearly every call fails


class Runner:
    """Works on a run's tasks, which share its cache, ceiling, batches and failure guard."""

    def __init__(self, context: Context, tasks: Mapping[str, Task], mode: Mode) -> None:
        self.run, self.stop_signal = context.run, context.stop_signal
        self._context, self._session, self._mode = context, context.session, mode
        self.live = LiveCalls(context)
        self._guard = FailureGuard(self.run.design, keep_going=mode.keep_going)
        self._rounds = self._new_rounds() if mode.batch else None
        asker = Asker(context, self._fetch, None if mode.offline else self._guard)
        self.served = asker.served
        self.pools = {name: Pool(context, tasks[name], asker, self._window) for name in tasks}

    async def finish(self) -> None:
        """Work on every pending unit. Afterwards, `stop_signal` tells whether it ended early."""
        try:
            async with self.turn():
                await self._finish()
        except StoppedError as error:
            self.stop_signal.set(error)

    def turn(self, locks: Locks | None = None) -> AbstractAsyncContextManager[None]:
        """Wait for any run that is making the same calls. A worker gives its own locks."""
        return nullcontext() if self._mode.offline else turn(self._context, locks)

    async def _finish(self) -> None:
        await self._session.write(batches.forget_misses, self.run.id)
        waiting = await self._session.read(batches.open_batches, self.run.id)
        if waiting and not self._mode.offline:
            # Their requests are bought already, so a live resume waits for them too.
            await (self._rounds or self._new_rounds()).settle()
        for pool in (self.pools[name] for name in self.run.options.tasks):
            if self._rounds and self._mode.trial:
                await self._work_in_rounds(pool, await pool.pending_ids(0, TRIAL_UNITS))
            await self._work_in_rounds(pool, None)

    async def _work_in_rounds(self, pool: Pool, pks: list[int] | None) -> None:
        """Live, one pass is enough. With batches, each pass finds the next requests to send."""
        await pool.work(pks)
        while self._rounds and not self.stop_signal.is_set and await self._rounds.settle():
            await pool.work(pks)

    def _fetch(self, wanted: NeededCall) -> Awaitable[Sequence[Reply]]:
        if self._mode.offline:
            raise Deferred
        # The embedded model has no batches, and costs nothing.
        if self._rounds and wanted.endpoint.base_url and not wanted.live:
            return self._rounds.note(wanted)
        return self.live.fetch(wanted)

    def _window(self, pool: Pool) -> float:
        """Give how many units may be in progress: few, until a model's answers prove usable."""
        if self._mode.offline or self._rounds:
            return _REPLAY_UNITS
        window: float = TRIAL_UNITS
        if self._guard.judge_works or pool.has_scored:
            # A unit that makes several calls has about two of them in flight.
            each = max(min(self._context.progress.replies_per_item or 2, 2), 1)
            width = self._context.dispatcher.width
            window = max(TRIAL_UNITS, width / each + 1) if width else _REPLAY_UNITS
        return min(window, self.live.budget.items_in_reach) if self.live.budget else window

    def _new_rounds(self) -> "Rounds":
        from whyscore.engine.batch.rounds import Rounds  # It loads the SDK.

        return Rounds(self._context, self.live, self._mode.poll_seconds)


@asynccontextmanager
async def open_runner(
    run: runs.RunRecord,
    tasks: Mapping[str, Task],
    session: Session,
    dispatcher: Dispatcher,
    mode: Mode,
    stop_signal: StopSignal,
    progress: RunProgress,
) -> AsyncIterator[Runner]:
    """`tasks` holds every known task. The run's options say which of them it works on."""
    journal = Journal(session.database, run)
    await session.write(journal.recover)
    retry_state = await session.read(load_retry_state, run, offline=mode.offline)
    if mode.batch and run.spec.max_cost is not None:
        # OpenAI's models keep to their output cap. Of any other, one reply shows whether it does.
        models = {each.model for each in run.design.endpoints.values()}
        unknown = models - await session.read(spending.models_paid, run.id)
        retry_state.in_doubt |= {model for model in unknown if profile(model) == Profile()}
    now = await session.read(units.counts, run.id, *run.options.tasks)
    progress.items = sum(now.values())
    progress.nouns = " and ".join(dict.fromkeys(tasks[name].nouns for name in run.options.tasks))
    progress.scored, progress.failed = now["scored"], now["failed"]
    cost = await session.read(status.cost_of, run.id)
    progress.cost_usd, progress.priced = cost or 0.0, cost is not None
    progress.embedded_tokens = lambda: dispatcher.embedded_tokens(run.design)
    with closing(journal):
        async with anyio.create_task_group() as background:
            parts = run, session, journal, dispatcher, background, retry_state
            yield (runner := Runner(Context(*parts, stop_signal, progress), tasks, mode))
    with suppress(StoppedError):  # a full disk takes no more, and has already stopped the run
        if runner.live.budget:
            await runner.live.budget.give_back()
        if runner.served.revoked:
            await session.write(runs.start_over, run.id)
        if stop_signal.error:
            await session.write(_record_stop, run.id, stop_signal.error)


def _record_stop(connection: Connection, run_id: int, error: StoppedError) -> None:
    runs.update_run(connection, run_id, stop_message=str(error), state=None)
    if error.reason:
        runs.reopen(connection, run_id, error.reason)
