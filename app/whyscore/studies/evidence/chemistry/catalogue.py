"""The catalogue's conditions, computed for one compound or for a whole set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from sys import intern

from whyscore.method.formulas import Formula, read_formula
from whyscore.studies.evidence.chemistry import charges, composition, descriptions
from whyscore.studies.evidence.readings import Column, Reading, unknown

_PROGRESS_EVERY = 1000


def _each(wording: str, limits: Iterable[object]) -> list[str]:
    return [wording.format(limit) for limit in limits]


# Each condition's test, and its definitions in words, the main one first.
_OF_FORMULA: dict[str, tuple[Callable[[Formula], Reading], Sequence[str]]] = {
    "charge_balanced": (charges.charge_balanced, charges.DEFINITIONS),
    "size_mismatch": (
        composition.size_mismatch,
        _each("radii differ by over {:.0%}", composition.SIZE_MISMATCHES),
    ),
    "electronegativity_gap": (
        composition.electronegativity_gap,
        _each("electronegativities differ by {} or more", composition.ELECTRONEGATIVITY_GAPS),
    ),
    "radioactive": (composition.radioactive, ["has Tc, Pm, or an element from Po on"]),
    "noble_gas": (composition.noble_gas, ["has a noble gas"]),
    "oxygen": (composition.oxygen, ["has oxygen"]),
    "rare_earth": (composition.rare_earth, ["has a lanthanoid, Sc or Y"]),
    "all_metals": (composition.all_metals, ["every element is a metal"]),
    "many_elements": (
        composition.many_elements,
        _each("{} elements or more", composition.ELEMENT_COUNTS),
    ),
    "complex_formula": (
        composition.complex_formula,
        _each("{} atoms or more", composition.ATOM_COUNTS),
    ),
    "heusler_electron_count": (
        composition.heusler_electron_count,
        ["8 or 18 valence electrons in XYZ, and 18 or 24 in X2YZ", "within one electron of that"],
    ),
    "tolerance_factor": (
        composition.tolerance_factor,
        _each("tolerance factor from {0[0]} to {0[1]}", composition.TOLERANCE_RANGES),
    ),
}
_OF_DESCRIPTION: dict[str, tuple[Callable[[str], Reading], Sequence[str]]] = {
    "cubic": (descriptions.cubic, ["the crystal system is cubic"]),
    "uniform_bonds": (
        descriptions.uniform_bonds,
        _each("like bonds differ by at most {:.0%}", descriptions.BOND_SPREADS),
    ),
    "known_prototype": (
        descriptions.known_prototype,
        ["the description names a prototype", "it has the prototype's very structure"],
    ),
    "high_coordination": (
        descriptions.high_coordination,
        _each("an atom has {} neighbours or more", descriptions.COORDINATION_NUMBERS),
    ),
}
DEFINITIONS = {
    name: tuple(definitions)
    for table in (_OF_FORMULA, _OF_DESCRIPTION)
    for name, (_, definitions) in table.items()
}
_NO_DESCRIPTION = unknown("It has no description")


class Compound:
    """Without a formula of its own, it takes the one that its description opens with."""

    def __init__(self, formula: str | None, description: str | None = None) -> None:
        self._description = descriptions.tidy(description)
        self.text = (formula or "").strip() or descriptions.named_formula(self._description)
        self.formula: Formula | None
        self.problem: str | None
        self.formula, self.problem = read_formula(self.text)

    def read(self, condition: str) -> Reading:
        """`.premise(holds)` tests a rule's assumption, and `.working()` says how."""
        if condition in _OF_DESCRIPTION:
            test = _OF_DESCRIPTION[condition][0]
            return test(self._description) if self._description else _NO_DESCRIPTION
        if self.formula:
            return _OF_FORMULA[condition][0](self.formula)
        if self.text:
            return unknown(f"Its formula cannot be read: {self.problem}")
        return unknown("It has no formula")


@dataclass
class Measurements:
    """Every list and column is in the order of the compounds."""

    columns: dict[str, Column]
    ratios: list[str | None] = field(default_factory=list)
    systems: list[str | None] = field(default_factory=list)
    unreadable: list[tuple[int, str, str]] = field(default_factory=list)  # index, formula, reason


def measure(
    compounds: Iterable[tuple[str | None, str | None]],
    progress: Callable[[int], None] = lambda done: None,
) -> Measurements:
    """From (formula, description) pairs, none of which is kept. `progress` gets the count done."""
    found = Measurements({name: Column(definitions) for name, definitions in DEFINITIONS.items()})
    for index, pair in enumerate(compounds):
        if index % _PROGRESS_EVERY == 0:
            progress(index)
        compound = Compound(*pair)
        for name, column in found.columns.items():
            column.append(compound.read(name))
        formula = compound.formula
        found.ratios.append(intern(formula.ratio) if formula else None)
        found.systems.append(intern(formula.system) if formula else None)
        if compound.text and compound.problem:
            found.unreadable.append((index, compound.text, compound.problem))
    progress(len(found.ratios))
    return found
