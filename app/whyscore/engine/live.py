"""Fetching a reply now: a turn in the lane, the budget, the call, retries, and the commit."""

from collections.abc import Sequence
from time import monotonic

from whyscore.engine.asking import Wanted
from whyscore.engine.budget import Budget
from whyscore.engine.context import Context
from whyscore.engine.grouping import Grouper
from whyscore.engine.health import MOST_STRIKES, backoff
from whyscore.engine.lanes import Lane
from whyscore.engine.pacing import Sent
from whyscore.log import Seldom, log
from whyscore.method.calls import Failed, Reply
from whyscore.method.design import Endpoint
from whyscore.providers.base import Transient
from whyscore.providers.prices import Price, cost_of, price_of
from whyscore.store import calls


class Live:
    def __init__(self, context: Context) -> None:
        self._run, self._session, self._tally = context.run, context.session, context.tally
        self._hub, self._halt = hub, halt = context.hub, context.halt
        self.budget = None if context.run.terms.max_cost is None else Budget(context)
        self._prices: dict[Endpoint, Price | None] = {}
        self._warning = Seldom(30)
        # The more calls are in flight, the more a short wait adds to each commit.
        self._commit: Grouper[calls.Paid, Sequence[Reply]] = Grouper(
            context.tasks, self._commit_all, lambda: min(hub.slots.in_flight / 10_000, 0.025)
        )
        halt.on_set(lambda: hub.turn_away(halt))

    async def fetch(self, wanted: Wanted) -> Sequence[Reply]:
        lane = self._hub.lane(self._run.design, wanted.endpoint)
        if wanted.endpoint not in self._prices:
            self._prices[wanted.endpoint] = price_of(wanted.endpoint, self._run.terms.prices)
        priority, tries, strikes = wanted.priority, 0, 0
        faulted = False
        while True:
            call = await lane.enter(wanted.request, priority, self._halt)
            try:
                return await self._try(wanted, lane, call)
            except Transient as error:
                if error.kind == "adapted":
                    lane.refused(call)
                    continue
                lane.failed(call, error, first=not faulted)
                faulted |= not error.is_limit
                tries += 1
                if lane.health.in_outage:
                    priority = monotonic()  # let a call that has not failed test the server
                elif not error.is_limit:
                    strikes += 2 if error.kind == "timeout" else 1
                    if strikes >= MOST_STRIKES:
                        raise Failed(error.kind, str(error)) from None
                self._report(wanted, lane, error)
                wait = backoff(tries, error)
            finally:
                # Only now, after the commit: a kill loses at most one reply for each slot.
                lane.leave()
            await self._halt.sleep(wait)

    async def _try(self, wanted: Wanted, lane: Lane, call: Sent) -> Sequence[Reply]:
        request, price = wanted.request, self._prices[wanted.endpoint]
        most = price.at_most(request) if self.budget and price else 0.0
        if self.budget:
            await self.budget.reserve(most)
        gone = 0.0
        try:
            self._halt.check()
            try:
                reply, headers = await lane.provider.send(request, wanted.attempt)
            except Transient as error:
                gone = most if error.maybe_billed else 0.0
                raise
            except Failed:
                lane.refused(call)
                raise
            lane.answered(call, request, headers)
            gone, metered = most, reply.input_tokens > 0
            cost = cost_of(request, reply, price)
            paid = calls.Paid(wanted.key, wanted.attempt, wanted.endpoint, request, reply, cost)
            attempts = await self._commit(paid)
            gone = (cost or 0.0) if metered else most
            self._tally.add_cost(cost)
            return attempts
        finally:
            if self.budget:
                self.budget.settle(most, gone)

    async def _commit_all(self, paid: list[calls.Paid]) -> list[Sequence[Reply]]:
        release = sum(call.cost or 0.0 for call in paid) if self.budget else 0.0
        return await self._session.write(calls.commit, self._run.id, paid, release)

    def _report(self, wanted: Wanted, lane: Lane, error: Transient) -> None:
        where = wanted.endpoint.provider
        step = wanted.request.step
        log.debug("retry", provider=where, step=step, kind=error.kind, error=str(error))
        if (lane.health.is_down or (error.wait or 0) > 5) and self._warning.due():
            log.warning("waiting", message=f"Waiting for {where} ({error.kind}): {error}")
