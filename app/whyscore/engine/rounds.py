"""`--batch`: cache misses are noted, sent as batches, and come back as cached replies."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar, cast

from anyio.abc import TaskGroup

from whyscore.engine.asking import Memory, Wanted
from whyscore.engine.budget import ceiling_reached
from whyscore.engine.charges import prompt_tokens
from whyscore.engine.grouping import Grouper
from whyscore.engine.halting import Halt
from whyscore.engine.health import backoff
from whyscore.engine.hub import Hub
from whyscore.engine.live import cost_of
from whyscore.engine.tally import Tally
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Reply
from whyscore.method.design import ROLES, Role
from whyscore.providers import openai_batch
from whyscore.providers.base import Transient
from whyscore.providers.openai_batch import BatchClient, Remote
from whyscore.providers.prices import price_of
from whyscore.store import batches, bulk, spending
from whyscore.store.batches import Batch, Miss
from whyscore.store.calls import Paid
from whyscore.store.runs import RunRecord
from whyscore.store.session import Session

if TYPE_CHECKING:
    from whyscore.providers.openai_chat import OpenAIProvider

T = TypeVar("T")

_MOST_EMPTY_BATCHES = 4


class Rounds:
    def __init__(
        self,
        run: RunRecord,
        session: Session,
        tasks: TaskGroup,
        hub: Hub,
        *,
        memory: Memory,
        poll_seconds: float,
        halt: Halt,
        tally: Tally,
    ) -> None:
        self._run, self._session, self._hub, self._memory = run, session, hub, memory
        self._poll_seconds, self._halt, self._tally = poll_seconds, halt, tally
        self._note: Grouper[Miss, None] = Grouper(
            tasks, lambda misses: session.write(batches.note_misses, run.id, misses)
        )
        # Input tokens that a model takes across unfinished batches, found by trial.
        self._room: dict[str, float] = {}
        self._empty_batches = 0

    async def note(self, wanted: Wanted) -> Sequence[Reply]:
        await self._note(
            Miss(wanted.key, wanted.attempt, ROLES[wanted.request.step], wanted.request)
        )
        raise Deferred

    async def settle(self) -> bool:
        """Submit what is noted, and wait for every open batch. False if there was nothing to do."""
        worked = False
        with suppress(Deferred):
            while not self._halt.is_set:
                unsent = await self._submit()
                if not (waiting := await self._open()):
                    if unsent:
                        raise ceiling_reached(self._run)
                    break
                worked = True
                for batch in waiting:
                    await self._poll(batch)
                if all(not batch.closed for batch in waiting):
                    done, total = (
                        sum(getattr(b, n) for b in waiting) for n in ("completed", "requests")
                    )
                    self._tally.waiting = f"{done:,} of {total:,} requests done in batches"
                    await self._halt.sleep(self._poll_seconds)
        self._tally.waiting = None
        return worked

    async def _open(self) -> list[Batch]:
        return await self._session.read(batches.batches_of, self._run.id, closed=0)

    async def _submit(self) -> bool:
        """Make batches of as many noted requests as fit. True if some must wait."""
        unsent = False
        for role in self._run.design.endpoints:
            while await self._session.read(self._noted, role, 0, 1):
                self._halt.check()
                if not (batch := await self._plan(role)):
                    unsent = True
                    break
                await self._create(batch)
        return unsent

    def _noted(self, connection: Any, role: Role, after: int, limit: int = 1000) -> list[Miss]:
        return batches.misses(
            connection, after, limit, run_id=self._run.id, role=role, batch_id=None
        )

    async def _plan(self, role: Role) -> Batch | None:
        endpoint, client = self._run.design.endpoints[role], self._client(role)
        price = price_of(endpoint, self._run.terms.prices, batch=True)
        money = await self._session.write(spending.free, self._run.id)
        queued = await self._queued(role)
        room = self._room.get(endpoint.model, float("inf")) - queued
        ids: list[int] = []
        tokens, size, held, full = 0, 0, 0.0, False
        while not full and (
            page := await self._session.read(self._noted, role, ids[-1] if ids else 0)
        ):
            for miss in page:
                more = prompt_tokens(miss.request)
                most = price.at_most(miss.request) if price else 0.0
                size += len(client.line(miss.key, miss.request))
                full = (
                    held + most > money
                    or (tokens + more > room and bool(ids or queued))
                    or size > openai_batch.MOST_BYTES
                    or len(ids) == openai_batch.MOST_ROWS
                )
                if full:
                    break
                ids.append(miss.id)
                tokens, held = tokens + more, held + most
        if not ids:
            return None
        return await self._session.write(
            batches.record_intent, self._run.id, role, ids, tokens, held
        )

    async def _queued(self, role: Role, up_to: float = float("inf")) -> int:
        endpoints = self._run.design.endpoints
        same = [b for b in await self._open() if endpoints[b.role] == endpoints[role]]
        return sum(batch.tokens for batch in same if batch.id <= up_to)

    async def _create(self, batch: Batch) -> None:
        """Safe to repeat at any point: a batch that may exist is looked for before it is made."""
        client, may_exist = self._client(batch.role), batch.file_id is not None

        async def create() -> Remote:
            nonlocal may_exist
            assert batch.file_id
            if may_exist and (found := await client.find(batch.file_id, batch.created_at)):
                return found
            may_exist = True
            return await client.create(batch.tag, batch.file_id)

        fresh = not may_exist
        try:
            if fresh:
                lines, after = bytearray(), 0
                while page := await self._session.read(batches.misses, after, batch_id=batch.id):
                    lines += b"".join(client.line(miss.key, miss.request) for miss in page)
                    after = page[-1].id
                file_id = await self._retry(batch, lambda: client.upload(batch.tag, bytes(lines)))
                await self._session.write(batches.update_batch, batch, file_id=file_id)
            remote = await self._retry(batch, create)
        except (StoppedError, Deferred):
            if not may_exist:  # The provider has no such batch, so a live resume need not wait.
                await self._session.write(batches.update_batch, batch, status="abandoned")
                await self._session.write(batches.close, batch)
            raise
        await self._session.write(
            batches.update_batch, batch, remote_id=remote.id, status=remote.status
        )
        log.info(
            "batch_submitted",
            message=f"Submitted {remote.id} with {batch.requests:,} requests. "
            "It goes on if you stop whyscore and resume later.",
        )

    async def _poll(self, batch: Batch) -> None:
        if not batch.remote_id:
            await self._create(batch)
        client = self._client(batch.role)
        remote = await self._retry(batch, lambda: client.retrieve(batch.remote_id or ""))
        counts = remote.request_counts or openai_batch.Counts()
        await self._session.write(
            batches.update_batch,
            batch,
            status=remote.status,
            completed=counts.completed,
            failed=counts.failed,
        )
        if remote.status == "failed" and not remote.output_file_id:
            await self._refused(batch, remote)
        elif remote.status in openai_batch.ENDED:
            await self._collect(batch, remote)

    async def _refused(self, batch: Batch, remote: Remote) -> None:
        code, message = remote.problem()
        queued = await self._queued(batch.role, up_to=batch.id)
        too_much = code == "token_limit_exceeded" and (batch.requests > 1 or queued > batch.tokens)
        await self._session.write(batches.close, batch, submit_again=too_much)
        if not too_much:
            raise StoppedError(f'The provider refused batch {remote.id} ({code}): "{message}"')
        model = self._run.design.endpoints[batch.role].model
        self._room[model] = min(self._room.get(model, queued), queued / 2)

    async def _collect(self, batch: Batch, remote: Remote) -> None:
        client, endpoint = self._client(batch.role), self._run.design.endpoints[batch.role]
        price = price_of(endpoint, self._run.terms.prices, batch=True)
        read, answered = client.reader(), 0
        trouble: Exception | None = None
        for file_id in filter(None, (remote.output_file_id, remote.error_file_id)):
            rows = await self._retry(batch, lambda: client.download(file_id))  # noqa: B023
            for chunk in bulk.chunks(rows, 500):
                by_key = {_key(row): row for row in chunk}
                paid, failures = [], []
                for miss in await self._session.read(batches.misses_by_key, batch, by_key):
                    answer = read(by_key[miss.key], miss.request.step)
                    if isinstance(answer, Reply):
                        cost = cost_of(miss.request, answer, price)
                        paid.append(
                            Paid(miss.key, miss.attempt, endpoint, miss.request, answer, cost, True)
                        )
                        self._tally.add_cost(cost)
                    elif isinstance(answer, Failed):
                        failures.append((miss.key, answer))
                        self._memory.failures[miss.key] = answer.reason, answer.detail
                    elif answer and not isinstance(trouble, StoppedError):
                        trouble = answer
                await self._session.write(batches.collect, batch, paid, failures)
                answered += len(paid) + len(failures)
        await self._session.write(batches.close, batch)
        log.info(
            "batch_ended",
            message=f"{remote.id} is {remote.status}: {answered:,} of {batch.requests:,} answered.",
        )
        if isinstance(trouble, StoppedError):
            raise trouble
        self._empty_batches = 0 if answered else self._empty_batches + 1
        if self._empty_batches >= _MOST_EMPTY_BATCHES:
            raise StoppedError(
                f"{_MOST_EMPTY_BATCHES} batches in a row came back with no answer"
                f"{f' ({trouble})' if trouble else ''}. Resume later, or without --batch."
            )

    def _client(self, role: Role) -> BatchClient:
        lane = self._hub.lane(self._run.design, self._run.design.endpoints[role])
        return BatchClient(cast("OpenAIProvider", lane.provider))

    async def _retry(self, batch: Batch, attempt: Callable[[], Awaitable[T]]) -> T:
        """A laptop may be offline for a while, so this waits out the whole patience."""
        started, tries = monotonic(), 0
        while True:
            try:
                return await attempt()
            except Transient as error:
                tries += 1
                if monotonic() - started > self._hub.limits.patience:
                    where = self._run.design.endpoints[batch.role].provider
                    raise StoppedError(f"The Batch API at {where} keeps failing: {error}") from None
                await self._halt.sleep(backoff(tries + 2, error))
                self._halt.check()


def _key(row: dict[str, Any]) -> bytes:
    try:
        return bytes.fromhex(row["custom_id"])
    except (KeyError, TypeError, ValueError):
        return b""
