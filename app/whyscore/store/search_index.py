"""A full-text index of each run that is searched, in a SQLite file apart from the database.

It is derived, so it only reads the database: it cannot hold up a paid reply, no copy or export
carries it, and it may be deleted. A search first indexes whatever has changed.
"""

import os
import sqlite3
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from more_itertools import chunked
from msgspec import json
from sqlalchemy import Connection, func, select

from whyscore.errors import UsageError
from whyscore.store import id_lists
from whyscore.store.database import Database, describe_fault
from whyscore.store.runs import RunRecord, get_run
from whyscore.store.schema import claims, costs, explanations, items, rules, sources
from whyscore.store.search_words import HAS_FORMULA, asked_by, document, plain

# Raise it when `document` or the tables change, so that stored indexes are built again.
_VERSION = 2
_WAIT_SECONDS = 600  # for another server that is indexing the same database
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


class SearchIndex:
    """One for a database, shared by a server's threads."""

    def __init__(self, database: Database) -> None:
        self._database, self._turn = database, threading.Lock()
        self._temporary: sqlite3.Connection | None = None
        self.path = Path(f"{database.path}-search") if database.path else None
        if self.path and not os.access(
            self.path if self.path.exists() else self.path.parent, os.W_OK
        ):
            self.path = None

    def find(self, run: str, text: str) -> list[int]:
        """Give the ids of the items' rows. An item's own id or formula comes ahead of words."""
        try:
            with self._turn:
                return self._find(run, text.strip())
        except sqlite3.Error as error:
            if self.path and describe_fault(error)[1].startswith(_DAMAGED):
                with suppress(OSError, sqlite3.Error), self._turn:
                    self.path.unlink()
                    return self._find(run, text.strip())
            raise UsageError(f"The search index cannot be used: {error}.", code="search") from error

    def _find(self, name: str, text: str) -> list[int]:
        with self._opened() as index:
            with self._database.read() as connection:
                run = get_run(connection, name)
                state = _state_of(connection, run)
            tables = _Tables(index, run.id)
            tables.update(self._database, run, state)
            asked = asked_by(text, tables.has(HAS_FORMULA))
            ranked = (
                tables.named(text),
                tables.matching(asked.composition),
                tables.matching(asked.elements),
                tables.matching(asked.words),
                [] if asked.elements else tables.named_in_part(text),
            )
        return list(dict.fromkeys([pk for found in ranked for pk in sorted(found)]))

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if self.path:
            # It holds the database's words, so nobody may read it who may not read those.
            with suppress(OSError):
                self.path.touch(Path(self._database.path or "").stat().st_mode & 0o777 | 0o600)
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as index, index:
                yield index
            return
        # With no name, SQLite makes a temporary file, which goes when the process does.
        if not self._temporary:
            self._temporary = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, self._temporary.close)
        with self._temporary as index:
            yield index


class _Tables:
    """One run's part of the index. Lists pass as JSON, for the reason given in `id_lists`."""

    def __init__(self, index: sqlite3.Connection, run_id: int) -> None:
        self._index = index
        # Each entry's item, or 0 if it is gone. Joining to `entries` would take ten times as long.
        self._pks = array("q")
        self._state, self._entries, self._words = (
            f"{name}_{_VERSION}_{run_id}" for name in ("state", "entries", "words")
        )

    def update(self, database: Database, run: RunRecord, state: str) -> None:
        """Each read is short, since without a write-ahead log a reader holds up the scoring."""
        execute = self._index.execute
        execute("BEGIN IMMEDIATE")
        execute(f"CREATE TABLE IF NOT EXISTS {self._state} (state, design, pks)")
        stored, design, pks = execute(f"SELECT * FROM {self._state}").fetchone() or (None,) * 3
        if stored == state:
            self._pks = array("q", pks or b"")
            return
        if design != _digest(run.design):
            self._start_over()
        with database.read() as connection:
            stamps = _stamps(connection, run.id)
        known = dict(
            self._list(f"SELECT json_group_array(json_array(pk, stamp)) FROM {self._entries}")
        )
        # SQLite 3.34 cannot delete words whose text it has not kept. With no entry, they find
        # nothing, and an entry's number is never used again.
        gone = [pk for pk, stamp in known.items() if stamps.get(pk) != stamp]
        execute(
            f"DELETE FROM {self._entries} WHERE pk IN (SELECT value FROM json_each(?))",
            [json.encode(gone).decode()],
        )
        for part in chunked(sorted(pk for pk in stamps if known.get(pk) != stamps[pk]), 500):
            with database.read() as connection:
                texts = _texts(connection, part)
            if texts:
                self._add(texts, stamps)
        self._pks = self._pks_by_number()
        execute(f"DELETE FROM {self._state}")
        row = state, _digest(run.design), self._pks.tobytes()
        execute(f"INSERT INTO {self._state} VALUES (?, ?, ?)", row)

    def matching(self, query: str | None) -> list[int]:
        found = f"SELECT json_group_array(rowid) FROM {self._words} WHERE {self._words} MATCH ?"
        numbers = self._list(found, query) if query else []
        return list(filter(None, map(self._pks.__getitem__, numbers)))

    def has(self, query: str) -> bool:
        found = f"SELECT 1 FROM {self._words} WHERE {self._words} MATCH ? LIMIT 1"
        return bool(self._index.execute(found, [query]).fetchone())

    def named(self, item_id: str) -> list[int]:
        query = f"SELECT json_group_array(pk) FROM {self._entries} WHERE item_id = ?"
        return self._list(query, item_id)

    def named_in_part(self, text: str) -> list[int]:
        query = f"SELECT json_group_array(pk) FROM {self._entries} WHERE instr(names, ?)"
        return self._list(query, part) if (part := plain(text).lower().strip()) else []

    def _pks_by_number(self) -> "array[int]":
        pks = dict(
            self._list(f"SELECT json_group_array(json_array(number, pk)) FROM {self._entries}")
        )
        last = self._list(
            "SELECT json_group_array(seq) FROM sqlite_sequence WHERE name = ?", self._entries
        )
        return array("q", (pks.get(number, 0) for number in range(max(last, default=0) + 1)))

    def _list(self, query: str, *values: str) -> list[Any]:
        return json.decode(self._index.execute(query, values).fetchone()[0], type=list)

    def _start_over(self) -> None:
        for statement in (
            f"DROP TABLE IF EXISTS {self._entries}",
            f"DROP TABLE IF EXISTS {self._words}",
            f"""CREATE TABLE {self._entries}
                (number INTEGER PRIMARY KEY AUTOINCREMENT, pk, stamp, item_id, names)""",
            f"CREATE INDEX {self._entries}_by_id ON {self._entries} (item_id)",
            f"""CREATE VIRTUAL TABLE {self._words} USING fts5
                (text, content='', columnsize=0, tokenize=ascii)""",
        ):
            self._index.execute(statement)

    def _add(self, texts: list[Any], stamps: dict[int, str]) -> None:
        entries, documents = list[Any](), list[str]()
        for pk, item_id, formula, *words in texts:
            entries += [pk, stamps[pk], item_id, plain(f"{item_id}\n{formula or ''}").lower()]
            documents.append(document(item_id, formula, words))
        marks = ",".join(["(NULL, ?, ?, ?, ?)"] * len(documents))
        last = self._index.execute(f"INSERT INTO {self._entries} VALUES {marks}", entries).lastrowid
        numbered = enumerate(documents, (last or 0) - len(documents) + 1)
        marks = ",".join(["(?, ?)"] * len(documents))
        self._index.execute(
            f"INSERT INTO {self._words} (rowid, text) VALUES {marks}",
            [value for pair in numbered for value in pair],
        )


def _state_of(connection: Connection, run: RunRecord) -> str:
    """Give a state that is quick to read, and that every import, retry or score changes."""
    by_status = select(items.c.status, func.count(), func.sum(items.c.id))
    by_status = by_status.where(items.c.status.in_(["pending", "failed"])).group_by(items.c.status)
    inputs = select(sources.c.id, sources.c.digest)
    paid = select(costs.c.calls, costs.c.cached_calls)
    found = (connection.execute(q.filter_by(run_id=run.id)) for q in (by_status, inputs, paid))
    return _digest([run.created_at, run.design, [sorted(map(repr, rows)) for rows in found]])


def _stamps(connection: Connection, run_id: int) -> dict[int, str]:
    """Give each item a text that changes when its words do."""
    scores = explanations.c.n_scored, explanations.c.mean_p
    query = select(items.c.id, items.c.item_id, items.c.fingerprint, items.c.status, *scores)
    query = query.outerjoin_from(items, explanations).where(items.c.run_id == run_id)
    return {row[0]: _digest(row) for row in id_lists.rows(connection, query)}


def _texts(connection: Connection, pks: list[int]) -> list[Any]:
    """Give each item's row id, own id, formula and explanation, and then its rules."""
    texts = defaultdict(list)
    of_items = select(claims.c.explanation_id, rules.c.text).join_from(claims, rules)
    for pk, rule in id_lists.rows(connection, of_items.where(claims.c.explanation_id.in_(pks))):
        texts[pk].append(rule)
    explanation = func.coalesce(explanations.c.text, items.c.explanation, "")
    query = select(items.c.id, items.c.item_id, items.c.formula, explanation)
    query = query.outerjoin_from(items, explanations).where(items.c.id.in_(pks))
    return sorted(row + texts[row[0]] for row in id_lists.rows(connection, query))


def _digest(value: Any) -> str:
    return blake2b(json.encode(value), digest_size=6).hexdigest()
