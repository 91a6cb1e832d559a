"""What a job has done so far, for a progress bar or a page to read."""

import time
from dataclasses import dataclass, field


@dataclass
class Tally:
    # Of the whole run.
    items: int = 0
    scored: int = 0
    failed: int = 0
    cost_usd: float = 0.0
    priced: bool = True
    # Since this job began.
    calls: int = 0
    cached_calls: int = 0
    finished: int = 0
    started: float = field(default_factory=time.monotonic)
    # What it is waiting for, when that is not calls.
    waiting: str | None = None

    @property
    def pending(self) -> int:
        return self.items - self.scored - self.failed

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float | None:
        return self.pending * self.seconds / self.finished if self.finished else None

    def add_cost(self, cost: float | None) -> None:
        self.calls += 1
        self.cost_usd += cost or 0.0
        self.priced &= cost is not None
