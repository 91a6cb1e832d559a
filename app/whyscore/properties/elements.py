"""Facts about each element, from pymatgen."""

import math
import re
import warnings
from functools import cache
from typing import Any

from pymatgen.core import Element
from pymatgen.core.bond_valence import PRIOR_PROB
from pymatgen.core.molecule_structure_comparator import CovalentRadius

_NUMERALS = "I II III IV V VI VII VIII IX X XI XII XIII XIV".split()  # noqa: SIM905
NO_METALS = ("hydrogen", "nonmetal", "halogen", "noble gas")
# pymatgen has no counts from the ICSD for these, and lists one common state for each.
_ALSO_COMMON = {"Au": {1}, "Np": {3, 4, 6}, "Os": {6, 8}, "Pa": {4}, "Pu": {3}}
_COMMON_SHARE = 0.15  # of an element's ions in the ICSD


@cache
def polarity(symbol: str) -> tuple[bool, float, str]:
    """Order elements from cation to anion. Metals come first, so hydrogen follows iridium."""
    element = Element(symbol)
    return not element.is_metal, element.data.get("X") or 0, symbol


@cache
def states(symbol: str) -> dict[int, tuple[float, bool]]:
    """Give each oxidation state that solids show, with its surprise and whether it is common.

    A state below the usual ones needs ICSD's word, since tables also list those of organometallics.
    """
    element = Element(symbol)
    seen = {int(ion.oxi_state): n for ion, n in PRIOR_PROB.items() if ion.symbol == symbol}
    total = sum(seen.values()) - seen.pop(0, 0)
    usual = {*element.common_oxidation_states, *_ALSO_COMMON.get(symbol, ())}
    common = usual | {state for state, n in seen.items() if n >= _COMMON_SHARE * total}
    lowest = min((state for state in usual if state > 0), default=math.inf) if seen else 0
    known = common | {state for state in element.oxidation_states if state > lowest}
    known |= {state for state, n in seen.items() if state > 0 and n >= max(5, total / 200)}
    known |= {-1} if symbol == "Au" else set()
    counts = {state: seen.get(state, 0) + (5 if state in usual else 0.5) for state in known}
    return {
        s: (-math.log(n / sum(counts.values())), s in common) for s, n in sorted(counts.items())
    }


def _family(element: Element) -> str:
    families = {
        "hydrogen": element.Z == 1,
        "alkali metal": element.is_alkali,
        "alkaline earth metal": element.is_alkaline,
        "lanthanoid": element.is_lanthanoid,
        "actinoid": element.is_actinoid,
        "transition metal": element.is_transition_metal,
        "post-transition metal": element.is_metal,
        "metalloid": element.is_metalloid,
        "halogen": element.is_halogen,
        "noble gas": element.is_noble_gas,
    }
    return next((name for name, belongs in families.items() if belongs), "nonmetal")


@cache
def facts() -> dict[str, dict[str, Any]]:
    def number(name: str) -> float | None:
        with warnings.catch_warnings(action="ignore"):
            value = getattr(element, name)
        return float(value) if isinstance(value, float | int) and value > 0 else None

    rows, symbols = {}, sorted({element.symbol for element in Element}, key=polarity)
    for place, element in enumerate(map(Element, symbols)):
        known = states(symbol := element.symbol)
        row = {"element": symbol, "place": place, "atomic_number": element.Z}
        row |= {name: number(name) for name in ("atomic_mass", "melting_point", "boiling_point")}
        row |= {name: number(name) for name in ("atomic_radius", "metallic_radius")}
        row |= {
            "covalent_radius": CovalentRadius.radius.get(symbol),
            "electronegativity": number("X"),
            "group_number": element.group,  # 3 for lanthanoids and actinoids
            "period": element.row,
            "family": _family(element),
            "is_metal": element.is_metal,
            "n_common_states": sum(is_common for _, is_common in known.values()),
            "highest_state": max(known, default=0),
        }
        rows[symbol] = row | {"metallic_radius": None} if row["family"] in NO_METALS else row
    return rows


@cache
def radius_rows() -> list[dict[str, Any]]:
    """Give Shannon's radii, by charge and number of neighbours. High spin is the larger."""
    return [
        {"element": element.symbol, "charge": int(state), "radius": radius}
        | {"coordination": _NUMERALS.index(re.sub("SQ|PY", "", numeral)) + 1}
        for element in Element
        for state, sites in element.data.get("Shannon radii", {}).items()
        for numeral, spins in sites.items()
        if state and (radius := max(each["ionic_radius"] for each in spins.values())) > 0
    ]
