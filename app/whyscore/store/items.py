"""A run's items and their sources, read back."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Connection, select

from whyscore.method.items import Item, Source
from whyscore.store.schema import items, runs, sources

ITEM_COLUMNS = ["item_id", *Item.__struct_fields__[1:]]
_SELECT = select(items.c.id, items.c.status, items.c.source_id, *(items.c[f] for f in ITEM_COLUMNS))
_PAGE = 500


class Stored(Struct, gc=False):
    pk: int
    status: str
    source_id: int
    item: Item


def find_items(connection: Connection, *where: ColumnElement[bool], limit: int) -> list[Stored]:
    rows = connection.execute(_SELECT.where(*where).order_by(items.c.id).limit(limit))
    return [
        Stored(pk, status, source_id, Item(**dict(zip(Item.__struct_fields__, rest, strict=True))))
        for pk, status, source_id, *rest in rows
    ]


def pending_page(connection: Connection, run_id: int, after: int, limit: int) -> list[Stored]:
    waiting = items.c.run_id == run_id, items.c.status == "pending", items.c.id > after
    return find_items(connection, *waiting, limit=limit)


def pending_among(connection: Connection, pks: Sequence[int]) -> list[Stored]:
    return find_items(connection, items.c.id.in_(pks), items.c.status == "pending", limit=len(pks))


def walk(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Stored]:
    after = 0
    while page := find_items(connection, *where, items.c.id > after, limit=_PAGE):
        yield from page
        after = page[-1].pk


def items_with(connection: Connection, run_id: int, status: str) -> Iterator[Stored]:
    return walk(connection, items.c.run_id == run_id, items.c.status == status)


def items_from(connection: Connection, source_id: int) -> Iterator[Item]:
    return (stored.item for stored in walk(connection, items.c.source_id == source_id))


def sources_of(connection: Connection, run_id: int) -> dict[int, Source]:
    rows = connection.execute(select(sources).filter_by(run_id=run_id).order_by(sources.c.id))
    return {
        row.id: Source(
            key=row.key, name=row.name, digest=row.digest, cells=json.decode(row.cells or "null")
        )
        for row in rows
    }


def ids_from(connection: Connection, source_ids: Collection[int]) -> set[str]:
    query = select(items.c.item_id)
    return {each for n in source_ids for each in connection.scalars(query.filter_by(source_id=n))}


def numpy_descriptions(connection: Connection, run_ids: Sequence[int]) -> set[str]:
    """Those that spell a number as np.int64(0)."""
    where = items.c.run_id.in_(run_ids), items.c.description.like("%np.%(%")
    return set(connection.scalars(select(items.c.description).where(*where)))


def first_scored(connection: Connection, run: str) -> str | None:
    query = select(items.c.item_id).join(runs).where(runs.c.name == run, items.c.status == "scored")
    found: str | None = connection.scalar(query.order_by(items.c.id).limit(1))
    return found
