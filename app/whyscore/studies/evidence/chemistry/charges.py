"""Whether oxidation states can sum to zero.

The sums that can be reached are the bits of an integer, so the work grows with the number of
elements, where trying every combination would grow as a power of it.
"""

from collections.abc import Iterator, Sequence

from whyscore.method.formulas import Formula
from whyscore.studies.evidence.chemistry.elements import ELEMENTS
from whyscore.studies.evidence.readings import Reading, unknown

DEFINITIONS = ("one common state for each element", "mixed valence", "SMACT's wider states")
_MOST_ATOMS = 5000
_MOST_MIXED_ATOMS = 500  # of one element
_ROUNDING = 0.01  # of the atoms: how far 0.33 for a third can leave the charge from zero

# An element, how many of its atoms share one state, and the states that they may take.
_Site = tuple[str, int, Sequence[int]]
_States = list[tuple[str, int, int]]


def charge_balanced(formula: Formula) -> Reading:
    """Each later definition accepts what the first does, and more."""
    counts = formula.counts
    if formula.ion:
        return unknown("It is an ion, whose charges are not meant to balance")
    if sum(counts.values()) > _MOST_ATOMS:
        return unknown("Its proportions are too fine to tell whether charges balance")
    common = _solve([(symbol, n, ELEMENTS[symbol].common_states) for symbol, n in counts.items()])
    mixed = common or _mixed(counts)
    wider = common or _wider(counts)
    alloy = all(ELEMENTS[symbol].metal for symbol in counts)
    # Amounts such as 0.33 are rounded, so a near miss settles nothing.
    rounded = not mixed and formula.fractional_atoms is not None and _nearly_balances(counts)
    doubtful = not mixed and (rounded or max(counts.values()) > _MOST_MIXED_ATOMS)

    def working() -> str:
        if len(counts) == 1:
            return "It is a single element, which has no charges to balance"
        if alloy:
            return "Every element is a metal, and charge balance says nothing about an alloy"
        if common:
            return f"{_words(common)} balance"
        if mixed:
            return f"{_words(mixed)} balance, but only with mixed valence"
        if wider:
            return f"{_words(wider)} balance, but only with an uncommon state"
        if doubtful:
            return "The charges may balance within the rounding of its amounts"
        choices = (
            f"{symbol} {' or '.join(map(_signed, ELEMENTS[symbol].common_states)) or '0'}"
            for symbol in counts
        )
        return f"{', '.join(choices)} cannot balance, even with mixed valence or uncommon states"

    values = (bool(common), None if doubtful else bool(mixed), bool(wider))
    return Reading(values, working, meaningful=not alloy and len(counts) > 1)


def _solve(sites: Sequence[_Site]) -> _States | None:
    """A state for each site, such that the charges sum to zero."""
    if not all(states for _, _, states in sites):
        return None
    zero = sum(n * max(-min(states), 0) for _, n, states in sites)  # the bit of a sum of zero
    reached = [1 << zero]
    for _, n, states in sites:
        sums = 0
        for state in states:
            sums |= reached[-1] << n * state if state > 0 else reached[-1] >> -n * state
        reached.append(sums)
    if not reached.pop() >> zero & 1:
        return None
    chosen, bit = [], zero
    for symbol, n, states in reversed(sites):
        before = reached.pop()
        state = next(s for s in states if bit >= n * s and before >> bit - n * s & 1)
        chosen.append((symbol, n, state))
        bit -= n * state
    return chosen[::-1]


def _divisions(counts: dict[str, int], wider: bool) -> Iterator[list[_Site]]:
    """Each way to have anions that are more electronegative than the cations.

    Without this test of Pauling's, chlorine at +1 would balance NaCl3.
    """
    order = sorted(counts, key=lambda symbol: ELEMENTS[symbol].electronegativity or 0)
    data = [ELEMENTS[symbol] for symbol in order]
    known = [each.wider_states if wider else each.common_states for each in data]
    for cations in range(len(order) - 1, 0, -1):
        if min(known[cations], default=0) >= 0:
            return
        sites: list[_Site] = [
            (symbol, counts[symbol], [state for state in known[n] if (state > 0) == (n < cations)])
            for n, symbol in enumerate(order)
        ]
        if all(states for _, _, states in sites):
            yield sites


def _wider(counts: dict[str, int]) -> _States | None:
    return next(filter(None, map(_solve, _divisions(counts, wider=True))), None)


def _mixed(counts: dict[str, int]) -> _States | None:
    if max(counts.values()) > _MOST_MIXED_ATOMS:
        return None
    for sites in _divisions(counts, wider=False):
        if _distance_from_zero(sites) == 0:
            atoms = [(symbol, 1, states) for symbol, n, states in sites for _ in range(n)]
            if found := _solve(atoms):
                return found
    return None


def _distance_from_zero(sites: Sequence[_Site]) -> int:
    """Of the range of sums."""
    lowest = sum(n * min(states) for _, n, states in sites)
    highest = sum(n * max(states) for _, n, states in sites)
    return max(lowest, -highest, 0)


def _nearly_balances(counts: dict[str, int]) -> bool:
    slack = _ROUNDING * sum(counts.values())
    return any(_distance_from_zero(sites) <= slack for sites in _divisions(counts, wider=True))


def _signed(state: int) -> str:
    return f"{state:+}".replace("-", "−")


def _words(chosen: _States) -> str:
    states: dict[str, set[int]] = {}
    for symbol, _, state in chosen:
        states.setdefault(symbol, set()).add(state)
    return ", ".join(
        f"{symbol} {' and '.join(map(_signed, sorted(taken)))}" for symbol, taken in states.items()
    )
