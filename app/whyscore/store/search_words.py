"""The words under which an item is indexed, and those that a search asks for."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from whyscore.method.formulas import SYMBOLS, Formula, read_formula

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SUBSCRIPT = re.compile(r"</?sub>|\$?_\{(\d+)\}\$?|\$?_(\d+)\$|(?<=[A-Za-z)])_(?=\d)")
_WORD = re.compile(r"[^\W_]+")
_LONE_ONE = re.compile(r"(?<=[A-Za-z])1(?![\d.])")
# No text keeps this character, so no word is mistaken for a composition or an element.
_MARK = "§"
_GAP = "¶"  # between two texts, so that no phrase runs from one into the next
HAS_FORMULA = f'"{_MARK}"'
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]|(\S+)')
_SHORTEST_PREFIX = 3


class Asked(NamedTuple):
    """FTS5 queries. Each is None where the text asks for nothing of that kind."""

    composition: str | None
    elements: str | None
    words: str | None


def plain(text: str) -> str:
    """Take out subscripts, accents, and any dash or sign that ASCII lacks."""
    if "_" in text or "<" in text:
        text = _SUBSCRIPT.sub(lambda found: found[1] or found[2] or "", text)
    return text if text.isascii() else _NOT_ASCII.sub(lambda found: _letter(found[0]), text)


@cache
def _letter(character: str) -> str:
    if unicodedata.category(character) in ("Mn", "Cf"):  # accents and soft hyphens
        return ""
    if not character.isalnum():
        return " "
    parts = unicodedata.normalize("NFKD", character).casefold()
    letters = "".join(c if c.isalnum() else " " for c in parts if not unicodedata.combining(c))
    # Chinese and Japanese have no spaces, so each character is a word.
    return f" {letters} " if unicodedata.east_asian_width(character) == "W" else letters


def document(item_id: str, formula: str | None, texts: list[str]) -> str:
    """Give what is indexed for one item."""
    read, _ = read_formula(formula)
    marked = [_MARK, _composition(read), *map(_element, read.counts)] if read else []
    names = [item_id, formula or "", _LONE_ONE.sub("", formula or "")]
    return f" {_GAP} ".join([" ".join(marked), *map(plain, names + texts)])


def asked_by(text: str, has_formulas: bool) -> Asked:
    """Every term must be there, in any order. A word may be the start of a longer one.

    Where items have formulas, an element's symbol means the element, and not a word such as "in".
    """
    composition = f'"{_composition(whole)}"' if (whole := read_formula(text)[0]) else None
    # "Co" is an element, and "Fe-O" or "Fe, O" is two. "CoO" is a compound.
    symbols = re.findall(r"[^\s,–-]+", text)
    if has_formulas and symbols and SYMBOLS.issuperset(symbols):
        elements = " AND ".join(f'"{_element(symbol)}"' for symbol in symbols)
        return Asked(composition, elements, None)
    terms = (_phrase(phrase) or _term(word, has_formulas) for phrase, word in _TERM.findall(text))
    return Asked(composition, None, " AND ".join(filter(None, terms)) or None)


def _phrase(text: str) -> str | None:
    return f'"{" ".join(words)}"' if (words := _WORD.findall(plain(text))) else None


def _term(term: str, has_formulas: bool) -> str | None:
    if has_formulas and term in SYMBOLS:
        return f'"{_element(term)}"'
    formula, _ = read_formula(term)
    words = " AND ".join(
        f'"{word}"' + ("*" if len(word) >= _SHORTEST_PREFIX and not formula else "")
        for word in _WORD.findall(plain(term))
    )
    return f'(({words}) OR "{_composition(formula)}")' if formula and words else words or None


def _composition(formula: Formula) -> str:
    return _MARK + "".join(f"{symbol}{n}" for symbol, n in sorted(formula.counts.items()))


def _element(symbol: str) -> str:
    return _MARK + symbol
