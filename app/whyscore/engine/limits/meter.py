"""One limit, on requests or on tokens: what has been sent against it, and when more fits.

A provider enforces a minute's limit one second at a time, in one of two ways. A leaky bucket drains
steadily, so evenly spaced calls use all of it. A strict window adds up the calls of the last
second, and rejects a call that does not fit whole. The two differ only when a second holds few
calls, and 429s then show which one the provider uses.
"""

import math
from collections import deque
from collections.abc import Awaitable, Callable

from aiolimiter import AsyncLimiter

# The share of a limit that is used. With the burst, it must fit in one second's allowance.
SHARE = 0.975
BURST_SECONDS = 0.02
# Seconds by which a call may reach the provider later than its neighbour.
_JITTER, _JITTER_OF_SMALL_CALLS = 0.025, 0.01
_MOST_JITTER = 0.15
_TOGETHER = 0.005  # seconds within which calls count as having left at once
_MOST_LATENESS = 0.5  # seconds behind schedule that later calls may make up

Acquire = Callable[[float], Awaitable[None]]
# Makes a bucket from a limit's name and its rate a second. `Acquire` waits for room in it.
Buckets = Callable[[str, float], Acquire]


def local_bucket(name: str, rate: float) -> Acquire:
    return AsyncLimiter(rate * BURST_SECONDS, BURST_SECONDS).acquire


class RateMeter:
    """Counts what is sent against one limit, and says how long the next call must wait.

    Usage is debited after sending, in chunks, because aiolimiter rejects amounts above its
    capacity. A large call under a limit that no other process shares is followed by one sleep
    instead, since each chunk would lose a little time on a busy machine.
    """

    def __init__(self, name: str, ceiling: float | None, buckets: Buckets) -> None:
        self._name, self._buckets = name, buckets
        self.is_local = buckets is local_bucket
        self._ceiling = ceiling or math.inf
        self.per_minute = self._allowance = math.inf  # the allowance is for one second
        self.undebited = 0.0  # sent, and not yet taken from the bucket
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
        """Set the limit. `already` was sent in the last `over` seconds, before one was known."""
        per_minute = min(per_minute, self._ceiling)
        if math.isclose(per_minute, self.per_minute, rel_tol=0.005):
            return
        if math.isinf(self.per_minute):
            self.undebited = max(already - over * per_minute / 60, 0.0)
        self.per_minute, self._allowance = per_minute, per_minute / 60
        self._drained_at = self._due_at = 0.0
        if math.isinf(per_minute):
            self.undebited = 0.0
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
            expiry = self._window[-1][0]  # so that their room comes free at the same moment
        self._window.append((expiry, amount))
        self._in_window += amount
        seconds = amount / self._allowance
        if self.packing:
            seconds /= SHARE
        elif self.is_local and not self.calls_are_small:
            start = self._due_at if now - self._due_at < _MOST_LATENESS else now
            self._due_at = start + seconds / SHARE
        elif self.per_minute < math.inf:
            self.undebited += amount
        self._drained_at = max(self._drained_at, now) + seconds

    def take_back_last(self, amount: float) -> None:
        """Undo the last `add`, for a call that the provider did not count."""
        self.undebited = max(self.undebited - amount, 0.0)
        self._drained_at -= amount / self._allowance
        self._due_at -= amount / self._allowance
        if self._window:
            self._in_window -= self._window.pop()[1]

    def allow_more_jitter(self) -> None:
        self._jitter = min(self._jitter * 1.7, _MOST_JITTER)

    async def debit_chunk(self) -> None:
        if self.undebited > 0:
            # Half the burst, so that a late wake-up loses nothing.
            chunk = min(self.undebited, self._allowance * SHARE * BURST_SECONDS / 2)
            self.undebited -= chunk
            await self._acquire(chunk)

    def delay(self, amount: float, now: float) -> float:
        """Give seconds until the provider would take this amount."""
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
        """Give what a strict window would take now."""
        self._expire(now)
        return self._allowance - self._in_window

    def wait_for_window(self, amount: float, now: float) -> float:
        """Give seconds until a strict window has room. An empty one takes a call of any size."""
        excess, until = amount - self.room(now), now
        for expiry, held in self._window:
            if excess <= 0:
                break
            excess, until = excess - held, expiry
        return until - now

    def fits_before(self, amount: float, following: float, now: float) -> bool:
        """Tell whether `amount` can be sent now without delaying the call of size `following`."""
        both = amount + following
        return (
            both <= self._allowance
            and self.delay(amount, now) <= 0
            and self.wait_for_window(both, now) <= self.wait_for_window(following, now)
        )

    def _expire(self, now: float) -> None:
        while self._window and self._window[0][0] <= now:
            self._in_window -= self._window.popleft()[1]
