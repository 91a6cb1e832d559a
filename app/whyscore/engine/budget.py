"""`--max-cost`: a call leaves only once the most that it could cost is set aside on disk."""

import asyncio

import anyio

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.store import spending
from whyscore.store.runs import RunRecord


def ceiling_reached(run: RunRecord) -> StoppedError:
    return StoppedError(
        f"The next call could take the run past --max-cost {run.terms.max_cost:g}. "
        "To go on, resume with a higher --max-cost."
    )


class Budget:
    """This process's lease on a run's money. See `spending.lease`."""

    def __init__(self, context: Context) -> None:
        self._run, self._session, self._halt = context.run, context.session, context.halt
        self._lease = self._reserved = 0.0
        self._calls = 0
        self._turn = anyio.Lock(fast_acquire=True)
        self._settled = asyncio.Event()

    async def reserve(self, most: float) -> None:
        async with self._turn:
            while (need := self._reserved + most - self._lease) > 0:
                self._halt.check()
                self._settled.clear()
                alone = self._calls == 0
                want = need + self._reserved + 8 * most  # room to double, for few trips
                granted = await self._session.write(
                    spending.lease, self._run.id, need if alone else 0, want, self._lease
                )
                self._lease += granted
                if not granted and alone:
                    raise ceiling_reached(self._run)
                if granted < need:
                    await self._settled.wait()
            self._reserved += most
            self._calls += 1

    def settle(self, most: float, gone: float) -> None:
        """`gone` was paid, or may have been."""
        self._calls -= 1
        self._reserved = self._reserved - most if self._calls else 0.0
        self._lease -= gone
        self._settled.set()

    async def give_back(self) -> None:
        unused, self._lease = self._lease - self._reserved, self._reserved
        if unused > 0:
            await self._session.write(spending.hold, self._run.id, -unused)
