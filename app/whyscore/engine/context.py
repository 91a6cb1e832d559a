"""What every part of a runner works with, and the retry state that is loaded for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from anyio.abc import TaskGroup
from sqlalchemy import Connection

from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.stop_signal import StopSignal
from whyscore.method.calls import Failed, Read, Reply
from whyscore.method.replies.beliefs import NO_LOGPROBS
from whyscore.store import calls, spending
from whyscore.store.runs import ANY_REASON, RunRecord
from whyscore.store.session import Session


@dataclass
class RetryState:
    """What earlier commands left behind, which decides whether a call is made again."""

    # By cache key: reason and detail of the requests that the provider refused for good.
    failures: dict[bytes, tuple[str, str | None]] = field(default_factory=dict)
    # By reason: unusable replies up to this call id are asked for again.
    retry_marks: dict[str, int] = field(default_factory=dict)
    served_models: dict[str, str] = field(default_factory=dict)
    last_call_id: int = 0

    def choose(self, attempts: Sequence[Reply], read: Read) -> tuple[Reply, Failed | None] | None:
        """The first usable attempt, else the last and its fault. None if one must be fetched."""
        for reply in attempts:
            try:
                read(reply)
            except Failed as error:
                failure = error
            else:
                return reply, None
        if not attempts:
            return None
        mark = max(self.retry_marks.get(reason, 0) for reason in (ANY_REASON, failure.reason))
        return None if reply.call_id <= mark else (reply, failure)


def load_retry_state(
    connection: Connection, run: RunRecord | None, *, offline: bool = False
) -> RetryState:
    retry_state = RetryState(last_call_id=calls.last_call_id(connection))
    if run:
        retry_state.failures = calls.load_failures(connection, run.id)
        retry_state.served_models = spending.served_models(connection, run.id)
    if not offline:
        # A reply without logprobs was the server's fault, which may be mended by now.
        marks = run.options.retry_marks if run else {}
        retry_state.retry_marks = marks | {NO_LOGPROBS: retry_state.last_call_id}
    return retry_state


@dataclass(frozen=True)
class Context:
    """One run, and what this process uses to work on it."""

    run: RunRecord
    session: Session
    dispatcher: Dispatcher
    # For database writes, which must finish even after the unit that began them has ended.
    background: TaskGroup
    retry_state: RetryState
    stop_signal: StopSignal
    progress: RunProgress
