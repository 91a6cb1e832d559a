"""Whether a rule is about its own compound, where it should hold for any."""

import re
from collections.abc import Iterator

from whyscore.method.formulas import read_formula

_MARKUP = re.compile(r"\\(?!cdot)[A-Za-z]+ ?|</?sub>|[${}_]", re.IGNORECASE)
_DOT = re.compile(r" ?(?:\\cdot|[·•∙⋅]) ?")
_AMOUNT = r"(?:[0-9₀-₉]++(?:[./][0-9₀-₉]++)?)?+"
_ATOM = rf"[A-Z][a-z]?+{_AMOUNT}"
_GROUP = rf"\((?:{_ATOM})++\){_AMOUNT}"
_PART = rf"(?:{_ATOM}|[(\[](?:{_ATOM}|{_GROUP})++[)\]]{_AMOUNT})++"
# Not part of a word, and not an ion: a hyphen is a charge unless it joins two words.
_END = r"(?![\w^+⁺⁻]|<sup>|[-−](?!\w))"
_JOINED = re.compile(rf"(?<!\w){_PART}(?:·{_AMOUNT}{_PART})*+{_END}")
_SYMBOL = re.compile(r"\W?[A-Z][a-z]?\W?")
_SPACED = re.compile(rf"(?<!\w){_ATOM}(?: {_ATOM}(?!\w))+{_END}")


def names_compound(rule: str, formula: str | None) -> bool | None:
    """Tell whether the rule holds this composition. None if `formula` is unreadable."""
    own, _ = read_formula(formula)
    if not own:
        return None
    # Most rules lack one of the symbols. Hydrogen may be written D.
    if not all(symbol in rule for symbol in own.counts if symbol != "H"):
        return False
    found = (read_formula(text)[0] for text in _formula_like(rule, own.element_count))
    return any(other and other.counts == own.counts for other in found)


def _formula_like(rule: str, elements: int) -> Iterator[str]:
    text = _DOT.sub("·", _MARKUP.sub("", rule))
    # A symbol by itself is an element or a word, as In is. So are spaced symbols with no amount.
    yield from (found for found in _JOINED.findall(text) if not _SYMBOL.fullmatch(found))
    for words in map(str.split, _SPACED.findall(text)):
        rows = ("".join(words[n : n + elements]) for n in range(len(words)))
        yield from (row for row in rows if not row.isalpha())
