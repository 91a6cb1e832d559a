"""How the method reaches a model, and its only I/O: `ask(request, read) -> reply`."""

from collections.abc import Awaitable, Callable

from msgspec import Struct


class Request(Struct, frozen=True, gc=False):
    """What one step asks. The step decides which of the run's models is asked."""

    # A key of `steps.STEPS`.
    step: str
    prompt: str
    system: str | None = None
    temperature: float = 1.0
    max_tokens: int = 256
    top_logprobs: int | None = None
    # Words that the reply must start with. The reply's text includes them.
    prefill: str | None = None
    # The reply is read no further than its first paragraph, so a back end may stop there.
    first_paragraph: bool = False
    # These two only change the cache key, so that the same prompt is asked afresh: `draw` is
    # --draw, and `sample` numbers the verdicts that are sampled for one check.
    draw: int = 0
    sample: int = 0
    # For the Decisions API: `prompt` is the input, `system` is the predicate, and the reply's text
    # is the predicate's probability.
    decision: bool = False
    # The answers that the step can read, or the text that it is to rewrite. They are not sent.
    labels: tuple[str, ...] = ()
    about: str = ""


class Token(Struct, frozen=True, gc=False):
    """One generated token, and the likeliest tokens at its position with their logprobs."""

    text: str
    logprob: float
    top: list[tuple[str, float]]


class Reply(Struct, gc=False):
    """What a model answered. `tokens` is None when it gave no logprobs at all."""

    text: str
    finish_reason: str | None = "stop"
    refusal: str | None = None
    tokens: list[Token] | None = None
    served_model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    # What the server says of its bill.
    service_tier: str | None = None
    reported_cost: float = 0.0
    uncapped: bool = False  # It bills thinking that the output cap does not limit.
    # Set once the reply is stored.
    call_id: int = 0
    run_id: int = 0


class Failed(Exception):
    """This step has no usable answer, for a reason that lasts. Only its row fails."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class Deferred(Exception):
    """The reply is not available now. The row stays pending."""


# Reads a reply, and raises `Failed` if the step cannot use it. `ask` picks a stored reply by it.
Read = Callable[[Reply], object]
Ask = Callable[[Request, Read], Awaitable[Reply]]
