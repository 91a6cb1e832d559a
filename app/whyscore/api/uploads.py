"""What an upload holds, and what it would do to a run, for a user to see before it starts."""

from typing import Any

from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation
from whyscore.runs.plan import Plan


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


def _first_explanation(planned: Plan) -> dict[str, Any] | None:
    item = next((item for item in planned.imports.stage.items() if item.explanation), None)
    if not (item and item.explanation):
        return None
    found: dict[str, Any] = {"formula": item.formula, "claims": [], "left_out": [], "problem": None}
    try:
        split = split_explanation(item.explanation)
    except Failed as failure:
        return found | {"problem": failure.detail or failure.reason}
    loose = {passage.claim for passage in split.passages}
    return found | {
        "claims": [claim._asdict() | {"loose": claim in loose} for claim in split.claims],
        "left_out": [part._asdict() for part in split.left_out],
    }
