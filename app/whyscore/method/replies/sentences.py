"""A reply cut into sentences, and each told from the lead-in, quotes and asides around it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from whyscore.method.clauses import CONDITION_WORD, VERB, clauses_of

_FENCE = re.compile(r"^ *(?:```|~~~)[`~]*\w*|(?:```|~~~)$", re.MULTILINE)
_MARKER = re.compile(r"(?:(?:[-*+•]|\(?(?:\d{1,2}|[a-e])[.)]|#{1,6}) +|> *)+")
_EMPHASIS = re.compile(r"\*\*|__|`|(?<![\w*])[*_](?=[^\s*_])([^*_\n]{1,600})(?<=\S)[*_](?![\w*])")
_END = re.compile(r"[.!?。][\"”'’)\]]*$")
_BREAK = re.compile(
    r"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\bapprox.)(?<!\bc[af].)(?<!\b[aw]t.)"
    r"[\"”'’)\]]* +(?=[A-Z(\[\"“])(?!(?i:then)\b)"
)


class Sentence(NamedTuple):
    text: str
    # The heading or lead-in on the line above, such as "Original:".
    above: str


def sentences_of(reply: str) -> Sequence[Sentence]:
    found, above = [], ""
    for line in _joined(_lines(_FENCE.sub("", reply))):
        start = 0
        for gap in _BREAK.finditer(line):
            found.append(Sentence(line[start : gap.end()].rstrip(), above))
            start, above = gap.end(), ""
        found.append(Sentence(line[start:], above))
        above = "" if _END.search(line[-4:]) else line[start:]
    return found


def _lines(text: str) -> Iterator[str]:
    """Structured output gives a line for each of its texts."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            text = "\n\n".join(_texts(json.loads(text), ""))
    for line in text.splitlines():
        yield (_EMPHASIS.sub(r"\1", line) if any(m in line for m in "*_`") else line).strip()


def _texts(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, str):
        yield f"{key.replace('_', ' ')}:\n{value}" if key else value
    elif isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else ((key, v) for v in value):
            yield from _texts(inner, name)


def _joined(lines: Iterator[str]) -> Iterator[str]:
    """A sentence that is wrapped over lines, or has "then" on a line of its own, is one line."""
    held, is_apart = "", False
    for line in lines:
        marker = _MARKER.match(line)
        text = line[marker.end() :] if marker else line
        if not any(map(str.isalnum, text)):
            is_apart = True
            continue
        if held and _continues(held, text, is_apart=is_apart or bool(marker)):
            held += f" {text}"
        else:
            if held:
                yield held
            held = text
        is_apart = False
    if held:
        yield held


def _continues(held: str, line: str, *, is_apart: bool) -> bool:
    if line[:4].lower() == "then" and CONDITION_WORD.match(held):
        return True
    if is_apart or held.endswith(":") or _END.search(held[-4:]):
        return False
    if line[0].islower():
        return True
    is_open = held.endswith((",", " then", " and", " or", " of", " the", " a", " in", " with"))
    return is_open or (bool(CONDITION_WORD.match(held)) and not clauses_of(held))


# The pronoun, and not iodine or the numeral, which take a verb in the third person.
_SPEAKER = (
    r"(?-i:(?<![(-])(?<!roup )(?<!ype )I(?:['’]\w+| (?:am|have|do|think|need|hope|agree|\w+ed|"
    r"(?:can(?:not)?|could|will|would)(?! (?:not )?be\b))))"
)
# An offer or a refusal may have the form of a rule, but its outcome is about the speaker.
_ADDRESS = re.compile(rf"\b(?:{_SPEAKER}|please|let me|no rule(?! of))\b", re.IGNORECASE)
# Words by which a model talks about its task or to its user, and not about compounds.
_TALK = re.compile(
    r"\b(?=\w)"  # so that the list is not tried at each word's end as well
    r"(?:sentences?|statements?|explanations?|versions?|rewrit\w+|rephras\w+|revised|user|prompt|"
    r"negat(?:e[ds]?|ions?|ing)|if-then|answer|question(?! mark)|request|you|your|me|my|please|"
    r"let['’]s|here['’]s|here (?:is|are)|h+m+|okay|sure|of course|hope this|thanks?|interesting|"
    r"unfortunately|sorry|apolog\w+|happy to|note that|we (?:need|want)|do (?:that|this|so)|"
    r"(?:an?|no|any) rule\b(?! of)|"
    r"if (?:needed|necessary|desired)|(?:more|further|additional) (?:details?|information|context)|"
    r"(?:false|untrue|incorrect|wrong|true)(?! that\b)|"
    rf"{_SPEAKER})\b",
    re.IGNORECASE,
)
# Harmless inside a statement, but ahead of one they name it or greet the user.
_NAMING = re.compile(
    r"\b(?:rule|principle|option|example|opposite|outcome|result|output|response|solution|text|"
    r"modified|corrected|final|certainly|absolutely|yes|alright|therefore|so|thus|in short)\b",
    re.IGNORECASE,
)
# Openings that belong to the statement.
_SCOPE = re.compile(
    r"(?:(?:for|in|among|within|under|at|given|during|with|assuming)\b[^:]*|\w+ly)[,:] *",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"it is (?:false|untrue|not true|not the case) that\b", re.IGNORECASE)
_PRINCIPLE = re.compile(r"The (?:\w+ )?principle\b.{0,60}?\bis\b(?!:)")
QUIZ = re.compile(r"\btrue(?: or |/)false\b(?! question)", re.IGNORECASE)

_LABEL_END = re.compile(r"(?::|[)\]]| [-–—]| ?[→⇒]) +|—")
# What a sentence can end with that may be about the sentence itself.
AFTERWORD = re.compile(r"(?:[(\[][^()\[\]]*[)\]]|(?: [-–]+ |—|, which )[^–—]*)\.?$")
_VERDICT = re.compile(
    r" *(?:[(\[]| [-–]+ |—) *(?:this is )?(?:false|untrue)\b(?:\.?[)\]])?(\.?)$", re.IGNORECASE
)
_TAIL = re.compile(r"[.?]([^\w.][^\w]*)$")
_QUOTED = re.compile(r"[\"“«]([^\"“”«»]+)[\"”»]")


def is_talk(text: str, source: str) -> bool:
    """A word that `source`, the text that the model was given, also has is part of the subject."""
    if opening := _PRINCIPLE.match(text):
        text = text[opening.end() :]
    if not (words := _TALK.findall(QUIZ.sub("", text))):
        return False
    return bool(set(map(str.casefold, words)) - set(map(str.casefold, _TALK.findall(source))))


def is_whole_rule(text: str) -> bool:
    """Tell by its form whether a text is one if-then sentence, with no label or quotes."""
    if (
        not (clauses := clauses_of(text))
        or not text[0].isalnum()
        or _ADDRESS.search(clauses.outcome)
    ):
        return False
    if clauses.before:  # "If needed, ..." states no condition.
        has_then = "then" in clauses.before[len(clauses.condition) :]
        return not clauses.opening and (has_then or len(clauses.condition.split()) > 2)
    return ":" not in clauses.outcome and bool(_END.search(text))


def cut_label(sentence: str, source: str) -> tuple[str, str] | None:
    """Give the label and the statement. None where words ahead of it could be part of either."""
    if is_whole_rule(sentence):
        return "", _bare(sentence)
    label, text = _cut_at_quote(sentence, source) or _cut_at_mark(sentence, source)
    if (clauses := clauses_of(text)) and clauses.before and (opening := clauses.opening):
        is_naming = is_talk(opening, source) or _NAMING.search(opening)
        if _DENIAL.match(opening) or (_SCOPE.fullmatch(opening) and not is_naming):
            return label, _bare(text)
        if not is_naming and any(map(str.isalpha, opening)):
            return None
        rest = text[len(opening) :]
        label, text = label + opening, rest[0].upper() + rest[1:]
    return label, _bare(text)


def _cut_at_quote(sentence: str, source: str) -> tuple[str, str] | None:
    """Give a whole statement in quotation marks, and not a term inside one."""
    if CONDITION_WORD.match(sentence):
        return None
    quotes = [
        quote
        for quote in _QUOTED.finditer(sentence)
        if clauses_of(quote[1]) or (len(quote[1].split()) > 3 and VERB.search(quote[1]))
    ]
    if len(quotes) != 1:
        return None
    label, text = sentence[: quotes[0].start()], quotes[0][1]
    if label and not (clauses_of(text) or _is_label(label, source)):
        return None
    return label, text.rstrip(",.") + "." if "." in text[-1:] + sentence[-1:] else text


def _cut_at_mark(sentence: str, source: str) -> tuple[str, str]:
    """Cut at the last colon, dash or bracket that ends a label, and never inside a statement."""
    word, cut = CONDITION_WORD.search(sentence), 0
    for mark in _LABEL_END.finditer(sentence, 0, word.start() if word else 200):
        words = sentence[cut : mark.end()]
        if _DENIAL.match(words) or QUIZ.search(words):
            break
        is_before_rule = word and mark.end() == word.start()
        if mark[0][0] in ")]":
            stands_apart = words[0] in "([" or len(words) <= 4
        else:
            is_name = len(words.split()) <= (3 if ":" in mark[0] else 2)
            is_said = ":" in mark[0] and is_talk(words, source)
            stands_apart = bool(is_before_rule) or is_name or is_said
        # Nothing but a scope, such as "For oxides:", can be part of a rule and end this way.
        introduces = is_before_rule and ":" in mark[0] and not _SCOPE.fullmatch(words)
        if introduces or (stands_apart and _is_label(words, source)):
            cut = mark.end()
    return sentence[:cut], sentence[cut:]


def _is_label(words: str, source: str) -> bool:
    is_named_rule = re.search(r"\w['’]s\b", words)  # "Pauling's rule is:"
    is_heading = words.endswith(": ") and len(words.split()) <= 3 and not VERB.search(words)
    return (
        is_talk(words, source)
        or bool(_NAMING.search(words) and not is_named_rule)
        or (is_heading and words not in source)
    )


def _bare(text: str) -> str:
    """Take off the quotation marks around a statement, and a "(false)" after it."""
    if verdict := _VERDICT.search(text[-30:]):
        text = text[: -len(verdict[0])]
        text += "" if text.endswith(".") else verdict[1]
    for left, right in ('""', "“”", "''", "‘’", "«»", "[]"):
        inner = text.removeprefix(left)
        if inner != text and text.rstrip(".").endswith(right):
            inner = inner.rstrip(".").removesuffix(right)
            return inner + "." * (text.endswith(".") and not inner.endswith("."))
        if left in '"“' and sum(map(text.count, {left, right})) == 1:
            text = inner.removesuffix(right)  # the quotation holds more than one sentence
    # What follows the full stop, such as an emoji, stays only if it closes a bracket or a quote.
    if (tail := _TAIL.search(text[-40:])) and not _closes(tail[1][0], text[: -len(tail[1])]):
        return text[: -len(tail[1])]
    return text


def _closes(mark: str, text: str) -> bool:
    left = {")": "(", "]": "[", "”": "“"}.get(mark)
    return text.count(left) > text.count(mark) if left else mark == '"' and text.count('"') % 2 == 1
