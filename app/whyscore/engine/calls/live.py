"""Fetching a reply now: waiting for the rate limit, reserving money, sending, and committing."""

import asyncio
from collections.abc import Sequence
from time import monotonic, time_ns

from msgspec.structs import replace

from whyscore.engine.calls.ask import NeededCall
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.context import Context
from whyscore.engine.limits.budget import Billing, Budget
from whyscore.engine.limits.model_queue import ModelQueue
from whyscore.engine.limits.outages import MOST_STRIKES, backoff
from whyscore.engine.limits.pacing import SentCall
from whyscore.errors import StoppedError
from whyscore.log import Reminder, log
from whyscore.method.calls import Deferred, Failed, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.providers.base import BilledFailure, CutThought, Transient, thought_key
from whyscore.store import calls, spending

_LOOK_SECONDS = 0.1


class LiveCalls:
    """Sends calls within the rate limit and the ceiling, retries them, and stores the replies."""

    def __init__(self, context: Context) -> None:
        self._run, self._session, self._progress = context.run, context.session, context.progress
        dispatcher, stop_signal = context.dispatcher, context.stop_signal
        self._dispatcher, self._stop_signal = dispatcher, stop_signal
        self.budget = None if context.run.spec.max_cost is None else Budget(context)
        self._billing, self._journal = Billing(context, batch=False), context.journal
        self._hold: GroupedQuery[float, None] = GroupedQuery(
            context.background,
            lambda amounts: self._session.write(spending.hold, self._run.id, sum(amounts)),
        )
        self._warning = Reminder(30)
        self._probing = asyncio.Lock()
        self._commit: GroupedQuery[calls.Paid, Sequence[Reply]] = GroupedQuery(
            context.background, self._commit_all, dispatcher.slots.linger
        )
        stop_signal.on_set(lambda: dispatcher.turn_away(stop_signal))

    async def fetch(self, wanted: NeededCall, *, is_probe: bool = False) -> Sequence[Reply]:
        model_queue = self._dispatcher.model_queue(self._run.design, wanted.endpoint)
        priority, tries, strikes = wanted.priority, 0, 0
        faulted = False  # whether it has failed for another cause than a rate limit
        while True:
            call = await model_queue.enter(wanted.request, priority, self._stop_signal)
            try:
                if attempts := await self._try(wanted, model_queue, call):
                    return attempts
                continue  # The model was cut off while thinking, and is asked in another way.
            except Transient as error:
                if error.kind == "adapted":
                    model_queue.refused(call)
                    continue
                self._progress.call_failed(wanted.endpoint, is_limit=error.is_limit)
                model_queue.failed(call, error, first=not faulted)
                faulted |= not error.is_limit
                tries += 1
                if model_queue.outages.in_outage:
                    priority = monotonic()  # let a call that has not failed test the server
                elif not error.is_limit:
                    strikes += 2 if error.kind == "timeout" else 1
                    if strikes >= MOST_STRIKES:
                        raise Failed(error.kind, str(error)) from None
                self._report(wanted, model_queue, error)
                wait = backoff(tries, error)
            except Failed as failure:
                refusal = failure
                break
            finally:
                # Only now, so that a power cut loses at most one reply for each slot.
                model_queue.leave()
            await self._stop_signal.sleep(wait)
        if wanted.endpoint.base_url and not is_probe:
            await self.confirm_others_work(wanted.endpoint, wanted.request)
        raise refusal

    async def confirm_others_work(self, endpoint: Endpoint, refused: Request) -> None:
        """A refusal is its row's fault only if the model answers a later request. Else this raises.

        Servers report a bad key or account with any status and words. Where no other call is on its
        way, the refused one is sent with a prompt that nothing can be wrong with.
        """
        model_queue = self._dispatcher.model_queue(self._run.design, endpoint)
        since, idle_looks = monotonic(), 0
        async with self._probing:
            while model_queue.answered_at < since and idle_looks < 2:
                self._stop_signal.check()
                await self._stop_signal.sleep(_LOOK_SECONDS)
                idle_looks = idle_looks + 1 if model_queue.is_idle else 0
            if model_queue.answered_at >= since:
                return
            probe = replace(refused, prompt=f"Say OK. ({time_ns()})")  # No gateway has it cached.
            wanted = NeededCall(calls.cache_key(endpoint, probe), 0, endpoint, probe, 0)
            try:
                await self.fetch(wanted, is_probe=True)
            except Failed as failure:
                if failure.reason != "cut off":  # The model did run.
                    raise StoppedError(
                        f"{endpoint.provider} refuses even a request of one line to "
                        f"{endpoint.model}, so the fault is in the key, the account or a setting. "
                        f'It said: "{failure.detail}"'
                    ) from None

    async def _try(
        self, wanted: NeededCall, model_queue: ModelQueue, call: SentCall
    ) -> Sequence[Reply]:
        """Send the call once. Gives the request's stored replies, or none after a `CutThought`."""
        request = wanted.request
        reserved = most = self._billing.at_most(request)
        if self.budget:
            reserved, spare = await self.budget.reserve(
                request.step, most, self._billing.spare(request)
            )
        # The whole reservation counts as possibly billed, until the outcome proves otherwise.
        cost, unproven = 0.0, reserved
        try:
            try:
                self._stop_signal.check()
                reply, headers = await model_queue.provider.send(request, wanted.attempt)
            except Transient as error:
                unproven = reserved if error.maybe_billed else 0.0
                raise
            except Failed as failure:
                unproven = reserved if isinstance(failure, BilledFailure) else 0.0
                model_queue.refused(call)
                self._progress.call_answered(wanted.endpoint)
                raise
            except (StoppedError, Deferred):
                unproven = 0.0
                raise
            model_queue.answered(call, request, headers)
            self._progress.call_answered(wanted.endpoint)
            charge = self._billing.charge(request, reply)
            key = thought_key(wanted.key) if isinstance(reply, CutThought) else wanted.key
            paid = calls.Paid(key, wanted.attempt, wanted.endpoint, request, reply, charge.cost)
            self._journal.add(paid)
            attempts = await self._commit(paid)
            cost, unproven = charge.cost or 0.0, charge.unproven
            self._progress.add_cost(charge.cost)
            if self.budget:
                self.budget.learn(request, reply, cost, most)
        finally:
            if self.budget:
                self.budget.settle(request.step, reserved + spare, cost, unproven)
            elif unproven:  # Recorded even so, since a ceiling set later counts earlier calls too.
                await self._hold(unproven)
        if not isinstance(reply, CutThought):
            return attempts
        if reply.stop:
            raise reply.stop
        return ()

    async def _commit_all(self, paid: list[calls.Paid]) -> list[Sequence[Reply]]:
        release = sum(call.cost or 0.0 for call in paid) if self.budget else 0.0
        self._journal.committing(len(paid))
        attempts = await self._session.write(calls.commit, self._run.id, paid, release)
        self._journal.committed(len(paid))
        return attempts

    def _report(self, wanted: NeededCall, model_queue: ModelQueue, error: Transient) -> None:
        where = wanted.endpoint.provider
        step = wanted.request.step
        log.debug("retry", provider=where, step=step, kind=error.kind, error=str(error))
        if (model_queue.outages.is_down or (error.wait or 0) > 5) and self._warning.due():
            log.warning("waiting", message=f"Waiting for {where} ({error.kind}): {error}")
