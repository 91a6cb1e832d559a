"""When the next call may be sent, to stay just under a provider's limits on requests and tokens."""

import math
import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import mode
from time import monotonic

from whyscore.engine.limits.learned_rate import LearnedRate
from whyscore.engine.limits.meter import Buckets, RateMeter, local_bucket
from whyscore.providers.base import Transient


class TokenCounting:
    """Learns from response headers how many tokens a provider counts against its limit.

    Some count the prompt plus the output cap, and others the larger of the two. The sum is safe for
    both, so it is assumed at first.
    """

    def __init__(self) -> None:
        self._evidence_for_larger = 0
        self._ratios: deque[float] = deque(maxlen=31)
        self._scale = 1.0

    def of(self, prompt: int, cap: int) -> float:
        # A scale just under 1 is a provider that rounds down, which is one token at any length.
        scaled = prompt - 1 if 0.975 < self._scale < 1 else prompt * self._scale
        return max(scaled, cap) if self._counts_larger else scaled + cap

    @property
    def _counts_larger(self) -> bool:
        """One difference may equal the cap by chance, and to count too little brings 429s."""
        return self._evidence_for_larger >= 2

    def observe(self, prompt: int, cap: int, used: float, used_before: float | None) -> None:
        """`used` is the limit less what remained after this call, and likewise after the last.

        On an idle server the first is this call's charge. On a busy one their difference is,
        unless an older call's charge expired or drained in between. So the first may be too high
        and the second too low, and only exact values recur.
        """
        added = used - (used_before or used)
        if cap > prompt * 1.5:  # only then do the two rules differ clearly
            if abs(used - cap) <= 1:
                self._evidence_for_larger = min(self._evidence_for_larger + 2, 8)
            elif abs(added - cap) <= 1:
                self._evidence_for_larger = min(self._evidence_for_larger + 1, 8)
            elif 0.7 < (added - cap) / prompt < 1.4 or abs(used - cap - prompt * self._scale) <= 2:
                self._evidence_for_larger = max(self._evidence_for_larger - 1, -8)
        for charge in (used, added):
            for_prompt = charge if self._counts_larger else charge - cap
            if charge > cap + 1 and 0.7 < for_prompt / prompt < 1.4:
                self._ratios.append(round(for_prompt / prompt, 2))
                commonest = mode(self._ratios)
                if self._ratios.count(commonest) >= max(5, len(self._ratios) / 4):
                    self._scale = commonest


_REJECTION_WEIGHT = 50  # one 429 outweighs this many early calls that were accepted
# How long a strict window is assumed: at first, once it is proven, and at most.
_FIRST_SECONDS, _PROVEN_SECONDS, _MOST_SECONDS = 10.0, 600.0, 3600.0


class StrictWindowDetector:
    """Decides whether the provider uses a strict window, as meter.py describes it.

    The sign is a 429 for a call that was sent before such a window had room. A 429 may have another
    cause, so the decision expires. It lasts longer each time that it is made again.
    """

    def __init__(self) -> None:
        self._passed = 0
        self._until = 0.0
        self._seconds = _FIRST_SECONDS

    def holds(self, now: float) -> bool:
        return now < self._until

    def passed(self) -> None:
        self._passed = min(self._passed + 1, 2 * _REJECTION_WEIGHT)
        if self._passed == 2 * _REJECTION_WEIGHT:
            self._seconds = _FIRST_SECONDS

    def rejected(self, now: float, window_wait: float, named_wait: float | None) -> None:
        """A provider that asks for exactly the wait that a strict window needs surely has one."""
        self._passed -= _REJECTION_WEIGHT
        if self._passed < 0:
            if named_wait is not None and abs(named_wait - window_wait) < 0.06:
                self._seconds = max(self._seconds, _PROVEN_SECONDS)
            self._passed, self._until = 0, now + self._seconds
            self._seconds = min(4 * self._seconds, _MOST_SECONDS)


# Small calls are worth a little less than their size, which saves them for the gaps.
_WORTH = 1.1


def best_fit(sizes: Sequence[float], room: float, may_go: Callable[[int], bool]) -> int:
    """Give the index of the call that best uses this second's tokens, or else 0.

    `sizes` are in the queue's order. Room is always kept for the first, so that none is starved.
    """
    if room > 4 * max(sizes):  # there is time to choose later
        return 0
    if sizes[0] <= room:
        room -= sizes[0]
    others = sorted(range(1, len(sizes)), key=lambda index: -sizes[index])

    def worth(chosen: int) -> float:
        left, total = room, 0.0
        for index in (chosen, *(other for other in others if other != chosen)):
            if sizes[index] <= left:
                left -= sizes[index]
                total += sizes[index] ** _WORTH
        return total

    # The first goes last, or the one behind it would claim room in its turn.
    fitting = [index for index in others if sizes[index] <= room and may_go(index)]
    return max(fitting, key=worth, default=0)


# Seconds after the first call, and between later ones, until a reply has told what the limits are.
_FIRST_GAP, _EARLY_GAP = 0.5, 0.1


@dataclass(slots=True)
class SentCall:
    """What the pacer knows of one call. `prompt` and `cap` are its input and most output tokens."""

    prompt: int
    cap: int
    at: float = 0.0
    tokens: float = 0.0
    rejected: bool = False
    early_by: float = 0.0  # seconds before a strict window had room for it
    used: float | None = None  # of the token limit, by its reply's headers
    used_before: float | None = None  # the same, for the call that was sent before it
    next: "SentCall | None" = None  # the call that was sent after it


class Pacer:
    """Spaces out the calls to one model at one provider. `rpm` and `tpm` are the user's limits."""

    def __init__(self, rpm: int | None, tpm: int | None, buckets: Buckets) -> None:
        self.requests = RateMeter("requests", rpm, buckets)
        self.tokens = RateMeter("tokens", tpm, buckets)
        self._learned_meter = RateMeter("throttle", None, local_bucket)
        self._learned_rate = LearnedRate()
        self._counting = TokenCounting()
        self._strict_window = StrictWindowDetector()
        self._log: deque[SentCall] = deque(maxlen=4096)
        self.answered = False  # Until the provider answers, its limits are unknown.
        self._periods = {"requests": 60.0, "tokens": 60.0}  # seconds that each limit is for
        self._resume_at = self._paused_at = 0.0
        self._pauses = 0  # since the last call that was accepted

    @property
    def has_undebited(self) -> bool:
        return self.requests.undebited + self.tokens.undebited + self._learned_meter.undebited > 0

    async def debit_chunks(self) -> None:
        """Debit one chunk from each meter in turn, so that their waits overlap."""
        for meter in (self.requests, self.tokens, self._learned_meter):
            await meter.debit_chunk()

    @property
    def is_packing(self) -> bool:
        """Whether calls are reordered to fill each second of a strict window."""
        return self.tokens.packing

    def choose(self, calls: Sequence[SentCall]) -> int:
        """Give the index of the call that should leave next, among the first of the queue."""
        now, tokens = monotonic(), self.tokens
        sizes = [self._counting.of(call.prompt, call.cap) for call in calls]
        return best_fit(
            sizes, tokens.room(now), lambda index: tokens.fits_before(sizes[index], sizes[0], now)
        )

    def delay(self, call: SentCall) -> float:
        """Give seconds until this call may be sent."""
        now = monotonic()
        if now < self._resume_at:
            return self._resume_at - now
        if self._learned_rate.is_due:
            self._learned_rate.lower([sent.at for sent in self._log if not sent.rejected], now)
        self._learned_meter.learn(self._learned_rate.rate(now) * 60)
        strict = self._strict_window.holds(now)
        small = self.requests.calls_are_small and self.tokens.calls_are_small
        for meter in (self.requests, self.tokens):
            # Workers that share a limit cannot fill its seconds: none sees the others' calls.
            meter.strict, meter.packing = strict, strict and meter.is_local and not small
        call.tokens = self._counting.of(call.prompt, call.cap)
        gap = _FIRST_GAP if len(self._log) == 1 else _EARLY_GAP
        return max(
            self.requests.delay(1, now),
            self.tokens.delay(call.tokens, now),
            0.0 if self.answered or not self._log else self._log[-1].at + gap - now,
        )

    def send(self, call: SentCall) -> None:
        call.at = monotonic()
        for meter, amount in ((self.requests, 1), (self.tokens, call.tokens)):
            call.early_by = max(call.early_by, meter.wait_for_window(amount, call.at))
            meter.add(amount, call.at)
        self._learned_meter.add(1, call.at)
        if self._log:
            self._log[-1].next, call.used_before = call, self._log[-1].used
        self._log.append(call)

    def accepted(self, call: SentCall, headers: Mapping[str, str]) -> None:
        self._pauses = 0
        self._learned_rate.accepted(call.at)
        if call.early_by:
            self._strict_window.passed()
        self.read_limits(headers)
        limit = _number(headers, "x-ratelimit-limit-tokens")
        remaining = _number(headers, "x-ratelimit-remaining-tokens")
        if remaining < limit < math.inf:
            call.used = limit - remaining
            self._counting.observe(call.prompt, call.cap, call.used, call.used_before)
            if call.next:
                call.next.used_before = call.used

    def refused(self, call: SentCall) -> None:
        """The provider counted none of this call's tokens."""
        self.answered = call.rejected = True
        if call is self._log[-1]:
            self.tokens.take_back_last(call.tokens)

    def rate_limited(self, call: SentCall, error: Transient) -> None:
        now = monotonic()
        self.refused(call)
        if self._strict_window.holds(now):
            if not call.early_by and call.at >= self._paused_at:  # an earlier call arrived late
                self.requests.allow_more_jitter()
                self.tokens.allow_more_jitter()
        elif call.early_by:
            self._strict_window.rejected(now, call.early_by, error.wait)
            if self._strict_window.holds(now):
                self.pause(1.03)  # an empty window packs best
        self._learned_rate.rejected(call.at, now, slow_down=error.kind == "slow down")
        if call.at >= self._paused_at:  # calls sent before the last pause do not lengthen it
            self._paused_at, self._pauses = now, self._pauses + 1
        guess = min(0.25 * 2 ** min(self._pauses, 8), 60) * random.uniform(0.75, 1)
        self.pause(guess if error.wait is None else error.wait)

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, monotonic() + seconds)

    def read_limits(self, headers: Mapping[str, str]) -> None:
        self.answered = True
        for meter, unit in ((self.requests, "requests"), (self.tokens, "tokens")):
            if (period := _number(headers, f"x-ratelimit-renewalperiod-{unit}")) < math.inf:
                self._periods[unit] = period  # Azure's
            limit = min(
                _number(headers, f"x-ratelimit-limit-{unit}") * 60 / self._periods[unit],
                _number(headers, f"x-ratelimit-limit-project-{unit}"),
            )
            if limit < meter.per_minute == math.inf:
                log = [sent for sent in self._log if not sent.rejected] or [SentCall(0, 0)]
                already = len(log) if unit == "requests" else sum(sent.tokens for sent in log)
                meter.learn(limit, already, monotonic() - log[0].at)
            elif limit < math.inf:
                meter.learn(limit)


def _number(headers: Mapping[str, str], name: str) -> float:
    """Read a header's number, which is infinite if absent or senseless, as Azure's -1 is."""
    if name in headers:
        with suppress(ValueError):
            if (value := float(headers[name])) >= 1:
                return value
    return math.inf
