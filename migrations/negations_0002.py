"""The form of a negation, as format 0002 was released with it. This copy must never change."""

# ruff: noqa: SIM905

import re
from functools import lru_cache
from typing import Literal, NamedTuple

# Not the "if" of "if-then", 'if "then"' or "as if".
CONDITION_WORD = re.compile(
    r"(?<!\bas )\b(?:(?:even |only )?(?:if|when)|whenever|provided that|as long as|unless)\b"
    r"(?![-–/\"”'’]|\W{1,5}then\b)",
    re.IGNORECASE,
)
VERB = re.compile(
    r"\b(?:is|are|has|have|do|does|can(?:not)?|could|may|might|will|would|should|must|never|always|"
    r"(?:indicate|suggest|signal|tend|make|cause|favou?r|promote|prevent|hinder|enhance|increase|"
    r"decrease|reduce|determine|ensure|require|allow|enable|support|(?:de)?stabili[sz]e|contribute|"
    r"(?:lead|result)(?=s? (?:to|in)\b))s?|impl(?:y|ies))(?:n['’]t)?\b"
)
_THEN = re.compile(r"[,;:.] *then\b[,:]? *", re.IGNORECASE)
_BARE_THEN = re.compile(r" then\b[,:]? *", re.IGNORECASE)
_BEFORE_SUBJECT = re.compile(
    r", (?=(?:it|its|they|their|there|one|we|expect|"
    r"(?:the|this|that|such an?) (?:\w+ )?(?:compound|material|molecule|structure|synthesis))\b)"
)
_COMMA = re.compile(r", (?![^()]{0,200}\))")  # outside brackets
# A comma that does not just add a phrase, as ", such as NaCl" and ", making it stable" do. With a
# verb after it, a word in -ing may be the outcome's subject: ", making it is hard".
_COMMA_OF_CLAUSE = re.compile(
    rf"{_COMMA.pattern}(?!(?:such as|which|due to|because|thereby)\b"
    rf"|[a-z]{{3,}}ing (?:to|in|it|its|for|the|an?)\b(?![^,]{{0,300}}{VERB.pattern}))"
)
_ARTICLE = re.compile(r"(?:the|an?) ")


class Clauses(NamedTuple):
    """`before + outcome + after` is the rule. The condition is in `before` or in `after`."""

    before: str
    outcome: str
    after: str
    condition: str
    # Words ahead of "if", such as "For oxides," or "It is false that".
    opening: str = ""


@lru_cache(maxsize=4096)  # each statement is taken apart several times in a row
def clauses_of(statement: str) -> Clauses | None:
    """None unless it is an if-then statement whose two clauses can be told apart."""
    if not (word := CONDITION_WORD.search(statement)):
        return None
    body = statement.rstrip('.!"”* ')
    opening, ending = statement[: word.start()], statement[len(body) :]
    condition_comes_last = VERB.search(opening) and not re.search(r"(?:\bthat|:)\W*$", opening)
    if cut := _cut(body, word.end(), needs_then=bool(condition_comes_last)):
        condition, outcome = body[word.start() : cut.start()], body[cut.end() :]
        found = Clauses(body[: cut.end()], outcome, ending, condition, opening)
    elif condition_comes_last:
        outcome = opening.rstrip(", ")
        found = Clauses("", outcome, statement[len(outcome) :], body[word.start() :])
    else:
        return None
    has_condition = len(found.condition.rstrip()) > len(word[0])
    return found if has_condition and any(map(str.isalnum, found.outcome)) else None


def _cut(body: str, start: int, *, needs_then: bool) -> re.Match[str] | None:
    """Where the condition ends. Of several commas, none is taken for it by guessing."""
    for mark in (_THEN, _BARE_THEN, *(() if needs_then else (_BEFORE_SUBJECT, _COMMA))):
        found = list(mark.finditer(body, start))
        if len(found) == 1 or (found and mark is _THEN):
            return found[0]
    found = [] if needs_then else list(_COMMA_OF_CLAUSE.finditer(body, start))
    return found[0] if len(found) == 1 and _ARTICLE.match(body, found[0].end()) else None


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
    """None where it cannot be told. A negation that only changes idle words is a copy."""
    first, second = _halves(rule), _halves(negation)
    if not (first and second and first.is_conditional == second.is_conditional):
        return "copy" if _meant(_words(rule), _IDLE) == _meant(_words(negation), _IDLE) else None
    if _meant(first.condition, _FILLERS) != _meant(second.condition, _FILLERS):
        same = all(
            _meant(a, _IDLE) == _meant(b, _IDLE) for a, b in zip(first[1:], second[1:], strict=True)
        )
        return "copy" if same else "changed_condition"
    # "It may form" and "it may not form" can both be true.
    is_open = _is_only_possible(first.outcome) and _is_only_possible(second.outcome)
    opposed: NegationForm | None = None if is_open else "same_condition"
    if _senses(first.outcome) != _senses(second.outcome):
        return opposed
    old, new = (set(half.outcome) - _IDLE - _PHRASE_END for half in (first, second))
    if old <= new or new <= old or all(map(_has_sense, old ^ new)):
        return "copy"
    # Other words in the same sense: "unstable in air" against "unstable in water".
    return None if any(map(_has_sense, old)) and any(map(_has_sense, new)) else opposed


def is_valid(form: NegationForm | None, p_contradicts: float | None) -> bool:
    """The judge's own word on the pair, where it was asked, settles what the words leave open."""
    if p_contradicts is None:
        return form == "same_condition"
    return form in ("same_condition", None) and p_contradicts >= 0.5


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
    """For each run of phrases, whether it is reversed. Phrases without such a word are skipped."""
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
