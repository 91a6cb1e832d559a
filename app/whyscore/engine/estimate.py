"""What the rest of a run will take: its tasks, run with made-up replies for cache misses."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from whyscore.engine.context import RetryState, served_key
from whyscore.engine.limits.dispatcher import Limits
from whyscore.engine.task import Task
from whyscore.method.calls import Failed, Read, Reply, Request, Token
from whyscore.method.design import Design, Endpoint
from whyscore.method.steps import STEPS, Steps
from whyscore.providers.prices import price_of, prompt_tokens
from whyscore.store import calls

SAMPLE, ROUGH_SAMPLE = 1000, 100  # units of each task
# OpenAI's entry tier for its default model, where no flag says otherwise.
ASSUMED_RPM, ASSUMED_TPM = 5_000, 2_000_000
_CALL_SECONDS = 1.0
_EMBEDDED_CALL_SECONDS = 2.0  # on two cores
_MADE_UP = "\ue000"
_SPREAD = 1.7  # each way, so that an upper end is under three times the lower


@dataclass(frozen=True)
class Range:
    """The two ends of an estimated figure."""

    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))


@dataclass(kw_only=True)
class Estimate:
    """What `--dry-run` prints, and what the user is asked to approve."""

    items: int
    cached_calls: int
    # The likeliest count, and the range.
    expected_calls: int
    calls: Range
    input_tokens: Range
    output_tokens: Range
    # None where a model's price is unknown.
    cost_usd: Range | None
    batch_cost_usd: Range | None
    hours: Range
    assumes: str | None
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Usage:
    """Calls and tokens at one endpoint. `charged` is what counts against its rate limit."""

    calls: float = 0
    input: float = 0
    output: float = 0
    charged: float = 0


@dataclass
class _DryRun:
    """An `ask` that reads the cache, and counts and makes up the replies that it lacks."""

    design: Design
    retry_state: RetryState
    connection: Connection | None
    # By endpoint, and by whether the calls go to its Decisions API.
    usage: dict[tuple[Endpoint, bool], _Usage] = field(default_factory=dict)
    seen: dict[bytes, Reply] = field(default_factory=dict)
    cached: float = 0
    # Calls about claims that no model has written yet.
    guessed: float = 0
    # Whether the current item's explanation is made up.
    is_guessing: bool = False
    # How many units the current one of the sample stands for.
    weight: float = 1

    async def ask(self, request: Request, read: Read) -> Reply:
        endpoint = self.design.endpoint(request.step)
        key = calls.cache_key(endpoint, request)
        downstream = _MADE_UP in request.prompt
        if not (reply := self.seen.get(key)):
            attempts: Sequence[Reply] = ()
            if self.connection and self.retry_state.last_call_id and not downstream:
                attempts = calls.lookup(self.connection, [key])[0]
            if chosen := self.retry_state.choose(attempts, read, served_key(endpoint, request)):
                self.cached += self.weight
                reply = chosen[0]
            elif key in self.retry_state.failures:
                raise Failed(*self.retry_state.failures[key])
            else:
                reply = _made_up(request, key)
                usage = self.usage.setdefault((endpoint, request.decision), _Usage())
                usage.calls += self.weight
                usage.input += self.weight * (prompt_tokens(request) + 8)
                usage.output += self.weight * (len(reply.text) / 4.3 + 1)
                usage.charged += self.weight * (prompt_tokens(request) + request.max_tokens)
                self.guessed += self.weight * self.is_guessing
                self.is_guessing |= STEPS[request.step].kind == "explanation"
            if not downstream or STEPS[request.step].kind != "label":
                self.seen[key] = reply
        return reply


def _made_up(request: Request, key: bytes) -> Reply:
    step = STEPS[request.step]
    mark = f"{_MADE_UP}{key.hex()}"
    text = (request.about or "1") if request.decision else step.stand_in(request, mark)
    return Reply(text, tokens=[Token(text, 0.0, [(text, 0.0)])] if step.kind == "label" else None)


def sample_of(items: Iterable[Any], size: int) -> tuple[int, list[Any]]:
    """Give how many there are, and an even sample."""
    chosen: list[Any] = []
    rng, count = random.Random(0), 0
    for count, item in enumerate(items, 1):
        if count <= size:
            chosen.append(item)
        elif (slot := rng.randrange(count)) < size:
            chosen[slot] = item
    return count, chosen


async def estimate(
    samples: Sequence[tuple[Task, int, list[Any]]],
    design: Design,
    *,
    retry_state: RetryState,
    connection: Connection | None,
    prices: dict[str, tuple[float, float]],
    limits: Limits,
) -> Estimate:
    """`samples` has each task, how many units it has to do, and the inputs of some of them."""
    dry_run = _DryRun(design, retry_state, connection)
    for task, total, sample in samples:
        for given in sample:
            dry_run.is_guessing, dry_run.weight = False, total / len(sample)
            await task.run(given, Steps(design.method, dry_run.ask))
    is_whole = all(total == len(sample) for _, total, sample in samples)
    usage = dry_run.usage

    def spread(amount: float) -> Range:
        return Range(amount / _SPREAD, amount * _SPREAD)

    def dollars(batch: bool) -> Range | None:
        cost = 0.0
        for (endpoint, decision), used in usage.items():
            price = price_of(endpoint, prices, batch=batch, decision=decision)
            if not price or (batch and decision):
                return None
            cost += used.input * price.input + used.output * price.output
        return spread(cost)

    expected = sum(used.calls for used in usage.values())
    known = expected - dry_run.guessed
    # Fewer where two claims lead to one rule, or a step fails. A sample may be off either way.
    low = known * (0.75 if is_whole else 0.7) + dry_run.guessed / _SPREAD
    high = known * (1.0 if is_whole else 1.15) + dry_run.guessed * _SPREAD
    seconds, assumes = _duration(usage, limits)
    return Estimate(
        items=sum(total for _, total, _ in samples),
        cached_calls=round(dry_run.cached),
        expected_calls=round(expected),
        calls=Range(math.ceil(low), math.ceil(high)),
        input_tokens=spread(sum(used.input for used in usage.values())),
        output_tokens=spread(sum(used.output for used in usage.values())),
        cost_usd=dollars(batch=False),
        batch_cost_usd=dollars(batch=True),
        hours=spread(seconds / 3600),
        assumes=assumes,
    )


def _duration(
    usage: dict[tuple[Endpoint, bool], _Usage], limits: Limits
) -> tuple[float, str | None]:
    """Give seconds that the slowest model needs, and the rate that this assumes."""
    rpm, tpm = limits.rpm or ASSUMED_RPM, limits.tpm or ASSUMED_TPM
    needs: list[tuple[float, str | None]] = [(0.0, None)]
    for (endpoint, _), used in usage.items():
        if endpoint.base_url is None:
            pace = f"{_EMBEDDED_CALL_SECONDS:g} s a call, as on two cores"
            needs.append((used.calls * _EMBEDDED_CALL_SECONDS, pace))
        else:
            minutes = max(used.calls / rpm, used.charged / tpm)
            seconds = max(minutes * 60, used.calls * _CALL_SECONDS / limits.concurrency)
            needs.append((seconds, f"{rpm:,} requests and {tpm:,} tokens a minute"))
    return max(needs, key=lambda need: need[0])
