"""Which column takes which role."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from whyscore.errors import UsageError

# Each role's own name comes first.
NAMES = {
    "id": ("id", "item_id", "material_id", "mp-id"),
    "formula": ("formula", "target", "composition", "pretty_formula", "formula_pretty"),
    "description": ("description",),
    "explanation": ("explanation",),
    "prediction": ("prediction",),
    "prediction_score": ("prediction_score", "p(P)"),
    "label": ("label", "answer", "icsd", "pu_label"),
    "cif": ("cif",),
    "model": ("model",),
}


class ColumnError(ValueError):
    """The reader adds file and line."""


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """A header whatever its case and spacing."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


_ROLE_OF = {bare(name): role for role, names in NAMES.items() for name in names}


class Columns:
    """`chosen` holds the user's --column flags."""

    def __init__(self, chosen: Mapping[str, str], names: Mapping[str, str] = _ROLE_OF) -> None:
        if unknown := chosen.keys() - set(names.values()):
            roles = ", ".join(dict.fromkeys(names.values()))
            raise UsageError(f"--column: {min(unknown)!r} is not a role. The roles are {roles}.")
        self.unused = dict(chosen)
        self._chosen = {bare(name): role for role, name in chosen.items()}
        self._names = names
        self._roles: dict[tuple[str, ...], dict[str, str]] = {}

    def known(self, headers: Iterable[Any]) -> int:
        names = [bare(name) for name in headers if isinstance(name, str) and len(name) < 200]
        also = ("prompt", "customid")
        return sum(name in self._chosen or name in self._names or name in also for name in names)

    def roles(self, headers: tuple[str, ...]) -> dict[str, str]:
        """The header for each role that has one."""
        if (roles := self._roles.get(headers)) is None:
            roles = self._roles[headers] = self._match(headers)
        return roles

    def _match(self, headers: tuple[str, ...]) -> dict[str, str]:
        roles: dict[str, str] = {}
        for table in (self._chosen, self._names):
            found: dict[str, str] = {}
            for header in headers:
                role = table.get(bare(header))
                if role and role not in roles and header not in roles.values():
                    if role in found:
                        raise ColumnError(
                            f"the columns {found[role]!r} and {header!r} could both be the {role}. "
                            f"Choose with --column {role}=NAME."
                        )
                    found[role] = header
                    if table is self._chosen:
                        self.unused.pop(role, None)
            roles |= found
        return roles


def near_misses(
    headers: Iterable[str], used: Collection[str], filled: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Role and header, where an unused header nearly names a role that no column has."""
    spare = {bare(header): header for header in headers if header not in used and len(header) < 40}
    for role in ("explanation", "description", "formula", "prediction", "label"):
        if role not in filled and (near := get_close_matches(role, spare, 1, cutoff=0.72)):
            yield role, spare[near[0]]
