"""When the next call may leave: just under a provider's limits on requests and tokens."""

import math
import random
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from aiolimiter import AsyncLimiter

from whyscore.engine.charges import Charges
from whyscore.engine.throttle import Throttle
from whyscore.providers.base import Transient

# Providers police each second, so the rate and the burst together must fit in one.
SHARE = 0.975
BURST_SECONDS = 0.02
_WINDOW_SECONDS = 1.01
_FIRST_GAP = 0.1  # between calls, until a reply has told what the limits are

Acquire = Callable[[float], Awaitable[None]]
# From a limit's name and its rate a second, to a function that waits for an amount of it.
Buckets = Callable[[str, float], Acquire]


def local_bucket(name: str, rate: float) -> Acquire:
    return AsyncLimiter(rate * BURST_SECONDS, BURST_SECONDS).acquire


@dataclass(slots=True)
class Sent:
    prompt: int
    cap: int
    at: float = 0.0
    tokens: float = 0.0
    rejected: bool = False
    used: float | None = None
    used_before: float | None = None
    next: "Sent | None" = None


class Meter:
    """One limit. A call is paid for after it leaves, in pieces, so that none is too large."""

    def __init__(self, name: str, ceiling: float | None, buckets: Buckets) -> None:
        self._name, self._buckets = name, buckets
        self._ceiling = ceiling or math.inf
        self.per_minute = math.inf
        self.owed = 0.0
        self._recent: deque[tuple[float, float]] = deque()
        self._in_window = 0.0
        self.learn(math.inf)

    def learn(self, per_minute: float, already: float = 0.0, over: float = 0.0) -> None:
        """`already` was sent in the last `over` seconds, before any limit was known."""
        per_minute = min(per_minute, self._ceiling)
        if math.isclose(per_minute, self.per_minute, rel_tol=0.005):
            return
        if math.isinf(self.per_minute):
            self.owed = max(already - over * per_minute / 60, 0.0)
        self.per_minute = per_minute
        if math.isinf(per_minute):
            self.owed = 0.0
        else:
            self._acquire = self._buckets(self._name, per_minute / 60 * SHARE)

    def add(self, amount: float, now: float) -> None:
        self._expire(now)
        self._recent.append((now + _WINDOW_SECONDS, amount))
        self._in_window += amount
        if self.per_minute < math.inf:
            self.owed += amount

    async def pay_some(self) -> None:
        if self.owed > 0:
            # Half the burst, so that a late wake-up loses nothing.
            piece = min(self.owed, self.per_minute / 60 * SHARE * BURST_SECONDS / 2)
            self.owed -= piece
            await self._acquire(piece)

    def delay(self, amount: float, now: float, *, strict: bool) -> float:
        """Seconds until the amount fits in the allowance of the second that it would end.

        With few calls a second that wastes much, so it waits until a provider proves strict.
        """
        allowance = self.per_minute / 60
        self._expire(now)
        if not self._recent or self._in_window + amount <= allowance:
            return 0.0
        return self._recent[0][0] - now if strict or amount <= allowance / 10 else 0.0

    def _expire(self, now: float) -> None:
        while self._recent and self._recent[0][0] <= now:
            self._in_window -= self._recent.popleft()[1]


class Pacer:
    """Of one model at one provider. `rpm` and `tpm` are the user's ceilings."""

    def __init__(self, rpm: int | None, tpm: int | None, buckets: Buckets) -> None:
        self.requests = Meter("requests", rpm, buckets)
        self.tokens = Meter("tokens", tpm, buckets)
        self._throttled = Meter("throttle", None, local_bucket)
        self._throttle, self._charges = Throttle(), Charges()
        self._log: deque[Sent] = deque(maxlen=4096)
        self.answered = False
        self._strict = False
        self._resume_at = self._paused_at = 0.0
        self._pauses = 0  # since the last call that was accepted

    @property
    def in_debt(self) -> bool:
        return self.requests.owed > 0 or self.tokens.owed > 0 or self._throttled.owed > 0

    async def pay_some(self) -> None:
        """A piece of each debt in turn, so that their waits overlap."""
        for meter in (self.requests, self.tokens, self._throttled):
            await meter.pay_some()

    def delay(self, call: Sent) -> float:
        now = monotonic()
        if now < self._resume_at:
            return self._resume_at - now
        if self._throttle.is_due:
            self._throttle.lower([sent.at for sent in self._log if not sent.rejected], now)
        self._throttled.learn(self._throttle.rate(now) * 60)
        call.tokens = self._charges.of(call.prompt, call.cap)
        return max(
            self.requests.delay(1, now, strict=self._strict),
            self.tokens.delay(call.tokens, now, strict=self._strict),
            0.0 if self.answered or not self._log else self._log[-1].at + _FIRST_GAP - now,
        )

    def send(self, call: Sent) -> None:
        call.at = monotonic()
        self.requests.add(1, call.at)
        self.tokens.add(call.tokens, call.at)
        self._throttled.add(1, call.at)
        if self._log:
            self._log[-1].next, call.used_before = call, self._log[-1].used
        self._log.append(call)

    def accepted(self, call: Sent, headers: Mapping[str, str]) -> None:
        self._pauses = 0
        self._throttle.accepted()
        self.read_limits(headers)
        limit = _number(headers, "x-ratelimit-limit-tokens")
        remaining = _number(headers, "x-ratelimit-remaining-tokens")
        if remaining < limit < math.inf:
            call.used = limit - remaining
            self._charges.observe(call.prompt, call.cap, call.used, call.used_before)
            if call.next:
                call.next.used_before = call.used

    def refused(self, call: Sent) -> None:
        """The provider counted none of this call's tokens."""
        self.answered = call.rejected = True
        if call is self._log[-1]:
            self.tokens.owed = 0.0

    def rate_limited(self, call: Sent, error: Transient) -> None:
        now = monotonic()
        self.refused(call)
        self._strict = True
        self._throttle.rejected(call.at, now, slow_down=error.kind == "slow down")
        if call.at >= self._paused_at:  # not one more of the burst that caused the last pause
            self._paused_at, self._pauses = now, self._pauses + 1
        guess = min(0.25 * 2 ** min(self._pauses, 8), 60) * random.uniform(0.75, 1)
        self.pause(guess if error.wait is None else error.wait)

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, monotonic() + seconds)

    def read_limits(self, headers: Mapping[str, str]) -> None:
        self.answered = True
        for meter, unit in ((self.requests, "requests"), (self.tokens, "tokens")):
            limit = min(
                _number(headers, f"x-ratelimit-limit-{unit}"),
                _number(headers, f"x-ratelimit-limit-project-{unit}"),
            )
            if limit < meter.per_minute == math.inf:
                log = [sent for sent in self._log if not sent.rejected] or [Sent(0, 0)]
                already = len(log) if unit == "requests" else sum(sent.tokens for sent in log)
                meter.learn(limit, already, monotonic() - log[0].at)
            elif limit < math.inf:
                meter.learn(limit)


def _number(headers: Mapping[str, str], name: str) -> float:
    """Infinite for a header that is absent or makes no sense, such as Azure's -1."""
    if name in headers:
        with suppress(ValueError):
            if (value := float(headers[name])) >= 1:
                return value
    return math.inf
