"""What controls read of a run: its rules, and its items beside those of an opposite run."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, Subquery, case, func, select

from whyscore.store.opposites import ABOUT, PREDICTION
from whyscore.store.schema import checks, claims, explanations, items, predictions, rules


def scored_rules(connection: Connection, run_id: int) -> Iterator[str]:
    """Give each distinct rule that has a belief."""
    joined = items.join(claims, claims.c.explanation_id == items.c.id).join(rules).join(checks)
    query = select(rules.c.text).select_from(joined).distinct()
    query = query.where(items.c.run_id == run_id, checks.c.subject == "rule")
    return iter(connection.scalars(query.execution_options(yield_per=1000)))


def opposite_pairs(connection: Connection, run_id: int, control_id: int) -> list[Row[Any]]:
    """Give each item that is scored both ways, and not edited since the control was made."""

    def side(of: int) -> Subquery:
        columns = items.c.item_id, ABOUT.label("about"), PREDICTION.label("prediction")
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
