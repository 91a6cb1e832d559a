"""Scoring, the task whose units are a run's items."""

from collections.abc import Sequence

from sqlalchemy import Connection

from whyscore.method.chain import score_item
from whyscore.method.items import Item
from whyscore.method.results import ItemResult
from whyscore.method.steps import Steps
from whyscore.store import items, results
from whyscore.store.runs import SCORE, RunRecord
from whyscore.store.units import Finished, Unit


class Scoring:
    """Takes each item through the method's chain, and stores its claims, rules and beliefs."""

    name, nouns = SCORE, "items"

    def load(self, connection: Connection, pks: Sequence[int]) -> list[Unit]:
        return [Unit(stored.pk, stored.item) for stored in items.pending_among(connection, pks)]

    async def run(self, given: Item, steps: Steps) -> ItemResult:
        return await score_item(given, steps)

    def save(self, connection: Connection, run: RunRecord, finished: Sequence[Finished]) -> None:
        results.save_results(connection, run.id, run.design, finished)
