"""Placebo rules: a rule's own outcome, under a condition that cannot matter."""

# ruff: noqa: SIM905

import hashlib
import re
from collections.abc import Sequence
from typing import Literal

from whyscore.method.clauses import CONDITION_WORD, Clauses, clauses_of

NoPlacebo = Literal["no_clauses", "refers_back"]

# Each is settled by chance, so it says nothing about an item of any field. Model-written.
CONDITIONS = (
    "is given an odd number in a random draw",
    "lands on an even row when a list is shuffled",
    "is assigned heads by the toss of a coin",
    "is marked with a blue sticker that was picked at random",
    "is given a random code that ends in the letter K",
    "is assigned a six by the roll of a die",
    "is dealt a red card from a shuffled deck",
    "is put in the second of two folders by lottery",
)
# A die is easy to see through. These are in chemistry's words: four are about a digit of a real
# quantity, and four about a property that does not exist. Model-written.
CHEMICAL_CONDITIONS = (
    "has a unit cell whose volume in cubic angstroms rounds to an even number",
    "has a shortest bond whose length in picometres is odd",
    "has its strongest diffraction peak at an even number of degrees",
    "has a mean electronegativity with an odd second decimal",
    "has a transverse Madelung parity",
    "shows orthogonal valence precession between its sublattices",
    "has a secondary anionic phase index above its lattice mean",
    "has a retrograde coordination spectrum",
)
PER_RULE = 2  # of each kind

_PLAIN_IF = re.compile(r"(?:if|when|whenever|provided that|as long as)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
# Words that stand for something which the condition named.
_POINTING = frozenset(
    "they them their theirs these those former latter aforementioned resulting resultant "
    "respective otherwise".split()
)
# An outcome that gives its own reason says the condition again.
_REASON = re.compile(
    r"\b(?:because|since|(?:due|owing|thanks) to|as a result of|(?:supported|caused) by)\b"
)
_DETERMINERS = frozenset("the its this such said".split())
_PHRASE_END = frozenset(
    "is are was will would can could may might should must has have does do of to in on for by "
    "with and or that as be not tends suggests indicates implies means makes".split()
)
# In an outcome, these are other names for the item itself.
_ITEM_NOUNS = ("compound", "material", "substance", "structure", "molecule")


def placebos_of(
    rule: str, noun: str, conditions: Sequence[str] = CONDITIONS
) -> list[str] | NoPlacebo:
    """Give the rule's placebos, or why it has none. `noun` is what an item is called."""
    clauses = clauses_of(rule)
    # An opening, "unless" or a second "if" would carry a real condition into the placebo.
    if (
        not clauses
        or _WORD.search(clauses.opening)
        or not _PLAIN_IF.match(clauses.condition)
        or CONDITION_WORD.search(clauses.outcome)
    ):
        return "no_clauses"
    if _refers_back(clauses, noun):
        return "refers_back"
    # By the rule alone, so that every sample and seed shares its calls.
    chosen = sorted(conditions, key=lambda c: hashlib.sha256((c + rule).encode()).digest())
    subject = f"{'an' if noun[0].lower() in 'aeiou' else 'a'} {noun}"
    if clauses.before:
        return [f"If {subject} {c}, then {clauses.outcome}." for c in chosen[:PER_RULE]]
    return [f"{clauses.outcome} if it {c}." for c in chosen[:PER_RULE]]


def _refers_back(clauses: Clauses, noun: str) -> bool:
    """Tell whether the outcome leans on its condition, as "then this strain breaks it" does."""
    words = _WORD.findall(clauses.outcome.lower())
    if _POINTING.intersection(words) or _REASON.search(" ".join(words)):
        return True
    item = {_stem(word) for word in (*_ITEM_NOUNS, *noun.lower().split())}
    named = {_stem(word) for word in _WORD.findall(clauses.condition.lower()) if len(word) > 3}
    if not clauses.before and not item.intersection(map(_stem, words[:4])):
        return True  # The placebo's "it" would stand for something other than the item.
    for index, word in enumerate(words):
        if word not in _DETERMINERS or words[index : index + 2] == ["such", "as"]:
            continue
        phrase = _phrase(words[index + 1 : index + 4])
        points = word not in ("the", "its") and not item.intersection(phrase)
        if points or (named - item).intersection(phrase):
            return True
    return False


def _phrase(words: list[str]) -> list[str]:
    """Give the stems of the noun phrase with which the words begin."""
    end = next((n for n, word in enumerate(words) if word in _PHRASE_END), len(words))
    return [_stem(word) for word in words[:end] if word not in ("a", "an", "new", "likely")]


def _stem(word: str) -> str:
    return word.removesuffix("s")[:6]
