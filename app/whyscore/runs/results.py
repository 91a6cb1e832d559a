"""Reading a database: statuses, explanations, queries and exports. Nothing here makes a call."""

import itertools
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from whyscore.exports import files
from whyscore.store import browsing, copying, items, queries, runs, status
from whyscore.store.browsing import Sort
from whyscore.store.database import Database
from whyscore.store.queries import Table
from whyscore.store.search_index import SearchIndex
from whyscore.store.status import RunStatus
from whyscore.store.user_queries import user_query, views_of
from whyscore.wording import storable


class Results:
    """The runs in one database. Without a name, `run` means the only one."""

    def __init__(self, database: Database | str) -> None:
        self.database = database if isinstance(database, Database) else Database(database).open()
        self.index = SearchIndex(self.database)

    def name_of(self, run: str | None) -> str:
        with self.database.read() as connection:
            return runs.get_run(connection, run).name

    def statuses(self, run: str | None = None) -> list[RunStatus]:
        """Give the status of the named run, or of all."""
        return status.statuses(self.database, run)

    def status_page(self, offset: int, limit: int) -> tuple[int, list[RunStatus]]:
        return status.status_page(self.database, offset, limit)

    def explanations(self, item: str, run: str | None) -> list[dict[str, Any]]:
        """Give the explanations with this id or formula, in the named run or in any."""
        with self.database.read() as connection:
            return queries.find_explanations(connection, storable(item), run and storable(run))

    def structure(self, run: str, item_id: str) -> str | None:
        with self.database.read() as connection:
            return queries.structure_of(connection, run, item_id)

    def filters(self, run: str, search: str | None = None, **others: Any) -> browsing.Filters:
        """Give the filters, with the search carried out."""
        found = self.index.find(run, search) if search and search.strip() else None
        return browsing.Filters(found=found, **others)

    def browse(
        self, run: str, *, offset: int, limit: int, sort: Sort, descending: bool, **filters: Any
    ) -> browsing.Page:
        chosen = self.filters(run, **filters)
        with self.database.read() as connection:
            run_id = runs.get_run(connection, run).id
            return browsing.browse(connection, run_id, chosen, offset, limit, sort, descending)

    def views(self) -> dict[str, list[str]]:
        with self.database.read() as connection:
            return views_of(connection)

    def first_scored(self, run: str) -> str:
        with self.database.read() as connection:
            return items.first_scored(connection, run) or ""

    def free_name(self, like: str) -> str:
        """Give a name that no run has yet."""
        with self.database.read() as connection:
            taken = {run.name for run in runs.all_runs(connection)}
        return next(new for n in itertools.count(2) if (new := f"{like}-{n}") not in taken)

    def query(self, sql: str) -> AbstractContextManager[Table]:
        return user_query(self.database, sql)

    def export(
        self, path: Path, run: str | None, level: str, usual: str | None, overwrite: bool
    ) -> int | None:
        """Give the rows written, or None for a copy. `usual` is the run that settings name."""
        return files.export(
            self.database,
            path,
            run if files.is_copy(path) else run or usual,
            level,
            overwrite=overwrite,
        )

    def copy_to(self, target: str) -> tuple[str, dict[str, int]]:
        """Give the target's name without its password, and the rows of each table."""
        into = Database(target).open(create=True)
        return into.label, copying.copy_rows(self.database, into)
