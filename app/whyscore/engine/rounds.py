"""`--batch`: cache misses are noted, sent as batches, and come back as cached replies."""

from collections.abc import Sequence
from contextlib import suppress

from whyscore.engine.asking import Wanted
from whyscore.engine.batch_api import BatchApi, with_way_out
from whyscore.engine.billing import Billing
from whyscore.engine.budget import ceiling_reached
from whyscore.engine.collecting import Collector
from whyscore.engine.context import Context
from whyscore.engine.grouping import Grouper
from whyscore.engine.submitting import Submitter
from whyscore.errors import StoppedError
from whyscore.method.calls import Deferred, Reply
from whyscore.method.design import ROLES
from whyscore.providers.openai_batch import ENDED, BatchError, Unavailable
from whyscore.store import batches
from whyscore.store.batches import Batch, Miss

_MOST_EMPTY_BATCHES = 4


class Rounds:
    def __init__(self, context: Context, poll_seconds: float) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._context, self._poll_seconds = context, poll_seconds
        self._billing = Billing(context, batch=True)
        self._submitter = Submitter(context, self._billing)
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
                        raise await ceiling_reached(self._context)
                    break
                worked = True
                await self._poll_all(waiting)
                if not any(batch.closed for batch in waiting):
                    done = sum(batch.completed for batch in waiting)
                    total = sum(batch.requests for batch in waiting)
                    tally.waiting = f"{done:,} of {total:,} requests done in batches"
                    await halt.sleep(self._poll_seconds)
        tally.waiting = None
        return worked

    async def _poll_all(self, waiting: list[Batch]) -> None:
        """A batch that cannot be had stops the run, but only after the others are collected."""
        stuck: list[tuple[Batch, BatchError]] = []
        for batch in waiting:
            try:
                await self._poll(batch)
            except BatchError as error:
                if batch.closed:
                    raise
                stuck.append((batch, error))
                if not isinstance(error, Unavailable):
                    break  # The others would fail alike.
        if stuck:
            raise with_way_out(self._context, stuck[0][1], [batch for batch, _ in stuck])

    async def _poll(self, batch: Batch) -> None:
        if not batch.remote_id:
            await self._submitter.create(batch)
        api = BatchApi(self._context, batch.role)
        remote = await api.patiently(api.client.retrieve, batch.remote_id)
        completed, failed = remote.counts(batch.requests)
        progress = {"status": remote.status, "completed": completed, "failed": failed}
        await self._session.write(batches.update_batch, batch, **progress)
        if remote.status == "failed" and not remote.output_file_id and not completed:
            await self._submitter.refused(batch, remote)
        elif remote.status in ENDED:
            collector = Collector(self._context, self._billing, batch)
            await collector.collect(remote)
            self._stop_if_stuck(collector.answered, collector.trouble)

    def _stop_if_stuck(self, answered: int, trouble: Exception | None) -> None:
        if isinstance(trouble, StoppedError):
            raise trouble
        self._empty_batches = 0 if answered else self._empty_batches + 1
        if self._empty_batches >= _MOST_EMPTY_BATCHES:
            raise StoppedError(
                f"{_MOST_EMPTY_BATCHES} batches in a row came back with no answer"
                f"{f' ({trouble})' if trouble else ''}. Resume later, or without --batch."
            )
