"""OPTIMADE's JSON, in which an entry keeps its columns under `attributes`."""

from typing import Any

# The reduced formula comes late, since it is alphabetical: O3SrTi.
_FORMULAS = [f"chemical_formula_{kind}" for kind in ("descriptive", "reduced", "hill")]
_GEOMETRY = ("lattice_vectors", "cartesian_site_positions", "species_at_sites")
_KEYS = {"id", "type", "attributes", "relationships", "links", "meta"}


def from_optimade(cells: dict[str, Any]) -> dict[str, Any]:
    """Give an entry as ordinary columns. What stands beside the entries becomes an empty row."""
    if "x-optimade" in cells or cells.keys() == {"meta"}:  # the first lines of its JSON Lines
        return {}
    if not (isinstance(cells.get("attributes"), dict) and {"type"} <= cells.keys() <= _KEYS):
        return cells
    if cells["type"] != "structures":
        return {}
    rest = dict(cells["attributes"])
    found = {"id": cells.get("id"), "formula": next(filter(None, map(rest.get, _FORMULAS)), None)}
    if all(map(rest.get, _GEOMETRY)):
        found["structure"] = {key: rest.pop(key, None) for key in (*_GEOMETRY, "species")}
    return rest | found
