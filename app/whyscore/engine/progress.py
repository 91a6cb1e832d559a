"""What a run has done so far, for a progress bar or a page to read."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from whyscore.method.design import Endpoint
from whyscore.method.results import Status

# Seconds. One failed call is no outage, a rate limit comes and goes, and a model may be slow.
_OUTAGE_AFTER, _LIMIT_LASTS, _SILENCE_AFTER = 1.0, 5.0, 15.0


@dataclass
class Delay:
    """Why a run at work is held up."""

    cause: Literal["outage", "rate limit", "no reply"]
    provider: str | None
    # Since the last reply.
    seconds: float


@dataclass
class _Trouble:
    """One model's failed calls."""

    is_limit: bool
    first: float
    last: float
    answered_since: bool = False


@dataclass
class RunProgress:
    """Counts of a run's units, calls and cost, kept up to date while it is worked on."""

    # Of the whole run.
    items: int = 0
    nouns: str = "items"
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
    # Tokens that the run's embedded model has read or written in this process.
    embedded_tokens: Callable[[], int] = lambda: 0
    _last_reply: float = field(default_factory=time.monotonic)
    _troubles: dict[Endpoint, _Trouble] = field(default_factory=dict)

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

    @property
    def delay(self) -> Delay | None:
        now = time.monotonic()
        silence = now - self._last_reply
        for endpoint, trouble in self._troubles.items():
            if trouble.is_limit:
                if not trouble.answered_since or now - trouble.last < _LIMIT_LASTS:
                    return Delay("rate limit", endpoint.provider, silence)
            elif not trouble.answered_since and now - trouble.first > _OUTAGE_AFTER:
                return Delay("outage", endpoint.provider, silence)
        # The embedded model takes long over a reply, and its tokens show that it is working.
        is_silent = silence > _SILENCE_AFTER and not self.embedded_tokens()
        return Delay("no reply", None, silence) if is_silent else None

    def call_failed(self, endpoint: Endpoint, *, is_limit: bool) -> None:
        now, old = time.monotonic(), self._troubles.get(endpoint)
        first = old.first if old and not old.answered_since else now
        self._troubles[endpoint] = _Trouble(is_limit, first, now)

    def call_answered(self, endpoint: Endpoint) -> None:
        self._last_reply = time.monotonic()
        if self._troubles and (trouble := self._troubles.get(endpoint)):
            trouble.answered_since = True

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
