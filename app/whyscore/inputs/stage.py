"""Items that are read and checked but not yet imported, in a temporary database on disk."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from whyscore.inputs.records import bad
from whyscore.method.items import Item, Source

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Item).decode


class Stage:
    def __init__(self) -> None:
        self.sources: list[Source] = []
        # SQLite deletes a database without a name when it closes, or when the process dies.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            CREATE TABLE ids (id TEXT PRIMARY KEY, fingerprint, place, repeats) WITHOUT ROWID;
            CREATE TABLE items (n INTEGER PRIMARY KEY, source, cell, lot, cif, item);
            CREATE INDEX by_source ON items (source);
            CREATE TABLE partners (file, id, used, value, PRIMARY KEY (file, id));
            """
        )

    def close(self) -> None:
        self._db.close()

    def reserve(self, taken: Iterable[tuple[str, str, str]]) -> None:
        """Ids that the run's other files use, each with its fingerprint and file name."""
        self._db.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, 1)", taken)

    def add(self, item: Item, cif: str | None = None, *, named: bool = True) -> None:
        """To the latest source. `named` says that the id came from the input."""
        name = self.sources[-1].name
        mark, place, base = item.fingerprint(), f"{name}, line {item.line}", item.id
        mark += hashlib.sha256(cif.encode()).hexdigest()[:16] if cif else ""
        insert = "INSERT OR IGNORE INTO ids VALUES (?, ?, ?, 1)"
        while not self._db.execute(insert, (item.id, mark, place)).rowcount:
            repeat = "UPDATE ids SET repeats = repeats + 1 WHERE id = ? RETURNING *"
            _, other, where, count = self._db.execute(repeat, (base,)).fetchall()[0]
            if named and other != mark:
                cause = f"the id {base!r} is also that of a different row ({where})."
                raise bad(name, item.line, cause)
            item.id = f"{base}-{count}"
        cell = f"{item.prediction or ''}/{item.label or ''}"
        # By id and not by position, so that a larger sample holds the smaller in any order.
        lot = hashlib.sha256(b"sample 0 " + item.id.encode()).digest()[:8]
        row = len(self.sources) - 1, cell, lot, cif, _encode(item)
        self._db.execute("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def keep(self, limit: int | None, sample: int | None) -> None:
        """Apply --sample, then --limit. Neither removes a row that the run already has."""
        if sample:
            cells: dict[int, dict[str, int]] = defaultdict(dict)
            for index, cell, count in self._db.execute(
                "SELECT source, cell, count(*) FROM items GROUP BY source, cell"
            ):
                cells[index][cell] = count
            for index, source in enumerate(self.sources):
                source.cells = source.cells or cells[index]
            self._db.execute(
                """DELETE FROM items WHERE n IN (SELECT n FROM (
                    SELECT n, row_number() OVER (PARTITION BY cell ORDER BY lot) AS place FROM items
                ) WHERE place > ?)""",
                (sample,),
            )
        if limit:
            beyond = "SELECT n FROM items ORDER BY n LIMIT -1 OFFSET ?"
            self._db.execute(f"DELETE FROM items WHERE n IN ({beyond})", (limit,))
        for source in self.sources:
            source.complete &= not (limit or sample)

    def items(self, source: int | None = None) -> Iterator[Item]:
        where = "" if source is None else f"WHERE source = {source:d}"
        rows = self._db.execute(f"SELECT item FROM items {where} ORDER BY n")
        return (_decode(item) for (item,) in rows)

    def has(self, item_id: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM ids WHERE id = ?", (item_id,)).fetchone())

    def structures(self) -> list[int]:
        return [n for (n,) in self._db.execute("SELECT n FROM items WHERE cif IS NOT NULL")]

    def structure(self, n: int) -> tuple[str, Item]:
        cif, item = self._db.execute("SELECT cif, item FROM items WHERE n = ?", (n,)).fetchone()
        return cif, _decode(item)

    def replace(self, n: int, item: Item) -> None:
        self._db.execute("UPDATE items SET cif = NULL, item = ? WHERE n = ?", (_encode(item), n))

    def offer(self, file: str, key: str, value: bytes) -> bool:
        """Keep a row of another file, to be joined by id. False if a different one has that id."""
        self._db.execute("INSERT OR IGNORE INTO partners VALUES (?, ?, 0, ?)", (file, key, value))
        query = "SELECT value FROM partners WHERE file = ? AND id = ?"
        return bool(self._db.execute(query, (file, key)).fetchone()[0] == value)

    def partner(self, file: str, key: str) -> bytes | None:
        query = "UPDATE partners SET used = 1 WHERE file = ? AND id = ? RETURNING value"
        return next((value for (value,) in self._db.execute(query, (file, key)).fetchall()), None)

    def unclaimed(self, file: str) -> list[str]:
        query = "SELECT id FROM partners WHERE file = ? AND NOT used"
        return [key for (key,) in self._db.execute(query, (file,))]
