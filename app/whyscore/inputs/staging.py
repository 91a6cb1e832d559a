"""Items that are read and checked but not yet imported, in a temporary database on disk."""

import hashlib
import heapq
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from whyscore.errors import UsageError, no_room
from whyscore.inputs.records import bad
from whyscore.inputs.sampling import Candidate, Sample, draw_of, nearest
from whyscore.method.items import Item, Source
from whyscore.phrases import say
from whyscore.store.spec import Cause

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Item).decode
_HOLD = "INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?, ?, ?, ?)"


class Held(NamedTuple):
    """The row that has an id. It is kept for every row that was read, whether sampled or not."""

    source: int
    line: int
    fingerprint: str
    cif: str | None  # a hash
    named: bool
    # Its id without the number that a repeated row gets.
    base: str

    def is_like(self, fingerprint: str) -> bool:
        """A structure has no fingerprint until it is described, so there the id has to do."""
        return bool(self.cif) or self.fingerprint == fingerprint


class StagingTable:
    """Holds a command's items until all are read, so that a large input needs little memory.

    It also keeps ids unique, and holds partners: rows of other files that are joined by id.
    """

    def __init__(self) -> None:
        self.sources: list[Source] = []
        # The cells whose rows `keep` did not choose at random.
        self.not_random: dict[str, Cause] = {}
        self._repeats = Counter[str]()
        # SQLite deletes a database without a name when it closes, or when the process dies.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            CREATE TABLE ids (id TEXT PRIMARY KEY, source, line, fingerprint, cif, named, base)
                WITHOUT ROWID;
            CREATE TABLE items (n INTEGER PRIMARY KEY, source, cell, id, score, cif, item);
            CREATE INDEX by_source ON items (source);
            CREATE TABLE chosen (n INTEGER PRIMARY KEY);
            CREATE TABLE partners (file, id, used, value, PRIMARY KEY (file, id));
            """
        )

    def close(self) -> None:
        self._db.close()

    def add(self, item: Item, cif: str | None = None, *, named: bool = True) -> None:
        """Add an item to the latest source. `named` says that the id came from the input."""
        text = cif or (not item.description and item.structure)
        structure = hashlib.sha256(text.encode()).hexdigest()[:16] if text else None
        new = Held(len(self.sources) - 1, item.line, item.fingerprint(), structure, named, item.id)
        while not self._change(_HOLD, (item.id, *new)):
            first = self.held(new.base)
            assert first
            if named and (first.fingerprint, first.cif) != (new.fingerprint, new.cif):
                raise self._clash(new, f"{self.sources[first.source].name}, line {first.line}")
            self._repeats[new.base] += 1
            item.id = f"{new.base}-{self._repeats[new.base] + 1}"
        cell = f"{item.prediction or ''}/{item.label or ''}"
        row = len(self.sources) - 1, cell, item.id, item.prediction_score, cif, _encode(item)
        self._change("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)

    def give_way(self, taken: Mapping[str, tuple[str, str]]) -> None:
        """Renumber the rows whose ids other files of the run have, by fingerprint and file name."""
        renamed = {}
        for item_id, (fingerprint, file) in taken.items():
            if not (row := self.held(item_id)):
                continue
            if row.named and (row.cif or row.fingerprint != fingerprint):
                raise self._clash(row, file)
            numbered = (f"{row.base}-{n}" for n in count(2))
            renamed[item_id] = free = next(
                each for each in numbered if each not in taken and not self.held(each)
            )
            self._change("UPDATE ids SET id = ? WHERE id = ?", (free, item_id))
        if renamed:
            self.edit(lambda _, item: replace(item, id=renamed.get(item.id, item.id)))

    def edit(self, change: Callable[[int, Item], Item]) -> None:
        """Replace each item by what `change` makes of it, given the index of its source."""
        for n, source, stored in self._rows("SELECT n, source, item FROM items"):
            if (item := change(source, old := _decode(stored))) != old:
                values = item.id, _encode(item), n
                self._change("UPDATE items SET id = ?, item = ? WHERE n = ?", values)

    def _clash(self, row: Held, other: str) -> UsageError:
        cause = f"the id {row.base!r} is also that of a different row ({other})."
        return bad(self.sources[row.source].name, row.line, cause)

    def keep(self, limit: int | None, sample: Sample | None, note: Callable[[str], None]) -> None:
        """Apply --sample, then --limit. Neither removes a row that the run already has."""
        if sample and (cells := self.cells()):
            counts: dict[int, dict[str, int]] = defaultdict(dict)
            for index, cell, n in self._rows(
                "SELECT source, cell, count(*) FROM items GROUP BY source, cell"
            ):
                counts[index][cell] = n
            for index, source in enumerate(self.sources):
                source.cells = source.cells or counts[index]
            self._keep_sample(sample, cells, note)
        if limit:
            beyond = "SELECT n FROM items ORDER BY n LIMIT -1 OFFSET ?"
            if self._change(f"DELETE FROM items WHERE n IN ({beyond})", (limit,)):
                self.not_random |= dict.fromkeys(self.cells(), "limit")
        for source in self.sources:
            source.complete &= not (limit or sample)

    def _keep_sample(
        self, sample: Sample, cells: dict[str, int], note: Callable[[str], None]
    ) -> None:
        def rows(cell: str) -> Iterator[Candidate]:
            found = self._rows("SELECT score, id, n FROM items WHERE cell = ?", cell)
            return ((score, draw_of(item_id, sample.seed), n) for score, item_id, n in found)

        chosen: list[int] = []
        for cell, size in sample.random_sizes(cells).items():
            drawn = heapq.nsmallest(size, rows(cell), key=lambda row: row[1])
            chosen += [n for *_, n in drawn]
            if not sample.matched:
                continue
            if all(score is None for score, *_ in rows(cell)):
                raise UsageError(
                    say(
                        "{--matched:True} needs a prediction score, and no row in {cell} has one. "
                        "Name its column with {--column:prediction_score=NAME}, or use {--sample} "
                        "alone.",
                        cell=cell,
                    )
                )
            other = f"{cell[0]}/U"
            chosen += (matches := list(nearest([score for score, *_ in drawn], rows(other))))
            self.not_random[other] = "matched"
            if alone := len(drawn) - len(matches):
                note(f"{alone:,} of {len(drawn):,} rows in {cell} have no match left in {other}.")
        for n in chosen:
            self._change("INSERT INTO chosen VALUES (?)", (n,))
        self._change("DELETE FROM items WHERE n NOT IN (SELECT n FROM chosen)", ())

    def cells(self) -> dict[str, int]:
        """Give how many items there are in each prediction/label cell."""
        return dict(self._rows("SELECT cell, count(*) FROM items GROUP BY cell"))

    def items(self, source: int | None = None) -> Iterator[Item]:
        where = "" if source is None else f"WHERE source = {source:d}"
        rows = self._rows(f"SELECT item FROM items {where} ORDER BY n")
        return (_decode(item) for (item,) in rows)

    def held(self, item_id: str) -> Held | None:
        found = list(self._rows("SELECT * FROM ids WHERE id = ?", item_id))
        return Held(*found[0][1:]) if found else None

    def structures(self) -> list[int]:
        return [n for (n,) in self._rows("SELECT n FROM items WHERE cif IS NOT NULL")]

    def structure(self, n: int) -> tuple[str, Item]:
        ((cif, item),) = self._rows("SELECT cif, item FROM items WHERE n = ?", n)
        return cif, _decode(item)

    def replace(self, n: int, item: Item) -> None:
        self._change("UPDATE items SET cif = NULL, item = ? WHERE n = ?", (_encode(item), n))

    def add_partner(self, file: str, key: str, value: bytes) -> bool:
        """Keep a row of another file, to be joined by id. False if a different one has that id."""
        self._change("INSERT OR IGNORE INTO partners VALUES (?, ?, 0, ?)", (file, key, value))
        query = "SELECT value FROM partners WHERE file = ? AND id = ?"
        return list(self._rows(query, file, key)) == [(value,)]

    def partner(self, file: str, key: str) -> bytes | None:
        self._change("UPDATE partners SET used = 1 WHERE file = ? AND id = ?", (file, key))
        rows = list(self._rows("SELECT value FROM partners WHERE file = ? AND id = ?", file, key))
        return rows[0][0] if rows else None

    def unused_partners(self, file: str) -> list[str]:
        query = "SELECT id FROM partners WHERE file = ? AND NOT used"
        return [key for (key,) in self._rows(query, file)]

    def _change(self, statement: str, values: Sequence[Any]) -> int:
        try:
            return self._db.execute(statement, values).rowcount
        except sqlite3.OperationalError as error:
            raise no_room(error) from error

    def _rows(self, query: str, *values: Any) -> Iterator[Any]:
        try:  # Even a query can fill the disk, when SQLite moves pages out of memory.
            for row in self._db.execute(query, values):  # noqa: UP028  `yield from` would close it
                yield row
        except sqlite3.OperationalError as error:
            raise no_room(error) from error
