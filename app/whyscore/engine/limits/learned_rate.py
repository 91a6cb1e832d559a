"""A request rate found by trial, for a limit that headers do not give or that others share."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence

_DENSE = 5  # rejections among the last 50 answers. Fewer may be the provider's passing trouble.
_SLOWEST_DOUBLING = 1500.0  # seconds: OpenAI advises growing by half in 15 minutes
_MOMENT = 4.0  # seconds. 429s that end sooner look like a wall, and may be none.
_MEMORY = 120.0  # seconds within which a wall that is met again is the same one


class LearnedRate:
    def __init__(self) -> None:
        self._answers: deque[bool] = deque(maxlen=50)
        self._wall: float | None = None  # calls a second that the provider was seen to take
        self._confirmed = False
        self._since = 0.0
        self._doubling: float | None = None  # seconds, after a `slow_down`
        self._slow_downs = 0
        self._due = False
        self._first_lowered_at = self._lowered_at = -math.inf
        self._worked_since = False  # a call sent after the last lowering was accepted

    def rate(self, now: float) -> float:
        """Calls a second. It creeps up to a confirmed wall, and soon leaves one that is gone."""
        if self._wall is None:
            return math.inf
        age = max(now - self._since, 0.0)
        if self._doubling:
            growth = 0.5 * 2 ** min(age / self._doubling, 10)
        elif self._confirmed:
            growth = 0.9 + age / 100 + (age / 15) ** 4
        else:
            growth = 0.9 + age**4
        if growth > 100:
            self._wall, self._doubling, self._slow_downs = None, None, 0
        return self._wall * growth if self._wall else math.inf

    def accepted(self, sent_at: float) -> None:
        self._worked_since |= sent_at >= self._lowered_at
        self._answers.append(False)

    def rejected(self, sent_at: float, now: float, *, slow_down: bool) -> None:
        if sent_at < self._since:  # sent at the old speed
            return
        self._answers.append(True)
        # With no call accepted in between, it is the same complaint.
        if slow_down and (not self._doubling or (self._worked_since and not self._due)):
            self._doubling = min(5.0 * 3**self._slow_downs, _SLOWEST_DOUBLING)
            self._slow_downs += 1
        if slow_down or sum(self._answers) >= _DENSE or (self._wall and not self._confirmed):
            self._due = True
        elif self._wall and not self._doubling and 0.97 < self.rate(now) / self._wall < 1.2:
            self._since = now  # the wall is still there

    @property
    def is_due(self) -> bool:
        return self._due

    def lower(self, accepted: Sequence[float], now: float) -> None:
        """Called once every rejection is in, with the times of the calls that were accepted."""
        if now - self._lowered_at > _MEMORY:
            self._confirmed, self._first_lowered_at = False, now
        elif self._worked_since or now - self._first_lowered_at > _MOMENT:
            self._confirmed = True
        recent = [time for time in accepted if time > accepted[-1] - 5]
        best = max((bisect_right(recent, t + 1) - i for i, t in enumerate(recent)), default=1)
        if self._doubling:
            # A burst of under a second says little of the rate, so the last throttle counts too.
            if self._wall is None:
                self._wall = max(best, 4.0)
            elif self._confirmed:
                self._wall = min(best, self._wall)
        elif best > 1 or not accepted:
            self._wall = best
        else:
            self._wall = min(1.0, len(accepted) / max(now - accepted[0], 1.0))
        self._since = self._lowered_at = now
        self._due = self._worked_since = False
        self._answers.clear()
