"""`ask`: the cache, then merging of identical calls in flight, then a fetch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anyio.abc import TaskGroup

from whyscore.engine.grouping import Grouper
from whyscore.engine.halting import Halt
from whyscore.engine.tally import Tally
from whyscore.engine.watch import Watch
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.method.tokens import NO_LOGPROBS
from whyscore.store import calls
from whyscore.store.runs import ANY_REASON, RunRecord
from whyscore.store.session import Session

Read = Callable[[Reply], object]


class Wanted(NamedTuple):
    """A call that the cache cannot answer."""

    key: bytes
    attempt: int
    endpoint: Endpoint
    request: Request
    priority: float


# Live, embedded, batch and offline differ only in this. Gives the key's stored attempts.
Fetch = Callable[[Wanted], Awaitable[Sequence[Reply]]]


@dataclass
class Visit:
    """One item's way through the chain."""

    item: int
    # When it began. Older items go first, so that items finish steadily.
    priority: float
    reused: list[tuple[str, int]] = field(default_factory=list)


@dataclass
class Memory:
    """What earlier passes of a run left behind."""

    failures: dict[bytes, tuple[str, str | None]]
    retry_marks: dict[str, int]
    served_models: dict[str, str]
    last_call_id: int

    def choose(self, attempts: Sequence[Reply], read: Read) -> tuple[Reply, Failed | None] | None:
        """The first usable attempt, else the last and its fault. None if one must be fetched."""
        for reply in attempts:
            try:
                read(reply)
            except Failed as error:
                failure = error
            else:
                return reply, None
        if not attempts:
            return None
        mark = max(self.retry_marks.get(reason, 0) for reason in (ANY_REASON, failure.reason))
        return None if reply.call_id <= mark else (reply, failure)


def with_mended_server(marks: dict[str, int], last_call_id: int) -> dict[str, int]:
    """A reply without logprobs is the server's fault, so it is asked for again."""
    return marks | {NO_LOGPROBS: last_call_id}


class Asker:
    def __init__(
        self,
        run: RunRecord,
        session: Session,
        tasks: TaskGroup,
        *,
        memory: Memory,
        fetch: Fetch,
        flights: dict[bytes, list[asyncio.Future[Sequence[Reply]]]],
        watch: Watch | None,
        halt: Halt,
        tally: Tally,
    ) -> None:
        self._run, self._memory, self._fetch, self._flights = run, memory, fetch, flights
        self._watch, self._halt, self._tally = watch, halt, tally
        self._warned: set[tuple[str, str]] = set()
        self._lookup: Grouper[bytes, Sequence[Reply]] = Grouper(
            tasks, lambda keys: session.read(calls.lookup, keys)
        )
        self._save_failure: Grouper[tuple[bytes, Failed], None] = Grouper(
            tasks, lambda failures: session.write(calls.save_failures, run.id, failures)
        )

    async def ask(self, visit: Visit, request: Request, read: Read) -> Reply:
        endpoint = self._run.design.endpoint(request.step)
        try:
            try:
                reply, failure = await self._answer(visit, endpoint, request, read)
            except Failed as refusal:
                if self._watch:
                    self._watch.failed(request.step, visit.item, refusal)
                raise
            if reply.run_id != self._run.id:
                visit.reused.append((endpoint.model, reply.call_id))
            if self._watch and not failure:
                self._watch.answered(request.step)
            elif self._watch and failure and reply.call_id > self._memory.last_call_id:
                self._watch.failed(request.step, visit.item, failure)
        except StoppedError as error:
            self._halt.set(error)
            raise Deferred from None
        if (served := reply.served_model) != self._memory.served_models.get(endpoint.model):
            self._note_served(endpoint.model, served)
        return reply

    async def _answer(
        self, visit: Visit, endpoint: Endpoint, request: Request, read: Read
    ) -> tuple[Reply, Failed | None]:
        key = calls.cache_key(endpoint, request)
        while (followers := self._flights.get(key)) is not None:
            followers.append(shared := asyncio.get_running_loop().create_future())
            if chosen := self._memory.choose(await shared, read):
                return chosen
        self._flights[key] = []
        attempts: Sequence[Reply] = ()
        try:
            attempts = await self._lookup(key)
            self._tally.cached_calls += bool(attempts)
            while not (chosen := self._memory.choose(attempts, read)):
                if key in self._memory.failures:
                    raise Failed(*self._memory.failures[key])
                try:
                    wanted = Wanted(key, len(attempts), endpoint, request, visit.priority)
                    attempts = await self._fetch(wanted)
                except Failed as failure:
                    self._memory.failures[key] = failure.reason, failure.detail
                    await self._save_failure((key, failure))
                    raise
            return chosen
        finally:
            for follower in self._flights.pop(key):
                if not follower.done():
                    follower.set_result(attempts)

    def _note_served(self, model: str, served: str | None) -> None:
        if not served:
            return
        first = self._memory.served_models.setdefault(model, served)
        if first != served and (model, served) not in self._warned:
            self._warned.add((model, served))
            log.warning(
                "served_model_changed",
                message=f"{model} was served as {first} and is now {served}. Scores compare only "
                "within one judge: see served_model in call_log.",
            )
