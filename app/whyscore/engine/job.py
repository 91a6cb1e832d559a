"""One process's work on one run: the parts of the engine, wired for live, batch or offline."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import anyio
from sqlalchemy import Connection

from whyscore.engine.asking import Asker, Visit, Wanted
from whyscore.engine.context import Context
from whyscore.engine.halting import Halt
from whyscore.engine.hub import Hub
from whyscore.engine.live import Live
from whyscore.engine.memory import recall
from whyscore.engine.pool import Pool
from whyscore.engine.tally import Tally
from whyscore.engine.watch import Watch
from whyscore.errors import StoppedError
from whyscore.method.calls import Deferred, Failed, Reply
from whyscore.method.steps import Steps
from whyscore.method.tokens import Belief
from whyscore.store import batches, runs, status
from whyscore.store.items import Stored, pending_among
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session

if TYPE_CHECKING:
    from whyscore.engine.rounds import Rounds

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


class Job:
    def __init__(self, context: Context, mode: Mode) -> None:
        self.run, self.halt = context.run, context.halt
        self._context, self._mode = context, mode
        self._session, self._tally = context.session, context.tally
        self.live = Live(context)
        self._watch = Watch(self.run.design, keep_going=mode.keep_going)
        self._rounds = self._new_rounds() if mode.batch else None
        self._asker = Asker(context, self._fetch, None if mode.offline else self._watch)
        self._pool = Pool(context, self._asker, self._window)

    async def finish(self) -> None:
        """Work on every pending item. Afterwards, `halt` tells whether it ended early."""
        try:
            await self._session.write(batches.forget_misses, self.run.id)
            waiting = await self._session.read(batches.open_batches, self.run.id)
            if waiting and not self._mode.offline:
                # Their requests are bought already, so a live resume waits for them too.
                await (self._rounds or self._new_rounds()).settle()
            if self._rounds and self._mode.trial:
                trial = [stored.pk async for stored in self._pool.pending(TRIAL_ITEMS)]
                await self.score(trial)
                while not self.halt.is_set and await self._rounds.settle():
                    await self.score(trial)
            await self._pool.score(self._pool.pending())
            while self._rounds and not self.halt.is_set and await self._rounds.settle():
                await self._pool.score(self._pool.pending())
        except StoppedError as error:
            self.halt.set(error)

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
        self._tally.items = len(statements)

        async def work() -> None:
            for index, statement in waiting:
                visit = Visit(index, index)
                steps = Steps(self.run.design.method, partial(self._asker.ask, visit))
                try:
                    found[index] = await steps.check(statement)
                    self._tally.add_item("scored", visit.replies)
                except Failed as failure:
                    found[index] = failure.reason
                    self._tally.add_item("failed", visit.replies)
                except Deferred:
                    pass

        async with anyio.create_task_group() as workers:
            for _ in range(_REPLAY_ITEMS):
                workers.start_soon(work)
        return found

    def _fetch(self, wanted: Wanted) -> Awaitable[Sequence[Reply]]:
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
        if self._watch.judge_works:
            # An item has one call in flight while it is explained, and several from then on.
            width = self._context.hub.width
            window = max(TRIAL_ITEMS, width / 2 + 1) if width else _REPLAY_ITEMS
        return min(window, self.live.budget.items_in_reach) if self.live.budget else window

    def _new_rounds(self) -> "Rounds":
        from whyscore.engine.rounds import Rounds  # It loads the SDK.

        return Rounds(self._context, self._mode.poll_seconds)


@asynccontextmanager
async def open_job(
    run: RunRecord, session: Session, hub: Hub, mode: Mode, halt: Halt, tally: Tally
) -> AsyncIterator[Job]:
    memory = await session.read(recall, run, offline=mode.offline)
    now = await session.read(status.run_status, run)
    tally.items, tally.scored, tally.failed = now.items, now.scored, now.failed
    tally.cost_usd, tally.priced = now.cost_usd or 0.0, now.cost_usd is not None
    async with anyio.create_task_group() as tasks:
        job = Job(Context(run, session, hub, tasks, memory, halt, tally), mode)
        yield job
    with suppress(StoppedError):  # a full disk takes no more, and has already stopped the run
        if job.live.budget:
            await job.live.budget.give_back()
        if halt.error:
            await session.write(_record_stop, run.id, halt.error)


def _record_stop(connection: Connection, run_id: int, error: StoppedError) -> None:
    runs.update_run(connection, run_id, stop_message=str(error), state=None)
    if error.reason:
        runs.reopen(connection, run_id, error.reason)
