"""The worker pool: a window of items moving through the chain, in bounded memory."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from functools import partial
from time import monotonic

import anyio

from whyscore.engine.asking import Asker, Visit
from whyscore.engine.context import Context
from whyscore.engine.grouping import Grouper
from whyscore.errors import StoppedError
from whyscore.method.chain import score_item
from whyscore.method.steps import Steps
from whyscore.store.items import Stored, pending_page
from whyscore.store.results import Finished, save_results

_PAGE = 200
_MOST_UNSAVED = 400


class Pool:
    """`window` tells how many items may be in the chain now."""

    def __init__(self, context: Context, asker: Asker, window: Callable[[], float]) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._halt, self._tally = context.halt, context.tally
        self._asker, self._window = asker, window
        self._scoring = self._unsaved = 0
        self._freed = asyncio.Event()
        # Rows can be made again from the cache, so they may wait longer than replies.
        self._save: Grouper[Finished, None] = Grouper(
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
                    if self._halt.is_set:
                        break
                    self._scoring += 1
                    visit = Visit(stored.pk, 0 if urgent else monotonic())
                    workers.start_soon(self._work, stored, visit)
            except StoppedError as error:
                self._halt.set(error)

    async def _work(self, stored: Stored, visit: Visit) -> None:
        try:
            steps = Steps(self._run.design.method, partial(self._asker.ask, visit))
            result = await score_item(stored.item, steps)
        finally:
            self._scoring -= 1
            self._freed.set()
        self._unsaved += 1
        try:
            await self._save(Finished(stored, result, visit.reused))
        except StoppedError as error:
            self._halt.set(error)
            return
        finally:
            self._unsaved -= 1
            self._freed.set()
        self._tally.add_item(result.status, visit.replies)
