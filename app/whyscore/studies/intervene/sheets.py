"""The edits as a sheet for a predictor that whyscore cannot call, and its scores coming back."""

from collections.abc import Collection, Mapping
from pathlib import Path

from whyscore.exports.sheets import save_sheet
from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file, warn
from whyscore.inputs.records import bad
from whyscore.inputs.text import codec_named
from whyscore.method.items import Item
from whyscore.method.placeholders import bare

_SCORE = "prediction_score"
_ROLES = {"id": "id"} | {bare(name): _SCORE for name in (_SCORE, "score", "p(P)")}


def write_edits(path: Path, items: Mapping[str, Item], overwrite: bool) -> None:
    """Nothing in it tells what an edit is for."""
    has_structures = any(item.structure for item in items.values())
    rows = ([key, i.formula, *[i.structure] * has_structures, None] for key, i in items.items())
    save_sheet(path, ["id", "formula", *["cif"] * has_structures, _SCORE], rows, overwrite)


def read_scores(given: Path, keys: Collection[str], encoding: str | None) -> dict[str, float]:
    columns, found = Columns({}, _ROLES), dict[str, float]()
    for path in expand([given], warn):
        for line, cells in read_file(path, columns.known, warn, codec_named(encoding)):
            try:
                row = {role: cells[name] for role, name in columns.roles(tuple(cells)).items()}
                key, score = values.text_of(row.get("id"), "id"), values.score_of(row.get(_SCORE))
                if score is None:
                    continue
                if not key or key not in keys:
                    raise ColumnError(f"its id, {key!r:.40}, is not one of the last export.")
                if found.setdefault(key, score) != score:
                    raise ColumnError(f"an earlier row gives {key} another score.")
            except ColumnError as error:
                raise bad(path, line, str(error)) from error
    if not found:
        raise bad(given, None, f"it needs rows with an id and a {_SCORE}.")
    return found
