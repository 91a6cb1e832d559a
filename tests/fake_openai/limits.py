"""Per-minute limits, policed each second.

window  What arrived in the last second must fit in a second's allowance.
fixed   Likewise for each calendar second.
bucket  Holds a second's allowance and refills steadily. It may go into debt.

A request larger than a second's allowance passes when the policer holds nothing.
"""

import math
from collections import deque

import fake_openai.faults as faults
from fake_openai.calls import Call, Fault

NONSENSE = {
    "x-ratelimit-limit-requests": "-1",
    "x-ratelimit-remaining-requests": "-1",
    "x-ratelimit-reset-requests": "soon",
    "x-ratelimit-limit-tokens": "0",
    "x-ratelimit-remaining-tokens": "NaN",
    "x-ratelimit-reset-tokens": "",
}
# With `limit_headers="azure"`, a limit is given for this many seconds.
AZURE_PERIODS = {"requests": 10, "tokens": 60}


class Window:
    """Amounts that each count until their time is up."""

    def __init__(self) -> None:
        self.entries: deque[tuple[float, int]] = deque()
        self.held = 0

    def add(self, amount: int, until: float) -> None:
        self.entries.append((until, amount))
        self.held += amount

    def wait(self, room: float, now: float) -> float:
        """Seconds until no more than `room` is held."""
        while self.entries and self.entries[0][0] <= now:
            self.held -= self.entries.popleft()[1]
        if self.held <= room:
            return 0.0
        if self.held > 2 * room:  # in a flood, the newest entries are the shorter walk
            kept = 0
            for until, amount in reversed(self.entries):
                kept += amount
                if kept > room:
                    return until - now
        held = self.held
        for until, amount in self.entries:
            held -= amount
            if held <= room:
                return until - now
        raise AssertionError("room is never negative")


class Policer:
    """One limit, on requests or on tokens."""

    def __init__(self, limit: int, policing: str, others: float) -> None:
        if policing not in ("window", "fixed", "bucket"):
            raise ValueError(f"unknown policing: {policing}")
        self.limit = limit
        self.policing = policing
        self.rate = limit / 60 * (1 - others)
        self.taken_by_others = limit / 60 * others
        self.second = Window()
        # Oversized requests, one a second, would otherwise pass the minute's limit.
        self.minute = Window()
        self.level = 0.0
        self.drained_at = 0.0

    def wait(self, amount: int, now: float) -> float:
        """Seconds until the amount would be admitted."""
        room = max(self.rate - amount, 0)
        if self.policing == "bucket":
            self.level = max(self.level - (now - self.drained_at) * self.rate, 0)
            self.drained_at = now
            return max(self.level - room, 0) / self.rate
        return max(self.second.wait(room, now), self.minute.wait(max(self.limit - amount, 0), now))

    def take(self, amount: int, now: float, *, admitted: bool) -> None:
        if self.policing == "bucket":
            self.level += amount
            return
        self.second.add(amount, now + 1 if self.policing == "window" else math.floor(now) + 1)
        if admitted and amount > self.rate:
            self.minute.add(amount, now + 60)

    def headers(self, unit: str) -> dict[str, str]:
        held = max(self.level, self.second.held, self.minute.held) + self.taken_by_others
        return {
            f"x-ratelimit-limit-{unit}": str(self.limit),
            f"x-ratelimit-remaining-{unit}": str(max(self.limit - round(held), 0)),
            f"x-ratelimit-reset-{unit}": duration(held / self.limit * 60),
        }


class Limits:
    """One model's limits on requests and tokens."""

    def __init__(self, rpm: int | None, tpm: int | None, policing: str, others: float) -> None:
        self.policers = {
            unit: Policer(limit, policing, others)
            for unit, limit in (("requests", rpm), ("tokens", tpm))
            if limit
        }

    def admit(self, call: Call, tokens: int) -> Fault | None:
        """Charge the call, or give its 429. A rejected call still counts as a request."""
        amounts = {"requests": 1, "tokens": tokens}
        policers, now = self.policers, call.time
        full = [unit for unit, policer in policers.items() if policer.wait(amounts[unit], now)]
        too_large = "tokens" in policers and tokens > policers["tokens"].limit
        admitted = not full and not too_large
        for unit, policer in policers.items():
            if admitted or unit == "requests":
                policer.take(amounts[unit], now, admitted=admitted)
        if admitted:
            return None
        if too_large:
            fault = faults.request_too_large(policers["tokens"].limit, tokens)(call)
            assert isinstance(fault, Fault)
            return fault
        wait = max(policer.wait(amounts[unit], now) for unit, policer in policers.items())
        unit = full[0]
        return faults.error(
            429,
            f"Rate limit reached for {call.model} in organization org-fake on {unit} per min "
            f"({unit[0].upper()}PM): Limit {policers[unit].limit}, Requested {amounts[unit]}. "
            f"Please try again in {duration(wait)}.",
            "rate_limit_exceeded",
            type=unit,
            headers={
                "Retry-After": str(math.ceil(wait)),
                "retry-after-ms": str(math.ceil(wait * 1000)),
            },
        )

    def headers(self, style: str) -> dict[str, str]:
        if style not in ("openai", "azure"):
            return {"none": {}, "nonsense": NONSENSE}[style]
        headers: dict[str, str] = {}
        for unit, policer in self.policers.items():
            headers |= policer.headers(unit)
            if style == "azure":
                period = AZURE_PERIODS[unit]
                for name in (f"x-ratelimit-limit-{unit}", f"x-ratelimit-remaining-{unit}"):
                    headers[name] = str(int(headers[name]) * period // 60)
                headers[f"x-ratelimit-renewalperiod-{unit}"] = str(period)
        return headers


def duration(seconds: float) -> str:
    """As OpenAI writes it: 120ms, 1.5s, 6m0s."""
    milliseconds = round(seconds * 1000)
    if milliseconds < 1000:
        return f"{milliseconds}ms" if milliseconds else "0s"
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes}m{rest / 1000:g}s" if minutes else f"{rest / 1000:g}s"
