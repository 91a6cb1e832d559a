"""The Batch API of one of a run's models, with the run's patience."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from typing import TypeVar, cast

from whyscore.engine.context import Context
from whyscore.engine.health import backoff
from whyscore.errors import StoppedError
from whyscore.method.design import Role
from whyscore.providers.base import Transient
from whyscore.providers.openai_batch import BatchClient, BatchError
from whyscore.providers.openai_chat import OpenAIProvider
from whyscore.store.batches import Batch

T = TypeVar("T")


class BatchApi:
    def __init__(self, context: Context, role: Role) -> None:
        self._context, design = context, context.run.design
        self.endpoint = design.endpoints[role]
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
                    raise BatchError(f"The Batch API at {where} keeps failing: {error}") from None
                await halt.sleep(backoff(tries + 2, error))
                halt.check()


def with_way_out(context: Context, error: BatchError, stuck: Sequence[Batch]) -> StoppedError:
    """An open batch holds up its run, so each stop that it causes says how to go on without it."""
    name, database = context.run.name, context.session.database.label
    words = ["whyscore", "resume", *(["--run", name] if name.startswith("-") else [name])]
    if database != "whyscore.db":
        words += ["--db", database]
    for batch in stuck:
        words += ["--give-up-batch", batch.name]
    names = ", ".join(batch.name for batch in stuck)
    return StoppedError(
        f"{str(error).rstrip('.')}. If resuming does not help, give up {names}. The missing "
        f"replies are then bought again, and count twice against --max-cost: {shlex.join(words)}",
        change=error.change,
    )
