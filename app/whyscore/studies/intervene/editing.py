"""Small edits of a formula or a structure. Edits of one kind serve as each other's controls."""

import random
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from pymatgen.core import Element, Lattice

from whyscore.inputs.crystals import ordered, structure_from
from whyscore.studies.intervene.task import Edit

# Up to plutonium, on Pettifor's scale, where neighbours are chemically alike.
_PLACES = {(e := Element.from_Z(z)).symbol: e.mendeleev_no for z in range(1, 95)}
_NEAR, _FAR = 2, 12  # swaps: for each element, and for a whole structure
_MOST_POLYMORPHS = 4


class Style(NamedTuple):
    """How some formulas are written. An edit that looked different could be told by that."""

    alphabetical: bool
    ones: bool
    gap: str

    @classmethod
    def of(cls, formulas: Collection[str]) -> "Style":
        symbols = (re.findall("[A-Z][a-z]?", each) for each in formulas)
        return cls(
            all(each == sorted(each) for each in symbols),
            not any(re.search(r"[A-Za-z](?![a-z\d])", each) for each in formulas),
            " " * all(" " in each for each in formulas),
        )

    def write(self, counts: Mapping[str, int]) -> str:
        pairs = sorted(counts.items()) if self.alphabetical else counts.items()
        return self.gap.join(f"{s}{n if n > 1 or self.ones else ''}" for s, n in pairs if n)


def _swaps(
    present: Collection[str], wanted: Iterable[str], rng: random.Random
) -> Iterator[tuple[str, str, float]]:
    """Give old, new and how far apart they are. Each wanted element replaces its nearest."""

    def apart(one: str, other: str) -> float:
        return float(abs(_PLACES.get(one, 0) - _PLACES[other]) / 100)

    absent = [symbol for symbol in _PLACES if symbol not in present]
    found = [
        (min(present, key=lambda old: apart(old, new)), new) for new in wanted if new in absent
    ]
    for old in present:
        nearest = sorted(absent, key=lambda new: apart(old, new))[:_NEAR]
        found += [(old, new) for new in (*nearest, rng.choice(absent))]
    return ((old, new, apart(old, new)) for old, new in dict.fromkeys(found))


def formula_edits(
    item: str, counts: Mapping[str, int], style: Style, rng: random.Random
) -> Iterator[Edit]:
    yield Edit(item, "", "", style.write(counts))
    for old, new, size in _swaps(counts, _PLACES, rng):
        swapped = {new if symbol == old else symbol: n for symbol, n in counts.items()}
        yield Edit(item, "swap", f"{new} for {old}", style.write(swapped), size)
    added = [new for _, new, _ in _swaps(counts, (), rng)]
    for times in (1, 2, 5):
        scaled = {symbol: n * times for symbol, n in counts.items()}
        changes = [(s, n) for s in counts for n in {scaled[s] + 1, scaled[s] - 1, 0}]
        for symbol, n in [*sorted(changes), *((new, 1) for new in rng.sample(added, 2))]:
            said = "no" if not n else "more" if n > scaled.get(symbol, 0) else "less"
            if (n or times == 1) and sum(map(bool, (edited := scaled | {symbol: n}).values())) > 1:
                yield Edit(item, "amount", f"{said} {symbol}", style.write(edited), times / 10)


def structure_edits(
    item: str, text: str, polymorphs: Mapping[str, str], named: Collection[str], rng: random.Random
) -> list[tuple[Edit, str]]:
    """Give each edit with its structure's text. `named` are elements that conditions name."""
    with warnings.catch_warnings(action="ignore"):
        structure = ordered(structure_from(text))
        structure.remove_oxidation_states()
        formula = structure.composition.reduced_formula
        found = [(Edit(item, "", "", formula), text)]
        for kind, words, size, each in _changed(structure, named, rng):
            edit = Edit(item, kind, words, each.composition.reduced_formula, size)
            found.append((edit, each.get_sorted_structure().to(fmt="cif")))
    others = sorted(name for name, other in polymorphs.items() if other != text)
    for name in rng.sample(others, min(len(others), _MOST_POLYMORPHS)):
        found.append((Edit(item, "polymorph", f"as {name}", formula), polymorphs[name]))
    return found


def _changed(
    structure: Any, named: Collection[str], rng: random.Random
) -> Iterator[tuple[str, str, float, Any]]:
    present = sorted(structure.symbol_set)
    wanted = rng.sample(sorted(named), min(len(named), _FAR)) + rng.sample(list(_PLACES), _FAR)
    for old, new, size in _swaps(present, wanted, rng):
        each = structure.copy().replace_species({old: new})
        # Or the new atoms would be too large or too small for their places.
        grown = _radii(each) / _radii(structure)
        yield "swap", f"{new} for {old}", size, each.scale_lattice(structure.volume * grown**3)
    for symbol in present:
        if len(sites := structure.indices_from_symbol(symbol)) > 1:
            site, new = rng.choice(sites), next(_swaps([symbol], (), rng))[1]
            yield "amount", f"one {symbol} removed", 0.2, structure.copy().remove_sites([site])
            yield "amount", f"{new} for one {symbol}", 0.2, structure.copy().replace(site, new)
        for words, moved in ((f"all {symbol}", sites), (f"one {symbol}", sites[:1])):
            step = 0.3 * (axis := rng.choice(structure.lattice.matrix)) / np.linalg.norm(axis)
            each = structure.copy().translate_sites(moved, step, frac_coords=False)
            yield "distortion", f"{words} moved 0.3 Å", 0.3, each
    for change in (-0.08, 0.04, 0.08, 0.15):
        axis = rng.choice(structure.lattice.matrix)
        diagonal = structure.lattice.matrix.sum(axis=0)
        strains = {"the cell": np.eye(3), "one axis": _along(axis), "a diagonal": _along(diagonal)}
        for words, strain in strains.items():
            each = structure.copy()
            each.lattice = Lattice(each.lattice.matrix @ (np.eye(3) + change * strain))
            yield "distortion", f"{words} {change:+.0%}", 3 * abs(change), each


def _along(direction: Any) -> Any:
    return np.outer(direction, direction) / (direction @ direction)


def _radii(structure: Any) -> float:
    return float(sum(site.specie.atomic_radius or 1.5 for site in structure))
