"""Turn an answer into the body of a chat completion."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import UNSET

import fake_openai.replies as replies
from fake_openai.calls import Answer, Call, Json

WRITERS = {
    "explain": replies.explanation_for,
    "extract": replies.rule_for,
    "negate": replies.negation_for,
    "translate": replies.translation_for,
}
JUDGES = {
    "check": (replies.belief_for, "True", "False"),
    "screen": (replies.reason_for, "True", "False"),
    "predict": (replies.prediction_for, "P", "U"),
}
OTHER_TOKENS = ["The", "Yes", "No", "It", "This", "**", "Un", "Pu", "Pr", "Y", "I", "In", "A", "As"]


@dataclass(frozen=True)
class ParsedAnswer(Answer):
    """From a server that moves thinking out of the text, into other fields of the message."""

    fields: Json | None = None


def complete(call: Call, answer: Answer, number: int, *, vary: bool) -> Json:
    """The reply to the server's `number`th paid call. Notes its text and usage on the call."""
    text, tokens = _content(call, answer, number, vary)
    finish_reason = answer.finish_reason
    length = len(text or answer.refusal or "")
    written = 1 if call.step in JUDGES and 0 < length <= 6 else math.ceil(length / 4.5)
    if finish_reason is UNSET:
        finish_reason = "stop"
        if text and call.cap and written > call.cap:
            text, written, finish_reason = text[: int(call.cap * 4.5)], call.cap, "length"
    # Real counts differ from the limiter's estimate, and each message adds a few tokens.
    read = round(call.estimate * 0.9) + 4 * len(call.body["messages"]) + 3
    usage: Json = {
        "prompt_tokens": read,
        "completion_tokens": written,
        "prompt_tokens_details": {"cached_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": 0},
        **(answer.usage or {}),
    }
    usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
    call.status, call.reply, call.usage = 200, text, usage
    logprobs = None
    if tokens is not None and call.body.get("logprobs"):
        content = tokens if isinstance(tokens, list) else [_position(text, tokens)]
        logprobs = {"content": content, "refusal": None}
    message = {"role": "assistant", "content": text, "refusal": answer.refusal}
    if isinstance(answer, ParsedAnswer):
        message |= answer.fields or {}
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": int(call.time),
        "model": answer.model or call.model,
        "service_tier": answer.service_tier,
        "choices": [
            {
                "index": 0,
                "message": message,
                "logprobs": logprobs,
                "finish_reason": finish_reason,
            }
        ],
        "usage": None if answer.usage is None else usage | (answer.misreported or {}),
    }


def _content(
    call: Call, answer: Answer, number: int, vary: bool
) -> tuple[str | None, Mapping[str, float] | list[Json] | None]:
    text, tokens = answer.text, answer.tokens
    if text is UNSET:
        if answer.refusal:
            text = None
        elif isinstance(tokens, list):
            text = "".join(position["token"] for position in tokens)
        elif tokens:
            text = max(tokens, key=tokens.__getitem__)
        elif call.step in JUDGES:
            text, usual = _verdict(call, number, vary)
            return text, usual if tokens is UNSET else tokens
        else:
            text = WRITERS[call.step](call.model, call.prompt)
            if vary:
                text = "\n".join(_varied(line, number) for line in text.split("\n"))
    if tokens is UNSET:
        tokens = dict.fromkeys((text or "").split()[:1], 1.0) or None
    return text, tokens


def _varied(line: str, number: int) -> str:
    return f"{line[:-1]} (take {number})." if line.endswith(".") else line


def _verdict(call: Call, number: int, vary: bool) -> tuple[str, dict[str, float]]:
    """A sampled word, and a top list whose spellings sum to exactly the model's belief."""
    judge, yes, no = JUDGES[call.step]
    belief = judge(call.model, call.prompt)
    if call.body.get("temperature") == 0:
        draw = 0.5
    elif vary or not call.body.get("logprobs"):
        draw = random.Random(number).random()
    else:
        draw = replies.digest("draw", call.model, call.prompt) / 2**64
    listed = call.body.get("top_logprobs") or 0
    tokens = {yes: belief * 0.999, no: (1 - belief) * 0.999}
    spellings = [(yes, f" {yes}"), (no, f" {no}"), (no, no.lower()), (yes, yes.lower())]
    for label, spelling in spellings[: max(listed - 2, 0)]:
        tokens[spelling] = tokens[label] / 8
        tokens[label] -= tokens[spelling]
    for rank, other in enumerate(OTHER_TOKENS[: max(listed - 6, 0)]):
        tokens[other] = 1e-8 / 2**rank
    if listed < 2:
        del tokens[min(tokens, key=tokens.__getitem__)]
    return (yes if draw <= belief else no), tokens


def _position(text: str | None, tokens: Mapping[str, float]) -> Json:
    top = [_token(*pair) for pair in sorted(tokens.items(), key=lambda pair: -pair[1])]
    word = text if text in tokens else "".join((text or "").split()[:1])
    return {**_token(word, tokens.get(word, 0.0)), "top_logprobs": top}


def _token(text: str, probability: float) -> Json:
    logprob = math.log(probability) if probability > 0 else -9999.0
    return {"token": text, "logprob": logprob, "bytes": list(text.encode())}
