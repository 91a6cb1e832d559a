"""What calls cost."""

from contextlib import suppress
from typing import NamedTuple

from whyscore.method.calls import Reply, Request
from whyscore.method.design import Endpoint

_TEMPLATE_TOKENS = 64  # that a server may add around the messages


class Price(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def of(self, reply: Reply) -> float:
        plain = reply.input_tokens - reply.cached_input_tokens - reply.cache_write_tokens
        return (
            max(plain, 0) * self.input
            + reply.cached_input_tokens * self.cache_read
            + reply.cache_write_tokens * self.cache_write
            + reply.output_tokens * self.output
        )

    def at_most(self, request: Request) -> float:
        """No tokenizer makes more than one token of a byte."""
        read = len(request.prompt.encode()) + len((request.system or "").encode())
        dearest = max(self.input, self.cache_write)
        return (read + _TEMPLATE_TOKENS) * dearest + request.max_tokens * self.output


def prompt_tokens(request: Request) -> int:
    """The usual guess of four characters a token."""
    return (len(request.prompt) + len(request.system or "")) // 4 + 1


def cost_of(request: Request, reply: Reply, price: Price | None) -> float | None:
    """Where a server reports no usage, the reply's counts are filled in from the texts."""
    if not reply.input_tokens:
        written = min(len(reply.text) // 4 + 1, request.max_tokens)
        reply.input_tokens = prompt_tokens(request)
        reply.output_tokens = reply.output_tokens or written
    return price.of(reply) if price else None


def price_of(
    endpoint: Endpoint, given: dict[str, tuple[float, float]], *, batch: bool = False
) -> Price | None:
    """By the model's name, whatever the server. `given` holds the user's prices for a million."""
    if endpoint.model in given:
        read, written = (rate / (2e6 if batch else 1e6) for rate in given[endpoint.model])
        return Price(read, written, read, read)
    if endpoint.base_url is None:
        return Price(0.0, 0.0, 0.0, 0.0)
    for provider in (None, "openai", "openrouter"):  # for `ft:...` and `vendor/model`
        with suppress(LookupError):
            return _listed(endpoint.model, provider, batch)
    return None


def _listed(model: str, provider: str | None, batch: bool) -> Price:
    from genai_prices import Usage, calc_price

    def rate(usage: Usage) -> float:
        context = {"processing": "batch"} if batch else None
        price = calc_price(usage, model, provider_id=provider, price_context=context)
        return float(price.total_price / 1000)

    return Price(
        rate(Usage(input_tokens=1000)),
        rate(Usage(output_tokens=1000)),
        rate(Usage(input_tokens=1000, cache_read_tokens=1000)),
        rate(Usage(input_tokens=1000, cache_write_tokens=1000)),
    )
