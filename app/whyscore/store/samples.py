"""How a run's rows were chosen, which decides whether figures can be reweighted to the input."""

from typing import Literal

import msgspec
from sqlalchemy import Connection, func, select

from whyscore.store.findings import load_finding, save_finding
from whyscore.store.items import sources_of
from whyscore.store.schema import items

Cause = Literal["matched", "limit", "mixed"]
_KIND = "sample"


class Sampling(msgspec.Struct):
    """It is kept for a run that has been given --sample."""

    # The cells whose rows are no random sample of the input's, each with the cause.
    not_random: dict[str, Cause] = {}
    # The arguments of `score` that read the same input again. Empty if none can, as for an upload.
    arguments: list[str] = []


def cell_counts(connection: Connection, run_id: int) -> dict[str, int]:
    cell = items.c.prediction, items.c.label
    query = select(*cell, func.count()).where(items.c.run_id == run_id).group_by(*cell)
    return {f"{p or ''}/{label or ''}": n for p, label, n in connection.execute(query)}


def load_sampling(connection: Connection, run_id: int) -> Sampling:
    if stored := load_finding(connection, run_id, _KIND):
        return msgspec.convert(stored, Sampling)
    # A database of format 0001 has no record. Files that were read together share their digest.
    sources = sources_of(connection, run_id).values()
    if any(each.cells for each in sources) and len({each.digest for each in sources}) > 1:
        return Sampling(dict.fromkeys(cell_counts(connection, run_id), "mixed"))
    return Sampling()


def save_sampling(connection: Connection, run_id: int, sampling: Sampling) -> None:
    save_finding(connection, run_id, _KIND, msgspec.to_builtins(sampling))
