"""What calls cost, and `--max-cost`: a call is sent only once its highest cost is set aside."""

import asyncio
import math

import anyio

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Reply, Request
from whyscore.providers.prices import Charge, Price, charge_for, price_needed, price_of
from whyscore.store import spending
from whyscore.wording import dollars


class Billing:
    """What a call may cost before it is sent, and what it did cost afterwards."""

    def __init__(self, context: Context, *, batch: bool) -> None:
        self._run, self._batch = context.run, batch
        self._prices: dict[tuple[str, bool], Price | None] = {}
        self._warned = False

    def at_most(self, request: Request) -> float:
        """What to set aside for a call."""
        if price := self._price(request):
            return price.at_most(request)
        if self._run.spec.max_cost is not None:
            raise StoppedError(price_needed(self._run.design.endpoint(request.step).model))
        return 0.0

    def charge(self, request: Request, reply: Reply) -> Charge:
        charge = charge_for(request, reply, self._price(request))
        if charge.misreported and not self._warned:
            self._warned = True
            log.warning(
                "usage_misreported",
                message=f"{self._run.design.endpoint(request.step).provider} reports token counts "
                "that cannot be true. The cost of those calls is guessed from their text, and the "
                "most that they could cost stays set aside.",
            )
        return charge

    def _price(self, request: Request) -> Price | None:
        if (kind := (request.step, request.decision)) not in self._prices:
            endpoint, given = self._run.design.endpoint(request.step), self._run.spec.prices
            price = price_of(endpoint, given, batch=self._batch, decision=request.decision)
            self._prices[kind] = price
        return self._prices[kind]


# Guesses for the start of a run: the size of a call, and how many calls an item takes.
_USUAL_CALL = Reply("", input_tokens=100, output_tokens=25)
_USUAL_CALLS = 18


async def ceiling_reached(context: Context, lease: float = 0.0) -> StoppedError:
    """The error for a full ceiling. `lease` is what this process set aside and has not used."""
    run = context.run
    aside = await context.session.read(spending.set_aside, run.id) - lease
    why = ""
    if aside > (run.spec.max_cost or 0.0) / 100 + 1e-9:
        why = f"It has set aside {dollars(aside)} for calls that may have been billed. "
    return StoppedError(
        f"The next call could take the run past --max-cost {run.spec.max_cost:g}. {why}"
        "To go on, resume with a higher --max-cost.",
        code="ceiling",
        max_cost=run.spec.max_cost,
        set_aside_usd=aside,
    )


class Budget:
    """Keeps live calls under `--max-cost`.

    The process sets aside part of the run's money in the database (its lease), and reserves each
    call's highest cost from that, so that most calls need no query. See `spending.lease`.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._run, self._session = context, context.run, context.session
        self._stop_signal, self._progress = context.stop_signal, context.progress
        self._lease = self._reserved = 0.0
        # The most by which a call has cost more than its bound, as when a server ignores the cap.
        self._excess = 0.0
        self._calls = 0  # that hold a reservation
        self._turn = anyio.Lock(fast_acquire=True)
        self._settled = asyncio.Event()
        # The total cost and number of calls so far, starting with one of typical size.
        price = price_of(context.run.design.endpoint("extract"), context.run.spec.prices)
        self._costs, self._counted = price.of(_USUAL_CALL) if price else 0.0, 1

    @property
    def items_in_reach(self) -> float:
        """How many units the remaining money would finish. More would be left half done."""
        left = (self._run.spec.max_cost or 0.0) - self._progress.cost_usd
        each = self._costs / self._counted * (self._progress.replies_per_item or _USUAL_CALLS)
        return max(left // each, 1) if each else math.inf

    async def reserve(self, most: float) -> float:
        """Gives what it has set aside for the call."""
        async with self._turn:
            most += self._excess
            while (need := self._reserved + most - self._lease) > 0:
                self._stop_signal.check()
                self._settled.clear()
                alone = self._calls == 0
                want = need + self._reserved + 8 * most  # more than needed, to save queries
                granted = await self._session.write(
                    spending.lease, self._run.id, need if alone else 0, want, self._lease
                )
                self._lease += granted
                if not granted and alone:
                    raise await ceiling_reached(self._context, self._lease)
                if granted < need:
                    await self._settled.wait()
            self._reserved += most
            self._calls += 1
            return most

    def settle(self, reserved: float, cost: float, unproven: float, *, excess: float) -> None:
        """`cost` was paid, and `unproven` may have been. `excess` is the cost past the bound."""
        self._calls -= 1
        self._reserved = self._reserved - reserved if self._calls else 0.0
        self._lease -= cost + unproven
        self._excess = max(self._excess, excess)
        if cost:
            self._costs, self._counted = self._costs + cost + unproven, self._counted + 1
        self._settled.set()

    async def give_back(self) -> None:
        """Release the unused lease. If calls cost more than the lease, this corrects the total."""
        unused, self._lease = self._lease - self._reserved, self._reserved
        if unused:
            await self._session.write(spending.hold, self._run.id, -unused)
