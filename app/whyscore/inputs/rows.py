"""From one record to one item."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import msgspec

from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.layouts import DETAIL, PROBLEM, from_authors
from whyscore.method.items import Item

NOTHING_TO_SCORE = "nothing to score"
_TEXTS = ("id", "formula", "description", "explanation", "cif", "model")


class Row(msgspec.Struct, gc=False):
    """A record's values by role, read and checked. It may still gain more from a join."""

    roles: dict[str, Any]
    extra: dict[str, Any]

    def join(self, other: "Row") -> None:
        for role, value in other.roles.items():
            mine = self.roles.setdefault(role, value)
            if mine != value and role not in ("id", "model"):
                raise ColumnError(
                    f"its {role} is {str(mine)[:40]!r}, and the joined file's is "
                    f"{str(value)[:40]!r}."
                )
        self.extra = other.extra | self.extra

    def item(self, line: int, threshold: float) -> Item:
        get = self.roles.get
        supplied = [get(role) for role in ("formula", "description", "explanation", "prediction")]
        supplied += [get("cif")] if get("cif") else []
        prediction, score = get("prediction"), get("prediction_score")
        if prediction is None and score is not None:
            prediction = "P" if score >= threshold else "U"
        item = Item(
            id=get("id") or hashlib.sha256(msgspec.json.encode(supplied)).hexdigest()[:16],
            formula=get("formula"),
            description=get("description"),
            explanation=get("explanation"),
            explanation_model=get("model") if get("explanation") else None,
            prediction=prediction,
            prediction_score=score,
            prediction_model=get("model") if prediction and not get("explanation") else None,
            label=get("label"),
            threshold=threshold,
            line=line,
            problem=get(PROBLEM),
            problem_detail=get(DETAIL),
        )
        unused = get("model") and not (item.explanation_model or item.prediction_model)
        item.extra = values.extra_of(self.extra | ({"model": get("model")} if unused else {}))
        if not item.problem and not any(supplied[:3]) and not get("cif"):
            item.problem = NOTHING_TO_SCORE
            item.problem_detail = f"Line {line} has no explanation, description or formula."
        return item


@dataclass
class RowReader:
    """Reads the records of one file, and remembers which column took which role."""

    columns: Columns
    roles: dict[str, str] = field(default_factory=dict)
    headers: dict[str, None] = field(default_factory=dict)

    def read(self, cells: dict[str, Any]) -> Row | None:
        """None for an empty row."""
        given = cells
        cells = from_authors(cells)
        roles = self.columns.roles(tuple(cells))
        found = {role: cells.get(role) for role in (PROBLEM, DETAIL)}
        for role, header in roles.items():
            self.roles.setdefault(role, header if header in given else "Prompt")
            if role in _TEXTS:
                found[role] = values.text_of(cells[header], role)
            elif role == "prediction_score":
                found[role] = values.score_of(cells[header])
            else:
                found[role] = values.class_of(cells[header], role)
        if len(self.headers) < 20:
            self.headers |= dict.fromkeys(given)
        taken = {*roles.values(), PROBLEM, DETAIL}
        row = Row(
            {role: value for role, value in found.items() if value is not None},
            {name: value for name, value in cells.items() if name not in taken},
        )
        return row if row.roles or values.extra_of(row.extra) else None
