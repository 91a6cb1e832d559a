"""What all runs in one process share: a lane for each model, and the calls in flight."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

import anyio
from anyio.abc import TaskGroup

from whyscore.engine.limits.meter import Acquire, local_bucket
from whyscore.engine.limits.model_queue import AdaptiveLimit, ModelQueue, Slots
from whyscore.engine.limits.outages import OutageDetector
from whyscore.engine.limits.pacing import Pacer
from whyscore.engine.stop_signal import StopSignal
from whyscore.log import log
from whyscore.method.calls import Reply
from whyscore.method.design import Design, Endpoint
from whyscore.providers.base import Provider

_EMBEDDED_BATCH = 64


@dataclass(frozen=True)
class Limits:
    concurrency: int
    rpm: int | None
    tpm: int | None
    timeout: float
    patience: float


# For one of a run's endpoints: its URL with any credentials, and its key.
Access = Callable[[Design, Endpoint], tuple[str, str | None]]
# As meter.Buckets, for a limit that other processes draw on too.
SharedBuckets = Callable[[Endpoint, str, float], Acquire]


class Dispatcher:
    def __init__(
        self, tasks: TaskGroup, limits: Limits, access: Access, buckets: SharedBuckets | None
    ) -> None:
        self.limits = limits
        self.slots = Slots(limits.concurrency)
        # By cache key: those who wait for the same reply as the call that is fetching it.
        self.flights: dict[bytes, list[asyncio.Future[Sequence[Reply]]]] = {}
        self._tasks, self._access, self._buckets = tasks, access, buckets
        self._model_queues: dict[Endpoint, ModelQueue] = {}

    def model_queue(self, design: Design, endpoint: Endpoint) -> ModelQueue:
        """Made at the first cache miss, so that a cached run loads neither SDK nor model."""
        if not (model_queue := self._model_queues.get(endpoint)):
            model_queue = self._model_queues[endpoint] = self._open(design, endpoint)
            self.slots.model_queues.append(model_queue)
            self._tasks.start_soon(model_queue.dispatch)
        return model_queue

    @property
    def width(self) -> float:
        """How many calls could be in flight now."""
        return min(
            sum(model_queue.limit.value for model_queue in self.slots.model_queues),
            self.limits.concurrency,
        )

    def turn_away(self, stop_signal: StopSignal) -> None:
        for model_queue in self.slots.model_queues:
            model_queue.turn_away(stop_signal)

    def halt_providers(self) -> None:
        for model_queue in self.slots.model_queues:
            model_queue.provider.halt()

    def _open(self, design: Design, endpoint: Endpoint) -> ModelQueue:
        limits = self.limits
        provider: Provider
        if endpoint.base_url is None:
            from whyscore.providers.embedded import EmbeddedProvider

            provider = EmbeddedProvider(
                endpoint.model, endpoint.provider, lambda text: log.info("embedded", message=text)
            )
            pacer = Pacer(None, None, local_bucket)
            pacer.answered = True
            # It has no time limit, and a queue is how it fills its batches.
            limit = AdaptiveLimit(min(limits.concurrency, _EMBEDDED_BATCH), timeout=1e9)
        else:
            from whyscore.providers.openai.chat import OpenAIProvider

            _allow_sockets(limits.concurrency)
            provider = OpenAIProvider(endpoint, *self._access(design, endpoint), limits.timeout)
            buckets = partial(self._buckets, endpoint) if self._buckets else local_bucket
            pacer = Pacer(limits.rpm, limits.tpm, buckets)
            limit = AdaptiveLimit(limits.concurrency, limits.timeout)
        return ModelQueue(
            provider, self.slots, pacer, limit, OutageDetector(endpoint.provider, limits.patience)
        )


@asynccontextmanager
async def open_dispatcher(
    limits: Limits, access: Access, buckets: SharedBuckets | None = None
) -> AsyncIterator[Dispatcher]:
    async with anyio.create_task_group() as tasks:
        dispatcher = Dispatcher(tasks, limits, access, buckets)
        try:
            yield dispatcher
        finally:
            tasks.cancel_scope.cancel()
            with anyio.CancelScope(shield=True):
                for model_queue in dispatcher.slots.model_queues:
                    await model_queue.provider.aclose()


def _allow_sockets(concurrency: int) -> None:
    """macOS allows 256 open files unless asked for more. Each lane keeps its own connections."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4 * concurrency + 256
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )
