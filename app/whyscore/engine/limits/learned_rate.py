"""A request rate found by trial, for a limit that headers do not give or that others share."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence

_MANY_REJECTIONS = 5  # among the last 50 answers. Fewer may be a passing fault at the provider.
_SLOWEST_DOUBLING = 1500.0  # seconds: OpenAI advises growing by half in 15 minutes
_BRIEF_SECONDS = 4.0  # 429s that end sooner than this do not prove that there is a limit
_SAME_LIMIT_SECONDS = 120.0  # a limit that is hit again within this time is the same limit


class LearnedRate:
    """Lowers the rate to what the provider accepted before its 429s, then raises it again."""

    def __init__(self) -> None:
        self._answers: deque[bool] = deque(maxlen=50)
        self._limit: float | None = None  # calls a second that the provider was seen to take
        self._confirmed = False  # the limit was hit twice, or for more than a moment
        self._since = 0.0  # when the rate last began to grow
        self._doubling: float | None = None  # seconds, after a `slow_down`
        self._slow_downs = 0
        self._due = False
        self._first_lowered_at = self._lowered_at = -math.inf
        self._worked_since = False  # a call sent after the last lowering was accepted

    def rate(self, now: float) -> float:
        """Give the calls a second.

        It starts at 90% of the last accepted rate, or half after a `slow_down`, and grows, to
        detect a lifted limit. It grows more slowly if the limit is confirmed.
        """
        if self._limit is None:
            return math.inf
        age = max(now - self._since, 0.0)
        if self._doubling:
            growth = 0.5 * 2 ** min(age / self._doubling, 10)
        elif self._confirmed:
            growth = 0.9 + age / 100 + (age / 15) ** 4
        else:
            growth = 0.9 + age**4
        if growth > 100:
            self._limit, self._doubling, self._slow_downs = None, None, 0
        return self._limit * growth if self._limit else math.inf

    def accepted(self, sent_at: float) -> None:
        self._worked_since |= sent_at >= self._lowered_at
        self._answers.append(False)

    def rejected(self, sent_at: float, now: float, *, slow_down: bool) -> None:
        if sent_at < self._since:  # sent at the old speed
            return
        self._answers.append(True)
        # With no call accepted in between, a second `slow_down` only repeats the first.
        if slow_down and (not self._doubling or (self._worked_since and not self._due)):
            self._doubling = min(5.0 * 3**self._slow_downs, _SLOWEST_DOUBLING)
            self._slow_downs += 1
        if (
            slow_down
            or sum(self._answers) >= _MANY_REJECTIONS
            or (self._limit and not self._confirmed)
        ):
            self._due = True
        elif self._limit and not self._doubling and 0.97 < self.rate(now) / self._limit < 1.2:
            self._since = now  # the limit is still there

    @property
    def is_due(self) -> bool:
        """Whether the rejections so far call for `lower`."""
        return self._due

    def lower(self, accepted: Sequence[float], now: float) -> None:
        """Estimate the limit from the send times of accepted calls, once the 429s have ended."""
        if now - self._lowered_at > _SAME_LIMIT_SECONDS:
            self._confirmed, self._first_lowered_at = False, now
        elif self._worked_since or now - self._first_lowered_at > _BRIEF_SECONDS:
            self._confirmed = True
        recent = [time for time in accepted if time > accepted[-1] - 5]
        best = max((bisect_right(recent, t + 1) - i for i, t in enumerate(recent)), default=1)
        if self._doubling:
            # A burst of under a second says little of the rate, so the last limit counts too.
            if self._limit is None:
                self._limit = max(best, 4.0)
            elif self._confirmed:
                self._limit = min(best, self._limit)
        elif best > 1 or not accepted:
            self._limit = best
        else:
            self._limit = min(1.0, len(accepted) / max(now - accepted[0], 1.0))
        self._since = self._lowered_at = now
        self._due = self._worked_since = False
        self._answers.clear()
