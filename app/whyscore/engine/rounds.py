"""`--batch`: cache misses are noted, sent as batches, and come back as cached replies."""

from collections.abc import Sequence
from contextlib import suppress

from more_itertools import chunked

from whyscore.engine.asking import Wanted
from whyscore.engine.batch_api import BatchApi
from whyscore.engine.budget import ceiling_reached
from whyscore.engine.context import Context
from whyscore.engine.grouping import Grouper
from whyscore.engine.submitting import Submitter
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Reply
from whyscore.method.design import ROLES
from whyscore.providers.openai_batch import ENDED, Counts, Remote
from whyscore.providers.prices import cost_of
from whyscore.store import batches
from whyscore.store.batches import Batch, Miss
from whyscore.store.calls import Paid

_MOST_EMPTY_BATCHES = 4


class Rounds:
    def __init__(self, context: Context, poll_seconds: float) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._context, self._poll_seconds = context, poll_seconds
        self._submitter = Submitter(context)
        self._note: Grouper[Miss, None] = Grouper(
            context.tasks, lambda misses: session.write(batches.note_misses, run.id, misses)
        )
        self._empty_batches = 0

    async def note(self, wanted: Wanted) -> Sequence[Reply]:
        role = ROLES[wanted.request.step]
        await self._note(Miss(wanted.key, wanted.attempt, role, wanted.request))
        raise Deferred

    async def settle(self) -> bool:
        """Submit what is noted, and wait for every open batch. False if there was nothing to do."""
        halt, tally, worked = self._context.halt, self._context.tally, False
        with suppress(Deferred):
            while not halt.is_set:
                unsent = await self._submitter.submit()
                if not (waiting := await self._session.read(batches.open_batches, self._run.id)):
                    if unsent:
                        raise ceiling_reached(self._run)
                    break
                worked = True
                for batch in waiting:
                    await self._poll(batch)
                if not any(batch.closed for batch in waiting):
                    done = sum(batch.completed for batch in waiting)
                    total = sum(batch.requests for batch in waiting)
                    tally.waiting = f"{done:,} of {total:,} requests done in batches"
                    await halt.sleep(self._poll_seconds)
        tally.waiting = None
        return worked

    async def _poll(self, batch: Batch) -> None:
        if not batch.remote_id:
            await self._submitter.create(batch)
        api = BatchApi(self._context, batch.role)
        remote = await api.patiently(api.client.retrieve, batch.remote_id)
        counts = remote.request_counts or Counts()
        progress = {"status": remote.status, "completed": counts.completed, "failed": counts.failed}
        await self._session.write(batches.update_batch, batch, **progress)
        if remote.status == "failed" and not remote.output_file_id:
            await self._submitter.refused(batch, remote)
        elif remote.status in ENDED:
            self._stop_if_stuck(*await self._collect(api, batch, remote))

    async def _collect(
        self, api: BatchApi, batch: Batch, remote: Remote
    ) -> tuple[int, Exception | None]:
        """Store its answers. Gives how many there were, and the gravest error among the rest."""
        read, answered = api.client.reader(), 0
        trouble: Exception | None = None
        for file_id in filter(None, (remote.output_file_id, remote.error_file_id)):
            for rows in map(dict, chunked(await api.patiently(api.client.download, file_id), 500)):
                paid, failures = [], []
                for miss in await self._session.read(batches.misses_by_key, batch, rows):
                    answer = read(rows[miss.key], miss.request.step)
                    if isinstance(answer, Reply):
                        cost = cost_of(miss.request, answer, api.price)
                        asked = miss.key, miss.attempt, api.endpoint, miss.request
                        paid.append(Paid(*asked, answer, cost, batch=True))
                        self._context.tally.add_cost(cost)
                    elif isinstance(answer, Failed):
                        failures.append((miss.key, answer))
                        self._context.memory.failures[miss.key] = answer.reason, answer.detail
                    elif answer and not isinstance(trouble, StoppedError):
                        trouble = answer
                await self._session.write(batches.collect, batch, paid, failures)
                answered += len(paid) + len(failures)
        await self._session.write(batches.close, batch)
        ended = f"{remote.id} is {remote.status}: {answered:,} of {batch.requests:,} answered."
        log.info("batch_ended", message=ended)
        return answered, trouble

    def _stop_if_stuck(self, answered: int, trouble: Exception | None) -> None:
        if isinstance(trouble, StoppedError):
            raise trouble
        self._empty_batches = 0 if answered else self._empty_batches + 1
        if self._empty_batches >= _MOST_EMPTY_BATCHES:
            raise StoppedError(
                f"{_MOST_EMPTY_BATCHES} batches in a row came back with no answer"
                f"{f' ({trouble})' if trouble else ''}. Resume later, or without --batch."
            )
