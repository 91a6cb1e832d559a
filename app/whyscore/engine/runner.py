"""One process's work on one run: the parts of the engine, wired for live, batch or offline."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import anyio
from sqlalchemy import Connection

from whyscore.engine.calls.ask import Asker, NeededCall, UnitCalls
from whyscore.engine.calls.failure_guard import FailureGuard
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.calls.live import LiveCalls
from whyscore.engine.calls.retry_state import load_retry_state
from whyscore.engine.context import Context
from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.stop_signal import StopSignal
from whyscore.errors import StoppedError
from whyscore.method.calls import Deferred, Failed, Reply
from whyscore.method.chain import score_item
from whyscore.method.replies.beliefs import Belief
from whyscore.method.steps import Steps
from whyscore.store import batches, runs, status
from whyscore.store.items import Stored, pending_among, pending_page
from whyscore.store.results import Finished, save_results
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session

_PAGE = 200
_MOST_UNSAVED = 400


class Pool:
    """`window` tells how many items may be in the chain now."""

    def __init__(self, context: Context, asker: Asker, window: Callable[[], float]) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._stop_signal, self._progress = context.stop_signal, context.progress
        self._asker, self._window = asker, window
        self._scoring = self._unsaved = 0
        self._freed = asyncio.Event()
        # Rows can be made again from the cache, so they may wait longer than replies.
        self._save: GroupedQuery[Finished, None] = GroupedQuery(
            context.tasks,
            lambda finished: session.write(save_results, run.id, run.design, finished),
            lambda: 0.1 if self._scoring and self._unsaved < _MOST_UNSAVED / 2 else 0,
        )

    async def pending(self, limit: int | None = None) -> AsyncIterator[Stored]:
        after = 0
        while page := await self._session.read(pending_page, self._run.id, after, limit or _PAGE):
            for stored in page:
                yield stored
            if limit:
                return
            after = page[-1].pk

    async def score(self, items: AsyncIterable[Stored], *, urgent: bool = False) -> None:
        """One pass: each item goes as far as it can. `urgent` items go ahead of other runs'."""
        async with anyio.create_task_group() as workers:
            try:
                async for stored in items:
                    while self._scoring >= self._window() or self._unsaved >= _MOST_UNSAVED:
                        self._freed.clear()
                        with anyio.move_on_after(0.05):  # the window grows with the lanes
                            await self._freed.wait()
                    if self._stop_signal.is_set:
                        break
                    self._scoring += 1
                    unit = UnitCalls(stored.pk, 0 if urgent else monotonic())
                    workers.start_soon(self._work, stored, unit)
            except StoppedError as error:
                self._stop_signal.set(error)

    async def _work(self, stored: Stored, unit: UnitCalls) -> None:
        try:
            steps = Steps(self._run.design.method, partial(self._asker.ask, unit))
            result = await score_item(stored.item, steps)
        finally:
            self._scoring -= 1
            self._freed.set()
        self._unsaved += 1
        try:
            await self._save(Finished(stored, result, unit.reused))
        except StoppedError as error:
            self._stop_signal.set(error)
            return
        finally:
            self._unsaved -= 1
            self._freed.set()
        self._progress.add_item(result.status, unit.replies)


if TYPE_CHECKING:
    from whyscore.engine.batch.rounds import Rounds

# Items in progress until the judge has answered once, and items in a batch run's trial.
TRIAL_ITEMS = 16
_REPLAY_ITEMS = 64  # in progress when every reply comes from the cache


@dataclass(frozen=True)
class Mode:
    offline: bool = False
    batch: bool = False
    # Send a few items through all their rounds before the rest.
    trial: bool = False
    poll_seconds: float = 30
    keep_going: bool = False


class Runner:
    def __init__(self, context: Context, mode: Mode) -> None:
        self.run, self.stop_signal = context.run, context.stop_signal
        self._context, self._mode = context, mode
        self._session, self._progress = context.session, context.progress
        self.live = LiveCalls(context)
        self._guard = FailureGuard(self.run.design, keep_going=mode.keep_going)
        self._rounds = self._new_rounds() if mode.batch else None
        self._asker = Asker(context, self._fetch, None if mode.offline else self._guard)
        self._pool = Pool(context, self._asker, self._window)

    async def finish(self) -> None:
        """Work on every pending item. Afterwards, `stop_signal` tells whether it ended early."""
        try:
            await self._session.write(batches.forget_misses, self.run.id)
            waiting = await self._session.read(batches.open_batches, self.run.id)
            if waiting and not self._mode.offline:
                # Their requests are bought already, so a live resume waits for them too.
                await (self._rounds or self._new_rounds()).settle()
            if self._rounds and self._mode.trial:
                trial = [stored.pk async for stored in self._pool.pending(TRIAL_ITEMS)]
                await self.score(trial)
                while not self.stop_signal.is_set and await self._rounds.settle():
                    await self.score(trial)
            await self._pool.score(self._pool.pending())
            while self._rounds and not self.stop_signal.is_set and await self._rounds.settle():
                await self._pool.score(self._pool.pending())
        except StoppedError as error:
            self.stop_signal.set(error)

    async def score(self, pks: Sequence[int], *, urgent: bool = False) -> None:
        """One pass over those of these items that are pending."""

        async def items() -> AsyncIterator[Stored]:
            for stored in await self._session.read(pending_among, pks):
                yield stored

        await self._pool.score(items(), urgent=urgent)

    async def judge(self, statements: Sequence[str]) -> list[Belief | str]:
        """Check statements that belong to no item. Gives a reason where there is no belief."""
        found: list[Belief | str] = ["pending"] * len(statements)
        waiting = iter(enumerate(statements))
        self._progress.items = len(statements)

        async def work() -> None:
            for index, statement in waiting:
                unit = UnitCalls(index, index)
                steps = Steps(self.run.design.method, partial(self._asker.ask, unit))
                try:
                    found[index] = await steps.check(statement)
                    self._progress.add_item("scored", unit.replies)
                except Failed as failure:
                    found[index] = failure.reason
                    self._progress.add_item("failed", unit.replies)
                except Deferred:
                    pass

        async with anyio.create_task_group() as workers:
            for _ in range(_REPLAY_ITEMS):
                workers.start_soon(work)
        return found

    def _fetch(self, wanted: NeededCall) -> Awaitable[Sequence[Reply]]:
        if self._mode.offline:
            raise Deferred
        # The embedded model has no batches, and costs nothing.
        if self._rounds and wanted.endpoint.base_url:
            return self._rounds.note(wanted)
        return self.live.fetch(wanted)

    def _window(self) -> float:
        if self._mode.offline or self._rounds:
            return _REPLAY_ITEMS
        window: float = TRIAL_ITEMS
        if self._guard.judge_works:
            # An item has one call in flight while it is explained, and several from then on.
            width = self._context.dispatcher.width
            window = max(TRIAL_ITEMS, width / 2 + 1) if width else _REPLAY_ITEMS
        return min(window, self.live.budget.items_in_reach) if self.live.budget else window

    def _new_rounds(self) -> "Rounds":
        from whyscore.engine.batch.rounds import Rounds  # It loads the SDK.

        return Rounds(self._context, self._mode.poll_seconds)


@asynccontextmanager
async def open_runner(
    run: RunRecord,
    session: Session,
    dispatcher: Dispatcher,
    mode: Mode,
    stop_signal: StopSignal,
    progress: RunProgress,
) -> AsyncIterator[Runner]:
    retry_state = await session.read(load_retry_state, run, offline=mode.offline)
    now = await session.read(status.run_status, run)
    progress.items, progress.scored, progress.failed = now.items, now.scored, now.failed
    progress.cost_usd, progress.priced = now.cost_usd or 0.0, now.cost_usd is not None
    async with anyio.create_task_group() as tasks:
        runner = Runner(
            Context(run, session, dispatcher, tasks, retry_state, stop_signal, progress), mode
        )
        yield runner
    with suppress(StoppedError):  # a full disk takes no more, and has already stopped the run
        if runner.live.budget:
            await runner.live.budget.give_back()
        if stop_signal.error:
            await session.write(_record_stop, run.id, stop_signal.error)


def _record_stop(connection: Connection, run_id: int, error: StoppedError) -> None:
    runs.update_run(connection, run_id, stop_message=str(error), state=None)
    if error.reason:
        runs.reopen(connection, run_id, error.reason)
