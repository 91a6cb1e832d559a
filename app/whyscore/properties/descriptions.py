"""What a Robocrystallographer description says of its structure. Other prose says nothing."""

import re
import unicodedata
from functools import cache
from typing import Any

import spglib

from whyscore.properties.schema import GEOMETRIES

_OPENING = re.compile(
    r"(\S+) (?:is (.{1,100}?) structured and )?crystalli[sz]es in the (\w+) (\S+) space group"
)
_SITE = r"([A-Z][a-z]?)(?![a-z])[^\s–—-]*(?:-(?=[\s–—-]))?"  # as in Ti, Ti(1), Ti4+ or O2-
_BONDED = re.compile(
    rf"{_SITE} is bonded (?:in an? (.{{1,80}}?) geometry ?)?(?:to (.{{0,1000}}?) ?\batoms?\b)?"
    r"(?: to form (.*?)(?: that |$))?"
)
_PAIR = re.compile(rf"\b{_SITE}[–—-]{_SITE} bond (?:length|distance)")
_LENGTH = re.compile(r"\d+\.\d+(?=(?:\s?[–—-]\s?\d+\.\d+)?\s?(?:Å|A))")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_NUMBERS = {word: n for n, word in enumerate(_UNITS.split())} | {"thirty": 30, "forty": 40}
_NEIGHBOURS = re.compile(rf"\b([a-z-]+) (?:equivalent )?{_SITE}")
# Its names for geometries, where they are not ours.
_RENAMED = {"co-planar": "planar", "water-like": "bent", "L-shaped": "bent", "single-": "single "}
_RENAMED |= {"trigonal non-coplanar": "trigonal pyramidal"}


def read_description(text: str) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Give what it says of the symmetry and of the neighbours, as `structures` would."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if not (opening := _OPENING.match(text)):
        return None
    formula, prototype, system, symbol = opening.groups()
    symbol = re.sub("\u0305", "-", symbol).replace("_", "")
    symmetry = {"formula": formula, "crystal_system": system, "space_group": _groups().get(symbol)}
    sites, bonds = [], []
    for sentence in re.split(r"\.\s+(?=[A-Z])", text):
        if bonded := _BONDED.search(sentence):
            sites.append(_site(*bonded.groups("")))
        elif pair := _PAIR.search(sentence):
            bonds += [
                {"pair": pair.groups(), "length": float(n)} for n in _LENGTH.findall(sentence)
            ]
    extent = re.search(r"structure is (zero|one|two|three)-dimensional", text)
    return symmetry, {
        # It names a prototype only if it knows one, and a dimensionality only if that is not 3.
        "prototype": prototype,
        "dimensionality": _NUMBERS[extent[1]] if extent else 3 if sites else None,
        "sites": sites,
        "quoted": bonds,
    }


def overruled(symmetry: Any, around: Any, stated: Any, said: Any) -> tuple[Any, Any]:
    """Give a structure's measurements, with its description's wherever that has its own."""

    def merged(site: Any) -> Any:
        same = [each for each in around.get("sites", ()) if each["element"] == site["element"]]
        near = min(same, key=lambda s: abs(s["coordination"] - site["coordination"]), default=site)
        return near | {name: site[name] for name in ("coordination", "geometry")}

    told = {name: value for name, value in said.items() if value is not None}
    sites = [*map(merged, said["sites"])]
    return symmetry | stated | {"n_sites": len(sites)}, around | told | {"sites": sites}


def _site(element: str, geometry: str, listed: str, polyhedron: str) -> dict[str, Any]:
    neighbours = [
        other
        for number, other in _NEIGHBOURS.findall(listed)
        for _ in range(sum(_NUMBERS.get(word, 0) for word in number.split("-")))
    ]
    stated = re.search(r"(\d+)-coordinate", geometry)
    said = geometry or polyhedron
    for theirs, ours in _RENAMED.items():
        said = said.replace(theirs, ours)
    # A name less its ending also finds the plural, as in "octahedra" and "square pyramids".
    named = (name for name in GEOMETRIES if re.search(rf"\b{name.removesuffix('al')}", said))
    coordination = len(neighbours) or (int(stated[1]) if stated else 0)
    name = next((name for name in named if GEOMETRIES[name].endswith(f":{coordination}")), None)
    return {
        "element": element,
        "coordination": coordination,
        "neighbours": neighbours or None,
        "geometry": name or ("single bond" if coordination == 1 else "irregular"),
    }


@cache
def space_groups() -> list[dict[str, Any]]:
    kinds: list[Any] = [spglib.get_spacegroup_type(hall) for hall in range(530, 0, -1)]
    found = {kind.number: kind for kind in kinds}  # The first setting is the standard one.
    return [
        {
            "space_group": n,
            "symbol": k.international_short,
            "point_group": k.pointgroup_international,
        }
        for n, k in found.items()
    ]


@cache
def _groups() -> dict[str, int]:
    return {row["symbol"].replace("_", ""): row["space_group"] for row in space_groups()}
