"""A run's items with their predictions reversed."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from whyscore.method.items import Item
from whyscore.store.items import stored_from
from whyscore.store.schema import items, predictions

_OPPOSITE = {"P": "U", "U": "P"}
PREDICTION = func.coalesce(items.c.prediction, predictions.c.prediction)
# What an explanation is written from.
ABOUT = func.coalesce(items.c.description, items.c.formula, "").concat(
    func.coalesce(items.c.prompt_cells, "")
)


def opposite_model(run: str) -> str:
    """Give the `prediction_model` of a run's reversed items."""
    return f"the opposite of {run}"


def can_be_opposed(connection: Connection, run_id: int) -> bool:
    """Tell whether some item has a prediction, and something to write an explanation from."""
    query = select(items.c.id).select_from(items.outerjoin(predictions))
    query = query.where(items.c.run_id == run_id, PREDICTION.is_not(None), ABOUT != "")
    return connection.scalar(query.limit(1)) is not None


def opposite_items(connection: Connection, source_id: int, run: str) -> Iterator[Item]:
    """Give a source's items with the other prediction, and their explanations to be written."""
    query = select(predictions.c.item_id, predictions.c.prediction).join(items)
    found = connection.execute(query.where(items.c.source_id == source_id))
    made = {row.item_id: row.prediction for row in found}
    for stored in stored_from(connection, source_id):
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
            prediction_model=opposite_model(run),
            explanation=None,
            explanation_model=None,
            problem=problem,
        )
