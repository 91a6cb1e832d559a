"""The queue in front of one model: calls are sent in order, as concurrency and rates allow."""

import asyncio
import heapq
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

import anyio

from whyscore.engine.limits.outages import OutageDetector
from whyscore.engine.limits.pacing import Pacer, SentCall
from whyscore.engine.stop_signal import StopSignal
from whyscore.method.calls import Deferred, Failed, Request
from whyscore.providers.base import Provider, Transient
from whyscore.providers.prices import prompt_tokens

_CAPACITY_GROWTH = 1.01  # per reply. It is slow, since an overload wastes every call in flight.
# Calls sent in one turn of the event loop. With no such bound, a busy process would go on sending,
# while replies that a kill would lose piled up unread.
_AT_ONCE = 4
_CHOICES = 16  # how far down the queue to look for a call that fits this second's tokens


class AdaptiveLimit:
    """How many calls to keep in flight at one model.

    It grows while replies are fast, and shrinks once calls wait at the server.
    """

    def __init__(self, ceiling: int, timeout: float) -> None:
        self._ceiling = ceiling
        self._fast_seconds = timeout / 8
        # As many as a server with one slot and slow replies could finish in time.
        self.value = float(min(ceiling, max(1, timeout // 15)))
        self._fastest: dict[str, float] = {}
        self._halved_at = 0.0
        self._capacity = float(ceiling)  # what the server is thought to hold without an overload

    def answered(self, step: str, seconds: float, in_flight: int) -> None:
        fastest = self._fastest[step] = min(seconds, self._fastest.get(step, seconds))
        self._capacity = min(self._capacity * _CAPACITY_GROWTH, self._ceiling)
        if seconds > max(self._fast_seconds, 1.5 * fastest):
            self.value = max(1.0, self.value - 0.5)
        elif in_flight >= self.value / 2:  # a limit that is not in use has not been tested
            spare = self._fast_seconds / max(seconds, 1e-3) - 1
            self.value = min(self._capacity, self.value + min(max(spare, 1), 7))

    def timed_out(self, sent_at: float) -> None:
        if sent_at > self._halved_at:
            self.value, self._halved_at = max(1.0, self.value / 2), monotonic()

    def overloaded(self, sent_at: float, in_flight: int) -> None:
        """The server has no room for so many at once, however promptly it answers."""
        if sent_at > self._halved_at:
            tried = min(self.value, in_flight)
            # A call fails after a few overloads, so a high limit must come down in few steps.
            self.value = self._capacity = max(1.0, tried / (4 if tried > 16 else 2))
            self._halved_at = monotonic()


@dataclass
class Slots:
    """Counts the calls in flight at all models together, against `--concurrency`."""

    most: int
    in_flight: int = 0
    model_queues: list["ModelQueue"] = field(default_factory=list)

    def linger(self) -> float:
        """With many calls in flight, this short wait gathers many more of them into each query."""
        return min(self.in_flight / 5000, 0.05)


class _Waiting(NamedTuple):
    """A queued call. The lowest priority is sent first, and then the oldest."""

    priority: float
    order: int
    call: SentCall
    stop_signal: StopSignal  # of the run that it belongs to
    turn: asyncio.Future[SentCall]


class ModelQueue:
    """Holds one model's calls until they may be sent, and passes on how each one ended."""

    def __init__(
        self,
        provider: Provider,
        slots: Slots,
        pacer: Pacer,
        limit: AdaptiveLimit,
        outages: OutageDetector,
    ) -> None:
        self.provider, self.limit, self.outages = provider, limit, outages
        self._slots, self._pacer = slots, pacer
        self._waiting: list[_Waiting] = []
        self._order = itertools.count()
        self._in_flight = 0
        self.answered_at = 0.0  # when the latest call to be answered was sent
        self._wake = asyncio.Event()

    def enter(
        self, request: Request, priority: float, stop_signal: StopSignal
    ) -> asyncio.Future[SentCall]:
        """Queue a call. The future resolves when it may be sent. Call `leave` once it ends."""
        stop_signal.check()
        call = SentCall(prompt_tokens(request), request.max_tokens)
        if (least := max(call.prompt, call.cap)) > (limit := self._pacer.tokens.per_minute):
            detail = f"It takes about {least:,} tokens, and the limit is {limit:,.0f} a minute."
            raise Failed("request too large", detail)
        turn: asyncio.Future[SentCall] = asyncio.get_running_loop().create_future()
        heapq.heappush(
            self._waiting, _Waiting(priority, next(self._order), call, stop_signal, turn)
        )
        self._wake.set()
        return turn

    @property
    def is_idle(self) -> bool:
        return not self._in_flight and not self._waiting

    def leave(self) -> None:
        self._in_flight -= 1
        self._slots.in_flight -= 1
        for model_queue in self._slots.model_queues:
            model_queue._wake.set()

    def turn_away(self, stop_signal: StopSignal) -> None:
        """Drop the queued calls of the run that has this stop signal."""
        for each in self._waiting:
            if each.stop_signal is stop_signal and not each.turn.done():
                each.turn.set_exception(Deferred())

    def answered(self, call: SentCall, request: Request, headers: Mapping[str, str]) -> None:
        self.answered_at = max(self.answered_at, call.at)
        self._pacer.accepted(call, headers)
        self.outages.worked(call.at)
        self.limit.answered(request.step, monotonic() - call.at, self._in_flight)
        self._wake.set()

    def refused(self, call: SentCall) -> None:
        """The server is up, and will not take this request."""
        self._pacer.refused(call)
        self.outages.worked(call.at)

    def failed(self, call: SentCall, error: Transient, *, first: bool) -> None:
        # First, since a wait that stops this run must not hold up those that come after it.
        self.outages.failed(call.at, error, first=first)
        if error.headers:
            self._pacer.read_limits(error.headers)
        if error.is_limit:
            self._pacer.rate_limited(call, error)
        elif error.kind == "timeout":
            self.limit.timed_out(call.at)
        elif error.kind == "overloaded":
            self.limit.overloaded(call.at, self._in_flight)
        if self.outages.is_down:
            self._pacer.pause(self.outages.probe_gap)

    async def dispatch(self) -> None:
        """Release the queued calls. One task does it, so small calls cannot starve large ones."""
        waiting, pacer, slots, sent = self._waiting, self._pacer, self._slots, 0
        while True:
            limit = 1 if self.outages.is_down else self.limit.value
            if pacer.has_undebited:
                await pacer.debit_chunks()
            elif waiting and waiting[0].turn.done():
                heapq.heappop(waiting)
            elif not waiting or slots.in_flight >= slots.most or self._in_flight + 1 > limit:
                self._wake.clear()
                await self._wake.wait()
            elif (delay := pacer.delay((chosen := self._choose()).call)) > 0:
                await anyio.sleep(min(delay, 0.1 if pacer.answered else 0.005))
            else:
                self._in_flight += 1
                slots.in_flight += 1
                pacer.send(chosen.call)
                chosen.turn.set_result(chosen.call)  # It leaves the heap on reaching the top.
                if (sent := sent + 1) % _AT_ONCE == 0:
                    await asyncio.sleep(0)

    def _choose(self) -> _Waiting:
        if not self._pacer.is_packing:
            return self._waiting[0]
        first = heapq.nsmallest(_CHOICES, (each for each in self._waiting if not each.turn.done()))
        return first[self._pacer.choose([each.call for each in first])]
