"""What every part of a runner works with, and the retry state that is loaded for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from anyio.abc import TaskGroup
from sqlalchemy import Connection

from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.stop_signal import StopSignal
from whyscore.method.calls import Failed, Read, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.method.replies.beliefs import NO_LOGPROBS
from whyscore.providers.base import shows_thinking
from whyscore.store import calls, served, spending
from whyscore.store.journal import Journal
from whyscore.store.runs import ANY_REASON, RunRecord
from whyscore.store.session import Session


@dataclass
class RetryState:
    """What earlier commands left behind, which decides whether a call is made again."""

    # By cache key: reason and detail of the requests that the provider refused for good.
    failures: dict[bytes, tuple[str, str | None]] = field(default_factory=dict)
    # By reason: unusable replies up to this call id are asked for again.
    retry_marks: dict[str, int] = field(default_factory=dict)
    last_call_id: int = 0
    # Pairs of a model and a name that it was served under. A refused name's earlier replies are
    # asked for again.
    accepted: set[tuple[str, str]] = field(default_factory=set)
    refused: set[tuple[str, str]] = field(default_factory=set)
    # The models whose answers in the run's results came with thinking.
    thinkers: set[str] = field(default_factory=set)
    # The models to ask one live call before any more, since its reply may stop or change the rest.
    in_doubt: set[str] = field(default_factory=set)
    # See `spending.overrun`.
    overrun: float = 0.0
    # By call id, as they are found out: replies that are asked for again, and that cannot be used.
    passed_over: set[int] = field(default_factory=set)
    unusable: dict[int, Failed] = field(default_factory=dict)

    def choose(
        self, attempts: Sequence[Reply], read: Read, model: str
    ) -> tuple[Reply, Failed | None] | None:
        """Give the first usable attempt, else the last and its fault. None means: fetch one."""
        if len(attempts) > 1 or (attempts and (self.refused or self.passed_over)):
            attempts = self._eligible(attempts, model)
        unusable: list[tuple[Reply, Failed]] = []
        for reply in attempts:
            try:
                if reply.call_id in self.unusable:
                    raise self.unusable[reply.call_id]
                read(reply)
            except Failed as error:
                unusable.append((reply, error))
            else:
                return reply, None
        if not unusable:
            return None
        reply, failure = max(unusable, key=lambda each: each[0].call_id)
        mark = max(self.retry_marks.get(reason, 0) for reason in (ANY_REASON, failure.reason))
        return None if reply.call_id <= mark else (reply, failure)

    def _eligible(self, attempts: Sequence[Reply], model: str) -> list[Reply]:
        """Give the attempts that a run may use, led by its own model's without thinking."""
        latest = attempts[-1].served_model or ""
        own = [name for of, name in self.accepted if of == model] or [latest]
        eligible = (
            reply
            for reply in attempts
            if reply.call_id not in self.passed_over
            and (
                reply.call_id > self.last_call_id or (model, reply.served_model) not in self.refused
            )
        )
        return sorted(eligible, key=lambda r: (r.served_model not in own, shows_thinking(r.text)))


def served_key(endpoint: Endpoint, request: Request) -> str:
    """The Decisions API may have a name of its own for a model."""
    return f"{endpoint.model} (decisions)" if request.decision else endpoint.model


def load_retry_state(
    connection: Connection, run: RunRecord | None, *, offline: bool = False
) -> RetryState:
    state = RetryState(last_call_id=calls.last_call_id(connection))
    if run:
        state.failures = calls.load_failures(connection, run.id)
        state.accepted = served.names(connection, run.id, accepted=True)
        state.refused = served.names(connection, run.id, accepted=False)
        state.in_doubt = {model for model, _ in state.refused}
        answers = served.some_answers(connection, run.id)
        state.thinkers = {model for model, text in answers if shows_thinking(text)}
        state.overrun = spending.overrun(connection, run.id) if run.spec.max_cost else 0.0
    if not offline:
        # A reply without logprobs was the server's fault, which may be mended by now.
        marks = run.options.retry_marks if run else {}
        state.retry_marks = marks | {NO_LOGPROBS: state.last_call_id}
    return state


@dataclass(frozen=True)
class Context:
    """One run, and what this process uses to work on it."""

    run: RunRecord
    session: Session
    journal: Journal
    dispatcher: Dispatcher
    # For database writes, which must finish even after the unit that began them has ended.
    background: TaskGroup
    retry_state: RetryState
    stop_signal: StopSignal
    progress: RunProgress
