"""One page of a run's explanations, sorted, filtered or searched."""

from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, column, func, or_, select, text

from whyscore.store.schema import explanations, items, predictions

Sort = Literal["input", "formula", "prediction_score", "n_claims", "mean_p", "min_p"]

_PREDICTION = func.coalesce(items.c.prediction, predictions.c.prediction)
_COLUMNS: dict[str, ColumnElement[Any]] = {
    **{name: items.c[name] for name in ("item_id", "formula", "label", "status", "reason")},
    "prediction": _PREDICTION,
    "prediction_score": func.coalesce(items.c.prediction_score, predictions.c.score),
    **{name: explanations.c[name] for name in ("n_claims", "mean_p", "min_p")},
}

# Without the index hint, SQLite reads each score from the table, and every text with it.
_SCORES = (
    text("SELECT * FROM explanations INDEXED BY ix_explanations_scores")
    .columns(*map(column, explanations.c.keys()))
    .subquery()
)


class Page(Struct):
    """The rows of one page, and where the next page starts."""

    items: list[dict[str, Any]]
    # None for a search, which would have to read every text to know.
    total: int | None
    next_offset: int | None


def browse(
    connection: Connection,
    run_id: int,
    *,
    offset: int,
    limit: int,
    sort: Sort,
    descending: bool,
    search: str | None,
    **equal: str | None,
) -> Page:
    where = [items.c.run_id == run_id]
    where += [_COLUMNS[name] == value for name, value in equal.items() if value]
    total = None
    joined = items.outerjoin(predictions, predictions.c.item_id == items.c.id)
    whole = joined.outerjoin(explanations, explanations.c.item_id == items.c.id)
    if search:
        # SQLite's LIKE ignores case already, and lower() would copy every text.
        match = "contains" if connection.dialect.name == "sqlite" else "icontains"
        texts = (
            items.c.formula,
            items.c.item_id,
            func.coalesce(explanations.c.text, items.c.explanation),
        )
        where.append(or_(*(getattr(each, match)(search, autoescape=True) for each in texts)))
    else:
        counted = joined if equal.get("prediction") else items
        total = connection.scalar(select(func.count()).select_from(counted).where(*where))

    key, sorted_from = items.c.id if sort == "input" else _COLUMNS[sort], whole
    if sort in _SCORES.c and not search and connection.dialect.name == "sqlite":
        key = _SCORES.c[sort]
        sorted_from = joined.outerjoin(_SCORES, _SCORES.c.item_id == items.c.id)
    order = [key.desc() if descending else key.asc()]
    order = order if sort == "input" else [order[0].nulls_last(), items.c.id.asc()]
    # Only ids are sorted. The columns are then read for one page.
    page = select(items.c.id).select_from(sorted_from).where(*where).order_by(*order)
    ids = connection.scalars(page.offset(offset).limit(limit + 1)).all()
    shown = select(items.c.id, *(each.label(name) for name, each in _COLUMNS.items()))
    rows = connection.execute(shown.select_from(whole).where(items.c.id.in_(ids[:limit])))
    by_id = {row[0]: dict(zip(_COLUMNS, row[1:], strict=True)) for row in rows}
    return Page(
        [by_id[pk] for pk in ids[:limit]], total, offset + limit if len(ids) > limit else None
    )
