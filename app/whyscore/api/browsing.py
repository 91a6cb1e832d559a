"""Lists and searches of a run's explanations, and the views that a query can use."""

from typing import Any

from whyscore.store import browsing
from whyscore.store.browsing import Filters, Page, Sort
from whyscore.store.database import Database
from whyscore.store.runs import get_run
from whyscore.store.search_index import SearchIndex
from whyscore.store.user_queries import views_of

__all__ = ["Browser", "Sort"]


class Browser:
    """One database's lists, with its search index."""

    def __init__(self, database: Database) -> None:
        self._database, self.index = database, SearchIndex(database)

    def filters(self, run: str, q: str | None = None, **others: Any) -> Filters:
        return Filters(found=self.index.find(run, q) if q and q.strip() else None, **others)

    def page(self, run: str, filters: Filters, **order: Any) -> Page:
        with self._database.read() as connection:
            return browsing.browse(connection, get_run(connection, run).id, filters, **order)

    def views(self) -> dict[str, list[str]]:
        with self._database.read() as connection:
            return views_of(connection)
