"""What queue workers keep about items: which are pending, and which were in a crash."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from whyscore.store.schema import items


def pending_ids(connection: Connection, run_id: int) -> list[int]:
    query = select(items.c.id).filter_by(run_id=run_id, status="pending")
    return list(connection.scalars(query.order_by(items.c.id)))


def crash_counts(connection: Connection, pks: Sequence[int]) -> dict[int, int]:
    query = (
        select(items.c.id, items.c.crashes).where(items.c.id.in_(pks)).filter_by(status="pending")
    )
    return {row.id: row.crashes for row in connection.execute(query)}


def take(connection: Connection, pks: Sequence[int]) -> None:
    """Counted beforehand, since a worker that crashes cannot say so."""
    connection.execute(update(items).where(items.c.id.in_(pks)).values(crashes=items.c.crashes + 1))


def survived(connection: Connection, pks: Sequence[int]) -> None:
    connection.execute(update(items).where(items.c.id.in_(pks)).values(crashes=0))


def give_up(connection: Connection, pk: int) -> None:
    failed = {"status": "failed", "reason": "it keeps crashing workers"}
    connection.execute(update(items).filter_by(id=pk, status="pending").values(failed))
