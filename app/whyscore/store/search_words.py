"""The words under which an item is indexed, and those that a search asks for."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from whyscore.method.formulas import Formula, read_formula

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SUBSCRIPT = re.compile(r"</?sub>|\$?_\{(\d+)\}\$?|\$?_(\d+)\$|(?<=[A-Za-z)])_(?=\d)")
_WORD = re.compile(r"[^\W_]+")
_LONE_ONE = re.compile(r"(?<=[A-Za-z])1(?![\d.])")
# No text keeps this character, so no word is mistaken for a composition or an element.
_MARK = "§"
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
    marked = [_composition(read), *map(_element, read.counts)] if read else []
    names = [item_id, formula or "", _LONE_ONE.sub("", formula or "")]
    return " ".join([*marked, *map(plain, names + texts)])


def asked_by(text: str) -> Asked:
    """Every term must be there, in any order. A word may be the start of a longer one."""
    whole, _ = read_formula(text)
    # "Co" is an element, and "Fe-O" or "Fe, O" is two. "CoO" is a compound.
    parts = [read_formula(part)[0] for part in re.findall(r"[^\s,–-]+", text)]
    symbols = [next(iter(part.counts)) for part in parts if part and part.element_count == 1]
    is_list = parts and len(symbols) == len(parts) and not any(map(str.isdigit, text))
    return Asked(
        f'"{_composition(whole)}"' if whole else None,
        " AND ".join(f'"{_element(symbol)}"' for symbol in symbols) if is_list else None,
        " AND ".join(filter(None, map(_term, text.split()))) or None,
    )


def _term(term: str) -> str | None:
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
