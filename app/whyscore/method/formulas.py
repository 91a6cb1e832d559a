"""Formulas as people write them. What could mean two things is not read."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

_TABLE = """
H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr
Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb
Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf
Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og
"""
SYMBOLS = frozenset(_TABLE.split())

_LONGEST = 200  # characters
_LARGEST_AMOUNT = 100_000
_Amount = int | Fraction

_SUPERSCRIPT_CHARGE = re.compile("[⁰¹²³⁴-⁹]*[⁺⁻]|[⁺⁻][⁰¹²³⁴-⁹]*")
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_SIGNS = str.maketrans("−–—‐⁄•∙⋅・*", "----/·····")
_MARKUP = re.compile(r"\\(?:ce|mathrm|text)\{((?:[^{}]|\{[^{}]*\})*)\}")
_SUBSCRIPT = re.compile(r"_\{([^{}]*)\}|<sub>([^<]*)</sub>|_(?=\d)", re.IGNORECASE)
_CHARGE = re.compile(
    r"\^\{?(?:\d?[+-]|[+-]\d)\}?|<sup>(?:\d?[+-]|[+-]\d)</sup>|\((?:\d?[+-]|[+-]\d)\)"
    r"|\s\d?[+-]$|(?<=[A-Za-z)\]])[+-]$|(?<=\])\d[+-]$|(?<=[A-Za-z])\+(?=.*[A-Za-z]-$)"
)
_CHARGE_MARK = "\0"
# A state or mineral after the formula, and a phase or polytype before it.
_STATE = re.compile(r"\s*\((?:[slgc]|aq|cr|am|[A-Za-z][a-z]{3,}[a-z -]*|[α-ω])\)$")
_PHASE = re.compile(r"^(?:[α-ω]'?|alpha|beta|gamma|delta|[achmort]|\d{1,2}[CHRT]'?)-(?=[A-Z(\[])")
# A full stop sets off water in CuSO4.5H2O, and is a decimal point in Fe0.95O.
_WATER = re.compile(
    r"(?<=[A-Za-z)\]])([1-9]\d*)?[.\s]+(?=(?:\d+(?:[./]\d+)?)?\s*(?:[HD]2O|\([HD]2O\))$)"
)
_DOUBTFUL_STOP = re.compile(r"(?<!\d)[1-9]\d*\.\d+(?=NH3$)|O[1-9]\d*\.\d+(?=[A-Z].*O(?![a-z]))")
# These elements' symbols also name organic groups, which stand beside the atom that they bond to.
_GROUPS = {
    "Ac": "acetyl",
    "Am": "amyl",
    "Ar": "aryl",
    "Np": "neopentyl",
    "Pr": "propyl",
    "Ts": "tosyl",
}
_GROUP = re.compile(
    r"(?<=[CNOPS])(?P<after>{0})|[(\[](?P<alone>{0})[)\]]|(?P<before>{0})\d?(?:COO|[NOS](?:H|Li|Na|K)(?![a-z]))".format(
        "|".join(_GROUPS)
    )
)
_NUMBER = r"\d+/\d+|\d+\.\d+|\d+"
_TOKEN = re.compile(rf"(?:([A-Z][a-z]*)|([)\]}}]))({_NUMBER})?|([(\[{{])|(.)", re.ASCII | re.DOTALL)
_COEFFICIENT = re.compile(_NUMBER, re.ASCII)
_ZERO = re.compile(r"0(\d.*|\.0+|/.*)?|.*/0+")
_CLOSING = dict(zip("([{", ")]}", strict=True))


@dataclass(frozen=True, slots=True)
class Formula:
    counts: dict[str, int]  # the smallest whole numbers in its proportions, in the order written
    # For a formula with fractions, the atoms as written: 5 in La0.7Sr0.3MnO3, whose counts are 50.
    fractional_atoms: float | None = None
    ion: bool = False

    @property
    def ratio(self) -> str:
        """Such as 1:1:3."""
        return ":".join(map(str, sorted(self.counts.values())))

    @property
    def element_count(self) -> int:
        return len(self.counts)

    @property
    def system(self) -> str:
        """The chemical system, such as O-Sr-Ti."""
        return "-".join(sorted(self.counts))


class _Unreadable(Exception):
    pass


def read_formula(text: str | None) -> tuple[Formula, None] | tuple[None, str]:
    """Give the formula, or None and the reason."""
    try:
        return _read((text or "").strip()), None
    except _Unreadable as error:
        return None, str(error)


def _read(text: str) -> Formula:
    if len(text) > _LONGEST:
        raise _Unreadable(f"it has over {_LONGEST} characters")
    ion = False
    if not (text.isascii() and text.isalnum()):
        text, ion = _plain(text)
    if not text:
        raise _Unreadable("it is empty")
    _refuse_group(text)
    amounts: dict[str, _Amount] = {}
    for part in text.split("·"):
        leading = _COEFFICIENT.match(part)
        if leading and "·" not in text:
            raise _Unreadable("it starts with a number, which may be a count or an isotope")
        factor = _amount(leading[0] if leading else None)
        for symbol, amount in _atoms(part[leading.end() if leading else 0 :]):
            amounts[symbol] = amounts.get(symbol, 0) + amount * factor
    if max(amounts.values()) > _LARGEST_AMOUNT:
        raise _Unreadable(f"it has an amount over {_LARGEST_AMOUNT:,}")
    if re.fullmatch(r"(?![BC]\d)[A-Z][a-z]?\d+0\d*", text):
        raise _Unreadable("a zero may stand for the letter O")

    scale = math.lcm(*(amount.denominator for amount in amounts.values()))
    whole = [int(amount * scale) for amount in amounts.values()]
    divisor = math.gcd(*whole)
    counts = {symbol: n // divisor for symbol, n in zip(amounts, whole, strict=True)}
    return Formula(counts, float(sum(amounts.values())) if scale > 1 else None, ion)


def _refuse_group(text: str) -> None:
    if not (group := _GROUP.search(text)):
        return
    # In alphabetical order an element may follow O, but NaOPr is also a salt.
    symbols = re.findall(r"[A-Z][a-z]?|[(\[]", text)
    if symbols != sorted(symbols) or re.fullmatch(rf"(?:H|Li|Na|K|Cs|Ag)O{group[0]}", text):
        symbol = next(filter(None, group.groups()))
        raise _Unreadable(f"{symbol} may be an element or {_GROUPS[symbol]}: write the group out")


def _plain(text: str) -> tuple[str, bool]:
    """Keep symbols, amounts, brackets and hydrates' dots, and tell if it had a charge."""
    text = _SUPERSCRIPT_CHARGE.sub(_CHARGE_MARK, text)
    if re.search("[⁰¹²³⁴-⁹]", text):
        raise _Unreadable("a superscript may be an isotope, a charge or an amount")
    text = _VULGAR.sub(lambda found: f" {found[0]}", text)  # so that 1½ is not 11/2
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).replace("\u200b", "")
    text = _MARKUP.sub(r"\1", text.replace("$", "").replace("\\cdot", "·")).strip()
    text = _STATE.sub("", text)
    text = _CHARGE.sub(_CHARGE_MARK, _PHASE.sub("", text))
    text = _SUBSCRIPT.sub(lambda found: found[1] or found[2] or "", text)
    ion = text.count(_CHARGE_MARK) == 1 and text.endswith(_CHARGE_MARK)
    text = re.sub(r"(?<=\d),(?=\d)", ".", text.replace(_CHARGE_MARK, " ")).strip()
    if re.search(r"\((?:I{1,3}|IV|VI{0,3})\)", text):
        raise _Unreadable("a Roman numeral may be an oxidation state or iodine and vanadium")
    if "·" not in text:
        text = _WATER.sub(lambda found: f"{found[1] or ''}·", text)
    text = re.sub(r"\.(?=[A-Z(\[])", "·", text)
    if _DOUBTFUL_STOP.search(text):
        raise _Unreadable("a full stop may be a decimal point or a dot between two parts (·)")
    if re.search(r"\d\s+\d|[A-Z]\s+[a-z]", text):
        raise _Unreadable("a space divides a number or a symbol, or it is not only a formula")
    if re.search(r"\d[+-]$", text):
        raise _Unreadable("its last digit may be an amount or a charge: write SO4^2- or NH4^+")
    return "".join(text.split()), ion


def _atoms(text: str) -> Iterator[tuple[str, _Amount]]:
    groups: list[list[tuple[str, _Amount]]] = [[]]
    awaited = []
    for symbol, closing, number, opening, other in _TOKEN.findall(text):
        if symbol:
            groups[-1].append((_element(symbol), _amount(number)))
        elif opening:
            groups.append([])
            awaited.append(_CLOSING[opening])
        elif other in ("x", "y", "z", "n", "δ", "±", "+", "-", ",", ":"):
            raise _Unreadable(f"it has a {other!r}, so it is a name or its amounts are not fixed")
        elif other:
            raise _Unreadable(f"{other!r} has no place there")
        elif not awaited or awaited.pop() != closing or not groups[-1]:
            raise _Unreadable("its brackets are empty or do not match")
        else:
            inner, factor = groups.pop(), _amount(number)
            groups[-1] += [(element, amount * factor) for element, amount in inner]
    if awaited:
        raise _Unreadable("its brackets are empty or do not match")
    if not groups[0]:
        raise _Unreadable("a part of it has no element")
    return iter(groups[0])


def _element(symbol: str) -> str:
    if symbol == "D":  # deuterium
        return "H"
    if symbol not in SYMBOLS:
        raise _Unreadable(f"{symbol} is not an element")
    return symbol


def _amount(number: str | None) -> _Amount:
    if not number:
        return 1
    if _ZERO.fullmatch(number):
        raise _Unreadable("an amount is zero, or a zero stands for the letter O")
    return int(number) if number.isdigit() else Fraction(number)
