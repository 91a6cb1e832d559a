"""The names that servers gave to a run's models."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from whyscore.store import bulk
from whyscore.store.runs import lock_row
from whyscore.store.schema import checks, claims, items, rules, served_models

_SET = "ON CONFLICT (run_id, model, served_model) DO UPDATE SET accepted = excluded.accepted"
_SAMPLE = 50  # claims


class Clash(NamedTuple):
    """The model and name that a new name is at odds with."""

    model: str
    name: str
    # It is no longer accepted either, since nothing shows which of two models the server has.
    revoked: bool = False


def names(connection: Connection, run_id: int, *, accepted: bool) -> set[tuple[str, str]]:
    """Give each model that was asked for, with a name that it was served under."""
    query = select(served_models).filter_by(run_id=run_id, accepted=int(accepted))
    return {(row.model, row.served_model) for row in connection.execute(query)}


def admit(
    connection: Connection, run_id: int, model: str, name: str, others: Collection[str]
) -> Clash | None:
    """Record a name, as accepted if it is the model's first and none of the `others` has it."""
    lock_row(connection, run_id)  # Workers decide in turn.
    if (model, name) in (accepted := names(connection, run_id, accepted=True)):
        return None
    clashes = [Clash(*pair) for pair in sorted(accepted) if pair[0] == model] or [
        Clash(other, name, revoked=not name.startswith(other))
        for other in sorted(others)
        if (other, name) in accepted
    ]
    rows = [(run_id, model, name, int(not clashes))]
    rows += [(run_id, clash.model, name, 0) for clash in clashes if clash.revoked]
    bulk.insert(connection, "served_models (run_id, model, served_model, accepted)", rows, _SET)
    return next(iter(clashes), None)


def accept(connection: Connection, run_id: int) -> None:
    connection.execute(update(served_models).filter_by(run_id=run_id).values(accepted=1))


def some_answers(connection: Connection, run_id: int) -> list[tuple[str, str]]:
    """Give the model and text of a few replies behind the run's scores."""
    joined = items.join(claims, claims.c.explanation_id == items.c.id).join(rules).join(checks)
    scored = items.c.run_id == run_id, items.c.status == "scored"
    query = select(rules.c.call_id, checks.c.call_id).select_from(joined).where(*scored)
    ids = {call_id for row in connection.execute(query.limit(_SAMPLE)) for call_id in row}
    found = bulk.among(connection, "SELECT model, reply FROM calls WHERE id IN {}", ids)
    return [(row.model, row.reply) for row in found]
