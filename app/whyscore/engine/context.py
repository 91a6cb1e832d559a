"""What every part of a job works with."""

from dataclasses import dataclass

from anyio.abc import TaskGroup

from whyscore.engine.calls.retry_state import Memory
from whyscore.engine.limits.dispatcher import Hub
from whyscore.engine.progress import Tally
from whyscore.engine.stop_signal import Halt
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session


@dataclass(frozen=True)
class Context:
    run: RunRecord
    session: Session
    hub: Hub
    # Outlives the job's items, so that what they hand to the database gets there.
    tasks: TaskGroup
    memory: Memory
    halt: Halt
    tally: Tally
