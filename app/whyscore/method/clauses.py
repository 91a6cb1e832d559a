"""A rule's two clauses: its condition and its outcome."""

import re
from functools import lru_cache
from typing import NamedTuple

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

    def with_outcome(self, outcome: str) -> str:
        return self.before + outcome + self.after


@lru_cache(maxsize=4096)  # each statement is taken apart several times in a row
def clauses_of(statement: str) -> Clauses | None:
    """Take an if-then statement apart, or give None if its clauses cannot be told."""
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
    """Give where the condition ends. Of several commas, none is taken for it by guessing."""
    for mark in (_THEN, _BARE_THEN, *(() if needs_then else (_BEFORE_SUBJECT, _COMMA))):
        found = list(mark.finditer(body, start))
        if len(found) == 1 or (found and mark is _THEN):
            return found[0]
    found = [] if needs_then else list(_COMMA_OF_CLAUSE.finditer(body, start))
    return found[0] if len(found) == 1 and _ARTICLE.match(body, found[0].end()) else None
