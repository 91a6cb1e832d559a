"""Noted cache misses become batches that fit the provider's limits and the run's ceiling."""

import math
import shlex
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from time import monotonic
from typing import Any, TypeVar, cast

import whyscore.providers.openai.batch as batch_client
from whyscore.engine.context import Context
from whyscore.engine.limits.budget import OVERRUN_MARGIN, Billing
from whyscore.engine.limits.outages import backoff
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred
from whyscore.method.steps import Role
from whyscore.providers.base import Transient
from whyscore.providers.openai.batch import BatchClient, BatchError, Remote
from whyscore.providers.openai.chat import OpenAIProvider
from whyscore.providers.prices import prompt_tokens
from whyscore.store import batches, spending
from whyscore.store.batches import Batch, Miss

T = TypeVar("T")


class BatchApi:
    """The Batch API of one of a run's models, with retries."""

    def __init__(self, context: Context, role: Role) -> None:
        self._context, design = context, context.run.design
        self.endpoint = design.endpoints[role]
        provider = context.dispatcher.model_queue(design, self.endpoint).provider
        self.client = BatchClient(cast(OpenAIProvider, provider))

    async def patiently(self, attempt: Callable[..., Awaitable[T]], *args: object) -> T:
        """A laptop may be offline for a while, so this waits out the whole patience."""
        stop_signal, started, tries = self._context.stop_signal, monotonic(), 0
        while True:
            try:
                return await attempt(*args)
            except Transient as error:
                tries += 1
                if monotonic() - started > self._context.dispatcher.limits.patience:
                    where = self.endpoint.provider
                    raise BatchError(f"The Batch API at {where} keeps failing: {error}") from None
                await stop_signal.sleep(backoff(tries + 2, error))
                stop_signal.check()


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


class Submitter:
    """Packs noted requests into batches, and creates each exactly once."""

    def __init__(self, context: Context, billing: Billing) -> None:
        self._billing = billing
        self._context, self._run, self._session = context, context.run, context.session
        # Input tokens that a model takes across unfinished batches, found by trial.
        self._room: dict[str, float] = {}
        self._overrun = 0.0

    async def submit(self) -> None:
        """Make batches of as many noted requests as fit."""
        for role in self._run.design.endpoints:
            noted = {"run_id": self._run.id, "role": role, "batch_id": None}
            while await self._session.read(batches.misses, 0, 1, **noted):
                self._context.stop_signal.check()
                if not (batch := await self._plan(role, noted)):
                    break
                try:
                    await self.create(batch)
                except BatchError as error:
                    if batch.closed:
                        raise
                    raise with_way_out(self._context, error, [batch]) from None

    async def shortfall(self) -> float:
        """Give the dollars that the ceiling lacks to send every noted request at once."""
        if (money := await self._session.write(spending.free, self._run.id)) == math.inf:
            return 0.0
        self._overrun = await self._session.read(spending.overrun, self._run.id)
        misses = self._misses(run_id=self._run.id, batch_id=None)
        needed = sum([self._at_most(miss) async for miss in misses])
        return max(needed - money, 0.0) if needed else 0.0

    def _at_most(self, miss: Miss) -> float:
        return max(self._billing.at_most(miss.request), OVERRUN_MARGIN * self._overrun)

    async def create(self, batch: Batch) -> None:
        """Create a batch. One that may exist is looked for first, so this is safe to repeat."""
        api, write = BatchApi(self._context, batch.role), self._session.write
        may_exist = batch.file_id is not None

        async def find_or_create(file_id: str) -> Remote:
            nonlocal may_exist
            if may_exist and (found := await api.client.find(file_id, batch.created_at)):
                return found
            tried_before, may_exist = may_exist, True
            try:
                return await api.client.create(batch.tag, file_id)
            except BatchError:  # a refusal, so this try made no batch
                may_exist = tried_before
                raise

        try:
            remote = await api.patiently(
                find_or_create, batch.file_id or await self._upload(api, batch)
            )
        except (StoppedError, Deferred):
            if not may_exist:  # The provider has no such batch, so a live resume need not wait.
                await write(batches.update_batch, batch, status="abandoned")
                await write(batches.close, batch)
            raise
        await write(batches.update_batch, batch, remote_id=remote.id, status=remote.status)
        log.info(
            "batch_submitted",
            message=f"Submitted {remote.id} with {batch.requests:,} requests. "
            "It goes on if you stop whyscore and resume later.",
        )

    async def refused(self, batch: Batch, remote: Remote) -> None:
        """After too many queued tokens, its requests go again in smaller batches."""
        code, message = remote.problem()
        queued = await self._queued(batch.role, up_to=batch.id)
        too_much = code == "token_limit_exceeded" and (batch.requests > 1 or queued > batch.tokens)
        await self._session.write(batches.close, batch, submit_again=too_much)
        if not too_much:
            raise StoppedError(f'The provider refused batch {remote.id} ({code}): "{message}"')
        model = self._run.design.endpoints[batch.role].model
        self._room[model] = min(self._room.get(model, queued), queued / 2)

    async def _plan(self, role: Role, noted: dict[str, Any]) -> Batch | None:
        api, write = BatchApi(self._context, role), self._session.write
        money, queued = await write(spending.free, self._run.id), await self._queued(role)
        room = self._room.get(api.endpoint.model, math.inf) - queued
        ids: list[int] = []
        tokens, size, held = 0, 0, 0.0
        async with aclosing(self._misses(**noted)) as misses:
            async for miss in misses:
                more = prompt_tokens(miss.request)
                most = self._at_most(miss)
                size += len(api.client.line(miss.key, miss.request, miss.attempt))
                if (
                    held + most > money
                    or (tokens + more > room and (ids or queued))
                    or size > batch_client.MOST_BYTES
                    or len(ids) == batch_client.MOST_ROWS
                ):
                    break
                ids.append(miss.id)
                tokens, held = tokens + more, held + most
        if not ids:
            return None
        return await write(batches.record_intent, self._run.id, role, ids, tokens, held)

    async def _upload(self, api: BatchApi, batch: Batch) -> str:
        misses = self._misses(batch_id=batch.id)
        lines = b"".join(
            [api.client.line(miss.key, miss.request, miss.attempt) async for miss in misses]
        )
        file_id = await api.patiently(api.client.upload, batch.tag, lines)
        await self._session.write(batches.update_batch, batch, file_id=file_id)
        return file_id

    async def _misses(self, **same: Any) -> AsyncGenerator[Miss, None]:
        after = 0
        while page := await self._session.read(batches.misses, after, **same):
            for miss in page:
                yield miss
            after = page[-1].id

    async def _queued(self, role: Role, up_to: float = math.inf) -> int:
        endpoints = self._run.design.endpoints
        return sum(
            batch.tokens
            for batch in await self._session.read(batches.open_batches, self._run.id)
            if endpoints[batch.role] == endpoints[role] and batch.id <= up_to
        )
