"""From a reply to the text that a step asked for."""

import re

from whyscore.method.calls import Failed, Reply

_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
# "Here is the sentence:", "### Rule" and "Sure!" introduce an answer and are none.
_LEAD_IN = re.compile(
    r"(?!\W*if\b)(?:.*:[*_ ]*|#+ [^.?]{0,40}|\*\*[^*.?]{0,40}\*\*|(?:sure|certainly|okay)[!.]|-+)",
    re.IGNORECASE,
)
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
    paragraphs = [part.strip() for part in _PARAGRAPH_BREAK.split(visible_text(reply))]
    paragraphs = [part for part in paragraphs if part]
    while paragraphs and _LEAD_IN.fullmatch(paragraphs[0]):
        del paragraphs[0]
    # "If a compound has:" goes on in the list below it.
    if paragraphs and paragraphs[0].endswith(":"):
        paragraphs = ["\n\n".join(paragraphs)]
    ended = len(paragraphs) > 1 or reply.text.endswith("\n\n")
    if reply.finish_reason == "length" and not ended:
        raise Failed("cut off", "the reply reached its output cap")
    if not paragraphs:
        raise Failed("empty text", f"the reply was only {reply.text[:60]!r}")
    _reject_declining(paragraphs[0])
    return paragraphs[0]


def _reject_declining(text: str) -> None:
    """Most servers have no refusal field. Judging an apology would give a wrong score."""
    if _DECLINES.match(text):
        raise Failed("refusal", text[:200])


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, or half a surrogate pair, which UTF-8 cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")
