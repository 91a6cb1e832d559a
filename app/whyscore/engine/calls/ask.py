"""`ask`: identical calls in flight merge, the cache is read, and a miss is fetched."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whyscore.defaults import NEARLY_ALL
from whyscore.engine.calls import cut_prompts
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.calls.served_names import THINKING_OFF, ServedNames
from whyscore.engine.context import Context, served_key
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Read, Reply, Request
from whyscore.method.design import Design, Endpoint
from whyscore.method.replies.beliefs import NO_LOGPROBS, Belief
from whyscore.method.steps import STEPS, logged_as
from whyscore.phrases import say
from whyscore.providers.base import shows_thinking
from whyscore.providers.openai.faults import no_logprobs
from whyscore.store import calls
from whyscore.wording import flag_name, mostly_bounds


class NeededCall(NamedTuple):
    """A call that the cache cannot answer."""

    key: bytes
    attempt: int
    endpoint: Endpoint
    request: Request
    priority: float
    live: bool = False  # even in a batch run


# Gets a missing reply, and gives every stored reply to the request. Live, embedded, batch and
# offline runs differ only in this function.
Fetch = Callable[[NeededCall], Awaitable[Sequence[Reply]]]


@dataclass
class UnitCalls:
    """What is counted about the calls of one unit of work."""

    item: int
    # When it began. Older units go first, so that units finish steadily.
    priority: float
    replies: int = 0
    # The model and call id of each reply that another run paid for.
    reused: list[tuple[str, int]] = field(default_factory=list)


_PROVEN = 100  # answers, after which a step needs a longer run of failures
_FIRST_SCORES = 30  # after which it is clear whether the judge gives only bounds


class FailureGuard:
    """Stops a run whose calls nearly all fail, before it has spent the budget on them.

    Each step is watched by itself, so that a good one cannot hide a bad one.
    """

    def __init__(self, design: Design, *, keep_going: bool) -> None:
        self._design, self._keep_going = design, keep_going
        self._answers: dict[str, int] = defaultdict(int)
        # By step, its last calls: the reason and item of a failure, or None for an answer.
        self._recent: dict[str, deque[tuple[str, int] | None]] = defaultdict(
            lambda: deque(maxlen=60)
        )
        self._bounds: list[bool] = []  # for each of the first scores, whether it is one-sided

    @property
    def judge_works(self) -> bool:
        return self._answers["check"] > 0

    def answered(self, request: Request, reply: Reply, read: Read) -> None:
        """Warn if nearly all of the first scores are bounds: the judge listed only one label."""
        self._answers[name := request.step] += 1
        self._recent[name].append(None)
        is_score = STEPS[name].subject in ("rule", "negation")
        if is_score and len(self._bounds) < _FIRST_SCORES and isinstance(b := read(reply), Belief):
            self._bounds.append(b.one_sided)
            bounds = sum(self._bounds)
            if len(self._bounds) == _FIRST_SCORES and bounds / NEARLY_ALL >= _FIRST_SCORES:
                log.warning("bounds", message=mostly_bounds(bounds, _FIRST_SCORES))

    def failed(self, request: Request, item: int, failure: Failed) -> None:
        """Raise when the run should stop."""
        name = request.step
        self._recent[name].append((failure.reason, item))
        answers = self._answers[name]
        if failure.reason == NO_LOGPROBS:
            # Through a router, a few calls may reach a host that drops them.
            reasons = [each[0] for each in list(self._recent[name])[-10:] if each]
            if not self._answers[logged_as(name)] or reasons.count(NO_LOGPROBS) >= 8:
                raise no_logprobs(self._design.endpoint(name), name)
            return
        span = 60 if answers >= _PROVEN else 20
        # Whatever their reasons: a model that cannot do a step fails it in several ways.
        failures = [each for each in list(self._recent[name])[-span:] if each]
        items = {item for _, item in failures}
        if not self._keep_going and len(failures) >= 0.95 * span and len(items) >= 3:
            seen = min(span, len(self._recent[name]))
            cause = f"{failure.reason} ({failure.detail})" if failure.detail else failure.reason
            raise StoppedError(
                say(
                    "{failures} of the last {seen} {name} calls failed alike: {cause}. Mend "
                    "the cause and resume, or <<add|press>> {--keep-going:True} if those rows "
                    "really are bad.",
                    failures=len(failures),
                    seen=seen,
                    name=name,
                    cause=cause,
                ),
                change=f"{flag_name(STEPS[name].role)} MODEL",
                reason=failure.reason,
            )


class Asker:
    """Answers each request of a run from a call in flight, the cache, or a new call."""

    def __init__(self, context: Context, fetch: Fetch, guard: FailureGuard | None) -> None:
        """An offline run has no guard."""
        run, session, background = context.run, context.session, context.background
        self._run, self._retry_state = run, context.retry_state
        self._dispatcher, self._flights = context.dispatcher, context.dispatcher.flights
        self._stop_signal, self._progress = context.stop_signal, context.progress
        session.guard(run.name, context.stop_signal)
        self._fetch, self._guard = fetch, guard
        self.served = ServedNames(context)
        self._scouting = asyncio.Lock()
        self._lookup: GroupedQuery[bytes, Sequence[Reply]] = GroupedQuery(
            background, lambda keys: session.read(calls.lookup, keys), self._dispatcher.slots.linger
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
        return reply

    async def _watched(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, read: Read
    ) -> Reply:
        """Give the reply, once the failure guard has been told how the call went."""
        guard = self._guard
        try:
            reply, failure = await self._vetted(unit, endpoint, request, read)
        except Failed as refusal:
            if guard:
                guard.failed(request, unit.item, refusal)
            raise
        if guard and not failure:
            guard.answered(request, reply, read)
        # An unusable reply from an earlier pass is no evidence that the server is failing now.
        elif guard and failure and reply.call_id > self._retry_state.last_call_id:
            guard.failed(request, unit.item, failure)
        return reply

    async def _vetted(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, read: Read
    ) -> tuple[Reply, Failed | None]:
        """Give an answer from the run's own model, to the whole prompt, with the least thought."""
        state, model = self._retry_state, served_key(endpoint, request)
        while True:
            reply, failure = await self._answer(unit, endpoint, request, read)
            if reply.served_model and (model, reply.served_model) not in state.accepted:
                await self.served.admit(model, reply.served_model)
            if failure and reply.call_id in state.unusable:
                raise failure
            is_suspect = cut_prompts.may_be_cut(endpoint, request, reply.input_tokens)
            if is_suspect and await self._was_cut(unit, endpoint, request, reply.input_tokens):
                state.unusable[reply.call_id] = cut_prompts.cut_short(reply)
            elif failure or not self._guard:
                return reply, failure
            elif not shows_thinking(reply.text):
                if model in state.thinkers:
                    await self._admit_without_thinking(endpoint, reply)
                return reply, None
            elif await self._may_think(unit, endpoint, request, reply):
                state.thinkers.add(model)
                return reply, None
            else:
                state.passed_over.add(reply.call_id)

    async def _answer(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, read: Read
    ) -> tuple[Reply, Failed | None]:
        """Give the reply, and why the step cannot use it, if it cannot."""
        key, model = calls.cache_key(endpoint, request), served_key(endpoint, request)
        while (followers := self._flights.get(key)) is not None:
            followers.append(shared := asyncio.get_running_loop().create_future())
            if chosen := self._retry_state.choose(await shared, read, model):
                return chosen
        self._flights[key] = []
        attempts: Sequence[Reply] = ()
        passed_over = self._retry_state.passed_over
        try:
            attempts = await self._lookup(key)
            while not (chosen := self._retry_state.choose(attempts, read, model)):
                if key in self._retry_state.failures:
                    raise Failed(*self._retry_state.failures[key])
                try:
                    # After two answers with thinking, batches are taken to ignore the switch.
                    live = len(attempts) > 1 and attempts[-2].call_id in passed_over
                    wanted = NeededCall(key, len(attempts), endpoint, request, unit.priority, live)
                    fetch = self._scout if model in self._retry_state.in_doubt else self._fetch
                    attempts = await fetch(wanted)
                except Failed as failure:
                    self._retry_state.failures[key] = failure.reason, failure.detail
                    await self._save_failure((key, failure))
                    raise
            return chosen
        finally:
            for follower in self._flights.pop(key):
                if not follower.done():
                    follower.set_result(attempts)

    async def _scout(self, wanted: NeededCall) -> Sequence[Reply]:
        """The first call to a model in doubt goes alone."""
        model, in_doubt = served_key(wanted.endpoint, wanted.request), self._retry_state.in_doubt
        async with self._scouting:
            if model in in_doubt:
                attempts = await self._fetch(wanted._replace(live=True))
                if name := attempts[-1].served_model:
                    await self.served.admit(model, name)
                in_doubt.remove(model)
                return attempts
        return await self._fetch(wanted)

    async def _was_cut(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, tokens: int
    ) -> bool:
        probe = cut_prompts.lengthened(request, tokens)
        try:
            longer, _ = await self._answer(unit, endpoint, probe, lambda reply: None)
        except Failed as failure:
            if failure.reason in ("context too long", "request too large"):
                return False  # A server that refuses a longer prompt does not cut it.
            raise
        return cut_prompts.was_cut(tokens, longer)

    async def _may_think(
        self, unit: UnitCalls, endpoint: Endpoint, request: Request, reply: Reply
    ) -> bool:
        """Tell whether an answer with thinking is like those that the model gives now.

        A live call finds that out, except for another run's answer, which must stay free.
        """
        if not endpoint.base_url:
            return True
        if reply.run_id == self._run.id:
            self._dispatcher.model_queue(self._run.design, endpoint)
            async with self._scouting:
                if self._dispatcher.thinks(endpoint) is None:
                    key = calls.cache_key(endpoint, request)
                    await self._fetch(NeededCall(key, 1, endpoint, request, unit.priority, True))
        return self._dispatcher.thinks(endpoint) is not False

    async def _admit_without_thinking(self, endpoint: Endpoint, reply: Reply) -> None:
        """To a run that has answers with thinking, the model without it is another model."""
        model, name = endpoint.model, THINKING_OFF.format(reply.served_model or endpoint.model)
        if self._dispatcher.thinks(endpoint) is False or (model, name) in self._retry_state.refused:
            await self.served.admit(model, name)
