"""Conditions on some sets of compounds: building their tables, and reading values from them."""

import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import duckdb

from whyscore.properties import evaluation
from whyscore.properties.conditions import Catalog, ConditionError
from whyscore.properties.evaluation import Job, Selection
from whyscore.properties.named import quoted
from whyscore.properties.tables import REFERENCE, Part, Problem, build
from whyscore.store.database import Database

_FEW_ROWS = 200  # up to which it is quicker to ask for them alone
_KEYS = {"elements": "element", "sites": "element", "bonds": "element_1 || '–' || element_2"}
_LONGEST_FACTS = 500


class Workbench(ExitStack):
    """`database` caches what is measured of structures, each of which may take `seconds`."""

    def __init__(self, catalog: Catalog, database: Database, seconds: float) -> None:
        super().__init__()
        self.catalog, self._database, self._seconds = catalog, database, seconds

    def __enter__(self) -> Self:
        self._root = self.enter_context(tempfile.TemporaryDirectory(prefix="whyscore-"))
        self._pool = self.enter_context(evaluation.workers())
        return self

    def build(self, parts: Mapping[str, Part]) -> list[Problem]:
        """Replace the sets of compounds. The one named REFERENCE says what is usual."""
        self.folder = Path(tempfile.mkdtemp(dir=self._root))
        return build(parts, self.catalog, self.folder, self._database, self._seconds)

    def faults(self, conditions: Collection[str]) -> dict[str, str]:
        """Give why each of these cannot run, if that shows before anything is measured."""
        if conditions:
            self.build({REFERENCE: Part([], ())})
        found = self.values(REFERENCE, conditions)
        return {sql: cause for sql, cause in found.items() if isinstance(cause, str)}

    def needs(self, conditions: Iterable[str]) -> set[str]:
        found = {"formula"}
        for sql in conditions:
            if not self._fault(sql):
                found |= self.catalog.needs(sql)
        return found

    def _fault(self, sql: str) -> str | None:
        try:
            self.catalog.query(sql)
        except ConditionError as error:
            return str(error)
        return None

    def values(
        self, part: str, conditions: Iterable[str], rows: Mapping[str, Sequence[int]] | None = None
    ) -> dict[str, Selection | str]:
        """Give each condition's values, or why it failed. With `rows`, others may be unknown."""
        found: dict[str, Selection | str] = {}
        jobs = {}
        for sql in dict.fromkeys(conditions):
            if fault := self._fault(sql):
                found[sql] = fault
            else:
                some = rows[sql] if rows and len(rows[sql]) <= _FEW_ROWS else None
                jobs[sql] = Job(self.catalog.query(sql), self.folder / part, some)
        return found | dict(zip(jobs, evaluation.evaluate(self._pool, jobs.values()), strict=True))

    def facts(
        self, part: str, columns: Collection[tuple[str, str]], ids: Collection[str]
    ) -> dict[str, str]:
        """Give, by id, the values of some columns in words."""
        found: dict[str, list[str]] = {each: [] for each in ids}
        with duckdb.connect() as duck:
            for table, known in self.catalog.tables.items():
                names = [
                    n
                    for n in known
                    if (table, n) in columns and n != "id" and not n.startswith("element")
                ]
                if table == "compounds":
                    names = [*{"charges" if n == "charge_balance" else n: 0 for n in names}]
                if not (names or (table, "id") in columns):
                    continue
                listed = ", ".join(["id", _KEYS.get(table, "''"), *map(quoted, names)])
                query = f"SELECT {listed} FROM read_parquet(?) WHERE id IN (SELECT unnest(?))"
                path = str(self.folder / part / f"{table}.parquet")
                for item, key, *cells in duck.execute(query, [path, list(ids)]).fetchall():
                    said = ", ".join(_said(*pair) for pair in zip(names, cells, strict=True))
                    found[item].append(": ".join(filter(None, (key, said))))
        joined = {item: "; ".join(dict.fromkeys(said)) for item, said in found.items()}
        return {
            i: t if len(t) <= _LONGEST_FACTS else f"{t[:_LONGEST_FACTS]}…"
            for i, t in joined.items()
        }


def _said(name: str, cell: object) -> str:
    if name == "charges" and cell:
        return str(cell)
    if isinstance(cell, list):
        cell = " ".join(f"{each}×{cell.count(each)}" for each in dict.fromkeys(cell))
    if isinstance(cell, bool):
        cell = "yes" if cell else "no"
    value = "unknown" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else cell
    return f"{name.replace('_', ' ')} {value}"
