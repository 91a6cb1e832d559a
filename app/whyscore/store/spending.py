"""What a run has paid, and what it has set aside for calls that may yet be billed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, structs
from sqlalchemy import Connection, func, select, update

from whyscore.method.calls import Reply
from whyscore.store import bulk
from whyscore.store.runs import lock_row
from whyscore.store.schema import batches, calls, costs, runs


class _Total(Struct, gc=False):
    """What to add to a row of `costs`."""

    calls: int = 0
    cached_calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0


_TARGET = f"costs (run_id, model, {', '.join(_Total.__struct_fields__)})"
_ADD = "ON CONFLICT (run_id, model) DO UPDATE SET " + ", ".join(
    f"{n} = costs.{n} + excluded.{n}" for n in _Total.__struct_fields__
)
_RECENT_CALLS = 5000


def _add(connection: Connection, run_id: int, totals: Mapping[str, _Total]) -> None:
    rows = [(run_id, model, *structs.astuple(totals[model])) for model in sorted(totals)]
    bulk.insert(connection, _TARGET, rows, _ADD)


def count(
    connection: Connection, run_id: int, paid: Iterable[tuple[str, Reply, float | None]]
) -> None:
    """Add calls, each as its model, reply and cost."""
    totals: dict[str, _Total] = defaultdict(_Total)
    for model, reply, cost in paid:
        total = totals[model]
        total.calls += 1
        total.unpriced_calls += cost is None
        total.input_tokens += reply.input_tokens
        total.output_tokens += reply.output_tokens
        total.cost_usd += cost or 0.0
    _add(connection, run_id, totals)


def models_paid(connection: Connection, run_id: int) -> set[str]:
    paid = select(costs.c.model).filter_by(run_id=run_id).where(costs.c.calls > 0)
    return set(connection.scalars(paid))


def overrun(connection: Connection, run_id: int) -> float:
    """Give the cost of the run's dearest recent call that was billed past its output cap."""
    first = select(func.max(calls.c.id) - _RECENT_CALLS).correlate(None).scalar_subquery()
    dearest = select(func.max(calls.c.cost_usd)).filter_by(run_id=run_id)
    beyond = calls.c.output_tokens > calls.c.max_tokens
    return connection.scalar(dearest.where(calls.c.id > first, beyond)) or 0.0


def count_reuses(connection: Connection, run_id: int, used: Mapping[str, Sequence[int]]) -> None:
    """Count the cached calls that this run used and another paid for. Each counts once."""
    for model, call_ids in sorted(used.items()):
        rows = [(run_id, call_id) for call_id in sorted(set(call_ids))]
        if new := bulk.insert_new(connection, "reuses (run_id, call_id)", rows):
            _add(connection, run_id, {model: _Total(cached_calls=new)})


def price_unpriced(
    connection: Connection, run_id: int, prices: Mapping[str, tuple[float, float]]
) -> None:
    """A price given late counts for the earlier calls too, or a ceiling would not cover them."""
    unpriced = select(costs.c.model).filter_by(run_id=run_id).where(costs.c.unpriced_calls > 0)
    for model in prices.keys() & set(connection.scalars(unpriced)):
        read, written = prices[model]
        same = {"run_id": run_id, "model": model}
        cost = (calls.c.input_tokens * read + calls.c.output_tokens * written) / 1e6
        halved = cost / (1 + calls.c.batch)
        connection.execute(update(calls).filter_by(**same, cost_usd=None).values(cost_usd=halved))
        total = select(func.sum(calls.c.cost_usd)).filter_by(**same).scalar_subquery()
        connection.execute(update(costs).filter_by(**same).values(cost_usd=total, unpriced_calls=0))


def spent(connection: Connection, run_id: int) -> float:
    return connection.scalar(select(func.sum(costs.c.cost_usd)).filter_by(run_id=run_id)) or 0.0


def has_replies(connection: Connection, run_id: int) -> bool:
    """Tell whether the run has a reply, or a batch that may bring one."""
    return bool(
        connection.scalar(select(costs.c.model).filter_by(run_id=run_id))
        or connection.scalar(select(batches.c.id).filter_by(run_id=run_id, closed=0))
    )


def set_aside(connection: Connection, run_id: int) -> float:
    """Give dollars that count against the ceiling beside those spent, since they may be billed."""
    for_calls = connection.scalar(select(runs.c.held_usd).filter_by(id=run_id))
    in_batches = select(func.sum(batches.c.held_usd)).filter_by(run_id=run_id, closed=0)
    # Rounded, since a sum of floats may not come back to exactly zero.
    return max(round((for_calls or 0.0) + (connection.scalar(in_batches) or 0.0), 12), 0.0)


def free(connection: Connection, run_id: int) -> float:
    """Give dollars under the ceiling that nobody has spent or set aside. Locks the run's row."""
    if (ceiling := lock_row(connection, run_id).spec.max_cost) is None:
        return float("inf")
    return ceiling - spent(connection, run_id) - set_aside(connection, run_id)


def lease(connection: Connection, run_id: int, need: float, want: float, have: float) -> float:
    """Set aside at least `need` for one process, or nothing if that would pass the ceiling.

    A killed process never returns its lease, since its calls in flight may be billed. So beyond
    one call, a lease stays under a quarter of what is left.
    """
    left = free(connection, run_id)
    amount = min(want, (left + have) / 4 - have)
    amount = max(amount, need) if need else amount
    if amount <= 0 or amount > left:
        return 0.0
    hold(connection, run_id, amount)
    return amount


def hold(connection: Connection, run_id: int, amount: float) -> None:
    connection.execute(update(runs).filter_by(id=run_id).values(held_usd=runs.c.held_usd + amount))
