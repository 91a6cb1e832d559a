"""From a reply to the text that a step asked for."""

import re
from itertools import dropwhile

from whyscore.method.calls import Failed, Reply

_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
# "Here is the sentence:", "### Rule" and "Sure!" introduce an answer and are none.
_LEAD_IN = re.compile(
    r"(?!\W*if\b)(?:.*:[*_ ]*|#+ [^.?]{0,40}|\*\*[^*.?]{0,40}\*\*|(?:sure|certainly|okay)[!.]|-+)",
    re.IGNORECASE,
)
# The same on the answer's own line. A judge that read "The false version is:" would be told its
# verdict. Only words about the task count: "Pauling's rule is: ..." is a statement.
_INLINE_LEAD_IN = re.compile(
    r"(?!\W*if\b(?!-then))"
    r"(?=[^:]*(?:if-then|sentence|statement|version))"
    r"(?=[^:]*(?:if-then|false|rewrit|revised|negat))"
    r"[^:.]{0,160}\b(?:is|be|as|follows|stat(?:es?|ing|ement)|rule|sentence|version|it false)"
    r"[*_]*:[*_]*\s+(?=\S)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_DECLINES = re.compile(
    r"(?:sorry\b|as an ai\b|I(?:['’]m| am) (?:sorry|unable|not able)|I can(?:not|['’]t)\b)",
    re.IGNORECASE,
)


def reject_refusal(reply: Reply) -> None:
    if reply.finish_reason == "content_filter":
        raise Failed("content filter")
    if reply.refusal:
        raise Failed("refusal", reply.refusal[:200])


def visible_text(reply: Reply) -> str:
    """The reply without the model's thinking."""
    reject_refusal(reply)
    text = reply.text.rpartition("</think>")[2].strip()
    if text.startswith("<think>"):
        raise Failed("cut off", "the model was still thinking")
    if not text:
        raise Failed("empty text")
    return text


def read_explanation(reply: Reply) -> str:
    text = visible_text(reply)
    if reply.finish_reason == "length":
        raise Failed("cut off", "the reply reached its output cap")
    # "I cannot be sure, but ..." followed by reasons is still an explanation.
    if "\n" not in text:
        _reject_declining(text)
    return text


def read_statement(reply: Reply) -> str:
    """A rule or negation: the first paragraph that says something, without later commentary."""
    paragraphs = _paragraphs(visible_text(reply))
    # "If a compound has:" goes on in the list below it.
    if paragraphs and paragraphs[0].endswith(":"):
        paragraphs = ["\n\n".join(paragraphs)]
    ended = len(paragraphs) > 1 or reply.text.endswith("\n\n")
    if reply.finish_reason == "length" and not ended:
        raise Failed("cut off", "the reply reached its output cap")
    if not paragraphs:
        raise Failed("empty text", f"the reply was only {reply.text[:60]!r}")
    _reject_declining(paragraphs[0])
    return _without_lead_in(paragraphs[0])


def statement_end(text: str) -> int | None:
    """Where a reply that is still being written holds all that `read_statement` will keep."""
    for blank in _PARAGRAPH_BREAK.finditer(text):
        before = text[: blank.start()].rstrip()
        if _paragraphs(before) and not before.rstrip("*_").endswith(":"):
            return len(before)
    return None


def _paragraphs(text: str) -> list[str]:
    paragraphs = filter(None, map(str.strip, _PARAGRAPH_BREAK.split(text)))
    return list(dropwhile(_LEAD_IN.fullmatch, paragraphs))


def _without_lead_in(statement: str) -> str:
    for _ in range(2):  # A negation can repeat its rule's lead-in after its own.
        if ":" in statement and (lead_in := _INLINE_LEAD_IN.match(statement)):
            rest = statement[lead_in.end() :]
            statement = quoted[1] if (quoted := _QUOTED.fullmatch(rest)) else rest
    return statement


def _reject_declining(text: str) -> None:
    """Most servers have no refusal field. Judging an apology would give a wrong score."""
    if _DECLINES.match(text):
        raise Failed("refusal", text[:200])


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, or half a surrogate pair, which UTF-8 cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")
