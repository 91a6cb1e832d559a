"""Conditions that a Robocrystallographer description settles. Other prose gives no value."""

import re
import unicodedata

from whyscore.studies.evidence.readings import Reading, unknown

BOND_SPREADS = (0.0, 0.02, 0.05)
COORDINATION_NUMBERS = (8, 7, 12)

_SYSTEMS = "cubic|tetragonal|orthorhombic|hexagonal|trigonal|rhombohedral|monoclinic|triclinic"
_SYSTEM = re.compile(rf"\bcrystalli[sz]es in the ({_SYSTEMS}) (\S+) space group")
_OPENING = re.compile(r"(\S+) (?:is (.{1,100}?) structured and )?crystalli[sz]es in the ")
_SITE = r"([A-Z][a-z]?)[^\s–—-]*(?:-(?=[–—-]))?"  # as in Ti, Ti(1) or Ti4+
_PAIR = re.compile(rf"\b{_SITE}[–—-]{_SITE} bond (?:length|distance)")
_LENGTH = re.compile(r"\d+\.\d+(?=(?:\s?[–—-]\s?\d+\.\d+)?\s?(?:Å|A))")
_SENTENCE_END = re.compile(r"\.\s+(?=[A-Z])")
_NEIGHBOURS = re.compile(r" is bonded (?:in an? [^.]{1,80}? geometry )?to (.{0,1000}?)\batom")
_STATED_NUMBER = re.compile(r" is bonded in an? (?:distorted )?(\d{1,2})-coordinate")
_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_VALUES = {word: n for n, word in enumerate(_UNITS.split(), 1)} | {"thirty": 30, "forty": 40}


def tidy(description: str | None) -> str:
    """One line, with plain digits. The tests here expect it."""
    return " ".join(unicodedata.normalize("NFKC", description or "").split())


def named_formula(description: str) -> str | None:
    """The formula with which it opens."""
    opening = _OPENING.match(description)
    return opening[1] if opening else None


def cubic(description: str) -> Reading:
    found = set(_SYSTEM.findall(description))
    if len(found) != 1:
        return unknown("No description gives its one crystal system")
    system, group = found.pop()
    return Reading((system == "cubic",), lambda: f"It is {system}, in space group {group}")


def known_prototype(description: str) -> Reading:
    """The second definition refuses a structure that is only like a prototype, or derived."""
    opening = _OPENING.match(description)
    if not opening or not _SYSTEM.search(description):
        return unknown("No description from Robocrystallographer gives its prototype")
    if not (name := opening[2]):
        return Reading((False, False), lambda: "Its description names no prototype")
    exact = not name.endswith(("-like", "-derived"))
    return Reading((True, exact), lambda: f"It is {name} structured")


def uniform_bonds(description: str) -> Reading:
    """Bonds are compared among those of one pair of elements, whatever their sites."""
    lengths: dict[str, list[float]] = {}
    for sentence in _SENTENCE_END.split(description):
        if " bond " in sentence and (pair := _PAIR.search(sentence)):
            found = [float(length) for length in _LENGTH.findall(sentence)]
            if found and min(found) > 0:
                lengths.setdefault("–".join(sorted(pair.groups())), []).extend(found)
    if not lengths:
        return unknown("No description gives its bond lengths")
    spread, bond = max((1 - min(found) / max(found), bond) for bond, found in lengths.items())
    shortest, longest = min(lengths[bond]), max(lengths[bond])
    return Reading(
        tuple(spread <= limit for limit in BOND_SPREADS),
        lambda: (
            f"{bond} bonds run from {shortest:.2f} to {longest:.2f} Å"
            if spread
            else "All bonds between the same two elements have one length"
        ),
    )


def high_coordination(description: str) -> Reading:
    counts = [
        sum(_VALUES.get(word, 0) for word in neighbours.replace("-", " ").split())
        for neighbours in _NEIGHBOURS.findall(description)
    ]
    counts += map(int, _STATED_NUMBER.findall(description))  # Some sentences list no neighbours.
    if not (most := max(counts, default=0)):
        return unknown("No description gives its coordination numbers")
    values = tuple(most >= limit for limit in COORDINATION_NUMBERS)
    return Reading(values, lambda: f"Its highest coordination number is {most}")
