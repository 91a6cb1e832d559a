"""Whether two runs have pending work that would make the same calls."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, Select, func, intersect, select

from whyscore.method.design import MODELS, Design
from whyscore.store.runs import SCORE, RunRecord
from whyscore.store.schema import items, units

# What a model predicts and explains from.
_SUBJECT = func.coalesce(items.c.description, items.c.formula, items.c.prompt_cells)


def share_work(connection: Connection, one: RunRecord, other: RunRecord) -> bool:
    for task in set(one.options.tasks) & set(other.options.tasks):
        for inputs in _inputs_asked_alike(task, one.design, other.design):
            each = (inputs.filter_by(run_id=run.id, status="pending") for run in (one, other))
            if connection.execute(intersect(*each).limit(1)).first():
                return True
    return False


def _inputs_asked_alike(task: str, one: Design, other: Design) -> Iterator[Select[Any]]:
    """Give queries for the inputs from which both designs would make some call alike."""
    alike = {
        role
        for role in MODELS
        if replace(one.endpoints[role], base_url=None)
        == replace(other.endpoints[role], base_url=None)
    }
    if task != SCORE:
        if alike & {"model", "judge_model"}:
            yield select(units.c.input).filter_by(task=task)
        return
    if "model" in alike and one.method.draw == other.method.draw:
        yield select(items.c.explanation).where(items.c.explanation.is_not(None))
    if alike & {"predict_model", "explain_model"}:
        unexplained = items.c.explanation.is_(None), _SUBJECT.is_not(None)
        yield select(_SUBJECT).select_from(items).where(*unexplained)
