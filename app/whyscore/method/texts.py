"""From a reply to its visible text, and whether the model finished it."""

import re

from whyscore.method.calls import Failed, Reply
from whyscore.method.thinking import separate_thinking

# As OpenAI, Together, TGI and Anthropic spell it. Any other reason, or none, may mean a cut.
_COMPLETE = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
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
    parts = separate_thinking(reply.text)
    if parts.start is None:
        raise still_thinking()
    if not (text := parts.answer.strip()):
        raise Failed("empty text")
    return text


def is_complete(reply: Reply) -> bool:
    return (reply.finish_reason or "").lower() in _COMPLETE


def still_thinking() -> Failed:
    return Failed("cut off", "the model was still thinking")


def cut_off(reply: Reply) -> Failed:
    cause = f"the server gave the finish reason {reply.finish_reason!r}"
    if reply.finish_reason == "length":
        cause = "the reply reached its output cap"
    return Failed("cut off", f"{cause}, after {reply.text[-300:]!r}")


def read_explanation(reply: Reply) -> str:
    text = visible_text(reply)
    if not is_complete(reply):
        raise cut_off(reply)
    # "I cannot be sure, but ..." followed by reasons is still an explanation.
    if "\n" not in text:
        reject_declining(text)
    return text


def reject_declining(text: str) -> None:
    """Most servers have no refusal field. Judging an apology would give a wrong score."""
    if _DECLINES.match(text):
        raise Failed("refusal", text[:200])


def storable(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, or half a surrogate pair, which UTF-8 cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")
