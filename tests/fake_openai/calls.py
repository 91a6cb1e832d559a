"""A chat request as the server sees it, and what a script can do about it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from msgspec import UNSET, UnsetType

Json = dict[str, Any]

PREDICT = "You are an expert inorganic chemist."
EXPLAIN = "Explain why an inorganic compound"
EXTRACT = 'In one sentence, describe an "if-then" rule'
NEGATE = "Rewrite the following sentence so that it would become false: "
CHECK = "You are provided with a statement of unknown veracity."
SCREEN = "You sort passages from an answer"
TRANSLATE = ("Conditions are DuckDB", "A rule was turned")


class Call:
    """One chat request. `status` is None until it is answered, and 0 if it never is."""

    def __init__(self, body: Json, headers: Mapping[str, str], *, batch: bool = False) -> None:
        messages = body["messages"]
        last = {message["role"]: _text(message["content"]) for message in messages}
        self.body = body
        self.headers = headers
        self.batch = batch
        self.time = time.time()
        self.model: str = body["model"]
        self.prompt: str = last["user"]
        self.step = _step(self.prompt, last.get("system", ""), bool(body.get("logprobs")))
        self.cap: int | None = body.get("max_completion_tokens") or body.get("max_tokens")
        self.estimate: int = sum(len(_text(message["content"])) for message in messages) // 4
        self.status: int | None = None
        self.usage: Json = {}
        self.reply: str | None = None

    @property
    def key(self) -> str:
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def __repr__(self) -> str:
        return f"Call({self.step}, {self.prompt[-60:]!r}, status={self.status})"


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _step(prompt: str, system: str, logprobs: bool) -> str:
    if system.startswith(CHECK):
        return "check"
    if system.startswith(TRANSLATE):
        return "translate"
    if system.startswith(SCREEN):
        return "screen"
    if prompt.startswith(PREDICT):
        return "predict"
    if logprobs:
        return "check"
    if prompt.startswith(EXPLAIN):
        return "explain"
    return "negate" if prompt.startswith(NEGATE) else "extract"


@dataclass(frozen=True)
class Answer:
    """A completion, which is paid for. What is left out is filled in as usual.

    `tokens` is the first position's probabilities, a raw `logprobs.content` list, or None for
    no logprobs. The text is cut at the output cap unless `finish_reason` is given. `usage` is
    laid over the usual counts; None leaves them out of the reply. `misreported` is laid over them
    in the reply only, and the bill keeps the true ones.
    """

    text: str | UnsetType | None = UNSET
    tokens: Mapping[str, float] | list[Json] | UnsetType | None = UNSET
    finish_reason: str | UnsetType | None = UNSET
    refusal: str | None = None
    model: str | None = None
    usage: Json | UnsetType | None = UNSET
    misreported: Json | None = None
    service_tier: str | None = None

    def __call__(self, call: Call) -> Self:
        return self


@dataclass(frozen=True)
class Fault:
    """Anything but a completion. Status 0 drops the connection. `delay` comes first.

    With `after`, the model has given that answer, which is billed, and the client gets the fault.
    """

    status: int
    body: Json | list[Json] | str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0.0
    after: Answer | None = None

    def __call__(self, call: Call) -> Self:
        return self


Script = Callable[[Call], "Script | None"]


def consult(script: Script | None, call: Call) -> Answer | Fault:
    """Follow a script, which may hand the call on to another, to its outcome."""
    while script is not None and not isinstance(script, Answer | Fault):
        script = script(call)
    return script or Answer()
