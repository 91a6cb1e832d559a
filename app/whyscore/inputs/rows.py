"""Turning a file's record into an item: its cells are sorted by role, and their values checked."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec

from whyscore.inputs import values
from whyscore.inputs.columns import TEXT_ROLES, ColumnError, Columns, explanation_among
from whyscore.inputs.layouts import (
    DETAIL,
    PROBLEM,
    from_authors,
    from_conversation,
    is_conversation,
)
from whyscore.inputs.records import INDEX, Record
from whyscore.method.items import Item
from whyscore.method.placeholders import bare, header_for

NOTHING_TO_SCORE = "nothing to score"
_TEXTS = ("id", "formula", "description", "explanation", "model")
_SETTING = re.compile(r"[\w/#-]+|[\d.,e+-]+", re.ASCII)


class Row(msgspec.Struct, gc=False):
    """A record's values by role, read and checked. It may still gain more from a join."""

    roles: dict[str, Any]
    extra: dict[str, Any]
    # Whether its id is its label in pandas' index, which need not be unique.
    is_indexed: bool = False
    prompt_cells: str | None = None

    def join(self, other: "Row") -> None:
        for role, value in other.roles.items():
            mine = self.roles.setdefault(role, value)
            if mine != value and role not in ("id", "model"):
                raise ColumnError(
                    f"its {role} is {str(mine)[:40]!r}, and the joined file's is "
                    f"{str(value)[:40]!r}."
                )
        self.extra = other.extra | self.extra

    def take_explanation(self, prompted: tuple[str, ...] = ()) -> str | None:
        """Use a column such as `reasoning` as the explanation. Gives that column's name."""
        header = explanation_among(tuple(self.extra))
        if header and header_for(header, prompted):
            return None
        value = self.extra.get(header or "")
        parts = value if isinstance(value, list) else [value]
        # `reasoning` also names a model's setting, with values such as true and "high".
        if not (header and all(isinstance(part, str) for part in parts)):
            return None
        values.refuse_error(value, header)
        if not (text := values.text_of(value, "explanation")) or _SETTING.fullmatch(text):
            return None
        self.roles["explanation"] = text
        del self.extra[header]
        return header

    def default_id(self) -> str:
        get = self.roles.get
        supplied = [get(role) for role in ("formula", "description", "explanation", "prediction")]
        supplied += [get("cif")] if get("cif") else []
        supplied += [self.prompt_cells] if self.prompt_cells else []
        return hashlib.sha256(msgspec.json.encode(supplied)).hexdigest()[:16]

    def item(self, line: int, threshold: float) -> Item:
        get = self.roles.get
        prediction, score = get("prediction"), get("prediction_score")
        if prediction is None and score is not None:
            prediction = "P" if score >= threshold else "U"
        item = Item(
            id=get("id") or self.default_id(),
            formula=get("formula"),
            description=get("description"),
            explanation=get("explanation"),
            explanation_model=get("model") if get("explanation") else None,
            prediction=prediction,
            prediction_score=score,
            prediction_model=get("model") if prediction and not get("explanation") else None,
            label=get("label"),
            prompt_cells=self.prompt_cells,
            threshold=threshold,
            line=line,
            problem=get(PROBLEM),
            problem_detail=get(DETAIL),
            structure=get("cif"),
        )
        unused = get("model") and not (item.explanation_model or item.prediction_model)
        item.extra = values.extra_of(self.extra | ({"model": get("model")} if unused else {}))
        if not (item.problem or item.prompt_cells or any(map(get, TEXT_ROLES))):
            item.problem = NOTHING_TO_SCORE
            item.problem_detail = f"Line {line} has no explanation, description or formula."
        return item


@dataclass
class RowReader:
    """Reads the records of one file, and remembers which column took which role."""

    columns: Columns
    roles: dict[str, str] = field(default_factory=dict)
    headers: dict[str, None] = field(default_factory=dict)

    # Whether the column icsd holds codes, so that a blank in it means that none was made.
    _has_codes: bool = False
    # For each role, which of 0 and -1 it has used for U.
    _noughts: dict[str, str] = field(default_factory=dict)

    def previewed(self, records: Iterable[Record]) -> Iterator[Record]:
        """Give the same records, after a look at the first filled cell of the column icsd."""
        rest, seen = iter(records), []
        for record in rest:
            seen.append(record)
            cells = [cell for name, cell in record.cells.items() if bare(name) == "icsd"]
            self._has_codes = "jid" in record.cells  # JARVIS's, though it may have no code at all
            if not cells or not values.is_missing(cells[0]):
                self._has_codes |= any(map(values.is_icsd_code, cells))
                break
        return chain(seen, rest)

    def read(self, cells: dict[str, Any]) -> Row | None:
        """Read a row, or give None for an empty one."""
        given = cells
        cells = from_authors(from_conversation(cells) if is_conversation(cells) else cells)
        roles = self.columns.roles_in(cells)
        index = cells.get(INDEX)
        if is_indexed := bool(index) and "id" not in roles and index not in roles.values():
            roles = roles | {"id": str(index)}
        layout = "messages" if "messages" in given else "Prompt"
        found = {role: cells.get(role) for role in (PROBLEM, DETAIL)}
        for role, header in roles.items():
            self.roles.setdefault(role, header if header in given else layout)
            if role in _TEXTS:
                values.refuse_error(cells[header], header)
                found[role] = values.text_of(cells[header], role)
            elif role == "cif":
                values.refuse_error(cells[header], header)
                found[role] = values.structure_of(cells[header])
            elif role == "prediction_score":
                found[role] = values.score_of(cells[header])
            else:
                found[role] = self._class_of(cells[header], role, bare(header))
        if len(self.headers) < 20 or self.columns.prompted:
            self.headers |= dict.fromkeys(name for name in given if name != INDEX)
        taken = {*roles.values(), PROBLEM, DETAIL, INDEX}
        row = Row(
            {role: value for role, value in found.items() if value is not None},
            {name: value for name, value in cells.items() if name not in taken},
            is_indexed,
        )
        has_values = len(row.roles) > (is_indexed and "id" in row.roles)
        return row if has_values or values.extra_of(row.extra) else None

    def _class_of(self, cell: Any, role: str, name: str) -> str | None:
        if name == "icsd" and values.is_icsd_code(cell):
            return "P"
        if name == "icsd" and values.is_missing(cell):
            return "U" if self._has_codes else None
        found = values.class_of(cell, role, self.columns.classes)
        word = values.class_word(values.text_of(cell, role) or "") if found == "U" else ""
        if word in ("0", "-1") and self._noughts.setdefault(role, word) != word:
            raise ColumnError(
                f"the {role} is 0 in some rows and -1 in others, and there are only two classes. "
                "Empty the cells that mean neither."
            )
        return {"P": "U", "U": "P"}[found] if found and name == "theoretical" else found
