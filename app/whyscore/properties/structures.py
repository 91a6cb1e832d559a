"""What is measured of one structure. It runs in a worker, and tables.sql reads its JSON."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import spglib
from msgspec import json
from pymatgen.core import Structure
from pymatgen.core.structure_matcher import StructureMatcher

from whyscore.inputs.crystals import StructureError, ordered, structure_from, why_unusable

TOLERANCE = 0.1  # Å, as the Materials Project's


def prepare() -> None:
    """A worker loads this module to call this, before any structure's time begins."""


def symmetry_of(text: str) -> str:
    return _measured(_symmetry, text)


def neighbours_of(text: str) -> str:
    return _measured(_neighbours, text)


def _measured(measure: Callable[[Structure], dict[str, Any]], text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            found = measure(structure_from(text, any_order=True))
    except Exception as error:  # The libraries raise all kinds on an odd structure.
        found = {"error": why_unusable(error)}
    return json.encode(found, enc_hook=lambda number: number.item()).decode()


def _cell(structure: Structure) -> Any:
    """Give spglib's form. A CIF's charges on the atoms must not make sites differ."""
    numbers = np.unique(_kinds(structure), return_inverse=True)[1] + 1
    return structure.lattice.matrix, structure.frac_coords, numbers


def _kinds(structure: Structure) -> list[str]:
    return [str(sorted((s.symbol, n) for s, n in site.species.items())) for site in structure]


def _dataset(structure: Structure) -> Any:
    if not (found := spglib.get_symmetry_dataset(_cell(structure), TOLERANCE)):
        raise StructureError("Its symmetry cannot be found. Two atoms may be in one place.")
    return found


def _symmetry(structure: Structure) -> dict[str, Any]:
    found, composition = _dataset(structure), structure.composition.element_composition
    atoms = len(set(found.mapping_to_primitive))
    orbits, sizes = np.unique(found.crystallographic_orbits, return_counts=True)
    places, kinds = defaultdict(list), _kinds(structure)
    for site, size in zip(orbits, sizes, strict=True):
        # Wyckoff letters change with the choice of origin, and a site's own symmetry does not.
        own = "".join(sorted(found.site_symmetry_symbols[site].replace(".", "")))
        places[kinds[site]].append(f"{size * atoms // len(structure)}({own})")
    filled = sorted("".join(sorted(each)) for each in places.values())
    return {
        "formula": composition.reduced_formula,
        "space_group": found.number,
        "n_sites": len(orbits),
        "atoms_in_cell": atoms,
        "volume_per_atom": structure.volume / composition.num_atoms,
        "structure_type": f"{found.international} {' '.join(filled)}",
    }


def _primitive(structure: Structure) -> Structure:
    """Give the smallest cell, with its atoms where they were."""
    cell = structure.lattice.matrix, structure.frac_coords, structure.atomic_numbers
    found = spglib.standardize_cell(cell, to_primitive=True, no_idealize=True, symprec=TOLERANCE)
    return Structure(found[0], found[2], found[1]) if found else structure


def _neighbours(structure: Structure) -> dict[str, Any]:
    from whyscore.properties.polyhedra import Network

    _dataset(ordered(structure))  # It refuses atoms that overlap.
    found = _dataset(structure := _primitive(structure))
    network, matcher = Network(structure, found), StructureMatcher(primitive_cell=False)
    alike = _prototypes()[_kind(structure, found)]
    names = (name for name, other in alike if matcher.fit_anonymous(other, structure))
    return {
        "dimensionality": network.dimensionality,
        "prototype": next(names, None),
        "sites": [network.site(n) for n in np.unique(found.equivalent_atoms).tolist()],
    }


def _kind(structure: Structure, found: Any) -> tuple[float, ...]:
    return found.number, *sorted(structure.composition.values())


@cache
def _prototypes() -> dict[tuple[float, ...], list[tuple[str, Structure]]]:
    """Give the AFLOW library by space group and cell, so that few need comparing."""
    from pymatgen.analysis.prototypes import AFLOW_PROTOTYPE_LIBRARY

    library = defaultdict(list)
    for entry in AFLOW_PROTOTYPE_LIBRARY:
        structure, mineral = _primitive(entry["snl"].structure), entry["tags"]["mineral"]
        name = structure.composition.reduced_formula + f", {mineral}" * bool(mineral)
        library[_kind(structure, _dataset(structure))].append((name, structure))
    return library
