"""One limit, on requests or on tokens: what has been sent against it, and when more fits.

A provider polices a second at a time, in one of two ways. A leaky bucket drains steadily, so evenly
spaced calls use all of it. A strict window adds up the calls of the last second, so it takes whole
calls only. The two differ when a second holds few calls, and rejections then tell which it is.
"""

import math
from collections import deque
from collections.abc import Awaitable, Callable

from aiolimiter import AsyncLimiter

# The rate and the burst together must fit in one second's allowance.
SHARE = 0.975
BURST_SECONDS = 0.02
# Seconds by which a call may reach the provider later than its neighbour.
_JITTER, _JITTER_OF_SMALL_CALLS = 0.025, 0.01
_MOST_JITTER = 0.15
_TOGETHER = 0.005  # seconds within which calls count as having left at once
_MOST_LATENESS = 0.5  # seconds that a busy machine may lose, and make up for

Acquire = Callable[[float], Awaitable[None]]
# From a limit's name and its rate a second, to a function that waits for an amount of it.
Buckets = Callable[[str, float], Acquire]


def local_bucket(name: str, rate: float) -> Acquire:
    return AsyncLimiter(rate * BURST_SECONDS, BURST_SECONDS).acquire


class RateMeter:
    """A call is paid for after it leaves, so that none is too large for the bucket.

    Small calls, and those of workers, owe it to a bucket and pay in pieces. Large calls wait out
    their time in one sleep, since each piece would lose a little on a busy machine.
    """

    def __init__(self, name: str, ceiling: float | None, buckets: Buckets) -> None:
        self._name, self._buckets = name, buckets
        self.is_local = buckets is local_bucket
        self._ceiling = ceiling or math.inf
        self.per_minute = self._allowance = math.inf  # the allowance is for one second
        self.owed = 0.0
        self.strict = False  # keep to a strict window
        self.packing = False  # and fill it with calls that leave together, not evenly spaced
        self._window: deque[tuple[float, float]] = deque()  # when each call expires, and its amount
        self._in_window = 0.0
        self._largest = 0.0  # of the recent calls
        self._drained_at = 0.0  # when the provider's bucket will be empty
        self._due_at = 0.0  # when the next large call is due, at even spacing
        self._jitter = _JITTER
        self.learn(math.inf)

    def learn(self, per_minute: float, already: float = 0.0, over: float = 0.0) -> None:
        """`already` was sent in the last `over` seconds, before any limit was known."""
        per_minute = min(per_minute, self._ceiling)
        if math.isclose(per_minute, self.per_minute, rel_tol=0.005):
            return
        if math.isinf(self.per_minute):
            self.owed = max(already - over * per_minute / 60, 0.0)
        self.per_minute, self._allowance = per_minute, per_minute / 60
        self._drained_at = self._due_at = 0.0
        if math.isinf(per_minute):
            self.owed = 0.0
        else:
            self._acquire = self._buckets(self._name, self._allowance * SHARE)

    @property
    def calls_are_small(self) -> bool:
        """So small that keeping to a strict window wastes nothing."""
        return self._largest <= self._allowance * (1 - SHARE)

    def add(self, amount: float, now: float) -> None:
        self._expire(now)
        self._largest = max(amount, self._largest * 0.99)
        self._jitter = max(self._jitter * 0.997, _JITTER)
        jitter = _JITTER_OF_SMALL_CALLS if self.calls_are_small else self._jitter
        expiry = now + 1 + jitter
        if self.packing and self._window and expiry - self._window[-1][0] < _TOGETHER:
            expiry = self._window[-1][0]  # so that their room comes free in one piece
        self._window.append((expiry, amount))
        self._in_window += amount
        seconds = amount / self._allowance
        if self.packing:
            seconds /= SHARE
        elif self.is_local and not self.calls_are_small:
            start = self._due_at if now - self._due_at < _MOST_LATENESS else now
            self._due_at = start + seconds / SHARE
        elif self.per_minute < math.inf:
            self.owed += amount
        self._drained_at = max(self._drained_at, now) + seconds

    def take_back_last(self, amount: float) -> None:
        self.owed = max(self.owed - amount, 0.0)
        self._drained_at -= amount / self._allowance
        self._due_at -= amount / self._allowance
        if self._window:
            self._in_window -= self._window.pop()[1]

    def allow_more_jitter(self) -> None:
        self._jitter = min(self._jitter * 1.7, _MOST_JITTER)

    async def pay_some(self) -> None:
        if self.owed > 0:
            # Half the burst, so that a late wake-up loses nothing.
            piece = min(self.owed, self._allowance * SHARE * BURST_SECONDS / 2)
            self.owed -= piece
            await self._acquire(piece)

    def delay(self, amount: float, now: float) -> float:
        """Seconds until the provider would take this amount."""
        if self.calls_are_small and amount <= self._allowance:
            return self.wait_for_window(amount, now)
        if self.packing:
            # A call above the allowance fills only one second, but the minute's limit holds too.
            ahead = (2 if self._largest > self._allowance else 1) / SHARE
        else:
            ahead = max(1 - amount / self._allowance, 0) - self._jitter
        in_window = self.wait_for_window(amount, now) if self.strict else 0.0
        return max(self._drained_at - ahead - now, self._due_at - now, in_window)

    def room(self, now: float) -> float:
        """What a strict window would take now."""
        self._expire(now)
        return self._allowance - self._in_window

    def wait_for_window(self, amount: float, now: float) -> float:
        """Seconds until a strict window has room. An empty one takes a call of any size."""
        excess, until = amount - self.room(now), now
        for expiry, held in self._window:
            if excess <= 0:
                break
            excess, until = excess - held, expiry
        return until - now

    def fits_before(self, amount: float, following: float, now: float) -> bool:
        """Whether the amount can leave now, and not hold up the one that follows."""
        both = amount + following
        return (
            both <= self._allowance
            and self.delay(amount, now) <= 0
            and self.wait_for_window(both, now) <= self.wait_for_window(following, now)
        )

    def _expire(self, now: float) -> None:
        while self._window and self._window[0][0] <= now:
            self._in_window -= self._window.popleft()[1]
