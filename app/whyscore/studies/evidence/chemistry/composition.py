"""Conditions that a formula settles, other than charge balance. Main thresholds come first."""

import math
from collections.abc import Callable
from functools import cache

from smact.data_loader import lookup_element_shannon_radius_data

from whyscore.method.formulas import Formula
from whyscore.studies.evidence.chemistry.elements import ELEMENTS
from whyscore.studies.evidence.readings import Reading, unknown
from whyscore.wording import count

SIZE_MISMATCHES = (0.15, 0.1, 0.2, 0.3, 0.4)
ELECTRONEGATIVITY_GAPS = (1.7, 1.0, 1.5, 2.0)
ELEMENT_COUNTS = (4, 3, 5)
ATOM_COUNTS = (20, 10, 30)
ELECTRON_MARGINS = (0, 1)
TOLERANCE_RANGES = ((0.8, 1.0), (0.9, 1.0), (0.7, 1.1))

_HEUSLER_COUNTS = {"1:1:1": (8, 18), "1:1:2": (18, 24), "1:1:1:1": (18, 24)}
_PEROVSKITE_ANIONS = {"O": -2, "S": -2, "Se": -2, "F": -1, "Cl": -1, "Br": -1, "I": -1}

Test = Callable[[Formula], Reading]


def size_mismatch(formula: Formula) -> Reading:
    radii = [(ELEMENTS[symbol].radius or 0, symbol) for symbol in formula.counts]
    (smallest, small), (largest, large) = min(radii), max(radii)
    if not smallest:
        return unknown(f"{small} has no atomic radius")
    mismatch = round((largest - smallest) / largest, 9)  # 2.0 and 1.7 are not over 15% apart
    return Reading(
        tuple([mismatch > limit for limit in SIZE_MISMATCHES]),
        lambda: (
            f"Radii of {large} {largest:.2f} Å and {small} {smallest:.2f} Å "
            f"differ by {mismatch:.0%}"
        ),
    )


def electronegativity_gap(formula: Formula) -> Reading:
    values = [(ELEMENTS[symbol].electronegativity or 0, symbol) for symbol in formula.counts]
    (lowest, low), (highest, high) = min(values), max(values)
    if not lowest:
        return unknown(f"{low} has no electronegativity")
    gap = round(highest - lowest, 2)
    return Reading(
        tuple([gap >= limit for limit in ELECTRONEGATIVITY_GAPS]),
        lambda: (
            f"Electronegativities of {high} {highest:.2f} and {low} {lowest:.2f} "
            f"differ by {gap:.2f}"
        ),
    )


def _has(members: set[str], kind: str) -> Test:
    def test(formula: Formula) -> Reading:
        if members.isdisjoint(formula.counts):
            return Reading((False,), lambda: f"It has no {kind}: only {', '.join(formula.counts)}")
        return Reading(
            (True,),
            lambda: f"Its {kind}: {', '.join(each for each in formula.counts if each in members)}",
        )

    return test


radioactive = _has({s for s, data in ELEMENTS.items() if data.radioactive}, "radioactive element")
noble_gas = _has({s for s, data in ELEMENTS.items() if data.noble_gas}, "noble gas")
rare_earth = _has({s for s, data in ELEMENTS.items() if data.rare_earth}, "rare-earth element")


def oxygen(formula: Formula) -> Reading:
    found = "O" in formula.counts
    return Reading((found,), lambda: "It has oxygen" if found else "It has no oxygen")


def all_metals(formula: Formula) -> Reading:
    others = [symbol for symbol in formula.counts if not ELEMENTS[symbol].metal]
    # Chemists call Mg2Si an intermetallic, so a metalloid must not make that a false premise.
    loosely = len(others) < len(formula.counts) and all(ELEMENTS[s].metalloid for s in others)

    def working() -> str:
        if not others:
            return f"Every element is a metal: {', '.join(formula.counts)}"
        return f"{'Metalloid' if loosely else 'Not a metal'}: {', '.join(others)}"

    return Reading((not others,), working, meaningful=not (others and loosely))


def many_elements(formula: Formula) -> Reading:
    n = formula.element_count
    values = tuple([n >= limit for limit in ELEMENT_COUNTS])
    return Reading(values, lambda: f"It has {count(n, 'element')}")


def complex_formula(formula: Formula) -> Reading:
    atoms = sum(formula.counts.values())
    written = min(formula.fractional_atoms or atoms, atoms)
    return Reading(
        tuple([None if written < limit <= atoms else atoms >= limit for limit in ATOM_COUNTS]),
        lambda: (
            f"Its smallest whole formula has {count(atoms, 'atom')}"
            + (f", and it is written with {written:g}" if written < atoms else "")
        ),
    )


def heusler_electron_count(formula: Formula) -> Reading:
    """A formula cannot show that the structure is Heusler's, only that it could be."""
    wanted = _HEUSLER_COUNTS.get(formula.ratio)
    data = [ELEMENTS[symbol] for symbol in formula.counts]
    if not wanted or not all(each.metal or each.metalloid for each in data):
        return unknown("It is not XYZ, X2YZ or XX′YZ of metals and metalloids")
    total = sum(ELEMENTS[symbol].valence_electrons * n for symbol, n in formula.counts.items())
    distance = min(abs(total - each) for each in wanted)
    return Reading(
        tuple([distance <= margin for margin in ELECTRON_MARGINS]),
        lambda: (
            f"It has {total} valence electrons, and the rule asks for {wanted[0]} or {wanted[1]}"
        ),
    )


def tolerance_factor(formula: Formula) -> Reading:
    """Goldschmidt's, from Shannon's radii. Where the charges allow several, they must agree."""
    factors = _tolerance_factors(formula) if formula.ratio == "1:1:3" else []
    if not factors:
        return unknown("It is not ABX3 with two metals of balancing charges and known ionic radii")
    values = []
    for low, high in TOLERANCE_RANGES:
        within = {low <= factor <= high for factor in factors}
        values.append(within.pop() if len(within) == 1 else None)
    shown = " or ".join(f"{factor:.2f}" for factor in factors)
    return Reading(tuple(values), lambda: f"Its tolerance factor is {shown}")


def _tolerance_factors(formula: Formula) -> list[float]:
    a, b, x = sorted(formula.counts, key=formula.counts.__getitem__)
    cations = ELEMENTS[a], ELEMENTS[b]
    if x not in _PEROVSKITE_ANIONS or not all(each.metal or each.metalloid for each in cations):
        return []
    anion, total = _radii(x, _PEROVSKITE_ANIONS[x])[6], -3 * _PEROVSKITE_ANIONS[x]
    for first, second in (
        [each.common_states for each in cations],
        [each.wider_states for each in cations],
    ):
        factors = set()
        for charge in first:
            radii = _radii(a, charge), _radii(b, total - charge)
            if 0 < charge < total and total - charge in second and all(6 in r for r in radii):
                small, large = sorted(radii, key=lambda known: known[6])
                # The larger ion has 12 neighbours, or as many as its radius is known for.
                site = large[max(n for n in large if n <= 12)]
                factors.add(round((site + anion) / (math.sqrt(2) * (small[6] + anion)), 2))
        if factors:
            return sorted(factors)
    return []


@cache
def _radii(symbol: str, charge: int) -> dict[int, float]:
    """An ion's radius for each number of neighbours."""
    return {
        int(row["coordination"].partition("_")[0]): row["ionic_radius"]
        for row in lookup_element_shannon_radius_data(symbol) or []
        if row["charge"] == charge
    }
