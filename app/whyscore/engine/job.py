"""One process's work on one run: the parts of the engine, wired for live, batch or offline."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup
from sqlalchemy import Connection

from whyscore.engine.asking import Asker, Fetch, Memory, Visit, Wanted, with_mended_server
from whyscore.engine.halting import Halt
from whyscore.engine.hub import Hub
from whyscore.engine.live import Live
from whyscore.engine.pool import Pool
from whyscore.engine.tally import Tally
from whyscore.engine.watch import Watch
from whyscore.errors import StoppedError
from whyscore.method.calls import Deferred, Failed, Reply
from whyscore.method.steps import Steps
from whyscore.method.tokens import Belief
from whyscore.store import batches, calls, runs, spending, status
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


def recall(connection: Connection, run: RunRecord, *, offline: bool) -> Memory:
    last = calls.last_call_id(connection)
    marks = {} if offline else with_mended_server(run.terms.retry_marks, last)
    served = spending.served_models(connection, run.id)
    return Memory(calls.load_failures(connection, run.id), marks, served, last)


class Job:
    def __init__(
        self,
        run: RunRecord,
        session: Session,
        tasks: TaskGroup,
        hub: Hub,
        *,
        mode: Mode,
        memory: Memory,
        halt: Halt,
        tally: Tally,
    ) -> None:
        self.run, self.halt = run, halt
        self._session, self._tasks, self._hub = session, tasks, hub
        self._mode, self._memory, self._tally = mode, memory, tally
        self.live = Live(run, session, tasks, hub, halt, tally)
        self._watch = Watch(run.design, keep_going=mode.keep_going)
        self._rounds = self._new_rounds() if mode.batch and not mode.offline else None
        self._asker = Asker(
            run,
            session,
            tasks,
            memory=memory,
            fetch=self._fetch,
            flights=hub.flights,
            watch=None if mode.offline else self._watch,
            halt=halt,
            tally=tally,
        )
        self._pool = Pool(
            run, session, tasks, asker=self._asker, window=self._window, halt=halt, tally=tally
        )

    async def finish(self) -> None:
        """Work on every pending item. Afterwards, `halt` tells whether it ended early."""
        try:
            await self._session.write(batches.forget_misses, self.run.id)
            waiting = await self._session.read(batches.batches_of, self.run.id, closed=0)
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
                steps = Steps(self.run.design.method, partial(self._asker.ask, Visit(index, index)))
                try:
                    found[index] = await steps.check(statement)
                except Failed as failure:
                    found[index] = failure.reason
                except Deferred:
                    continue
                self._tally.scored += 1
                self._tally.finished += 1

        async with anyio.create_task_group() as workers:
            for _ in range(_REPLAY_ITEMS):
                workers.start_soon(work)
        return found

    @property
    def _fetch(self) -> Fetch:
        if self._mode.offline:
            return _unavailable

        async def by_batch(wanted: Wanted) -> Sequence[Reply]:
            # The embedded model has no batches, and costs nothing.
            fetch = (
                self._rounds.note if self._rounds and wanted.endpoint.base_url else self.live.fetch
            )
            return await fetch(wanted)

        return by_batch if self._rounds else self.live.fetch

    def _window(self) -> float:
        if self._mode.offline or self._rounds:
            return _REPLAY_ITEMS
        if not self._watch.judge_works:
            return TRIAL_ITEMS
        # An item has one call in flight while it is explained, and several from then on.
        return max(TRIAL_ITEMS, self._hub.width / 2 + 1) if self._hub.width else _REPLAY_ITEMS

    def _new_rounds(self) -> "Rounds":
        from whyscore.engine.rounds import Rounds

        return Rounds(
            self.run,
            self._session,
            self._tasks,
            self._hub,
            memory=self._memory,
            poll_seconds=self._mode.poll_seconds,
            halt=self.halt,
            tally=self._tally,
        )


async def _unavailable(wanted: Wanted) -> Sequence[Reply]:
    raise Deferred


@asynccontextmanager
async def open_job(
    run: RunRecord, session: Session, hub: Hub, mode: Mode, halt: Halt, tally: Tally
) -> AsyncIterator[Job]:
    memory = await session.read(recall, run, offline=mode.offline)
    now = await session.read(status.run_status, run)
    tally.items, tally.scored, tally.failed = now.items, now.scored, now.failed
    tally.cost_usd, tally.priced = now.cost_usd or 0.0, now.cost_usd is not None
    async with anyio.create_task_group() as tasks:
        job = Job(run, session, tasks, hub, mode=mode, memory=memory, halt=halt, tally=tally)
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
