"""What calls cost, and `--max-cost`: a call is sent only once its highest cost is set aside."""

import asyncio
import math
from collections import Counter, defaultdict
from datetime import UTC, datetime
from time import time

import anyio

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Reply, Request
from whyscore.phrases import say
from whyscore.providers.prices import Charge, Price, charge_for, dearest, price_needed, price_of
from whyscore.store import spending
from whyscore.wording import dollars

_MOST_THINKING = 32_768  # tokens, where a server does not count them against the output cap
_PRICE_SECONDS = 900  # Prices change on the quarter of an hour.


class Billing:
    """What a call may cost before it is sent, and what it did cost afterwards."""

    def __init__(self, context: Context, *, batch: bool) -> None:
        self._run, self._batch = context.run, batch
        self._prices: dict[tuple[str, bool, str | None, float | None], Price | None] = {}
        # By step: the dearest price of the services that have answered it.
        self._dearest: dict[str, Price] = {}
        self._warned = False

    def at_most(self, request: Request) -> float:
        """Give what to set aside for a call."""
        if price := self._dearest.get(request.step) or self._first_price(request):
            return price.at_most(request)
        if self._run.spec.max_cost is not None:
            raise StoppedError(price_needed(self._run.design.endpoint(request.step).model))
        return 0.0

    def spare(self, request: Request) -> float:
        """Give what thinking beyond the output cap could add."""
        price = self._price(request)
        return price.output * _MOST_THINKING if price else 0.0

    def charge(self, request: Request, reply: Reply) -> Charge:
        quarter = time() // _PRICE_SECONDS * _PRICE_SECONDS
        charge = charge_for(request, reply, self._price(request, reply.service_tier, quarter))
        if charge.misreported and not self._warned:
            self._warned = True
            log.warning(
                "usage_misreported",
                message=f"{self._run.design.endpoint(request.step).provider} reports token counts "
                "that cannot be true. The cost of those calls is guessed from their text, and the "
                "most that they could cost stays set aside.",
            )
        return charge

    def _first_price(self, request: Request) -> Price | None:
        """An account can be set to the faster service, which only a reply shows."""
        usual, faster = self._price(request), self._price(request, "priority")
        return usual and faster and dearest([usual, faster])

    def _price(
        self, request: Request, tier: str | None = None, at: float | None = None
    ) -> Price | None:
        """Give the price of a reply at the time `at`, or without it the dearest of the day."""
        if (kind := (request.step, request.decision, tier, at)) not in self._prices:
            self._prices[kind] = price = price_of(
                self._run.design.endpoint(request.step),
                self._run.spec.prices,
                batch=self._batch,
                decision=request.decision,
                tier=tier,
                at=None if at is None else datetime.fromtimestamp(at, UTC),
            )
            if at is not None and price:
                known = (
                    self._dearest.get(request.step),
                    self._price(request),
                    self._price(request, tier),
                )
                self._dearest[request.step] = dearest([price, *filter(None, known)])
        return self._prices[kind]


# Guesses for the start of a run: the size of a call, and how many calls an item takes.
_USUAL_CALL = Reply("", input_tokens=100, output_tokens=25)
_USUAL_CALLS = 18
_PROBATION = 100  # replies within their bounds, after one that was not
OVERRUN_MARGIN = 2  # times the dearest call that passed its bound


async def ceiling_reached(context: Context, lease: float = 0.0) -> StoppedError:
    """Give the error for a full ceiling. `lease` is what this process holds unused."""
    run = context.run
    aside = await context.session.read(spending.set_aside, run.id) - lease
    why = ""
    if aside > (run.spec.max_cost or 0.0) / 100 + 1e-9:
        why = f"It has set aside {dollars(aside)} for calls that may have been billed. "
    return StoppedError(
        say(
            "The next call could take the run past <<{--max-cost:{max_cost:g}}|its ceiling of "
            "${max_cost:g}>>. {why}To go on, <<resume with a higher {--max-cost}|raise "
            "{--max-cost}, and press “Resume”>>.",
            max_cost=run.spec.max_cost,
            why=why,
        ),
        code="ceiling",
        max_cost=run.spec.max_cost,
        set_aside_usd=aside,
    )


class Budget:
    """Keeps live calls under `--max-cost`.

    The process sets aside part of the run's money in the database (its lease), and reserves each
    call's highest cost from that, so that most calls need no query. See `spending.lease`.

    Some servers bill thinking beyond the output cap. So a step has only as many calls in flight as
    it has had replies within their bounds. Each further call also reserves a long thought.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._run, self._session = context, context.run, context.session
        self._stop_signal, self._progress = context.stop_signal, context.progress
        self._lease = self._reserved = 0.0
        self._overrun = context.retry_state.overrun
        # By step: calls that hold a reservation, and replies that were within their bounds.
        self._calls: Counter[str] = Counter()
        self._trust: dict[str, int] = defaultdict(int)
        self._turn = anyio.Lock(fast_acquire=True)
        self._settled = asyncio.Event()
        # The total cost and number of calls so far, starting with one of typical size.
        price = price_of(context.run.design.endpoint("extract"), context.run.spec.prices)
        self._costs, self._counted = price.of(_USUAL_CALL) if price else 0.0, 1

    @property
    def _left(self) -> float:
        return (self._run.spec.max_cost or 0.0) - self._progress.cost_usd

    @property
    def items_in_reach(self) -> float:
        """How many units the remaining money would finish. More would be left half done."""
        each = self._costs / self._counted * (self._progress.replies_per_item or _USUAL_CALLS)
        return max(self._left // each, 1) if each else math.inf

    async def reserve(self, step: str, most: float, spare: float) -> tuple[float, float]:
        """Give what it has set aside for the call, and how much more for its thinking."""
        async with self._turn:
            while True:
                most = max(most, OVERRUN_MARGIN * self._overrun)
                more = spare if self._calls[step] >= max(self._trust[step], 1) else 0.0
                if (need := self._reserved + most + more - self._lease) <= 0:
                    break
                self._stop_signal.check()
                self._settled.clear()
                # A lease that cannot grow so far is not tried, since a kill would forfeit it.
                if more > max(self._left / 4, 0) or not await self._extend(need, most):
                    await self._settled.wait()
            self._reserved += most + more
            self._calls[step] += 1
            return most, more

    async def _extend(self, need: float, most: float) -> bool:
        """Tell whether the lease grew by `need`. If it never can, raise."""
        alone = not self._calls.total()
        want = need + self._reserved + 8 * most  # more than needed, to save queries
        granted = await self._session.write(
            spending.lease, self._run.id, need if alone else 0, want, self._lease
        )
        self._lease += granted
        if not granted and alone:
            raise await ceiling_reached(self._context, self._lease)
        return granted >= need

    def learn(self, request: Request, reply: Reply, cost: float, most: float) -> None:
        """`most` is the call's bound."""
        if cost > most:
            self._overrun = max(self._overrun, cost)
        if cost > most or reply.uncapped or reply.output_tokens > request.max_tokens:
            self._trust = defaultdict(lambda: -_PROBATION)
        else:
            self._trust[request.step] += 1

    def settle(self, step: str, reserved: float, cost: float, unproven: float) -> None:
        """`cost` was paid, and `unproven` may have been."""
        self._calls[step] -= 1
        self._reserved = self._reserved - reserved if self._calls.total() else 0.0
        self._lease -= cost + unproven
        if cost:
            self._costs, self._counted = self._costs + cost + unproven, self._counted + 1
        self._settled.set()

    async def give_back(self) -> None:
        """Release the unused lease. If calls cost more than the lease, this corrects the total."""
        unused, self._lease = self._lease - self._reserved, self._reserved
        if unused:
            await self._session.write(spending.hold, self._run.id, -unused)
