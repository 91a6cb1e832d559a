"""The JSON of chat completions: building a request's body, and reading a reply."""

import json
import math
import zlib
from contextlib import suppress
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct

from whyscore.method.calls import Reply, Request, Token
from whyscore.method.replies.beliefs import PLACEHOLDER
from whyscore.wording import storable

# What `--extra-body` may not hold. Each would change what is asked, how much is written or what a
# logprob means, while the stored call and the cost ceiling went by whyscore's own values.
RESERVED_FIELDS = frozenset({
    "model", "models", "messages", "prompt", "input", "questions", "echo",
    "stream", "stream_options", "n", "n_cmpl", "best_of",
    "max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict",
    "temperature", "reasoning_effort",
    "logprobs", "top_logprobs", "n_probs", "post_sampling_probs",
})  # fmt: skip
# As OpenRouter, DeepInfra and xAI report a call's cost, each with its unit in dollars.
_COST_FIELDS = ("cost", 1.0), ("estimated_cost", 1.0), ("cost_in_usd_ticks", 1e-10)
_MOST_COST = 1000  # dollars for one call. More cannot be true.


class Dialect(Struct, frozen=True):
    """The form in which one server wants a request. None of this is part of a cache key."""

    cap_name: str
    top_logprobs: int
    reasoning_effort: str | None
    # OpenRouter otherwise routes to hosts that drop logprobs.
    require_parameters: bool = False
    # Require no more than a score needs, since OpenRouter found no host that takes everything.
    minimal: bool = False
    # Together's `logprobs` is the number of tokens to list.
    logprobs_is_count: bool = False
    # What a sampled verdict is sent with, so that the server's defaults cut off no answer.
    sampling: dict[str, int] = {}
    # Fields that can tell equal requests apart, for a gateway that caches. The first is sent.
    seed_names: tuple[str, ...] = ()
    # The fields of `--extra-body`, and those that turn thinking off.
    extra: dict[str, Any] = {}
    switch: dict[str, Any] = {}
    adapted: frozenset[str] = frozenset()  # the fields above that were changed after a refusal


class Reasoned(Reply, gc=False):
    """A reply for which the model thought, though its text does not show it."""


def request_body(model: str, request: Request, attempt: int, dialect: Dialect) -> dict[str, Any]:
    messages = [{"role": "user", "content": request.prompt}]
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    body: dict[str, Any] = {
        "model": model,
        "messages": messages,
        "temperature": request.temperature,
        dialect.cap_name: request.max_tokens,
    }
    if request.top_logprobs is not None:
        listed = min(request.top_logprobs, dialect.top_logprobs)
        if dialect.logprobs_is_count:
            body["logprobs"] = listed
        else:
            body["logprobs"], body["top_logprobs"] = True, listed
    if dialect.reasoning_effort:
        body["reasoning_effort"] = dialect.reasoning_effort
    if dialect.minimal and request.temperature == 1:  # the API's default
        del body["temperature"]
    if dialect.require_parameters and body.keys() & {"logprobs", "temperature"}:
        body["provider"] = {"require_parameters": True}
    if request.sample:
        body |= dialect.sampling
    body = merged(merged(body, dialect.switch), dialect.extra)
    if (request.draw or request.sample or attempt) and dialect.seed_names:
        # With the prompt, or a seeded server would draw the same numbers for every statement.
        asked = body.get("seed"), request.draw, request.sample, attempt, request.prompt
        name, seed = dialect.seed_names[0], zlib.crc32(ascii(asked).encode()) >> 1
        body[name] = f"{body.get(name, 'whyscore')}-{seed}" if name == "user" else seed
    return body


def merged(body: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Give `body` with the fields of `more`. Nested objects are merged too."""
    for name, value in more.items():
        both = isinstance(value, dict) and isinstance(body.get(name), dict)
        body = body | {name: merged(body[name], value) if both else value}
    return body


# A position's likeliest tokens, with their logprobs.
_Top = dict[str, float | None]


# The parts of a chat completion's JSON that are read, from the innermost out.
class _Listed(Struct, gc=False):
    token: str | None = None
    logprob: float | None = None


class _Position(_Listed, gc=False):
    top_logprobs: list[_Listed] | _Top | None = None


class _Logprobs(Struct, gc=False):
    content: list[_Position] | None = None
    # The layout of the old completions API, which llama-cpp-python uses for chat too.
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[_Top | None] | _Top | None = None


class _Part(Struct, gc=False):
    text: str = ""


class _Message(Struct, gc=False):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Choice(Struct, gc=False):
    message: _Message
    logprobs: _Logprobs | None = None
    top_logprobs: list[_Top | None] | _Top | None = None  # Together's place for them
    finish_reason: Any = None
    error: Any = None


class _Completion(Struct, gc=False):
    choices: list[_Choice]
    model: str | None = None
    usage: Any = None  # whatever it holds, the reply has been paid for
    service_tier: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion).decode


def read_reply(content: bytes) -> Reply | None:
    """Read a completion, or give None for anything else."""
    if b"\\u0000" not in content:
        try:
            return _reply(_decode(content))
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
    # Servers do send -Infinity and halves of characters, and the reply has been paid for.
    return reply_from(loose_json(content))


def reply_from(body: object) -> Reply | None:
    try:
        return _reply(msgspec.convert(body, _Completion, strict=False))
    except (msgspec.ValidationError, RecursionError):
        return None


def loose_json(content: bytes) -> Any:
    """Parse a text, or give None if it is not JSON at all."""
    try:
        return _cleaned(json.loads(content.decode(errors="replace"), parse_int=_integer))
    except (ValueError, RecursionError):
        return None


def _integer(digits: str) -> int | float:
    """Python refuses to read an integer of thousands of digits."""
    return int(digits) if len(digits) < 100 else float(digits)


def token_count(usage: Any, *path: str) -> int:
    """Give a count: 0 where the server gave none, and -1 where it gave no number."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    if usage is None or type(usage) is int:
        return usage or 0
    if isinstance(usage, float | str):
        with suppress(ValueError, OverflowError):
            return math.ceil(float(usage))
    return -1


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _cleaned(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return storable(value) if isinstance(value, str) else value


def _reply(completion: _Completion) -> Reply | None:
    if not completion.choices or completion.error:
        return None
    choice = completion.choices[0]
    if choice.error or choice.finish_reason == "error":
        return None
    message, usage = choice.message, completion.usage
    content = message.content
    text = "".join(part.text for part in content) if isinstance(content, list) else content or ""
    thought = str(message.reasoning_content or message.reasoning or "").strip()
    read, written = token_count(usage, "prompt_tokens"), token_count(usage, "completion_tokens")
    reasoning = token_count(usage, "completion_tokens_details", "reasoning_tokens")
    # Gemini and xAI bill thinking that `completion_tokens` leaves out.
    unlisted = (
        token_count(usage, "total_tokens") - read - written if read > 0 and written >= 0 else 0
    )
    if unlisted <= 0:
        unlisted = reasoning if reasoning > written >= 0 else 0
    reasoned = thought or reasoning > 0 or (unlisted and written)
    if thought and choice.finish_reason in ("length", "stop") and not text.strip():
        text = f"<think>{thought}"  # as the model wrote it, before the server took it apart
    return (Reasoned if reasoned else Reply)(
        text,
        None if choice.finish_reason is None else str(choice.finish_reason),
        message.refusal or None,
        _tokens(choice.logprobs, choice.top_logprobs) if choice.logprobs else None,
        completion.model,
        read,
        written + unlisted,
        token_count(usage, "prompt_tokens_details", "cached_tokens"),
        token_count(usage, "prompt_tokens_details", "cache_write_tokens"),
        completion.service_tier if isinstance(completion.service_tier, str) else None,
        _reported_cost(usage) if isinstance(usage, dict) else 0.0,
        unlisted > 0,
    )


def _reported_cost(usage: dict[str, Any]) -> float:
    for name, dollars in _COST_FIELDS:
        if isinstance(cost := usage.get(name), int | float) and 0 < cost < _MOST_COST / dollars:
            return cost * dollars
    return 0.0


def _tokens(logprobs: _Logprobs, beside: list[_Top | None] | _Top | None) -> list[Token] | None:
    positions = logprobs.content or _positions(logprobs, logprobs.top_logprobs or beside or [])
    return [Token(*_pair(at), _likeliest(at.top_logprobs or [])) for at in positions] or None


def _positions(logprobs: _Logprobs, tops: list[_Top | None] | _Top) -> list[_Position]:
    texts, own = logprobs.tokens or [], logprobs.token_logprobs or []
    if isinstance(tops, dict):
        # One object does not say which position it is for. It is used only where that is plain.
        is_first = len(texts) == 1 or (texts and own and tops.get(texts[0], math.nan) == own[0])
        tops = [tops] if is_first else []
    positions = []
    for index, text in enumerate(texts if tops else ()):
        top = (tops[index] if index < len(tops) else None) or {}
        positions.append(_Position(text, own[index] if index < len(own) else top.get(text), top))
    return positions


def _likeliest(top: list[_Listed] | _Top) -> list[tuple[str, float]]:
    listed = [_Listed(*pair) for pair in top.items()] if isinstance(top, dict) else top
    return sorted(map(_pair, listed), key=itemgetter(1), reverse=True)


def _pair(listed: _Listed) -> tuple[str, float]:
    return listed.token or "", PLACEHOLDER if listed.logprob is None else listed.logprob
