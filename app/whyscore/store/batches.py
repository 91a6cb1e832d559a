"""The record of a run's Batch API batches, and of the requests that are in them or wait for one."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct, json
from sqlalchemy import Connection, delete, insert, select, update

from whyscore.method.calls import Request
from whyscore.method.steps import Role
from whyscore.store import bulk, calls, spending
from whyscore.store.schema import batch_requests, batches

_read_request = json.Decoder(Request).decode


class Miss(Struct, gc=False):
    """A request whose reply is not in the cache, and so must go into a batch."""

    key: bytes
    attempt: int
    role: Role
    request: Request
    id: int = 0


class Batch(Struct):
    """A row of `batches`. `held_usd` is set aside against `--max-cost` until it is closed."""

    id: int
    run_id: int
    role: Role
    tag: str
    created_at: str
    status: str
    file_id: str | None
    remote_id: str | None
    requests: int
    completed: int
    failed: int
    tokens: int
    closed: int
    held_usd: float

    @property
    def name(self) -> str:
        """The provider's id, or our own until that is known."""
        return self.remote_id or self.tag


def note_misses(connection: Connection, run_id: int, misses: Sequence[Miss]) -> None:
    rows = [(run_id, m.key, m.attempt, m.role, json.encode(m.request).decode()) for m in misses]
    target = "batch_requests (run_id, key, attempt, role, request)"
    bulk.insert(connection, target, rows, "ON CONFLICT DO NOTHING")


def forget_misses(connection: Connection, run_id: int) -> None:
    """Drop the requests that are in no batch. The next pass notes those still needed."""
    connection.execute(delete(batch_requests).filter_by(run_id=run_id, batch_id=None))


def misses(connection: Connection, /, after: int = 0, limit: int = 1000, **same: Any) -> list[Miss]:
    query = select(batch_requests).filter_by(**same).where(batch_requests.c.id > after)
    return _misses(connection.execute(query.order_by(batch_requests.c.id).limit(limit)))


def misses_by_key(connection: Connection, batch: Batch, keys: Iterable[bytes]) -> list[Miss]:
    sql = "SELECT * FROM batch_requests WHERE run_id = ? AND key IN {}"
    rows = bulk.among(connection, sql, keys, batch.run_id)
    return _misses(row for row in rows if row.batch_id == batch.id)


def keys_left(connection: Connection, batch: Batch) -> set[bytes]:
    """Give the cache keys of the batch's requests that have no stored answer."""
    return set(connection.scalars(select(batch_requests.c.key).filter_by(batch_id=batch.id)))


def _misses(rows: Iterable[Any]) -> list[Miss]:
    return [Miss(r.key, r.attempt, r.role, _read_request(r.request), r.id) for r in rows]


def record_intent(
    connection: Connection, run_id: int, role: Role, ids: Sequence[int], tokens: int, held: float
) -> Batch:
    """Note a batch before the provider hears of it, so that a crash cannot submit it twice."""
    values = {"run_id": run_id, "role": role, "tag": uuid.uuid4().hex, "created_at": bulk.now()}
    counts = {"requests": len(ids), "completed": 0, "failed": 0, "tokens": tokens, "closed": 0}
    new = insert(batches).values(**values, **counts, status="submitting", held_usd=held)
    connection.execute(new)
    (batch,) = batches_of(connection, run_id, tag=values["tag"])
    bulk.among(connection, "UPDATE batch_requests SET batch_id = ? WHERE id IN {}", ids, batch.id)
    return batch


def batches_of(connection: Connection, /, run_id: int, **same: Any) -> list[Batch]:
    query = select(batches).filter_by(run_id=run_id, **same).order_by(batches.c.id)
    return [Batch(**row._asdict()) for row in connection.execute(query)]


def open_batches(connection: Connection, run_id: int) -> list[Batch]:
    return batches_of(connection, run_id, closed=0)


def update_batch(connection: Connection, /, batch: Batch, **values: Any) -> None:
    connection.execute(update(batches).filter_by(id=batch.id).values(values))
    for name, value in values.items():
        setattr(batch, name, value)


def collect(
    connection: Connection,
    batch: Batch,
    paid: Sequence[calls.Paid],
    settled: float,
    unproven: float,
) -> None:
    """Store answers and delete their requests in one transaction, so that none is stored twice.

    `settled` is the money that the batch had set aside for them. `unproven` stays set aside,
    because the provider may bill it.
    """
    update_batch(connection, batch, held_usd=max(batch.held_usd - settled, 0.0))
    spending.hold(connection, batch.run_id, unproven)
    calls.commit(connection, batch.run_id, paid)
    keys = [call.key for call in paid]
    sql = "DELETE FROM batch_requests WHERE run_id = ? AND key IN {}"
    bulk.among(connection, sql, keys, batch.run_id)


def close(
    connection: Connection, batch: Batch, *, submit_again: bool = False, unproven: float = 0.0
) -> None:
    """End a batch, and free the money that it set aside, except `unproven`.

    With `submit_again`, its unanswered requests go into the next batch. Otherwise they are dropped,
    and the next pass over the run notes them again.
    """
    spending.hold(connection, batch.run_id, unproven)
    if submit_again:
        carried = update(batch_requests).filter_by(batch_id=batch.id)
        connection.execute(carried.values(batch_id=None))
    else:
        connection.execute(delete(batch_requests).filter_by(batch_id=batch.id))
    update_batch(connection, batch, closed=1)


def give_up(connection: Connection, run_id: int, names: Sequence[str]) -> None:
    """Stop waiting for these batches. They may have been billed, so their money stays set aside."""
    for batch in open_batches(connection, run_id):
        if batch.name in names:
            update_batch(connection, batch, status="given up")
            close(connection, batch, unproven=batch.held_usd)
