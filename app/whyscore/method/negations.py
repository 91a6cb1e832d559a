"""Whether a negation is valid: it must keep its rule's condition and contradict the outcome.

This is told from the words alone, so it costs no call.
"""

# ruff: noqa: SIM905

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from whyscore.method.clauses import VERB, clauses_of

NegationForm = Literal["same_condition", "changed_condition", "copy"]

# Signs and comparisons are part of the meaning. A comma ends a phrase.
_WORD = re.compile(r"\w+(?:\.\d+)?|[<>≤≥=≠+−%,;]|(?<!\w)-(?=\d)|(?<=\d)-(?!\w)")
_NOT = re.compile(r"(?:\bca|\bwo)?n['’]t\b|(?<=\bcan)not\b|\bnon-?(?!etheless)(?=\w)")
# Words whose coming or going leaves a condition as it was.
_FILLERS = frozenset(
    "a an the this that its it their they new novel given particular even if when whenever s "
    "compound compounds material materials substance substances has have having is are be been "
    "exhibits exhibit shows show displays possesses contains contain features with does do".split()
)
# Those that also leave an outcome as it was: they say how surely it follows, and not whether.
_IDLE = _FILLERS | frozenset(
    "to of as then will would shall should can could may might must likely probably possibly "
    "potentially perhaps expected considered predicted tend tends generally typically usually "
    "often always definitely certainly surely necessarily inherently indeed also still very "
    "highly extremely quite rather relatively significantly successfully readily more most".split()
)
_PHRASE_END = frozenset(", ; and or but due because since while despite".split())
# Between "un" and "ly", these only stress what is said: "undoubtedly stable" is stable.
_STRESSING = "doubted|deniab|questionab|ambiguous|equivocal|usual|expected|surprising|fortunate"
# Each reverses the sense of its phrase. So two in one phrase cancel: "unlikely to be unstable".
_REVERSING = re.compile(
    r"not?|never|neither|nor|none|false|hardly|rarely|seldom|lack\w*|absen\w+|fail\w*|"
    r"less|least|little|low(?:e[rs]t?)?|few(?:er)?|below|small\w*|weak\w*|poor\w*|narrow\w*|short\w*|"
    r"negative\w*|decreas\w+|reduc\w+|minimi\w+|[<≤≠]|hard(?:er)?|difficult\w*|challeng\w+|"
    r"hinder\w*|prevent\w*|inhibit\w*|imped\w+|preclud\w+|undermin\w+|decompos\w+|collaps\w+|"
    r"destabili\w+|disproportionat\w+|"
    rf"un(?!der|i[fqtov]|til|less|(?:{_STRESSING})ly)\w{{3,}}|"
    r"i[nm](?:stab|feas|poss|prob|plaus|compat|consist|sol|act|access|pract|abil|cap|bal|eff)\w*"
)
# The words that those are the opposites of.
_AFFIRMING = re.compile(
    r"(?:stab|synthe|feasib|viab|possib|plausib|favou?r|eas|straightforward|high|great|large|"
    r"strong|increas|facilitat|promot|enabl|support|success|exist|prepar|robust)\w*|"
    r"form(?:s|ed)?|ma[dk]es?|able|good"
)
_POSSIBLE = re.compile(
    r"\b(?:may|might|(?:could|can)(?! (?:not|never|hardly)\b)|possibly|potentially|perhaps|"
    r"sometimes|possible that)\b"
)
# Ahead of such a word, these state the outcome firmly or deny that it is possible.
_FIRM = re.compile(r"[,;]|\b(?:not?|never|false|which|because|due|and|but)\b")
_PRINCIPLE = re.compile(r"\W*the (?:\w+ )?principle\b.{0,60}?\bis that\b", re.IGNORECASE)


class _Halves(NamedTuple):
    is_conditional: bool
    condition: list[str]
    outcome: list[str]


def negation_form(rule: str, negation: str) -> NegationForm | None:
    """Give a negation's form, or None in doubt. One that only changes idle words is a copy."""
    first, second = _halves(rule), _halves(negation)
    if not (first and second and first.is_conditional == second.is_conditional):
        return "copy" if _meant(_words(rule), _IDLE) == _meant(_words(negation), _IDLE) else None
    if _meant(first.condition, _FILLERS) != _meant(second.condition, _FILLERS):
        same = all(
            _meant(a, _IDLE) == _meant(b, _IDLE) for a, b in zip(first[1:], second[1:], strict=True)
        )
        # With its clauses swapped, a sentence names its subject in the other one.
        dropped = {*first.condition} - {*second.condition, *second.outcome} - _FILLERS
        added = {*second.condition} - {*first.condition} - _FILLERS
        if not (same or dropped or added) and "it" in second.condition[:2]:
            return None
        return "copy" if same else "changed_condition"
    # "It may form" and "it may not form" can both be true.
    is_open = _is_only_possible(first.outcome) and _is_only_possible(second.outcome)
    opposed: NegationForm | None = None if is_open else "same_condition"
    if _senses(first.outcome) != _senses(second.outcome):
        return opposed
    if _meant(first.outcome, _IDLE) == _meant(second.outcome, _IDLE):
        return "copy"
    # One word more may reverse an outcome in a way that no list knows: "it avoids forming".
    old, new = (set(half.outcome) - _IDLE - _PHRASE_END for half in (first, second))
    if old <= new or new <= old or all(map(_has_sense, old ^ new)):
        return None
    # Other words in the same sense: "unstable in air" against "unstable in water".
    return None if any(map(_has_sense, old)) and any(map(_has_sense, new)) else opposed


def is_valid(form: NegationForm | None, p_contradicts: float | None) -> bool:
    """The judge's own word on the pair, where it was asked, settles what the words leave open."""
    if p_contradicts is None:
        return form == "same_condition"
    return form in ("same_condition", None) and p_contradicts >= 0.5


def copies(rule: str, negation: str) -> bool:
    """Tell whether the two are the same, word for word."""
    return _meant(_words(rule), frozenset()) == _meant(_words(negation), frozenset())


def same_direction(one: str, other: str) -> bool:
    """Tell whether neither the condition nor the outcome is reversed, as far as the words show."""
    first, second = _halves(one), _halves(other)
    if not (first and second and first.is_conditional == second.is_conditional):
        return _senses(_words(one)) == _senses(_words(other))
    return all(_senses(a) == _senses(b) for a, b in zip(first[1:], second[1:], strict=True))


@lru_cache(maxsize=512)
def content_stems(text: str) -> frozenset[str]:
    """Give what a text is about, for or against: "unstable" and "stability" give one stem."""
    words = set(_words(text)) - _IDLE - _PHRASE_END - {"not", "in", "for", "by", "on", "at"}
    return frozenset(map(_stem, words))


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    return re.sub(r"^(?:un|in|im|de)(?=\w{5})", "", word)[:4]


@lru_cache(maxsize=512)  # A rule is set against its claim, and then its negation.
def _words(text: str) -> list[str]:
    return _WORD.findall(_NOT.sub(" not ", text.casefold().replace("without", ", not")))


def _meant(words: list[str], but: frozenset[str]) -> list[str]:
    return [word for word in words if word not in but and word != ","]


def _halves(statement: str) -> _Halves | None:
    """In a plain sentence, such as "X indicates Y", the subject is the condition."""
    if found := clauses_of(statement):
        opening, condition, outcome = map(_words, (found.opening, found.condition, found.outcome))
        if any(map(_REVERSING.fullmatch, opening)) and "that" in opening:  # "It is false that if"
            return _Halves(True, condition, ["not", *outcome])
        return _Halves(True, opening + condition, outcome)
    statement = _PRINCIPLE.sub("", statement, 1)
    if not (verb := VERB.search(statement)):
        return None
    subject = _words(statement[: verb.start()])
    # In "Compounds that have X are Y", the first verb is still part of the subject.
    if not _meant(subject, _FILLERS) or {"if", "when", "that", "which", "whose"} & set(subject):
        return None
    return _Halves(False, subject, _words(statement[verb.start() :]))


def _is_only_possible(outcome: list[str]) -> bool:
    text = " ".join(outcome)
    return bool((word := _POSSIBLE.search(text)) and not _FIRM.search(text, 0, word.start()))


@lru_cache(maxsize=4096)
def _has_sense(word: str) -> bool:
    return bool(_REVERSING.fullmatch(word) or _AFFIRMING.fullmatch(word))


def _senses(outcome: list[str]) -> list[bool]:
    """Tell for each run of phrases whether it is reversed. Phrases without such a word are
    skipped.
    """
    senses: list[bool] = []
    reversals, counts = 0, False
    for word in [*outcome, ","]:
        if word in _PHRASE_END:
            if counts and senses[-1:] != [reversals % 2 == 1]:
                senses.append(reversals % 2 == 1)
            reversals, counts = 0, False
        elif word not in _IDLE and _has_sense(word):
            reversals, counts = reversals + bool(_REVERSING.fullmatch(word)), True
    return senses or [False]
