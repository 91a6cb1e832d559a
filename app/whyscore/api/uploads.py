"""What an upload holds, and what it would do to a run, for a user to see before it starts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from whyscore.errors import UsageError
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import kind_of, read_file
from whyscore.inputs.records import Record
from whyscore.inputs.text import codec_named
from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation
from whyscore.runs.plan import Plan
from whyscore.wording import storable

_ROWS, _COLUMNS, _CHARACTERS = 5, 100, 120


def preview_of(planned: Plan) -> dict[str, Any]:
    return {
        "run": planned.name,
        "exists": planned.existing is not None,
        "model": planned.spec.design.endpoint("extract").model,
        "judge_model": planned.spec.design.endpoint("check").model,
        "columns": next((roles for _, roles in planned.imports.roles), {}),
        "notes": planned.imports.notes,
        "estimate": planned.estimate.as_dict(),
        "needs_approval": planned.is_large and not planned.is_approved,
        "max_cost": planned.spec.max_cost,
        "changes": planned.imports.changes.counts(),
        "blanks": planned.imports.blanks,
        "questions": [
            {"code": each.code} | {name: each.facts[name] for name in ("setting", "summary")}
            for each in planned.questions
        ],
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
