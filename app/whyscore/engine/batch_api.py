"""The Batch API of one of a run's models, with the run's patience."""

from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar, cast

from whyscore.engine.context import Context
from whyscore.engine.health import backoff
from whyscore.errors import StoppedError
from whyscore.method.design import Role
from whyscore.providers.base import Transient
from whyscore.providers.openai_batch import BatchClient
from whyscore.providers.openai_chat import OpenAIProvider
from whyscore.providers.prices import price_of

T = TypeVar("T")


class BatchApi:
    def __init__(self, context: Context, role: Role) -> None:
        self._context, design = context, context.run.design
        self.endpoint = design.endpoints[role]
        self.price = price_of(self.endpoint, context.run.terms.prices, batch=True)
        provider = context.hub.lane(design, self.endpoint).provider
        self.client = BatchClient(cast(OpenAIProvider, provider))

    async def patiently(self, attempt: Callable[..., Awaitable[T]], *args: object) -> T:
        """A laptop may be offline for a while, so this waits out the whole patience."""
        halt, started, tries = self._context.halt, monotonic(), 0
        while True:
            try:
                return await attempt(*args)
            except Transient as error:
                tries += 1
                if monotonic() - started > self._context.hub.limits.patience:
                    where = self.endpoint.provider
                    raise StoppedError(f"The Batch API at {where} keeps failing: {error}") from None
                await halt.sleep(backoff(tries + 2, error))
                halt.check()
