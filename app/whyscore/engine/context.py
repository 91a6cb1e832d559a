"""What every part of a job works with."""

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
    run: RunRecord
    session: Session
    dispatcher: Dispatcher
    # Outlives the job's items, so that what they hand to the database gets there.
    tasks: TaskGroup
    retry_state: RetryState
    stop_signal: StopSignal
    progress: RunProgress
