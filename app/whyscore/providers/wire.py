"""Chat completions on the wire: a request's body, and a reply read from its bytes."""

import json
import math
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct

from whyscore.method.calls import Reply, Request, Token
from whyscore.method.texts import storable
from whyscore.method.tokens import PLACEHOLDER

# What `--extra-body` may not hold. Each would change what is asked, how much is written or what a
# logprob means, while the stored call and the cost ceiling went by whyscore's own values.
RESERVED_FIELDS = frozenset({
    "model", "models", "messages", "prompt", "input", "questions", "echo",
    "stream", "stream_options", "n", "n_cmpl", "best_of",
    "max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict",
    "temperature", "reasoning_effort",
    "logprobs", "top_logprobs", "n_probs", "post_sampling_probs",
})  # fmt: skip


class Dialect(Struct, frozen=True):
    """How one server wants a request spelled. None of this is part of a cache key."""

    cap_name: str
    top_logprobs: int
    reasoning_effort: str | None
    # OpenRouter otherwise routes to hosts that drop logprobs.
    require_parameters: bool = False
    adapted: frozenset[str] = frozenset()


def request_body(model: str, request: Request, dialect: Dialect) -> dict[str, Any]:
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
        body["logprobs"] = True
        body["top_logprobs"] = min(request.top_logprobs, dialect.top_logprobs)
    if dialect.reasoning_effort:
        body["reasoning_effort"] = dialect.reasoning_effort
    if dialect.require_parameters:
        body["provider"] = {"require_parameters": True}
    return body


class _Listed(Struct, gc=False):
    token: str | None = None
    logprob: float | None = None


class _Position(_Listed, gc=False):
    top_logprobs: list[_Listed] | None = None


class _Logprobs(Struct, gc=False):
    content: list[_Position] | None = None
    # The layout of the old completions API, which llama-cpp-python uses for chat too.
    tokens: list[str] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Part(Struct, gc=False):
    text: str = ""


class _Message(Struct, gc=False):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct, gc=False):
    message: _Message
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion).decode


def read_reply(content: bytes) -> Reply | None:
    """None for anything but a completion."""
    if b"\\u0000" not in content:
        try:
            return _reply(_decode(content))
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
    # Servers do send -Infinity and halves of characters, and the reply has been paid for.
    return reply_from(loose_json(content))


def reply_from(body: object) -> Reply | None:
    try:
        return _reply(msgspec.convert(body, _Completion, strict=False))
    except msgspec.ValidationError:
        return None


def loose_json(content: bytes) -> Any:
    """None if it is not JSON at all."""
    try:
        return _cleaned(json.loads(content.decode(errors="replace")))
    except (ValueError, RecursionError):
        return None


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
    content = choice.message.content
    usage = completion.usage or _Usage()
    details = usage.prompt_tokens_details or _Details()
    return Reply(
        "".join(part.text for part in content) if isinstance(content, list) else content or "",
        choice.finish_reason,
        choice.message.refusal or None,
        _tokens(choice.logprobs) if choice.logprobs else None,
        completion.model,
        usage.prompt_tokens or 0,
        usage.completion_tokens or 0,
        details.cached_tokens or 0,
        details.cache_write_tokens or 0,
    )


def _tokens(logprobs: _Logprobs) -> list[Token] | None:
    positions = logprobs.content or [
        _Position(text, (top or {}).get(text), [_Listed(*pair) for pair in (top or {}).items()])
        for text, top in zip(logprobs.tokens or (), logprobs.top_logprobs or (), strict=False)
    ]
    return [
        Token(
            *_pair(at), sorted(map(_pair, at.top_logprobs or ()), key=itemgetter(1), reverse=True)
        )
        for at in positions
    ] or None


def _pair(listed: _Listed) -> tuple[str, float]:
    return listed.token or "", PLACEHOLDER if listed.logprob is None else listed.logprob
