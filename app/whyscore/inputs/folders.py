"""Skipping the files in an input folder that hold no compounds, such as a summary or a README."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from whyscore.errors import InputError
from whyscore.inputs import layouts
from whyscore.inputs.columns import TEXT_ROLES, ColumnError, Columns, explanation_among
from whyscore.inputs.files import kind_of, read_file, stem_of
from whyscore.inputs.records import INDEX, NoRecordsError, Record
from whyscore.inputs.structure_files import STRUCTURES
from whyscore.method.placeholders import bare, header_for
from whyscore.method.recipe import Recipe

_SIDE_NAME = re.compile(
    r"(?:.*[_.-])?(?:summary|metrics|stats|config|settings|args|params|meta(?:data)?|manifest|info)",
    re.IGNORECASE,
)
_NOTES = re.compile(r"readme|licen[cs]e|notes|requirements|.*log", re.IGNORECASE)


def without_side_files(
    paths: Sequence[Path],
    named: Sequence[Path],
    chosen: Mapping[str, str],
    encoding: str | None,
    note: Callable[[str], None],
    *,
    joined: bool,
    recipe: Recipe | None = None,
) -> list[Path]:
    """A file that the user named, or that is broken, is kept, so that its error is shown."""
    explicit, skipped = {path.resolve() for path in named}, []
    for path in paths:
        if kind_of(path) in STRUCTURES or path.resolve() in explicit:
            continue
        columns = Columns(chosen, recipe=recipe)
        records = read_file(path, columns.known, lambda _: None, encoding)
        try:
            is_input = _is_input(path, records, columns, joined)
        except NoRecordsError:
            is_input = False
        except (InputError, ColumnError):
            is_input = not (kind_of(path) == "txt" and _NOTES.fullmatch(stem_of(path)))
        if not is_input:
            skipped.append(path)
    if len(skipped) == len(paths):
        return list(paths)
    if skipped:
        more = f" and {len(skipped) - 10:,} more" if len(skipped) > 10 else ""
        names = ", ".join(map(str, skipped[:10])) + more
        note(f"Skipped {names}: no rows with an explanation, description, formula or cif.")
    left_out = set(skipped)
    return [path for path in paths if path not in left_out]


def _is_input(path: Path, records: Iterator[Record], columns: Columns, joined: bool) -> bool:
    is_suspect = bool(_SIDE_NAME.fullmatch(stem_of(path)))
    rows, with_text, has_scores = 0, False, False
    for _, cells in records:
        rows += 1
        if "custom_id" in cells or layouts.is_conversation(cells):
            return True
        roles = _roles_of(layouts.from_authors(cells), columns)
        with_text |= bool(roles & TEXT_ROLES)
        with_text |= any(header_for(name, cells) for name in columns.prompted)
        has_scores |= "id" in roles and (joined or bool(roles - {"id", "model"}))
        # A summary may have a `description` or a `target` of its own, in its one record.
        if not is_suspect or roles & {"explanation", "cif"} or {"id", "formula"} <= roles:
            if with_text or has_scores:
                return True
        elif rows > 1 and (with_text or has_scores):
            return True
    return not rows and not is_suspect


def _roles_of(cells: dict[str, Any], columns: Columns) -> set[str]:
    """Give the roles that a record has columns for."""
    flat = {k: v for k, v in cells.items() if not isinstance(v, dict) or bare(k) == "structure"}
    roles = set(columns.roles_in(flat))
    if INDEX in cells and roles - {"model"}:
        roles.add("id")
    return roles | ({"explanation"} if explanation_among(tuple(flat)) else set())
