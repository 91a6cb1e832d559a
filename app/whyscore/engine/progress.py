"""What a run has done so far, for a progress bar or a page to read."""

import time
from dataclasses import dataclass, field

from whyscore.method.results import Status


@dataclass
class RunProgress:
    """Counts of a run's units, calls and cost, kept up to date while it is worked on."""

    # Of the whole run.
    items: int = 0
    scored: int = 0
    failed: int = 0
    cost_usd: float = 0.0
    priced: bool = True
    # Since this process began to work on it.
    calls: int = 0
    finished: int = 0
    # Replies that have been read, and those of them that belong to finished items.
    replies: int = 0
    finished_replies: int = 0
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
    def replies_per_item(self) -> float | None:
        return self.finished_replies / self.finished if self.finished_replies else None

    @property
    def seconds_left(self) -> float | None:
        """Estimated from replies, since early on few items are finished and many are half done."""
        if not (each := self.replies_per_item):
            return None
        needed = each * (self.finished + self.pending)
        return max(needed - self.replies, 0) * self.seconds / self.replies

    def add_item(self, status: Status, replies: int) -> None:
        self.scored += status == "scored"
        self.failed += status == "failed"
        if status != "pending":
            self.finished += 1
            self.finished_replies += replies

    def add_cost(self, cost: float | None) -> None:
        self.calls += 1
        self.cost_usd += cost or 0.0
        self.priced &= cost is not None
