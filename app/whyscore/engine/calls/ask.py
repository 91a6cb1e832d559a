"""`ask`: identical calls in flight merge, the cache is read, and a miss is fetched."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whyscore.engine.calls.failure_guard import FailureGuard
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Read, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.store import calls


class NeededCall(NamedTuple):
    """A call that the cache cannot answer."""

    key: bytes
    attempt: int
    endpoint: Endpoint
    request: Request
    priority: float


# Live, embedded, batch and offline differ only in this. Gives the key's stored attempts.
Fetch = Callable[[NeededCall], Awaitable[Sequence[Reply]]]


@dataclass
class UnitCalls:
    """One item's way through the chain."""

    item: int
    # When it began. Older items go first, so that items finish steadily.
    priority: float
    replies: int = 0
    # Model and id of those that another run paid for.
    reused: list[tuple[str, int]] = field(default_factory=list)


class Asker:
    def __init__(self, context: Context, fetch: Fetch, guard: FailureGuard | None) -> None:
        run, session, background = context.run, context.session, context.background
        self._run, self._retry_state, self._flights = (
            run,
            context.retry_state,
            context.dispatcher.flights,
        )
        self._stop_signal, self._progress = context.stop_signal, context.progress
        session.guard(run.name, context.stop_signal)
        self._fetch, self._guard = fetch, guard
        self._warned: set[tuple[str, str]] = set()
        self._lookup: GroupedQuery[bytes, Sequence[Reply]] = GroupedQuery(
            background, lambda keys: session.read(calls.lookup, keys)
        )
        self._save_failure: GroupedQuery[tuple[bytes, Failed], None] = GroupedQuery(
            background, lambda failures: session.write(calls.save_failures, run.id, failures)
        )

    async def ask(self, unit: UnitCalls, request: Request, read: Read) -> Reply:
        endpoint = self._run.design.endpoint(request.step)
        try:
            reply = await self._watched(unit, endpoint, request, read)
        except StoppedError as error:
            self._stop_signal.set(error)
            raise Deferred from None
        unit.replies += 1
        self._progress.replies += 1
        if reply.run_id != self._run.id:
            unit.reused.append((endpoint.model, reply.call_id))
        if (served := reply.served_model) != self._retry_state.served_models.get(endpoint.model):
            self._note_served(endpoint.model, served)
        return reply

    async def _watched(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, read: Read
    ) -> Reply:
        guard = self._guard
        try:
            reply, failure = await self._answer(unit, endpoint, request, read)
        except Failed as refusal:
            if guard:
                guard.failed(request, unit.item, refusal)
            raise
        if guard and not failure:
            guard.answered(request, reply, read)
        # An unusable reply from an earlier pass says nothing of the server today.
        elif guard and failure and reply.call_id > self._retry_state.last_call_id:
            guard.failed(request, unit.item, failure)
        return reply

    async def _answer(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, read: Read
    ) -> tuple[Reply, Failed | None]:
        key = calls.cache_key(endpoint, request)
        while (followers := self._flights.get(key)) is not None:
            followers.append(shared := asyncio.get_running_loop().create_future())
            if chosen := self._retry_state.choose(await shared, read):
                return chosen
        self._flights[key] = []
        attempts: Sequence[Reply] = ()
        try:
            attempts = await self._lookup(key)
            while not (chosen := self._retry_state.choose(attempts, read)):
                if key in self._retry_state.failures:
                    raise Failed(*self._retry_state.failures[key])
                try:
                    wanted = NeededCall(key, len(attempts), endpoint, request, unit.priority)
                    attempts = await self._fetch(wanted)
                except Failed as failure:
                    self._retry_state.failures[key] = failure.reason, failure.detail
                    await self._save_failure((key, failure))
                    raise
            return chosen
        finally:
            for follower in self._flights.pop(key):
                if not follower.done():
                    follower.set_result(attempts)

    def _note_served(self, model: str, served: str | None) -> None:
        if not served:
            return
        first = self._retry_state.served_models.setdefault(model, served)
        if first != served and (model, served) not in self._warned:
            self._warned.add((model, served))
            log.warning(
                "served_model_changed",
                message=f"{model} was served as {first} and is now {served}. Scores compare only "
                "within one judge: see served_model in call_log.",
            )
