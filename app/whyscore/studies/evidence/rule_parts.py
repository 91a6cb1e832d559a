"""What can be told about a rule from its words alone, before any model reads it."""

import re
from dataclasses import dataclass

from whyscore.method.clauses import CONDITION_WORD, clauses_of

_EXAMPLES = re.compile(
    r"\((?:e\.g\.|for example|for instance|such as|like)[^)]*\)"
    r"|,?\s\b(?:such as|like|e\.g\.,?|for example,?|for instance,?)\s"
    r"[\w/-]+(?:\s(?!and\b|or\b|but\b|with\b)[\w/-]+)?"
    r"(?:(?:,?\s(?:or|and)|,)\s[\w/-]+(?=\s*(?:[,.;)]|$|or\b|and\b)))*",
    re.I,
)
_SCOPE = re.compile(r"(?:for|in|among)\b", re.I)
_JOINER = re.compile(
    r"(?:,\s*)?\b(?:and|or|nor)\b(?! (?:more|less|fewer|greater|above|below))", re.I
)
_ADDITION = re.compile(r"\b(?:with|containing|having|featuring|in which|where|whose|plus)\b", re.I)
_SECOND_CLAUSE = re.compile(
    r"\b(?:but|yet|while|whereas|as well as|along with|together with|combined with|in addition"
    r"|despite|although|both|either|neither|also"
    r"|(?:and|or),? (?:if|an?|it|they|there|is|are|has|have|does|do|can|cannot"
    r"|contains?|requires?|exhibits?|adopts?|shows?|forms?|lacks?|includes?|crystalli[sz]es?))\b",
    re.I,
)
# These turn a rule around or add a case to it, and small models misread them.
_PROVISO = re.compile(
    r"\b(?:unless|except|otherwise|conversely|regardless|whether|(?:only|even) (?:if|when|though)"
    r"|not (?:true|the case)|false that|(?:if|when)\b.*\b(?:if|when|provided))\b",
    re.I,
)
_REMARK = re.compile(r", (?:which|thereby|thus|so that|because|since|\w{3,}ing)\b.*", re.I)
_NO_QUANTITY = re.compile(r"\b(?:between|the|its) two\b", re.I)
_COUNTS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_WORD_VALUES = {word: float(n) for n, word in enumerate(_COUNTS, 2)} | {
    "twice": 2.0,
    "fifteen": 15.0,
    "eighteen": 18.0,
    "twenty": 20.0,
    "thirty": 30.0,
    "forty": 40.0,
    "fifty": 50.0,
    "hundred": 100.0,
}
# Digits inside a name, as in ABX3 or Pm-3m, are no quantity.
_NUMBER = re.compile(
    rf"(?<![\w./])(?<![A-Za-z]-)\d*\.?\d+|\b(?:{'|'.join(_WORD_VALUES)})\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Parts:
    """A rule's two halves. Where they cannot be told apart, each is the whole rule."""

    condition: str
    outcome: str

    @property
    def separate(self) -> bool:
        return self.condition != self.outcome


def split_rule(rule: str) -> Parts:
    text = " ".join(rule.replace("*", "").split()).strip("\"'“”")
    if not (clauses := clauses_of(text)):
        return Parts(text, text)
    # As in "For oxides, if ...", which is part of the condition.
    scope = clauses.opening.rstrip() if _SCOPE.match(clauses.opening) else ""
    condition = scope + CONDITION_WORD.sub("", clauses.condition, count=1)
    return Parts(condition.strip(" ,."), clauses.outcome.strip(" ,."))


def without_examples(text: str) -> str:
    """An example, as in "a noble gas such as neon", does not narrow a condition."""
    return _EXAMPLES.sub("", text)


def words(text: str) -> list[str]:
    """Those before any remark, such as ", which makes it hard to handle"."""
    return re.findall(r"[^\W\d]+", _REMARK.sub("", text))


def has_proviso(rule: str) -> bool:
    return bool(_PROVISO.search(re.sub(r"if.then", "", rule, flags=re.I)))


def has_second_clause(text: str) -> bool:
    """It surely states several conditions."""
    return bool(_SECOND_CLAUSE.search(text))


def joined_parts(text: str, cue: str | None) -> list[str]:
    """Parts that may be conditions of their own, or one in several words: "old and well known".

    "With" adds a part only if the condition, which `cue` finds, is complete before it.
    """
    sides = _JOINER.split(text)
    parts = [part for side in sides for part in side.split(",")] if len(sides) > 1 else []
    for addition in _ADDITION.finditer(text):
        if cue and re.search(cue, text[: addition.start()], re.I):
            parts.append(text[addition.end() :])
    return [part.strip() for part in parts]


def numbers(text: str) -> set[float]:
    """The quantities that it quotes, in digits or words. Zero, as in "sums to zero", is none."""
    found = (word.lower() for word in _NUMBER.findall(_NO_QUANTITY.sub("", text)))
    return {_WORD_VALUES.get(word) or float(word) for word in found} - {0.0}
