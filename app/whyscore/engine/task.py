"""What the engine needs to know about a kind of paid work."""

from collections.abc import Sequence
from typing import Any, Protocol

from sqlalchemy import Connection

from whyscore.method.results import RowState
from whyscore.method.steps import Steps
from whyscore.store.runs import RunRecord
from whyscore.store.units import Finished, Unit


class Task(Protocol):
    """One kind of paid work, done on units that do not depend on each other."""

    name: str
    # What users call its units, in the plural.
    nouns: str

    def load(self, connection: Connection, pks: Sequence[int]) -> list[Unit]:
        """Give those of these units that are pending."""

    async def run(self, given: Any, steps: Steps) -> RowState:
        """Work on one unit's input. It does no I/O but through `steps`, so it can be replayed."""

    def save(self, connection: Connection, run: RunRecord, finished: Sequence[Finished]) -> None:
        """Store results. It may get a unit twice, or none at all."""
