"""A run's status, with what only the server that works on it knows."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from whyscore.engine.progress import Delay
from whyscore.store import items, runs, schema
from whyscore.store.status import RunStatus


@dataclass(kw_only=True)
class Pilot:
    """The input that a run is a sample of, and how to read it again to score the rest."""

    rows: int
    files: list[str]
    # False for files that were given on the command line. Only there can the run grow.
    uploaded: bool
    column: dict[str, str]
    encoding: str | None


@dataclass(kw_only=True)
class ServedStatus(RunStatus):
    """What the HTTP API gives for a run. `state` stays "running" while it waits or is pausing."""

    # It sends no more calls, and is waiting for those in flight.
    pausing: bool
    delay: Delay | None
    # Read or written by its embedded model since the server started, while it is at work.
    embedded_tokens: int
    pilot: Pilot | None
    # The study that a button has set to work, when the last such ended, and why it failed.
    studying: str | None
    studied_at: float | None
    study_error: str | None
    # Whether it holds the explanations that were scored one at a time.
    singles: bool
    server_max_cost: float | None
    # The same as `warnings` and `stop_message`, with the page's controls in place of flags.
    page_warnings: list[str]
    page_stop_message: str | None
    # The two classes, defined for a reader.
    classes_mean: str


def pilot_of(connection: Connection, status: RunStatus) -> Pilot | None:
    run = runs.get_run(connection, status.run)
    sampled = {n: each for n, each in items.sources_of(connection, run.id).items() if each.cells}
    if not sampled:
        return None
    taken = connection.scalar(select(func.count()).where(schema.items.c.source_id.in_(sampled)))
    offered = sum(n for source in sampled.values() for n in (source.cells or {}).values())
    if (rest := offered - (taken or 0)) <= 0:
        return None
    return Pilot(
        rows=status.items + rest,
        files=[source.name for source in sampled.values()],
        uploaded=all(source.key.startswith("upload:") for source in sampled.values()),
        column=run.spec.reading.column,
        encoding=run.spec.reading.encoding,
    )
