"""A run's items and their sources: read back, and brought in line with an input."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from more_itertools import chunked
from msgspec import Struct, json, structs
from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from whyscore.method.items import Item, ReadOptions, Source
from whyscore.store import bulk
from whyscore.store.schema import items, runs, sources

ITEM_COLUMNS = ["item_id", *Item.__struct_fields__[1:]]
_SELECT = select(items.c.id, items.c.status, items.c.source_id, *(items.c[f] for f in ITEM_COLUMNS))
_PAGE = 500


class Stored(Struct, gc=False):
    """An item as the database has it, with its row's id."""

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


def pending_among(connection: Connection, pks: Sequence[int]) -> list[Stored]:
    return find_items(connection, items.c.id.in_(pks), items.c.status == "pending", limit=len(pks))


def walk(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Stored]:
    after = 0
    while page := find_items(connection, *where, items.c.id > after, limit=_PAGE):
        yield from page
        after = page[-1].pk


def items_with(connection: Connection, run_id: int, status: str) -> Iterator[Stored]:
    return walk(connection, items.c.run_id == run_id, items.c.status == status)


def stored_from(connection: Connection, source_id: int) -> Iterator[Stored]:
    return walk(connection, items.c.source_id == source_id)


def items_from(connection: Connection, source_id: int) -> Iterator[Item]:
    return (stored.item for stored in stored_from(connection, source_id))


def sources_of(connection: Connection, run_id: int) -> dict[int, Source]:
    rows = connection.execute(select(sources).filter_by(run_id=run_id).order_by(sources.c.id))
    return {
        row.id: Source(
            key=row.key,
            name=row.name,
            options=json.decode(row.options, type=ReadOptions),
            digest=row.digest,
            cells=json.decode(row.cells or "null"),
        )
        for row in rows
    }


class Known(NamedTuple):
    """What tells a stored item from others."""

    pk: int
    source_id: int
    item_id: str
    fingerprint: str


def known_items(connection: Connection, run_id: int) -> list[Known]:
    query = select(items.c.id, items.c.source_id, items.c.item_id, items.c.fingerprint)
    return [Known(*row) for row in connection.execute(query.filter_by(run_id=run_id))]


def cell_counts(connection: Connection, run_id: int) -> dict[str, int]:
    cell = items.c.prediction, items.c.label
    query = select(*cell, func.count()).where(items.c.run_id == run_id).group_by(*cell)
    return {f"{p or ''}/{label or ''}": n for p, label, n in connection.execute(query)}


def numpy_descriptions(connection: Connection, run_ids: Sequence[int]) -> set[str]:
    """Give the stored descriptions that spell a number as np.int64(0)."""
    where = items.c.run_id.in_(run_ids), items.c.description.like("%np.%(%")
    return set(connection.scalars(select(items.c.description).where(*where)))


def first_scored(connection: Connection, run: str) -> str | None:
    query = select(items.c.item_id).join(runs).where(runs.c.name == run, items.c.status == "scored")
    found: str | None = connection.scalar(query.order_by(items.c.id).limit(1))
    return found


class Pair(NamedTuple):
    """An input's item, and the run's item with the same id."""

    item: Item
    old: Stored | None

    @property
    def is_fresh(self) -> bool:
        return self.old is None or self.old.item.fingerprint() != self.item.fingerprint()


def pair_up(connection: Connection, run_id: int, new: Iterable[Item]) -> Iterator[Pair]:
    for chunk in chunked(new, _PAGE):
        # Adding zero keeps SQLite from walking the whole run through its other index.
        same = items.c.item_id.in_([item.id for item in chunk]), items.c.run_id + 0 == run_id
        old = {stored.item.id: stored for stored in find_items(connection, *same, limit=_PAGE)}
        yield from (Pair(item, old.get(item.id)) for item in chunk)


def move_source(connection: Connection, source_id: int, key: str) -> None:
    connection.execute(update(sources).filter_by(id=source_id).values(key=key))


def import_items(connection: Connection, run_id: int, source_id: int, new: Iterable[Item]) -> None:
    """Add new items, and make edited ones pending."""
    for pairs in chunked(pair_up(connection, run_id, new), _PAGE):
        for item, old in pairs:
            item.kept_split = item.kept_split or (old.item.kept_split if old else None)
        added = [
            (run_id, source_id, "pending", item.fingerprint(), *structs.astuple(item))
            for item, old in pairs
            if not old
        ]
        target = f"items (run_id, source_id, status, fingerprint, {', '.join(ITEM_COLUMNS)})"
        bulk.insert(connection, target, added)
        changed = [
            _values(item) | {"pk": old.pk, "source_id": source_id}
            for item, old in pairs
            if old and (old.item != item or old.source_id != source_id)
        ]
        if changed:
            connection.execute(update(items).where(items.c.id == bindparam("pk")), changed)
        edited = [pair.old.pk for pair in pairs if pair.old and pair.is_fresh]
        for statement in (
            "DELETE FROM predictions WHERE item_id IN {}",
            "DELETE FROM explanations WHERE item_id IN {}",
            "UPDATE items SET status = 'pending', reason = NULL, detail = NULL WHERE id IN {}",
        ):
            bulk.among(connection, statement, edited)


def move_items(connection: Connection, pks: Iterable[int], source_id: int) -> None:
    bulk.among(connection, "UPDATE items SET source_id = ? WHERE id IN {}", pks, source_id)


def remove(connection: Connection, pks: Iterable[int], source_ids: Iterable[int]) -> None:
    """Take items and sources out of their run. Their calls stay in the cache."""
    bulk.among(connection, "DELETE FROM items WHERE id IN {}", pks)
    bulk.among(connection, "DELETE FROM sources WHERE id IN {}", source_ids)


def _values(item: Item) -> dict[str, Any]:
    values = dict(zip(ITEM_COLUMNS, structs.astuple(item), strict=True))
    return values | {"fingerprint": item.fingerprint()}


def save_source(connection: Connection, run_id: int, source: Source) -> int:
    values: dict[str, Any] = {"name": source.name, "digest": source.digest}
    values["options"] = json.encode(source.options).decode()
    if source.cells or source.complete:
        values["cells"] = json.encode(source.cells).decode() if source.cells else None
    same = {"run_id": run_id, "key": source.key}
    if not connection.execute(update(sources).filter_by(**same).values(values)).rowcount:
        connection.execute(insert(sources).values(same | values))
    return int(connection.execute(select(sources.c.id).filter_by(**same)).scalar_one())
