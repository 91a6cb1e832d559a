"""A structure's text, in any format, as a pymatgen Structure of the compound that it names."""

import ast
import io
import itertools
import json
import math
import re
from contextlib import suppress
from typing import Any

from whyscore.method.formulas import SYMBOLS, read_formula

_CIF = re.compile(r"^[ \t]*(?:data_|loop_|_cell)", re.MULTILINE | re.IGNORECASE)
_XYZ = re.compile(r"\d+ *\n.*\n[ \t]*[A-Z]")
_CIF_FORMULA = r"^[ \t]*_chemical_formula[._]{}\s+(?:;([^;]*);|['\"]?([^'\"#\n]+))"
# pymatgen reads such a site as oxygen alone, or drops it.
_WATER_SITE = re.compile(r"^[ \t]*(?:OH|O-H|[Ww]at)\S*\s+\S+\s+-?[\d.]", re.MULTILINE)
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_ROUNDING = 0.02  # of an element's share, since a formula's amounts are rounded


class StructureError(ValueError):
    """Its message says why a structure cannot be used."""


def structure_from(text: str, *, any_order: bool = False) -> Any:
    """Read a CIF, a POSCAR, one frame of extended XYZ, or pymatgen's or OPTIMADE's JSON.

    It is quicker with the atoms in `any_order`, which a description's wording would follow.
    """
    if text.startswith("{"):
        structure = _from_json(text)
    elif _CIF.search(text):
        structure = (any_order and _as_listed(text)) or _from_cif(text)
    else:
        structure = _from_xyz(text) if _XYZ.match(text) else _from_poscar(text)
    if cause := disagreement(text, structure.composition.reduced_formula):
        raise StructureError(cause)
    return structure


def ordered(structure: Any) -> Any:
    if site := next((site for site in structure if not site.is_ordered), None):
        raise StructureError(
            f"A site is partly occupied ({site.species_string}), and only an ordered "
            "structure can be described. Give an ordered one, or the formula alone."
        )
    return structure


def for_viewer(text: str) -> str:
    """Give one cell as extended XYZ. An atom on a face is also drawn on the opposite one."""
    structure = structure_from(text)
    atoms = [
        (max(site.species, key=site.species.get).symbol, place)
        for site in structure
        for shift in itertools.product((0, 1), repeat=3)
        if max(place := (site.frac_coords + 0.01) % 1 - 0.01 + shift) < 1.01
    ]
    cell = " ".join(f"{length:.4f}" for length in structure.lattice.matrix.flat)
    lines = ("{} {:.4f} {:.4f} {:.4f}".format(s, *(p @ structure.lattice.matrix)) for s, p in atoms)
    return "\n".join([str(len(atoms)), f'Lattice="{cell}"', *lines])


def why_unusable(error: Exception) -> str:
    if isinstance(error, StructureError):
        return str(error)[:300]
    return f"It is damaged or unusual. {type(error).__name__}: {error}"[:300]


def disagreement(text: str, sites: str, named: str | None = None) -> str | None:
    """Give how the sites' formula differs from the one in the text, or from `named`."""
    if not (found := read_formula(sites)[0]):
        return None
    matches = (re.search(_CIF_FORMULA.format(k), text, re.M | re.I) for k in ("sum", "structural"))
    own = [" ".join((match[1] or match[2] or "").split()) for match in matches if match]
    stated = [formula for formula in own if read_formula(formula)[0]][:1]
    if not stated and "H" not in found.counts and _WATER_SITE.search(text):
        return "It has sites of water or hydroxide, and none for their hydrogen."
    if named and not re.fullmatch("[A-Z]{3,}", named):  # YBCO is a nickname.
        stated.append(named)
    for formula in stated:
        if not (wanted := read_formula(formula)[0]):
            continue
        said = f"Its formula is {formula}, but its sites"
        if absent := [symbol for symbol in wanted.counts if symbol not in found.counts]:
            names = ("hydrogen (H)" if symbol == "H" else symbol for symbol in absent)
            return f"{said} lack {' and '.join(names)}, and make {sites}."
        ratios = [wanted.counts.get(symbol, 0) / n for symbol, n in found.counts.items()]
        if not math.isclose(min(ratios), max(ratios), rel_tol=_ROUNDING):
            return f"{said} make {sites}."
    return None


def _as_listed(text: str) -> Any:
    """Read a CIF that lists every atom, as databases write them. pymatgen takes five times as long
    over the symmetry operations that it does not have.
    """
    from pymatgen.core import Lattice, Structure
    from pymatgen.io.cif import CifFile

    with suppress(KeyError, ValueError):
        (cells,) = (block.data for block in CifFile.from_str(text).data.values())
        is_whole = {*map(float, cells["_atom_site_occupancy"])} == {1}
        is_listed = cells["_symmetry_equiv_pos_as_xyz"] == ["x, y, z"]
        if (
            is_whole
            and is_listed
            and SYMBOLS.issuperset(symbols := cells["_atom_site_type_symbol"])
        ):
            lattice = Lattice.from_parameters(*(float(cells[f"_cell_{name}"]) for name in _CELL))
            places = zip(*(map(float, cells[f"_atom_site_fract_{x}"]) for x in "xyz"), strict=True)
            return Structure(lattice, symbols, list(places))
    return None


def _from_cif(text: str) -> Any:
    from pymatgen.io.cif import CifParser

    parser = CifParser.from_str(text)
    try:
        structure, *more = parser.parse_structures(primitive=False)
    except ValueError as error:
        raise StructureError(" ".join([str(error), *parser.warnings[-1:]])) from error
    if more:
        raise StructureError(f"It holds {1 + len(more)} structures. Give each its own file.")
    return structure


def _from_poscar(text: str) -> Any:
    from pymatgen.io.vasp import Poscar

    poscar = Poscar.from_str(text, read_velocities=False)
    if not poscar.true_names:  # pymatgen would call them H, He and so on
        raise StructureError("It names no elements. Add a line of them above the line of counts.")
    return poscar.structure


def _from_xyz(text: str) -> Any:
    from ase.io import read
    from pymatgen.core import Structure

    atoms: Any = read(io.StringIO(text), format="extxyz")
    if atoms.cell.rank < 3 or not atoms.pbc.any():
        raise StructureError('It is no crystal: its second line needs Lattice="...".')
    return Structure(atoms.cell[:], atoms.get_chemical_symbols(), atoms.get_scaled_positions())


def _from_json(text: str) -> Any:
    """Avoid `Structure.from_dict`, which imports any module that the text names."""
    from pymatgen.core import Structure

    # pandas writes a dict into a CSV as Python spells it.
    given = ast.literal_eval(text) if text.startswith("{'") else json.loads(text)
    if "sites" in given:
        sites = given["sites"]
        species = [{each["element"]: each.get("occu", 1) for each in s["species"]} for s in sites]
        return Structure(given["lattice"]["matrix"], species, [site["abc"] for site in sites])
    kinds = {
        kind["name"]: dict(zip(kind["chemical_symbols"], kind["concentration"], strict=True))
        for kind in given.get("species") or ()
    }
    for kind in kinds.values():
        kind.pop("vacancy", None)
    species = [kinds.get(name, name) for name in given["species_at_sites"]]
    places = given["cartesian_site_positions"]
    return Structure(given["lattice_vectors"], species, places, coords_are_cartesian=True)
