"""What an upload holds, and what it would do to a run, for a user to see before it starts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from whyscore.api.planning import Plan
from whyscore.errors import ApprovalError, UsageError
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import kind_of, read_file
from whyscore.inputs.records import Record
from whyscore.inputs.text import codec_named
from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation
from whyscore.store import items
from whyscore.store.items import Changes
from whyscore.wording import count, storable

_ROWS, _COLUMNS, _CHARACTERS = 5, 100, 120


def preview_of(planned: Plan) -> dict[str, Any]:
    return {
        "run": planned.name,
        "exists": planned.existing is not None,
        "model": planned.design.endpoint("extract").model,
        "judge_model": planned.design.endpoint("check").model,
        "columns": next((roles for _, roles in planned.imports.roles), {}),
        "notes": planned.imports.notes,
        "estimate": planned.estimate.as_dict(),
        "needs_approval": planned.is_large and not planned.is_approved,
        "max_cost": planned.options.max_cost,
        "changes": vars(changes_of(planned)),
        "first_explanation": _first_explanation(planned),
    }


def first_rows(
    paths: Sequence[Path], chosen: Mapping[str, str], encoding: str | None
) -> dict[str, Any] | None:
    """Of the first table, as far as it can be read. They help most when the upload is refused."""
    if not (path := next((path for path in paths if kind_of(path) not in ("cif", None)), None)):
        return None
    records: list[Record] = []
    with suppress(UsageError):
        columns = Columns(chosen)
        records += islice(
            read_file(path, columns.known, lambda _: None, codec_named(encoding)), _ROWS
        )
    if not records:
        return None
    names = dict.fromkeys(name for row in records for name in row.cells if name[:1] != "\0")
    roles = dict(chosen)
    with suppress(ColumnError):
        roles = columns.roles(tuple(names))
    shown = list(names)[:_COLUMNS]
    return {
        "file": path.name,
        "headers": [storable(name) for name in shown],
        "rows": [[_cell(row.cells.get(name)) for name in shown] for row in records],
        "roles": {role: storable(name) for role, name in roles.items()},
    }


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return storable(text[:_CHARACTERS]) + "…" * (len(text) > _CHARACTERS)


def _first_explanation(planned: Plan) -> dict[str, Any] | None:
    item = next((item for item in planned.imports.stage.items() if item.explanation), None)
    if not (item and item.explanation):
        return None
    found: dict[str, Any] = {"formula": item.formula, "claims": [], "left_out": [], "problem": None}
    try:
        split = split_explanation(item.explanation)
    except Failed as failure:
        return found | {"problem": failure.detail or failure.reason}
    return found | {
        "claims": [claim._asdict() for claim in split.claims],
        "left_out": [part._asdict() for part in split.left_out],
    }


def changes_of(planned: Plan) -> Changes:
    """What `apply` would count, with nothing written."""
    stage, run = planned.imports.stage, planned.existing
    if not run:
        return Changes(added=sum(stage.cells().values()))
    changes, whole = Changes(), {source.key for source in stage.sources if source.complete}
    with planned.database.read() as connection:
        for pair in items.pair_up(connection, run.id, stage.items()):
            changes.added += pair.old is None
            changes.edited += pair.old is not None and pair.is_fresh
        sources = items.sources_of(connection, run.id)
        replaced = [n for n, source in sources.items() if source.key in whole]
        changes.removed = sum(not stage.has(each) for each in items.ids_from(connection, replaced))
    return changes


def refuse_removal(planned: Plan, most: int) -> None:
    if (removed := changes_of(planned).removed) > most:
        raise ApprovalError(
            f"This would remove {count(removed, 'row')} from the run {planned.name!r}. "
            "Nothing was changed.",
            code="removes_rows",
            removed=removed,
        )
