"""`--batch`: cache misses are noted, sent as batches, and come back as cached replies."""

import decimal
from collections.abc import Sequence
from contextlib import suppress

from more_itertools import chunked

from whyscore.engine.batch.submitting import BatchApi, Submitter, with_way_out
from whyscore.engine.calls.ask import NeededCall
from whyscore.engine.calls.grouped_query import GroupedQuery
from whyscore.engine.calls.live import LiveCalls
from whyscore.engine.context import Context
from whyscore.engine.limits.budget import Billing, ceiling_reached
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Deferred, Failed, Reply, Request
from whyscore.method.steps import STEPS
from whyscore.phrases import say
from whyscore.providers.base import BilledFailure, Transient
from whyscore.providers.openai.batch import ENDED, BatchError, Remote, Rows, Unavailable
from whyscore.store import batches, calls
from whyscore.store.batches import Batch, Miss
from whyscore.store.calls import Paid
from whyscore.wording import count, dollars

_MOST_DOWNLOADS = 3
_PAUSE = 1.0  # seconds between them


class Collector:
    """Downloads a batch's output. Replies are stored as they are read, in case it breaks off."""

    def __init__(self, context: Context, billing: Billing, batch: Batch) -> None:
        self._context, self._session, self._billing = context, context.session, billing
        self._batch, self._api = batch, BatchApi(context, batch.role)
        self._read = self._api.client.reader()
        # Requests whose row holds no answer, each with whether the row proves that it was free.
        self._unanswered: dict[bytes, bool] = {}
        self.answered = 0
        # Those of them that the model refused, which is not yet known to be their own fault.
        self.refused: dict[bytes, tuple[Request, Failed]] = {}
        # The gravest error among those rows.
        self.trouble: Exception | None = None

    async def collect(self, remote: Remote) -> None:
        """Close the batch, or raise `Unavailable` and leave it open."""
        batch, stop_signal = self._batch, self._context.stop_signal
        missing = batch.requests + 1
        for tries in range(1, _MOST_DOWNLOADS + 1):
            damaged = await self._download(remote)
            left = await self._session.read(batches.keys_left, batch)
            before, missing = missing, len(left - self._unanswered.keys())
            as_counted = batch.requests - missing >= remote.rows_expected(batch.requests)
            # The counts may be wrong too, so missing rows are believed only if seen twice.
            if not missing or (as_counted and not damaged and missing == before):
                break
            if tries == _MOST_DOWNLOADS:
                raise Unavailable(
                    f"The output of {remote.id} came incomplete {tries} times: {missing:,} of its "
                    f"{count(batch.requests, 'row')} are missing or unreadable. A proxy may be "
                    "cutting or replacing the download. The replies that came are kept."
                )
            await stop_signal.sleep(_PAUSE)
            stop_signal.check()
            remote = await self._api.patiently(self._api.client.retrieve, remote.id)
        self.answered = batch.requests - len(left)
        await self._close(remote, missing)

    async def _download(self, remote: Remote) -> bool:
        """Download a batch, and tell whether it has a line that is no result."""
        damaged = False
        for file_id in remote.file_ids:
            rows = await self._api.patiently(self._api.client.download, file_id)
            for part in chunked(rows, 500):
                damaged |= None in part
                await self._store(dict(filter(None, part)))
        return damaged

    async def _store(self, rows: Rows) -> None:
        paid, settled, unproven = [], 0.0, 0.0
        for miss in await self._session.read(batches.misses_by_key, self._batch, rows):
            answer = self._read(rows[miss.key], miss.request.step)
            most = self._billing.at_most(miss.request)
            if isinstance(answer, Reply):
                charge = self._billing.charge(miss.request, answer)
                asked = miss.key, miss.attempt, self._api.endpoint, miss.request
                paid.append(Paid(*asked, answer, charge.cost, batch=True))
                self._context.progress.add_cost(charge.cost)
                settled, unproven = settled + most, unproven + charge.unproven
            elif isinstance(answer, Failed):
                self.refused[miss.key] = miss.request, answer
                self._unanswered[miss.key] = not isinstance(answer, BilledFailure)
            else:
                maybe_billed = isinstance(answer, Transient) and answer.maybe_billed
                self._unanswered[miss.key] = not maybe_billed
                if answer and not isinstance(self.trouble, StoppedError):
                    self.trouble = answer
        await self._session.write(batches.collect, self._batch, paid, settled, unproven)

    async def _close(self, remote: Remote, missing: int) -> None:
        batch, unproven, after = self._batch, 0.0, 0
        while page := await self._session.read(batches.misses, after, batch_id=batch.id):
            doubtful = (miss for miss in page if not self._unanswered.get(miss.key))
            unproven += sum(self._billing.at_most(miss.request) for miss in doubtful)
            after = page[-1].id
        await self._session.write(batches.close, batch, unproven=unproven)
        ended = f"{remote.id} is {remote.status}: {self.answered:,} of {batch.requests:,} answered."
        log.info("batch_ended", message=ended)
        if missing:
            log.warning(
                "batch_rows_missing",
                message=f"{remote.id} says nothing of {count(missing, 'request')}. They are sent "
                "again, and the most that they could have cost stays set aside.",
            )


_MOST_EMPTY_BATCHES = 4
# Times that one command waits for a part of a round, because the ceiling cannot cover all of it.
_MOST_SPLITS = 3


class Rounds:
    """Collects cache misses, submits them as batches, and waits for the replies."""

    def __init__(self, context: Context, live: LiveCalls, poll_seconds: float) -> None:
        self._run, self._session = run, session = context.run, context.session
        self._context, self._live, self._poll_seconds = context, live, poll_seconds
        self._billing = Billing(context, batch=True)
        self._submitter = Submitter(context, self._billing)
        self._note: GroupedQuery[Miss, None] = GroupedQuery(
            context.background, lambda misses: session.write(batches.note_misses, run.id, misses)
        )
        self._empty_batches = self._splits = 0

    async def note(self, wanted: NeededCall) -> Sequence[Reply]:
        role = STEPS[wanted.request.step].role
        await self._note(Miss(wanted.key, wanted.attempt, role, wanted.request))
        raise Deferred

    async def settle(self) -> bool:
        """Submit what is noted, and wait for every open batch. False if there was nothing to do."""
        stop_signal, progress, worked = self._context.stop_signal, self._context.progress, False
        waiting, is_short = list[Batch](), False
        with suppress(Deferred):
            while not stop_signal.is_set:
                # A part goes when the last has freed its money.
                if not is_short or all(batch.closed for batch in waiting):
                    is_short = await self._submit()
                if not (waiting := await self._session.read(batches.open_batches, self._run.id)):
                    if is_short:
                        raise await ceiling_reached(self._context)
                    break
                worked = True
                await self._poll_all(waiting)
                if not any(batch.closed for batch in waiting):
                    done = sum(batch.completed for batch in waiting)
                    total = sum(batch.requests for batch in waiting)
                    progress.waiting = f"{done:,} of {total:,} requests done in batches"
                    await stop_signal.sleep(self._poll_seconds)
        progress.waiting = None
        return worked

    async def _submit(self) -> bool:
        """Submit a round, and tell whether the ceiling holds some requests back.

        Each part of a round may take a day, so a round is split only a few times.
        """
        if short := await self._submitter.shortfall():
            ceiling = self._run.spec.max_cost or 0.0
            enough = decimal.Context(prec=2, rounding=decimal.ROUND_UP).create_decimal(
                ceiling + short
            )
            why = say(
                "A batch sets aside the most that its requests could cost, which is "
                "several times what they will, and this round needs {short} more than "
                "{--max-cost:{ceiling:g}} leaves. To send it whole, resume with "
                "{--max-cost:{enough:f}}",
                short=dollars(short),
                ceiling=ceiling,
                enough=enough,
            )
            self._splits += 1
            if self._splits > _MOST_SPLITS:
                raise StoppedError(
                    say("{why}, or without {--batch:True}.", why=why),
                    code="ceiling",
                    max_cost=ceiling,
                )
            log.info("round_split", message=why + ". Sending the part that fits.")
        await self._submitter.submit()
        return bool(short)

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
        counts_now = {"status": remote.status, "completed": completed, "failed": failed}
        await self._session.write(batches.update_batch, batch, **counts_now)
        if remote.status == "failed" and not remote.output_file_id and not completed:
            await self._submitter.refused(batch, remote)
        elif remote.status in ENDED:
            collector = Collector(self._context, self._billing, batch)
            await collector.collect(remote)
            await self._fail_refused(collector)
            self._stop_if_stuck(collector.answered + len(collector.refused), collector.trouble)

    async def _fail_refused(self, collector: Collector) -> None:
        """One refusal among answers is its own fault. More may be the account's."""
        if not (refused := collector.refused):
            return
        if len(refused) > 1 or not collector.answered:
            request, _ = next(iter(refused.values()))
            await self._live.confirm_others_work(self._run.design.endpoint(request.step), request)
        failures = [(key, failure) for key, (_, failure) in refused.items()]
        self._context.retry_state.failures |= {k: (f.reason, f.detail) for k, f in failures}
        await self._session.write(calls.save_failures, self._run.id, failures)

    def _stop_if_stuck(self, answered: int, trouble: Exception | None) -> None:
        if isinstance(trouble, StoppedError):
            raise trouble
        self._empty_batches = 0 if answered else self._empty_batches + 1
        if self._empty_batches >= _MOST_EMPTY_BATCHES:
            raise StoppedError(
                say(
                    "{n} batches in a row came back with no answer{more}. "
                    "Resume later, or without {--batch:True}.",
                    n=_MOST_EMPTY_BATCHES,
                    more=f" ({trouble})" if trouble else "",
                )
            )
