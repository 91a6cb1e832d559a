"""The real lane and the fake provider's real policer, on a clock that jumps from timer to timer."""

import asyncio
import itertools
import random
import selectors
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import patch

from fake_openai.limits import Limits
from whyscore.engine.limits import model_queue, outages, pacing
from whyscore.engine.limits.meter import local_bucket
from whyscore.engine.stop_signal import StopSignal
from whyscore.method.calls import Request
from whyscore.providers.base import Transient

START = 1000.0
# For each step: the range of its prompt's tokens, and its output cap.
SIZES = {
    "explain": (60, 70, 1024),
    "extract": (70, 130, 256),
    "negate": (40, 70, 256),
    "check": (60, 90, 16),
}


class Clock(selectors.SelectSelector):
    def __init__(self, lateness):
        super().__init__()
        self.now, self._lateness = START, lateness

    def select(self, timeout=None):
        self.now += timeout + self._lateness() if timeout else 1e-6
        return []


@dataclass
class Simulation:
    rpm: int | None = None
    tpm: int | None = None
    policing: str = "bucket"
    charge: object = sum
    headers: str = "openai"
    others: float = 0.0
    latency: float = 0.2
    jitter: float = 0.01  # the most seconds that a call takes to arrive
    lateness: float = 0.0  # the most seconds by which a busy machine oversleeps
    explain: bool = False
    items: int = 30  # in the chain at once
    trouble: object = lambda seconds: None  # from the seconds since the start, to a `Transient`
    seed: int = 0
    served: list = field(default_factory=list)  # each call's second and charge
    rejected: list = field(default_factory=list)
    finished: list = field(default_factory=list)  # the items' numbers

    def run(self, seconds):
        self._rng = random.Random(self.seed)
        self._clock = Clock(lambda: self._rng.uniform(0, self.lateness))
        self._limits = Limits(self.rpm, self.tpm, self.policing, self.others)
        loop = asyncio.SelectorEventLoop(self._clock)
        loop.time = lambda: self._clock.now
        with ExitStack() as stack:
            for module in (model_queue, outages, pacing):
                stack.enter_context(patch.object(module, "monotonic", loop.time))
            stack.enter_context(patch.object(pacing, "random", self._rng))
            stack.enter_context(patch.object(outages, "random", self._rng))
            stack.enter_context(asyncio.Runner(loop_factory=lambda: loop)).run(self._main(seconds))
        return self

    def between(self, start, end=float("inf")):
        return [call for call in self.served if start <= call[0] < end]

    async def _main(self, seconds):
        slots = model_queue.Slots(512)
        pacer = pacing.Pacer(None, None, local_bucket)
        limit = model_queue.AdaptiveLimit(512, 120)
        self._lane = model_queue.ModelQueue(
            None, slots, pacer, limit, outages.OutageDetector("simulated", 300)
        )
        slots.model_queues.append(self._lane)
        self._halt, numbers = StopSignal(), itertools.count()
        work = [self._lane.dispatch(), *(self._items(numbers) for _ in range(self.items))]
        ended, _ = await asyncio.wait(map(asyncio.create_task, work), timeout=seconds)
        for task in ended:
            task.result()

    async def _items(self, numbers):
        for number in numbers:
            if self.explain:
                await self._call("explain", number)
            await asyncio.gather(*(self._claim(number) for _ in range(4)))
            self.finished.append(number)

    async def _claim(self, number):
        await self._call("extract", number)
        await asyncio.gather(self._call("check", number), self._negation(number))

    async def _negation(self, number):
        await self._call("negate", number)
        await self._call("check", number)

    async def _call(self, step, priority):
        least, most, cap = SIZES[step]
        prompt = self._rng.randint(least, most)
        request = Request(step, "four" * prompt, None, 1.0, cap)
        for tries in itertools.count(1):
            call = await self._lane.enter(request, priority, self._halt)
            try:
                headers = await self._answer(self.charge((prompt, cap)))
                return self._lane.answered(call, request, headers)
            except Transient as error:
                self._lane.failed(call, error, first=True)
                wait = outages.backoff(tries, error)
            finally:
                self._lane.leave()
            await asyncio.sleep(wait)

    async def _answer(self, charge):
        await asyncio.sleep(self._rng.uniform(0, self.jitter))
        now = self._clock.now
        if error := self.trouble(now - START):
            raise error
        fault = self._limits.admit(SimpleNamespace(time=now, model="simulated"), charge)
        headers = self._limits.headers(self.headers)
        if fault:
            self.rejected.append(now - START)
            error = Transient("rate limit", "", wait=int(fault.headers["retry-after-ms"]) / 1000)
            error.headers = headers
            raise error
        self.served.append((now - START, charge))
        await asyncio.sleep(self.latency)
        return headers
