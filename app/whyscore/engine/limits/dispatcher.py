"""What all runs in one process share: a queue for each model, and the calls in flight."""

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
from whyscore.providers.embedded import EmbeddedProvider

_EMBEDDED_BATCH = 64


@dataclass(frozen=True)
class Limits:
    """The user's settings for how many calls to send, how fast, and how long to wait."""

    concurrency: int
    rpm: int | None
    tpm: int | None
    timeout: float
    patience: float


# Gives an endpoint's URL, with any credentials, and its API key.
Access = Callable[[Design, Endpoint], tuple[str, str | None]]
# Like meter.Buckets, for a rate limit that several processes share.
SharedBuckets = Callable[[Endpoint, str, float], Acquire]


class Dispatcher:
    """Keeps one queue for each model, so that runs that use the same model share its limits."""

    def __init__(
        self, tasks: TaskGroup, limits: Limits, access: Access, buckets: SharedBuckets | None
    ) -> None:
        self.limits = limits
        self.slots = Slots(limits.concurrency)
        # For each cache key in flight, the other callers that wait for the same reply.
        self.flights: dict[bytes, list[asyncio.Future[Sequence[Reply]]]] = {}
        self._tasks, self._access, self._buckets = tasks, access, buckets
        self._model_queues: dict[Endpoint, ModelQueue] = {}
        self._embedded: dict[Endpoint, EmbeddedProvider] = {}

    def model_queue(self, design: Design, endpoint: Endpoint) -> ModelQueue:
        """Give a queue, made at the first cache miss so that a cached run loads no SDK or model."""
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

    def embedded_tokens(self, design: Design) -> int:
        """Give how many tokens a run's embedded models have read or written, for any run."""
        used = design.endpoints.values()
        return sum(model.tokens for endpoint, model in self._embedded.items() if endpoint in used)

    def thinks(self, endpoint: Endpoint) -> bool | None:
        """Tell whether a model's thinking cannot be turned off. None until that is known."""
        model_queue = self._model_queues.get(endpoint)
        return getattr(model_queue.provider, "thinks", True) if model_queue else None

    def turn_away(self, stop_signal: StopSignal) -> None:
        """Drop the queued calls of one run that is stopping."""
        for model_queue in self.slots.model_queues:
            model_queue.turn_away(stop_signal)

    def halt_providers(self) -> None:
        for model_queue in self.slots.model_queues:
            model_queue.provider.halt()

    def _open(self, design: Design, endpoint: Endpoint) -> ModelQueue:
        limits = self.limits
        provider: Provider
        if endpoint.base_url is None:
            provider = self._embedded[endpoint] = EmbeddedProvider(
                endpoint.model, endpoint.provider, lambda text: log.info("embedded", message=text)
            )
            pacer = Pacer(None, None, local_bucket)
            pacer.answered = True
            # The embedded model never times out, and needs waiting calls to fill its batches.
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
    """macOS allows 256 open files unless asked for more. Each model has its own connections."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4 * concurrency + 256
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )
