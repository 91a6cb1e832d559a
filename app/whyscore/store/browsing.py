"""One page of a run's explanations, sorted, filtered or searched."""

from collections import defaultdict
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, FromClause, case, column, func, select, text

from whyscore.store import id_lists
from whyscore.store.id_lists import Only
from whyscore.store.schema import (
    CLAIMS_PER_ITEM,
    checks,
    claims,
    explanations,
    items,
    predictions,
    premises,
    rules,
    tested_rules,
    theme_members,
    themes,
)

Sort = Literal["input", "formula", "prediction_score", "n_claims", "mean_p", "min_p"]

_PREDICTION = func.coalesce(items.c.prediction, predictions.c.prediction)
_TEXT = func.coalesce(items.c.explanation, explanations.c.text)
_COLUMNS: dict[str, ColumnElement[Any]] = {
    **{name: items.c[name] for name in ("item_id", "formula", "label", "status", "reason")},
    "prediction": _PREDICTION,
    "prediction_score": func.coalesce(items.c.prediction_score, predictions.c.score),
    **{name: explanations.c[name] for name in ("n_claims", "mean_p", "min_p")},
    "prediction_one_sided": predictions.c.one_sided,
    "one_sided": select(func.max(checks.c.one_sided))
    .join_from(claims, checks, checks.c.claim_id == claims.c.id)
    .where(claims.c.explanation_id == items.c.id, checks.c.subject == "rule")
    .scalar_subquery(),
    "first_words": case((items.c.formula.is_(None), func.substr(_TEXT, 1, 80))),
}

# Without the index hint, SQLite reads each score from the table, and every text with it.
_SCORES = (
    text("SELECT * FROM explanations INDEXED BY ix_explanations_scores")
    .columns(*map(column, explanations.c.keys()))
    .subquery()
)
_MANY = 2000  # ids, past which a list of them is slow to sort by
_PREDICTED = items.outerjoin(predictions, predictions.c.item_id == items.c.id)
_WHOLE = _PREDICTED.outerjoin(explanations, explanations.c.item_id == items.c.id)


class Filters(Struct, kw_only=True):
    """Which explanations are meant. Each filter that is given must hold."""

    status: str | None = None
    prediction: str | None = None
    label: str | None = None
    # The next ones pick claims, and so the explanations that have such a claim.
    theme: int | None = None
    condition: str | None = None
    # With `condition`: what a claim says of it. "If not X, harder" says that X makes it easier.
    direction: str | None = None
    principle: int | None = None
    # What a search found, best first.
    found: list[int] | None = None


class Page(Struct):
    """The rows of one page, and where the next page starts."""

    items: list[dict[str, Any]]
    total: int
    next_offset: int | None
    theme_name: str | None = None
    principle_name: str | None = None


def browse(
    connection: Connection,
    run_id: int,
    filters: Filters,
    offset: int,
    limit: int,
    sort: Sort,
    descending: bool,
) -> Page:
    picked = picked_claims(connection, run_id, filters)
    if picked is None and filters.found is None:
        tables, where = _equal(run_id, filters)
        total = connection.scalar(select(func.count()).select_from(tables).where(*where)) or 0
        ids = _sorted(connection, where, sort, descending, offset, limit)
    else:
        total = len(ids := chosen_items(connection, run_id, filters, picked))
        if sort == "input":
            ids = (ids[::-1] if descending else ids)[offset : offset + limit]
        else:
            ids = _sorted_among(connection, run_id, ids, sort, descending, offset, limit)

    shown = select(items.c.id, *(each.label(name) for name, each in _COLUMNS.items()))
    rows = connection.execute(shown.select_from(_WHOLE).where(items.c.id.in_(ids)))
    by_id = {row[0]: dict(zip(_COLUMNS, row[1:], strict=True)) for row in rows}
    listed = _claims(connection, [n for n in picked or () if n // CLAIMS_PER_ITEM in by_id])
    named = select(tested_rules.c.rule).filter_by(run_id=run_id, principle=filters.principle)
    return Page(
        [by_id[pk] | {"claims": listed[pk]} for pk in ids if pk in by_id],
        total,
        offset + limit if offset + limit < total else None,
        connection.scalar(select(themes.c.name).filter_by(run_id=run_id, number=filters.theme))
        if filters.theme
        else None,
        connection.scalar(named.order_by(tested_rules.c.position).limit(1))
        if filters.principle
        else None,
    )


def picked_claims(connection: Connection, run_id: int, filters: Filters) -> list[int] | None:
    """Give the ids of the claims with the theme, condition and principle, if any is asked for."""
    found = []
    if filters.theme is not None:
        members = select(theme_members.c.claim_id).join(themes)
        found.append(members.where(themes.c.run_id == run_id, themes.c.number == filters.theme))
    if filters.condition:
        mapped = select(premises.c.claim_id).filter_by(condition=filters.condition)
        if filters.direction:
            says_so = (premises.c.holds == 1) == (premises.c.direction == filters.direction)
            mapped = mapped.where(says_so)
        found.append(mapped)
    if filters.principle:
        found.append(select(premises.c.claim_id).filter_by(principle=filters.principle))
    if not found:
        return None
    first, *others = found
    return id_lists.values(connection, first.where(*map(first.selected_columns[0].in_, others)))


def chosen_items(
    connection: Connection, run_id: int, filters: Filters, picked: list[int] | None
) -> list[int]:
    """Give the items that pass, in the order of the search or else of the input."""
    tables, where = _equal(run_id, filters)
    if filters.found is not None and picked is None and len(where) == 1:  # a search alone
        return filters.found
    ids = set(id_lists.values(connection, select(items.c.id).select_from(tables).where(*where)))
    if picked is not None:
        ids &= {claim_id // CLAIMS_PER_ITEM for claim_id in picked}
    return sorted(ids) if filters.found is None else [pk for pk in filters.found if pk in ids]


def chosen_rows(connection: Connection, run_id: int, filters: Filters) -> Only:
    picked = picked_claims(connection, run_id, filters)
    return Only(chosen_items(connection, run_id, filters, picked), picked)


def _equal(run_id: int, filters: Filters) -> tuple[FromClause, list[ColumnElement[bool]]]:
    equal = {"status": filters.status, "prediction": filters.prediction, "label": filters.label}
    where = [_COLUMNS[name] == value for name, value in equal.items() if value]
    return _PREDICTED if filters.prediction else items, [items.c.run_id == run_id, *where]


def _sorted(
    connection: Connection,
    where: list[ColumnElement[bool]],
    sort: Sort,
    descending: bool,
    offset: int,
    limit: int,
) -> list[int]:
    """Only ids are sorted. The columns are then read for one page."""
    key, tables = items.c.id if sort == "input" else _COLUMNS[sort], _WHOLE
    if sort in _SCORES.c and connection.dialect.name == "sqlite":
        key, tables = (
            _SCORES.c[sort],
            _PREDICTED.outerjoin(_SCORES, _SCORES.c.item_id == items.c.id),
        )
    order = [key.desc() if descending else key.asc()]
    order = order if sort == "input" else [order[0].nulls_last(), items.c.id.asc()]
    page = select(items.c.id).select_from(tables).where(*where).order_by(*order)
    return list(connection.scalars(page.offset(offset).limit(limit)))


def _sorted_among(
    connection: Connection,
    run_id: int,
    ids: list[int],
    sort: Sort,
    descending: bool,
    offset: int,
    limit: int,
) -> list[int]:
    """Handing the database many ids is slow. Of so many, the run's first usually hold a page."""
    in_run, end = items.c.run_id == run_id, offset + limit
    if len(ids) > _MANY and end < _MANY:
        first = _sorted(connection, [in_run], sort, descending, 0, min(_MANY, 20 * end))
        if len(first := list(filter(set(ids).__contains__, first))) >= end:
            return first[offset:end]
    chosen = id_lists.among(connection, items.c.id, ids)
    return _sorted(connection, [chosen], sort, descending, offset, limit)


def _claims(connection: Connection, ids: list[int]) -> dict[int, list[dict[str, Any]]]:
    of_rule = (checks.c.claim_id == rules.c.claim_id) & (checks.c.subject == "rule")
    query = select(rules.c.claim_id, rules.c.text, checks.c.p, checks.c.one_sided)
    query = query.outerjoin(checks, of_rule).where(
        id_lists.among(connection, rules.c.claim_id, ids)
    )
    found = defaultdict(list)
    for claim_id, rule, p, one_sided in connection.execute(query.order_by(rules.c.claim_id)):
        pk, position = divmod(claim_id, CLAIMS_PER_ITEM)
        found[pk].append({"position": position, "rule": rule, "p_true": p, "one_sided": one_sided})
    return found
