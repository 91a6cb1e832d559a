"""Whether a formula's charges balance, and the likeliest oxidation states that make them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

from whyscore.method.formulas import Formula
from whyscore.properties.elements import NO_METALS, facts, polarity, states

_MOST_ATOMS = 2000
_ROUNDING = 0.01  # of the atoms: how far 0.33 for a third can leave the charge from zero
_SKIPPING = 3  # the surprise at each state that a d or f metal skips between its two
# Each one's atoms and charge.
_POLYANIONS = {
    "O": {"peroxide": (2, -2), "superoxide": (2, -1), "ozonide": (3, -1)},
    "N": {"azide": (3, -1)},
    "C": {"acetylide": (2, -2)},
    "S": {"disulfide": (2, -2)},
    "Se": {"diselenide": (2, -2)},
    "Te": {"ditelluride": (2, -2)},
    "I": {"triiodide": (3, -1)},
    "Br": {"tribromide": (3, -1)},
}
# These bond to themselves in more ways than a formula can show.
_CHAINING = {*_POLYANIONS, "P", "As", "Sb", "Si", "Ge"} - {"N"}
# Too few of any other anion make a metal, and no contradiction.
_HARD = {"O", "F", "Cl", "Br", "I"}
_OF_SALTS = {*_HARD, "N", "S", "Se", "H"}


class Choice(NamedTuple):
    """The states of one element's atoms."""

    surprise: float
    total: int
    taken: tuple[int, ...]
    polyanion: str = ""


class Charges(NamedTuple):
    """`balance` is None where charge balance says nothing, or where the formula cannot tell."""

    balance: str | None
    working: str
    # The sum nearest to zero that known states and simple anions can reach.
    excess: int | None = None
    choices: dict[str, Choice] = {}


def charges_of(formula: Formula) -> Charges:
    counts = {symbol: formula.counts[symbol] for symbol in sorted(formula.counts, key=polarity)}
    if silence := _why_silent(formula, list(counts)):
        return Charges(None, silence)
    order = list(counts)
    # Peroxides are rare beside metals in high states, and disulfides are not.
    tiers = ["common", "any", "polyanion"] if order[-1] == "O" else ["common", "polyanion", "any"]
    if order[-1] not in _OF_SALTS and _has_d_or_f(order):
        tiers.remove("any")  # Some rare state would balance almost any phosphide or silicide.
    for tier in tiers:
        found = (_solve(counts, allowed, tier) for allowed in _divisions(order, tier))
        if best := min(filter(None, found), key=_surprise, default=None):
            return _balanced(counts, best)
    return _unbalanced(formula, counts)


def _why_silent(formula: Formula, order: list[str]) -> str | None:
    families, anion = [facts()[symbol]["family"] for symbol in order], order[-1]
    if formula.ion or len(order) == 1:
        return "It is an ion or a single element, so no charges have to balance"
    if sum(formula.counts.values()) > _MOST_ATOMS:
        return "Its proportions are too fine to tell whether charges balance"
    if facts()[anion]["is_metal"] or anion == "B" or (anion == "C" and _has_d_or_f(order)):
        return "Charge balance says nothing about an alloy, a boride or a metallic carbide"
    if families[-1] == "noble gas" or not all(map(states, order)):
        return "An element has no known charge here"
    return None


def _has_d_or_f(order: list[str]) -> bool:
    return any(3 <= facts()[symbol]["group_number"] <= 11 for symbol in order)


def _divisions(order: list[str], tier: str) -> Iterator[list[tuple[int, ...]]]:
    """Give the states open to each element, for each way to divide cations from anions.

    No cation is more electronegative than an anion, or chlorine at +1 would balance NaCl3. With
    hydrogen, the element at the divide may be both, as nitrogen is in NH4NO3.
    """
    known = [[s for s, (_, usual) in states(e).items() if usual or tier == "any"] for e in order]
    for divide in range(len(order) - 1)[-1 if tier == "polyanion" else 0 :]:
        either = divide if "H" in order[:divide] else None
        allowed = [
            tuple(s for s in each if n == either or (s > 0 if n <= divide else s < 0))
            for n, each in enumerate(known)
        ]
        allowed[-1] = allowed[-1][:1]  # The last is a simple anion.
        if tier == "polyanion" and order[-1] == "O":  # which would oxidize a lower state
            allowed = [each[-1:] for each in allowed]
        if all(allowed):
            yield allowed


@lru_cache(maxsize=20_000)
def _choices(symbol: str, n: int, allowed: tuple[int, ...], tier: str) -> dict[int, Choice]:
    """Give the likeliest way for `n` atoms to reach each total charge."""
    known, skipping = states(symbol), _SKIPPING * _has_d_or_f([symbol])
    found = [Choice(n * known[s][0], n * s, (s,)) for s in allowed]
    if tier == "any":
        for (a, b), k in product(combinations(allowed, 2), range(1, n)):
            surprise = k * known[a][0] + (n - k) * known[b][0] + 1
            surprise += skipping * (b - a - 1) * min(k, n - k)
            found.append(Choice(surprise, k * a + (n - k) * b, (a, b)))
    elif tier == "polyanion" and allowed[0] < 0:
        ions = _POLYANIONS.get(symbol, {}).items()
        found = [
            Choice(0, n * q // size, (), name) for name, (size, q) in ions if n * q % size == 0
        ]
    return {choice.total: choice for choice in sorted(found, reverse=True)}


def _solve(counts: dict[str, int], allowed: list[tuple[int, ...]], tier: str) -> list[Choice]:
    *first, last = (
        _choices(*pair, a, tier) for pair, a in zip(counts.items(), allowed, strict=True)
    )
    reached: dict[int, tuple[float, list[Choice]]] = {0: (0, [])}
    for choices in first:
        before, reached = reached, {}
        for total, (surprise, chosen) in before.items():
            for choice in choices.values():
                now, cost = total + choice.total, surprise + choice.surprise
                if now not in reached or cost < reached[now][0]:
                    reached[now] = cost, [*chosen, choice]
    found = ([*reached[-total][1], choice] for total, choice in last.items() if -total in reached)
    return min(found, key=_surprise, default=[])


def _surprise(choices: list[Choice]) -> float:
    return sum(choice.surprise for choice in choices)


def is_common(symbol: str, choice: Choice) -> bool:
    return not choice.polyanion and all(states(symbol)[state][1] for state in choice.taken)


def _balanced(counts: dict[str, int], best: list[Choice]) -> Charges:
    choices = dict(zip(counts, best, strict=True))
    kinds = {
        "polyanion": any(choice.polyanion for choice in best),
        "mixed valence": any(len(choice.taken) > 1 for choice in best),
        "uncommon": not all(is_common(*pair) for pair in choices.items()),
        "common": True,
    }
    said = (
        f"{symbol} as {choice.polyanion}"
        if choice.polyanion
        else f"{symbol} {' and '.join(map(_signed, choice.taken))}"
        for symbol, choice in choices.items()
    )
    excess = _nearest(counts)[0] if kinds["polyanion"] else 0
    return Charges(next(filter(kinds.get, kinds)), f"{', '.join(said)} balance", excess, choices)


def _nearest(counts: dict[str, int]) -> tuple[int | None, str]:
    """Give the sum nearest to zero, and its anion that would be the first to lose electrons."""
    found = []
    for allowed in _divisions(order := list(counts), "any"):
        pairs = list(zip(counts.values(), allowed, strict=True))
        lowest, highest = (sum(n * end(each) for n, each in pairs) for end in (min, max))
        first = next(symbol for symbol, each in zip(order, allowed, strict=True) if max(each) < 0)
        found.append((max(lowest, 0) + min(highest, 0), first))
    return min(found, key=lambda each: abs(each[0]), default=(None, ""))


def _unbalanced(formula: Formula, counts: dict[str, int]) -> Charges:
    """Say that they do not balance only if no bonding that a formula hides could explain it."""
    (excess, first), last, atoms = (
        _nearest(counts),
        (order := list(counts))[-1],
        sum(counts.values()),
    )
    if excess is None or all(facts()[s]["family"] in NO_METALS for s in order):
        return Charges(None, "Its bonds may be covalent, so its charges need not balance")
    is_rich = 3 * sum(n for s, n in counts.items() if not facts()[s]["is_metal"]) <= atoms
    # Ti2O and Ca2N are metals.
    is_salt = last in _HARD and not is_rich if _has_d_or_f(order) else last in _OF_SALTS - {"N"}
    if excess >= 0 and not is_salt:
        return Charges(None, "It may be metallic, so its charges need not balance", excess)
    if formula.fractional_atoms and abs(excess) <= _ROUNDING * atoms:
        return Charges(None, "Its charges may balance within the rounding of its amounts", excess)
    is_chain = first in _CHAINING or (first == "N" and len(order) == 2)
    if is_chain and 0 < -excess < counts[first] * -min(states(first)):
        return Charges(None, "Its charges balance only if anions bond to each other", excess)
    left = f"at best they sum to {_signed(excess)}" if excess else "no sum of them is zero"
    return Charges("none", f"No known oxidation states or polyanions balance it: {left}", excess)


def _signed(state: int) -> str:
    return f"{state:+}".replace("-", "−") if state else "0"
