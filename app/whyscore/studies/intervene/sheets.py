"""The edits as a sheet for a predictor that whyscore cannot call, and its scores coming back."""

from collections.abc import Mapping
from pathlib import Path

from whyscore.exports.sheets import save_sheet
from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file, warn
from whyscore.inputs.records import bad
from whyscore.inputs.text import codec_named
from whyscore.method.formulas import read_formula
from whyscore.method.items import Item
from whyscore.method.placeholders import bare

_SCORE = "prediction_score"
_ROLES = {"id": "id", "formula": "formula"} | {
    bare(name): _SCORE for name in (_SCORE, "score", "p(P)")
}


def write_edits(path: Path, items: Mapping[str, Item], overwrite: bool) -> None:
    """Nothing in it tells what an edit is for."""
    has_structures = any(item.structure for item in items.values())
    rows = ([key, i.formula, *[i.structure] * has_structures, None] for key, i in items.items())
    save_sheet(path, ["id", "formula", *["cif"] * has_structures, _SCORE], rows, overwrite)


def read_scores(given: Path, formulas: Mapping[str, str], encoding: str | None) -> dict[str, float]:
    columns, found = Columns({}, _ROLES), dict[str, float]()
    for path in expand([given], warn):
        for line, cells in read_file(path, columns.known, warn, codec_named(encoding)):
            try:
                row = {role: cells[name] for role, name in columns.roles(tuple(cells)).items()}
                key, score = values.text_of(row.get("id"), "id"), values.score_of(row.get(_SCORE))
                if score is None:
                    continue
                if not key or key not in formulas:
                    raise ColumnError(f"its id, {key!r:.40}, is not that of an exported edit.")
                formula = read_formula(values.text_of(row.get("formula"), "formula"))[0]
                if formula and formula != (read_formula(formulas[key])[0] or formula):
                    raise ColumnError(f"{key} is {formulas[key]}. Was one column sorted alone?")
                if found.setdefault(key, score) != score:
                    raise ColumnError(f"an earlier row gives {key} another score.")
            except ColumnError as error:
                raise bad(path, line, str(error)) from error
    if not found:
        raise bad(given, None, f"it needs rows with an id and a {_SCORE}.")
    return found
