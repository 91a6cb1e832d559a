"""The one statement in a reply: a rule, or a negation.

A whole if-then sentence is taken as it stands, whatever its words. Any other is never taken just
because no better one is there: it must not talk about the task, and must resemble what was given.
"""

import re
from collections.abc import Callable
from typing import Literal

from whyscore.method.calls import Failed, Reply
from whyscore.method.clauses import CONDITION_WORD, Clauses, clauses_of
from whyscore.method.negations import content_stems, negation_form
from whyscore.method.replies.sentences import (
    AFTERWORD,
    QUIZ,
    Sentence,
    cut_label,
    is_talk,
    is_whole_rule,
    sentences_of,
)
from whyscore.method.replies.text import cut_off, is_complete, reject_declining, visible_text

StatementForm = Literal["if-then", "sentence", "question"]

_MOST_CHARACTERS = 20_000  # far past any output cap for one sentence

# A label for the text that was given, or for a remark on the answer.
_NOT_THE_ANSWER = re.compile(
    r"\b(?:original(?:ly)?|true|input|before|source|note|reason(?:ing)?|rationale|why|because|"
    r"since|however|but|although|in (?:fact|reality)|explanation(?=:))\b",
    re.IGNORECASE,
)
_THE_ANSWER = re.compile(
    r"\b(?:false(?! because| since)|rewrit|revis|negat|opposite|if-then|rule\b)", re.IGNORECASE
)
# A model that thinks aloud may quote or draft a statement, and then drop it.
_DRAFTING = re.compile(
    r"\b(?:let me|let['’]s|maybe|perhaps|think|user|we need|draft|try|wait|h+m+)\b", re.IGNORECASE
)
_SECOND_THOUGHT = re.compile(
    r"\W*(?:wait|h+m+|oops|no,|actually|correction|corrected|final answer|on second thought|"
    r"scratch that|let me (?!know)|(?:but|oh),? wait|sorry)\b",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"(?:[,:;…]|\.\.\.| (?:the|an|of|to|is|be|and|or|then|not|it|that|with))$")
# Marks of an edit, a table, a tag or a template.
_FOREIGN = re.compile(
    r"~~|\. *(?:→|[-=]>)|^\||\|$|<[/|]|\[(?:condition|outcome|result|consequence)"
)


def read_rule(reply: Reply, claim: str, form: StatementForm) -> str:
    def fits(statement: str) -> bool:
        if statement.endswith("?") or QUIZ.search(statement):
            return form == "question"
        # Any talk may hold an "if" further on, so only a sentence that leads with it is sure.
        if (clauses := clauses_of(statement)) and (clauses.before or statement == whole):
            return True
        is_sentence = bool(clauses) or (form != "if-then" and not CONDITION_WORD.match(statement))
        return is_sentence and bool(content_stems(claim) & content_stems(statement))

    whole = visible_text(reply).strip()
    return _read(reply, claim, fits)


def read_negation(reply: Reply, rule: str) -> str:
    given = clauses_of(rule)

    def fits(statement: str) -> bool:
        if statement.endswith("?") or QUIZ.search(statement):
            return False
        # A remark such as "which is false" would tell the judge what to answer.
        if (afterword := AFTERWORD.search(statement)) and is_talk(afterword[0], rule):
            return False
        if not (own := clauses_of(statement)):
            return not CONDITION_WORD.match(statement) and _resembles(statement, rule, 0.55)
        share = 0.3 if own.before else 0.55
        is_same = bool(given and own.before and own.condition == given.condition)
        return is_same or _resembles(statement, rule, share)

    return _read(reply, rule, fits)


def read_outcome(reply: Reply, rule: Clauses) -> str:
    """Give the rule, with the reply in place of its outcome."""
    subject = rule.outcome.split()[0]

    def fits(statement: str) -> bool:
        if statement.endswith("?") or CONDITION_WORD.match(statement):
            return False
        # An outcome may share little but its subject with its opposite: "it forms", "it decays".
        if statement.split()[0].casefold() != subject.casefold():
            return _resembles(statement, rule.outcome, 0.35)
        is_short = max(len(statement.split()), len(rule.outcome.split())) <= 8
        return is_short or _resembles(statement, rule.outcome, 0.2)

    outcome = _read(reply, rule.outcome, fits).rstrip(".!")
    # "It" loses its capital inside the rule, and "NaCl" or "Pauling" keeps it.
    first = outcome.split()[0]
    if rule.before and first.istitle() and first.isalpha() and first not in rule.outcome.split():
        outcome = outcome[0].lower() + outcome[1:]
    return rule.with_outcome(outcome)


def statement_end(text: str, prompt: str) -> int | None:
    """Give where a reply that is still being written holds a new statement, so that it may stop."""
    before = text.rpartition("\n\n")[0].rstrip()
    for sentence in sentences_of(before):
        found = _statement(sentence, prompt) or ""
        if found.endswith((".", "?")) and len(found.split()) > 3 and found[1:-1] not in prompt:
            return len(before)
    return None


def _read(reply: Reply, source: str, fits: Callable[[str], bool]) -> str:
    """Give the one statement that `fits`. `source` is the text that the model was given."""
    text = visible_text(reply)
    sentences = sentences_of(text) if len(text) <= _MOST_CHARACTERS else []
    found = {
        index: statement
        for index, sentence in enumerate(sentences)
        if (statement := _statement(sentence, source))
        # Among other lines, a bare phrase is a heading or an item of a list.
        and (len(sentences) == 1 or statement.endswith((".", "?")) or clauses_of(statement))
        and fits(statement)
    }
    found = _likeliest(found, source) if len(found) > 1 else found
    if (index := next(iter(found), None)) is not None:
        # After other talk it may be a draft. Then it must be the only one in a finished reply.
        is_first = all(_introduces(each.text, source) for each in sentences[:index])
        if is_complete(reply):
            # A plain sentence that comes first may only restate an if-then rule.
            is_first &= not clauses_of(source) or bool(clauses_of(found[index]))
            is_sure = is_first or len(set(found.values())) == 1
        else:
            is_sure = is_first and (index + 1 < len(sentences) or reply.text.endswith("\n\n"))
        if is_sure and not any(_SECOND_THOUGHT.match(each.text) for each in sentences[index:]):
            return found[index]
    if not is_complete(reply):
        raise cut_off(reply)
    reject_declining(text)
    raise Failed("no single statement", f"the reply was {text[:1000]!r}")


def _statement(sentence: Sentence, source: str) -> str | None:
    """Give its statement, or None for talk, a fragment or something labelled otherwise."""
    if not (cut := cut_label(sentence.text, source)):
        return None
    label, text = cut
    if _DRAFTING.search(label):
        return None
    for words in (label, sentence.above):
        if _NOT_THE_ANSWER.search(words) and not _THE_ANSWER.search(words):
            return None
    is_foreign = _FOREIGN.search(text) and not _FOREIGN.search(source)
    is_aside = text.startswith("(") and text.endswith(")")
    if " " not in text or is_foreign or is_aside or _UNFINISHED.search(text[-6:]):
        return None
    is_about_source = not label and _resembles(text, source, 0.6) and not clauses_of(source)
    return text if is_whole_rule(text) or is_about_source or not is_talk(text, source) else None


def _resembles(text: str, source: str, share: float) -> bool:
    own, given = content_stems(text), content_stems(source)
    return len(own & given) >= share * max(len(own), len(given), 1)


def _likeliest(found: dict[int, str], source: str) -> dict[int, str]:
    """Pass over a repeat of what was given, and a bare pattern such as "If X, then Y"."""
    new = {index: text for index, text in found.items() if negation_form(source, text) != "copy"}
    if any(map(clauses_of, found.values())):  # beside an if-then, a plain sentence is a remark
        new = {i: text for i, text in new.items() if clauses_of(text) or text.endswith("?")}
    worded = {i: text for i, text in new.items() if any(len(s) > 1 for s in content_stems(text))}
    return worded or new or found


def _introduces(text: str, source: str) -> bool:
    """Tell whether a text is a greeting, a heading, a lead-in or a repeat."""
    if _DRAFTING.search(text):
        return False
    is_lead_in = text.endswith(":") or text.startswith(("Here ", "Here'", "Here’"))
    return is_lead_in or len(text.split()) <= 4 or source.strip(" .")[1:] in text
