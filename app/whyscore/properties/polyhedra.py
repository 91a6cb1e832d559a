"""A structure's bonds, the polyhedron around each site, and how the polyhedra are linked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from pymatgen.analysis.chemenv.coordination_environments.coordination_geometries import (
    AllCoordinationGeometries,
)
from pymatgen.core import Structure
from pymatgen.core.bond_valence import calculate_bv_sum
from pymatgen.core.local_env import CrystalNN

from whyscore.properties.elements import polarity
from whyscore.properties.schema import GEOMETRIES

# An atom of the cell, and the steps along the three axes to the copy of it that is meant.
_Atom = tuple[int, int, int, int]
_MOST_DISTORTION = 14  # degrees, beyond which a polyhedron has no name
_SMALL = 6  # neighbours. A small polyhedron is not said to share with a large one.


class Network:
    """CrystalNN finds the neighbours of each distinct site, and symmetry gives the others'."""

    def __init__(self, structure: Structure, symmetry: Any) -> None:
        self._structure, self._places = structure, structure.frac_coords
        self._elements, self._axes = structure.species, structure.lattice.matrix
        self._first = symmetry.equivalent_atoms.tolist()
        found = {
            n: np.array(
                [each["site"].frac_coords for each in CrystalNN().get_nn_info(structure, n)]
            )
            for n in set(self._first)
        }
        self._bonds = _both_ways(
            {
                n: self._copied(symmetry, first, n, found[first].reshape(-1, 3))
                for n, first in enumerate(self._first)
            }
        )
        self.dimensionality = max(_dimensions(self._bonds).values())
        self._shapes = {n: _shape(self._arms(n)) for n in found}
        self._links = self._linked()
        self._networks = _dimensions(self._links)

    def site(self, n: int) -> dict[str, Any]:
        arms, bonds, links = self._arms(n), self._bonds[n], self._links.get(n, {})
        lengths, others = np.linalg.norm(arms, axis=1), [self._elements[b[0]] for b in bonds]
        geometry, distortion = self._shapes[n]
        tilts = [
            180 - _angles(self._at([(n, 0, 0, 0), other]) - self._at(shared))[0]
            for other, shared in links.items()
            if len(shared) == 1
            and geometry == self._shapes[self._first[other[0]]][0] == "octahedral"
        ]
        valence = None
        with suppress(KeyError):  # An element has no parameters.
            near = zip(others, lengths, strict=True)
            bonded = [SimpleNamespace(specie=other, nn_distance=d) for other, d in near]
            valence = calculate_bv_sum(self._structure[n], bonded) or None
        return {
            "element": self._elements[n].symbol,
            "multiplicity": self._first.count(n),
            "coordination": len(bonds),
            "neighbours": [other.symbol for other in others],
            "lengths": lengths.round(4).tolist(),
            "geometry": geometry,
            "distortion": distortion,
            "off_centre": round(np.linalg.norm(arms.mean(axis=0)), 3) if bonds else None,
            "shared": sorted({min(len(shared), 3) for shared in links.values()}),
            "tilt": round(max(tilts), 1) if tilts else None,
            "network": self._networks.get(n),
            "bond_valence_sum": valence and round(valence, 3),
        }

    def _copied(self, symmetry: Any, first: int, n: int, around: Any) -> list[_Atom]:
        """Move the neighbours of atom `first` to atom `n`, by the operation that relates them."""
        misses = symmetry.rotations @ self._places[first] + symmetry.translations - self._places[n]
        turn = symmetry.rotations[self._sizes(misses - misses.round()).argmin()]
        moved = (around - self._places[first]) @ turn.T + self._places[n]
        apart = moved[:, None] - self._places
        nearest = self._sizes(apart - apart.round()).argmin(axis=1)
        steps = (moved - self._places[nearest]).round().astype(int)
        return [tuple(row) for row in np.column_stack([nearest, steps]).tolist()]

    def _sizes(self, vectors: Any) -> Any:
        return np.linalg.norm(vectors @ self._axes, axis=-1)

    def _at(self, atoms: list[_Atom]) -> Any:
        rows = np.array(atoms, int).reshape(-1, 4)
        return (self._places[rows[:, 0]] + rows[:, 1:]) @ self._axes

    def _arms(self, n: int) -> Any:
        return self._at(self._bonds[n]) - self._at([(n, 0, 0, 0)])

    def _linked(self) -> dict[int, dict[_Atom, list[_Atom]]]:
        """Give the corners that each polyhedron has in common with each other one.

        A polyhedron's corners are three or more neighbours that are more anionic than its centre.
        """
        order = [polarity(element.symbol) for element in self._elements]
        found = {
            n: [b for b in bonds if order[b[0]] > order[n]] for n, bonds in self._bonds.items()
        }
        corners = {n: each for n, each in found.items() if len(each) >= 3}
        centres = defaultdict(list)
        for n, each in corners.items():
            for atom, a, b, c in each:
                centres[atom].append((n, a, b, c))
        links: dict[int, dict[_Atom, list[_Atom]]] = {n: defaultdict(list) for n in corners}
        for n, each in corners.items():
            for atom, a, b, c in each:
                for m, x, y, z in centres[atom]:
                    other = m, a - x, b - y, c - z
                    is_large = len(self._bonds[m]) > _SMALL >= len(self._bonds[n])
                    if other != (n, 0, 0, 0) and not is_large:
                        links[n][other].append((atom, a, b, c))
        return links


def _both_ways(links: Mapping[int, Iterable[_Atom]]) -> dict[int, list[_Atom]]:
    """A bond counts if either of its atoms sees it, as in Robocrystallographer."""
    both = {n: set(others) for n, others in links.items()}
    for n, others in links.items():
        for m, a, b, c in others:
            both[m].add((n, -a, -b, -c))
    return {n: sorted(others) for n, others in both.items()}


def _dimensions(links: Mapping[int, Iterable[_Atom]]) -> dict[int, int]:
    """Give, for each atom, in how many directions its network runs without end.

    That is the rank of the steps by which it reaches copies of itself (Larsen and others, 2019).
    """
    both = _both_ways(links)
    found: dict[int, int] = {}
    for start in (n for n in links if n not in found):
        cells, loops, waiting = {start: (0, 0, 0)}, {(0, 0, 0)}, [start]
        for n in waiting:
            x, y, z = cells[n]
            for m, a, b, c in both[n]:
                if m not in cells:
                    cells[m] = x + a, y + b, z + c
                    waiting.append(m)
                loops.add((x + a - cells[m][0], y + b - cells[m][1], z + c - cells[m][2]))
        found |= dict.fromkeys(cells, int(np.linalg.matrix_rank(list(loops))))
    return found


def _angles(arms: Any) -> Any:
    """Give the angle between each two of some vectors, in degrees, smallest first."""
    units = arms / np.linalg.norm(arms, axis=1, keepdims=True)
    cosines = (units @ units.T)[np.triu_indices(len(arms), 1)]
    return np.sort(np.degrees(np.arccos(cosines.clip(-1, 1))))


@cache
def _ideals() -> dict[int, dict[str, Any]]:
    shapes, found = AllCoordinationGeometries(), defaultdict[int, dict[str, Any]](dict)
    for name, symbol in GEOMETRIES.items():
        shape = shapes[symbol]
        found[len(shape.points)][name] = _angles(np.array(shape.points) - shape.central_site)
    return found


def _shape(arms: Any) -> tuple[str, float | None]:
    """Give the ideal polyhedron whose angles are nearest, and their mean distance from it."""
    if len(arms) < 2:
        return ("single bond" if len(arms) else "isolated"), None
    angles = _angles(arms)
    misses = {name: np.sqrt(np.mean((angles - a) ** 2)) for name, a in _ideals()[len(arms)].items()}
    if not misses:
        return "irregular", None
    name = min(misses, key=misses.__getitem__)
    if len(arms) == 2 and name != "linear":  # An angle has no ideal size.
        return "bent", None
    return name if misses[name] <= _MOST_DISTORTION else "irregular", round(misses[name], 1)
