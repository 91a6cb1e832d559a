"""What calls cost."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from whyscore.method.calls import Reply, Request
from whyscore.method.design import Endpoint
from whyscore.phrases import say

_TEMPLATE_TOKENS = 64  # that a server may add around the messages
# More than a proxy's own prompt or a model's hidden reasoning would add to a call.
_MOST_EXTRA_INPUT, _MOST_EXTRA_OUTPUT = 16_000, 256_000
_MOST_BYTES_A_TOKEN = 32  # on average over a prompt
# Models that only their makers run. Any other server is a proxy, so the maker's price applies.
_CLOSED = re.compile(r"(?i)([\w-]+/)?(ft:|gpt-\d|chatgpt|o\d|claude-|gemini-|grok-[3-9])")
# A thousand tokens of each kind that `Price` has.
_THOUSANDS = (
    {"input_tokens": 1000},
    {"output_tokens": 1000},
    {"input_tokens": 1000, "cache_read_tokens": 1000},
    {"input_tokens": 1000, "cache_write_tokens": 1000},
)


class Price(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    # How many times as much the provider may charge, where its sources disagree.
    doubt: float = 1.0

    def of(self, reply: Reply) -> float:
        plain = reply.input_tokens - reply.cached_input_tokens - reply.cache_write_tokens
        return (
            max(plain, 0) * self.input
            + reply.cached_input_tokens * self.cache_read
            + reply.cache_write_tokens * self.cache_write
            + reply.output_tokens * self.output
        )

    def at_most(self, request: Request) -> float:
        """Give the most that a request can cost. A byte is never more than one token."""
        read = (_prompt_bytes(request) + _TEMPLATE_TOKENS) * max(self.input, self.cache_write)
        return (read + request.max_tokens * self.output) * self.doubt


class Charge(NamedTuple):
    """The dollars for one reply."""

    cost: float | None  # None without a price
    # What it may have cost beyond that.
    unproven: float
    # The server's token counts were impossible, and have been replaced.
    misreported: bool


def prompt_tokens(request: Request) -> int:
    """Give the usual guess of four characters a token."""
    return (len(request.prompt) + len(request.system or "")) // 4 + 1


def _prompt_bytes(request: Request) -> int:
    return len(request.prompt.encode()) + len((request.system or "").encode())


def charge_for(request: Request, reply: Reply, price: Price | None) -> Charge:
    """Where the reply's token counts are absent or impossible, they are guessed from the texts."""
    size, cached = _prompt_bytes(request), (reply.cached_input_tokens, reply.cache_write_tokens)
    misreported = not (
        0 <= reply.input_tokens <= size + _MOST_EXTRA_INPUT
        and 0 <= reply.output_tokens <= request.max_tokens + _MOST_EXTRA_OUTPUT
        and all(0 <= count <= reply.input_tokens for count in cached)
    )
    if misreported:
        reply.input_tokens = reply.output_tokens = 0
        reply.cached_input_tokens = reply.cache_write_tokens = 0
    # Counts that are too low for the texts do not prove what was billed.
    proven = reply.input_tokens * _MOST_BYTES_A_TOKEN > size and (
        reply.output_tokens > 0 or not reply.text or request.decision
    )
    if not reply.input_tokens:
        written = min(len(reply.text) // 4 + 1, request.max_tokens)
        reply.input_tokens = prompt_tokens(request)
        reply.output_tokens = reply.output_tokens or written
    if not price:
        return Charge(reply.reported_cost or None, 0.0, misreported)
    cost = max(price.of(reply), reply.reported_cost)
    most = cost * price.doubt if proven else price.at_most(request)
    return Charge(cost, max(most - cost, 0.0), misreported)


def price_of(
    endpoint: Endpoint,
    given: dict[str, tuple[float, float]],
    *,
    batch: bool = False,
    decision: bool = False,
    tier: str | None = None,
    at: datetime | None = None,
) -> Price | None:
    """`given` holds the user's prices for a million tokens. `decision` is for the Decisions API.

    `tier` is the service that a reply names. Without `at`, this is the dearest price of the next
    24 hours.
    """
    batch = batch and not decision
    if endpoint.model in given:
        read, written = (rate / (2e6 if batch else 1e6) for rate in given[endpoint.model])
        return Price(read, 0.0 if decision else written, read, read)
    if endpoint.base_url is None:
        return Price(0.0, 0.0, 0.0, 0.0)
    sellers: list[dict[str, Any]] = [{"provider_id": "openai-decisions"}] if decision else []
    sellers.append({"provider_api_url": endpoint.base_url})
    if _CLOSED.match(endpoint.model):
        # By the name alone, then for `ft:...` and `vendor/model`.
        makers = [{"provider_id": name} for name in (None, "openai", "openrouter")]
        # Only the makers' entries have batch prices.
        sellers = makers + sellers if batch else sellers + makers
    # --extra-body can ask for a faster and dearer service.
    tier = tier or json.loads(endpoint.extra_body or "{}").get("service_tier")
    context = {"service_tier": tier} if isinstance(tier, str) else None
    for seller in sellers:
        with suppress(LookupError):
            if batch:
                return _listed_for_batches(endpoint.model, seller)
            return _listed(endpoint.model, seller, context, at)
    return None


def dearest(prices: Iterable[Price]) -> Price:
    return Price(*map(max, zip(*prices, strict=True)))


def price_needed(model: str) -> str:
    return say(
        "{--max-cost} needs a price for {model}. Give the dollars for a million input and "
        "output tokens: {--price:{model}=IN,OUT}.",
        model=model,
    )


def _listed_for_batches(model: str, seller: dict[str, Any]) -> Price:
    price = _listed(model, seller, {"processing": "batch"})
    if not re.search(r"^ft:|\.ft-", model) or price != _listed(model, seller, None):
        return price
    # OpenAI's guide says half price, but its price list has shown more for a fine-tuned model.
    halves = (rate / 2 for rate in (price.input, price.output, price.cache_read, price.cache_write))
    return Price(*halves)._replace(doubt=2.0)


def _listed(
    model: str, seller: dict[str, Any], context: dict[str, Any] | None, at: datetime | None = None
) -> Price:
    from genai_prices import Usage, calc_price

    def listed(time: datetime, **tokens: int) -> Any:
        usage = Usage(**tokens)
        return calc_price(
            usage, model, price_context=context, genai_request_timestamp=time, **seller
        )

    times = [at or datetime.now(UTC)]
    if not at:  # Some prices depend on the hour, and each is looked up once.
        hours = (times[0] + timedelta(hours=n) for n in range(25))
        prices_at = listed(times[0]).model.get_prices
        times = [*{repr(vars(prices_at(time, context))): time for time in hours}.values()]
    return dearest(
        Price(*(float(listed(time, **tokens).total_price / 1000) for tokens in _THOUSANDS))
        for time in times
    )
