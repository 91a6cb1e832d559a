"""A task made from one function. Every task but scoring is one."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

from whyscore.method.calls import Deferred, Failed
from whyscore.method.steps import Steps
from whyscore.store import units
from whyscore.store.runs import RunRecord, lock_row

Input = TypeVar("Input")


@dataclass
class UnitTask(Generic[Input]):
    """A task whose inputs and results are kept as JSON in the table `units`."""

    name: str
    input_type: type[Input]
    # Lets `Failed` and `Deferred` pass: the first fails the unit, the second leaves it pending.
    work: Callable[[Input, Steps], Awaitable[object]]
    # Called in the transaction that leaves no unit pending, whichever process that is in.
    conclude: Callable[[Connection, RunRecord], None] | None = None
    nouns: str = "rules"

    def load(self, connection: Connection, pks: Sequence[int]) -> list[units.Unit]:
        return units.pending_among(connection, pks, self.input_type)

    async def run(self, given: Input, steps: Steps) -> units.Outcome:
        try:
            return units.Outcome(value=await self.work(given, steps))
        except Failed as failure:
            return units.Outcome(reason=failure.reason, detail=failure.detail)
        except Deferred:
            return units.Outcome(waiting=True)

    def save(
        self, connection: Connection, run: RunRecord, finished: Sequence[units.Finished]
    ) -> None:
        # Workers save in turn, or two could each take the other's last units for pending.
        lock_row(connection, run.id)
        units.save(connection, run.id, finished)
        if self.conclude and not units.pending_ids(connection, run.id, self.name, limit=1):
            self.conclude(connection, run)
