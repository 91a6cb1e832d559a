"""Matching a file's columns to roles. A role is what a column is used as, such as the formula."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Any

from whyscore.errors import UsageError
from whyscore.inputs.records import MOST_COLUMNS, TOO_WIDE
from whyscore.method.placeholders import bare
from whyscore.method.recipe import Recipe
from whyscore.phrases import say

# The headers that are recognised for each role.
NAMES = {
    "id": ("id", "item_id", "material_id", "mp-id"),
    "formula": ("formula", "target", "composition", "pretty_formula", "formula_pretty"),
    "description": ("description",),
    "explanation": ("explanation",),
    "prediction": ("prediction",),
    "prediction_score": ("prediction_score", "p(P)"),
    "label": ("label", "answer", "icsd", "pu_label", "theoretical"),
    "cif": ("cif", "structure"),
    "model": ("model",),
}
# These yield to any other column for their role. A composition is no formula as people write one.
_SECOND_CHOICES = ("composition", "icsd", "theoretical", "structure")
_OTHER_MEANINGS = ("structure", "theoretical")
_STRUCTURE_TEXT = re.compile(
    r"\A\s*\{.*['\"]lattice|_cell_length_a|\n(?:direct|cartesian)\s", re.I | re.S
)
TEXT_ROLES = {"explanation", "description", "formula", "cif"}
# As in Reasoning, llm_rationale, "Explanation text" and "Justification (GPT-4o)".
_MEANS_EXPLANATION = re.compile(
    r"(?!(?:has|is|n|num|no|use|with)[\s_-])(?:[\w.]+[\s-]){0,2}[\w.]*"
    r"(?:explanations?|reasoning|rationales?|justifications?)(?:[\s_-]?text)?(?: ?\(.*\))?:?"
    r"|reasons?|chain[\s_-]?of[\s_-]?thought",
    re.IGNORECASE,
)


class ColumnError(ValueError):
    """Something is wrong with a row. The code that catches it adds the file and the line."""


_ROLE_OF = {bare(name): role for role, names in NAMES.items() for name in names}


class Columns:
    """Finds the column for each role: by the user's --column flags (`chosen`), then by name."""

    def __init__(
        self,
        chosen: Mapping[str, str],
        names: Mapping[str, str] = _ROLE_OF,
        recipe: Recipe | None = None,
    ) -> None:
        if unknown := chosen.keys() - set(names.values()):
            roles = ", ".join(dict.fromkeys(names.values()))
            raise UsageError(
                say(
                    "{--column}: {unknown!r} is not a role. The roles are {roles}.",
                    unknown=min(unknown),
                    roles=roles,
                )
            )
        # An empty name says that no column has the role, whatever the headers are.
        self.withheld = {role for role, name in chosen.items() if not name}
        chosen = {role: name for role, name in chosen.items() if name}
        self.unused = dict(chosen)
        self.classes = recipe.terms.classes if recipe else ("P", "U")
        # The columns that the recipe's prompts name.
        self.prompted = recipe.columns if recipe else ()
        self._chosen = {bare(name): role for role, name in chosen.items()}
        self._names = {name: role for name, role in names.items() if role not in self.withheld}
        self._headers: set[str] = set()
        self._roles: dict[tuple[str, ...], dict[str, str]] = {}

    def known(self, headers: Iterable[Any]) -> float:
        """Count the cells that are recognised headers, which is how the header row is found.

        Less certain names, such as Reasoning, add one half in all.
        """
        cells = islice(headers, MOST_COLUMNS)
        names = [bare(name) for name in cells if isinstance(name, str) and len(name) < 200]
        also = ("prompt", "customid", *map(bare, self.prompted))
        sure = sum(
            name in self._chosen
            or name in also
            or (name in self._names and name not in _OTHER_MEANINGS)
            for name in names
        )
        return sure + any(name == "messages" or means_explanation(name) for name in names) / 2

    def is_chosen(self, header: str) -> bool:
        return bare(header) in self._chosen

    def roles_in(self, cells: Mapping[str, Any]) -> dict[str, str]:
        """Give the roles, where a name that has other meanings counts only if its cell fits."""
        headers = tuple(cells)
        doubtful = _doubtful_among(headers)
        if unfit := [h for h in doubtful if not (self.is_chosen(h) or _fits(h, cells))]:
            headers = tuple(header for header in headers if header not in unfit)
        return self.roles(headers)

    def roles(self, headers: tuple[str, ...]) -> dict[str, str]:
        """Give the header for each role that has one."""
        if (roles := self._roles.get(headers)) is None:
            self._headers.update(name for name in headers if not name.startswith("\0"))
            if len(self._headers) > MOST_COLUMNS:
                raise ColumnError(TOO_WIDE)
            roles = self._roles[headers] = self._match(headers)
        return roles

    def _match(self, headers: tuple[str, ...]) -> dict[str, str]:
        roles: dict[str, str] = {}
        ranked = sorted(headers, key=_rank)
        for table in (self._chosen, self._names):
            found: dict[str, str] = {}
            for header in ranked:
                role = table.get(bare(header))
                if role in found and _rank(header) > _rank(found[role]):
                    continue
                if role and role not in roles and header not in roles.values():
                    if role in found:
                        raise ColumnError(
                            say(
                                "the columns {found!r} and {header!r} could both be the {role}. "
                                "Choose with {--column:{role}=NAME}.",
                                found=found[role],
                                header=header,
                                role=role,
                            )
                        )
                    found[role] = header
                    if table is self._chosen:
                        self.unused.pop(role, None)
            roles |= dict(sorted(found.items(), key=lambda pair: headers.index(pair[1])))
        return roles


def _rank(header: str) -> int:
    return _SECOND_CHOICES.index(name) if (name := bare(header)) in _SECOND_CHOICES else -1


@lru_cache(maxsize=64)
def _doubtful_among(headers: tuple[str, ...]) -> list[str]:
    return [h for h in headers if bare(h) in ("formula", *_OTHER_MEANINGS)]


def _fits(header: str, cells: Mapping[str, Any]) -> bool:
    cell = cells[header]
    match bare(header):
        case "structure":  # and not a word, such as perovskite
            is_given = hasattr(cell, "lattice") or _STRUCTURE_TEXT.search(str(cell))
            return bool(is_given) and "description" not in map(bare, cells)
        case "theoretical":  # and not a figure from theory
            return str(cell).strip().casefold() in ("true", "false", "yes", "no")
    # The Materials Project has given a formula as an object, beside one in text.
    texts = (isinstance(cells.get(name), str) for name in NAMES["formula"])
    return not (isinstance(cell, dict | list) and any(texts))


def means_explanation(header: str) -> bool:
    return len(header) < 60 and bool(_MEANS_EXPLANATION.fullmatch(header.strip()))


@lru_cache(maxsize=64)
def explanation_among(headers: tuple[str, ...]) -> str | None:
    """Give the one header that plainly means an explanation, under another name."""
    found = [header for header in headers if means_explanation(header)]
    if "status" in map(bare, headers):  # Beside a status, a reason is why the row failed.
        found = [header for header in found if bare(header) != "reason"]
    return found[0] if len(found) == 1 else None


def near_misses(
    headers: Iterable[str], used: Collection[str], filled: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Give each role that has no column, with an unused header that may misspell it."""
    spare = {bare(header): header for header in headers if header not in used and len(header) < 40}
    for role in ("explanation", "description", "formula", "prediction", "label"):
        if role not in filled and (near := get_close_matches(role, spare, 1, cutoff=0.72)):
            yield role, spare[near[0]]
