"""A choice among lettered options, from each kind of judge."""

import math
import re
from collections.abc import Sequence

from msgspec.structs import replace

from whyscore.method.calls import Failed, Reply, Request
from whyscore.method.replies.beliefs import NO_LOGPROBS, answer_index, normalize, read_decision
from whyscore.method.replies.text import reject_refusal, visible_text
from whyscore.method.steps import Steps
from whyscore.method.together import together

_MOST_SAMPLES = 5  # Only a majority is needed, not a fine probability.
# A letter by itself, and not the first word of "A compound that".
_LETTER = re.compile(r"\W*(?:(?:letter|answer|option)\W+)?([a-z])(?!\w| +\w)", re.IGNORECASE)


async def choose(steps: Steps, system: str, prompt: str, labels: Sequence[str]) -> dict[str, float]:
    """The mapping's `choose`. A reply that is no letter is an abstention, and no fault."""
    method = steps.method
    request = Request(
        "map",
        prompt,
        system,
        max_tokens=method.recipe.check.max_tokens,
        labels=tuple(labels),
        about=_assumed_letter(prompt),
    )
    if method.decisions:
        return await _decide(steps, request)
    if method.samples:
        n = min(method.samples, _MOST_SAMPLES)
        asked = (steps.ask(replace(request, sample=k + 1), _letter) for k in range(n))
        letters = [_letter(reply) for reply in await together(*asked)]
        return {label: letters.count(label) / n for label in labels}
    listed = _listed(await steps.ask(replace(request, top_logprobs=method.top_logprobs), _listed))
    return {label: listed.get(normalize(label), 0.0) for label in labels}


def _assumed_letter(prompt: str) -> str:
    """For estimates: the same option in either order, so that every later call is counted."""
    return max(prompt.splitlines()[1:3], key=lambda option: option[1:])[0]


async def _decide(steps: Steps, request: Request) -> dict[str, float]:
    """The Decisions API rates one statement, so each option is asked about by itself."""
    asked = (
        replace(
            request,
            system=f"The right answer to the question is option {label}.",
            decision=True,
            about=str(int(label == request.about)),
        )
        for label in request.labels
    )
    replies = await together(*(steps.ask(each, read_decision) for each in asked))
    beliefs = [read_decision(reply).p for reply in replies]
    total = max(sum(beliefs), 1.0)
    return {label: p / total for label, p in zip(request.labels, beliefs, strict=True)}


def _letter(reply: Reply) -> str | None:
    found = _LETTER.match(visible_text(reply))
    return found[1].upper() if found else None


def _listed(reply: Reply) -> dict[str, float]:
    reject_refusal(reply)
    if not reply.tokens:
        raise Failed(NO_LOGPROBS if reply.text.strip() else "empty text")
    if not (top := reply.tokens[answer_index(reply.tokens)].top):
        raise Failed(NO_LOGPROBS)
    if max(logprob for _, logprob in top) > 0.01:
        raise Failed("logprobs are not probabilities")
    listed: dict[str, float] = {}
    for token, logprob in top:
        listed[normalize(token)] = listed.get(normalize(token), 0.0) + math.exp(logprob)
    return listed
