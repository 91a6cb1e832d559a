"""What every part of a runner works with."""

from dataclasses import dataclass

from anyio.abc import TaskGroup

from whyscore.engine.calls.retry_state import RetryState
from whyscore.engine.limits.dispatcher import Dispatcher
from whyscore.engine.progress import RunProgress
from whyscore.engine.stop_signal import StopSignal
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session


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
