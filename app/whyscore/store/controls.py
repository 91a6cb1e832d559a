"""What controls read of a run: its rules, and its items with their predictions reversed."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, Row, Subquery, case, func, select

from whyscore.method.items import Item
from whyscore.store.items import walk
from whyscore.store.schema import checks, claims, explanations, items, predictions, rules

_OPPOSITE = {"P": "U", "U": "P"}
_PREDICTION = func.coalesce(items.c.prediction, predictions.c.prediction)
# What an explanation is written from.
_ABOUT = func.coalesce(items.c.description, items.c.formula, "").concat(
    func.coalesce(items.c.prompt_cells, "")
)


def scored_rules(connection: Connection, run_id: int) -> Iterator[str]:
    """Each distinct rule that has a belief."""
    joined = items.join(claims, claims.c.explanation_id == items.c.id).join(rules).join(checks)
    query = select(rules.c.text).select_from(joined).distinct()
    query = query.where(items.c.run_id == run_id, checks.c.subject == "rule")
    return iter(connection.scalars(query.execution_options(yield_per=1000)))


def can_be_opposed(connection: Connection, run_id: int) -> bool:
    """Whether some item has a prediction, and something to write an explanation from."""
    query = select(items.c.id).select_from(items.outerjoin(predictions))
    query = query.where(items.c.run_id == run_id, _PREDICTION.is_not(None), _ABOUT != "")
    return connection.scalar(query.limit(1)) is not None


def opposite_items(connection: Connection, source_id: int, run: str) -> Iterator[Item]:
    """A source's items with the other prediction and no explanation, so that one is written."""
    query = select(predictions.c.item_id, predictions.c.prediction).join(items)
    found = connection.execute(query.where(items.c.source_id == source_id))
    made = {row.item_id: row.prediction for row in found}
    for stored in walk(connection, items.c.source_id == source_id):
        item = stored.item
        prediction = item.prediction or made.get(stored.pk)
        problem = item.problem
        if not problem and not (item.description or item.formula or item.prompt_cells):
            problem = "nothing to explain"
        elif not problem and not prediction:
            problem = "no prediction to reverse"
        yield replace(
            item,
            prediction=prediction and _OPPOSITE[prediction],
            prediction_score=None,
            prediction_model=f"the opposite of {run}",
            explanation=None,
            explanation_model=None,
            problem=problem,
        )


def opposite_pairs(connection: Connection, run_id: int, control_id: int) -> list[Row[Any]]:
    """Each item that is scored both ways. One that was edited after the control was made is not."""

    def side(of: int) -> Subquery:
        columns = items.c.item_id, _ABOUT.label("about"), _PREDICTION.label("prediction")
        p, is_bound = checks.c.p, checks.c.one_sided
        bounds = (
            func.avg(case((p < 0.5, p), else_=0.0) * is_bound).label("down"),
            func.avg(case((p >= 0.5, 1 - p), else_=0.0) * is_bound).label("up"),
            func.sum(is_bound).label("one_sided"),
        )
        scores = items.join(explanations).join(claims).join(rules).join(checks)
        return (
            select(*columns, explanations.c.mean_p, explanations.c.model, *bounds)
            .select_from(scores.outerjoin(predictions, predictions.c.item_id == items.c.id))
            .where(items.c.run_id == of, explanations.c.mean_p.is_not(None))
            .where(checks.c.subject == "rule")
            .group_by(items.c.id, explanations.c.item_id, predictions.c.item_id)
            .subquery()
        )

    own, other = side(run_id), side(control_id)
    same = (own.c.item_id == other.c.item_id) & (own.c.about == other.c.about)
    query = select(
        own.c.prediction,
        own.c.mean_p,
        own.c.model,
        other.c.mean_p.label("opposite_p"),
        other.c.model.label("opposite_model"),
        # How far one-sided scores could move the first mean less the second.
        (own.c.down + other.c.up).label("down"),
        (own.c.up + other.c.down).label("up"),
        (own.c.one_sided + other.c.one_sided).label("one_sided"),
    ).join_from(own, other, same & (own.c.prediction != other.c.prediction))
    return list(connection.execute(query.order_by(own.c.item_id)))
