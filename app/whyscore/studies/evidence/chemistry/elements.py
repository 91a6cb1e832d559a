"""What the conditions need of each element, looked up once, since pymatgen's objects are slow."""

from dataclasses import dataclass

from pymatgen.core import Element
from smact.data_loader import lookup_element_oxidation_states_icsd24


@dataclass(frozen=True, slots=True)
class ElementData:
    radius: float | None  # Å
    electronegativity: float | None  # Pauling's
    common_states: tuple[int, ...]
    wider_states: tuple[int, ...]  # with those that SMACT found in the ICSD
    valence_electrons: int
    metal: bool
    metalloid: bool
    noble_gas: bool
    rare_earth: bool
    radioactive: bool


def _data(element: Element) -> ElementData:
    common = tuple(element.common_oxidation_states)
    found = lookup_element_oxidation_states_icsd24(element.symbol) or []
    return ElementData(
        radius=float(element.atomic_radius) if element.atomic_radius else None,
        electronegativity=element.data.get("X") or None,
        common_states=common,
        wider_states=(*common, *(state for state in found if state and state not in common)),
        # pymatgen puts the lanthanoids and actinoids in group 3.
        valence_electrons=element.group - 10 if element.group > 12 else element.group,
        metal=element.is_metal,
        metalloid=element.is_metalloid,
        noble_gas=element.is_noble_gas,
        rare_earth=element.is_lanthanoid or element.symbol in ("Sc", "Y"),
        radioactive=element.symbol in ("Tc", "Pm") or Element("Po").Z <= element.Z,
    )


ELEMENTS = {element.symbol: _data(element) for element in Element}
