"""From a structure's text to a formula and a description, in worker processes with a time limit."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from whyscore.inputs.crystals import ordered, structure_from, why_unusable
from whyscore.inputs.workers import Lost, Workers

_MOST_WORKERS = 8  # each holds about half a gigabyte
_NUMPY_NUMBER = re.compile(r"\bnp\.(?:u?int|float)\d+\(([^()]*)\)")


class Described(NamedTuple):
    """A structure's formula and description, or the reason why it has none."""

    formula: str | None = None
    description: str | None = None
    error: str | None = None


def with_plain_numbers(description: str) -> str:
    """Under NumPy 2, robocrys writes the direction (0, 0, 1) as (np.int64(0), ...)."""
    return _NUMPY_NUMBER.sub(r"\1", description)


def describe_all(cifs: Iterable[str], seconds: float) -> Iterator[Described]:
    """Describe each structure, in order."""
    with Workers(_tools, seconds, gigabytes=8, most=_MOST_WORKERS) as workers:
        for found in workers.map(_describe, cifs):
            if isinstance(found, Lost):
                found = Described(error=f"Describing it {found.cause}.")
            yield found


@cache
def _tools() -> tuple[Any, Any]:
    from robocrys import StructureCondenser, StructureDescriber
    from robocrys.condense.molecule import MoleculeNamer

    # With Open Babel installed, it would send each molecule to PubChem. It has no switch for that.
    MoleculeNamer.get_name_from_molecule_graph = lambda *_: None
    return StructureCondenser(), StructureDescriber(fmt="raw")


def _describe(text: str) -> Described:
    condenser, describer = _tools()
    try:
        structure = ordered(structure_from(text))
        description = describer.describe(condenser.condense_structure(structure))
        return Described(structure.composition.reduced_formula, with_plain_numbers(description))
    except Exception as error:  # The libraries raise all kinds on an odd structure.
        return Described(error=why_unusable(error))
