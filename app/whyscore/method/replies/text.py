"""A reply's visible text: without the model's thinking, and only if the model finished it."""

import re
from functools import lru_cache
from typing import NamedTuple

from whyscore.method.calls import Failed, Reply

# Any tag whose name speaks of thinking, in any brackets: <think>, [THINK], ◁think▷, <seed:think>.
_NAME = r"(?:\w{1,20}[:_])?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratch_?pad|monologue)"
_NAME += r"(?:_\w{1,20})?"
_OPENS = (
    r"<\|?(?:begin|start)_(?:of_)?(?:thought|thinking|think|reasoning)\|?>",
    r"<\|channel\|>analysis<\|message\|>|\Aanalysis(?=(?-i:[A-Z]))",  # gpt-oss
    r"<\|channel>thought|<unused94>(?:thought)?|<\|inner_prefix\|>",  # Gemma, Apertus
    r'<details type="reasoning"[^>\n]{0,80}>',  # saved from Open WebUI
    r"\A(?:Here is my thought process:|Here are my reasoning steps:)",  # Granite, Apriel
    r"\AThinking\.\.\.$",  # Ollama's terminal
    rf"<\|?{_NAME}\|?>|◁{_NAME}▷|\[think(?:ing)?\]",
)
_CLOSES = (
    r"<\|?end_(?:of_)?(?:thought|thinking|think|reasoning)\|?>",
    r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal",
    r"<channel\|>|<unused95>|<\|inner_suffix\|>",
    r"Here is my response:|\[BEGIN FINAL RESPONSE\]|\.\.\.done thinking\.",
    rf"<\|?/{_NAME}\|?>|◁/{_NAME}▷|\[/think(?:ing)?\]",
)
# Around the answer, or after it.
_WRAPS = (
    r"</?(?:answer|response|output|final|final_answer|solution)>|\[END FINAL RESPONSE\]",
    r"<\|(?:begin|start|end)_(?:of_)?(?:solution|response|box|answer|text)\|>",
    r"<\|(?:return|im_end|eot_id|endoftext)\|>|<end_of_turn>",
)
_MARK = re.compile(
    "|".join(
        f"(?P<{kind}>{'|'.join(patterns)})"
        for kind, patterns in (("close", _CLOSES), ("open", _OPENS), ("wrap", _WRAPS))
    )
    + "|(?P<details></details>)",
    re.IGNORECASE | re.MULTILINE,
)
# Every mark has one of these, and looking for them is far quicker than the pattern.
_SIGNS = ("<", "◁", "[think", "[/think", "final", "thinking", "here is my", "here are my")


class Parts(NamedTuple):
    """Every character of a text is in `answer` or in one of `thinking`."""

    answer: str
    # With their marks. A mark around the answer is a part of its own.
    thinking: list[str]
    # Where the answer's last stretch begins in the text. None if the thinking never ended.
    start: int | None


@lru_cache(maxsize=256)  # Each step of reading a reply asks, and most are "True" or "False".
def separate_thinking(text: str) -> Parts:
    """A chat template may supply the opening mark, so a closing mark alone ends thinking too."""
    lower = text.lower()
    if not lower.startswith("analysis") and not any(sign in lower for sign in _SIGNS):
        return Parts(text, [], 0)
    answer: list[str] = []
    thinking: list[str] = []
    position, start, opened = 0, 0, ""
    for mark in _MARK.finditer(text):
        if mark["close"] or (mark["details"] and opened.startswith("<details")):
            thinking.append(text[position : mark.end()])
            position, start, opened = mark.end(), mark.end(), ""
        elif not opened and not mark["details"]:
            answer.append(before := text[position : mark.start()])
            if opened := mark["open"] or "":
                position = mark.start()
            else:
                thinking.append(mark[0])
                position = mark.end()
                start = position if not before.strip() else start
    (thinking if opened else answer).append(text[position:])
    return Parts("\n\n".join(filter(str.strip, answer)), thinking, None if opened else start)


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
    """Give the reply without the model's thinking."""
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
