"""From a reply to a probability: by token logprobs, sampled verdicts or the Decisions API."""

import math
import re
import string
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from whyscore.method.calls import Failed, Reply, Token
from whyscore.method.replies.text import (
    reject_refusal,
    separate_thinking,
    still_thinking,
    visible_text,
)

# Providers send this for a token whose logprob they did not measure.
PLACEHOLDER = -9999.0
NO_LOGPROBS = "no logprobs"
NEITHER_LABEL = "answer is neither label"

_MARKERS = str.maketrans("ĠĊĉ▁", "    ")
_WRAPPING = string.whitespace + "\u00a0\"'`“”‘’„«»()[]{}<>*"
_TRAILING = _WRAPPING + ".,;:!?…。"
_SMALLEST_REST = 1e-7


class Belief(Struct, gc=False):
    """How far a model believes one statement."""

    p: float
    call_id: int
    log_odds: float | None = None
    one_sided: bool = False
    # Which generated token is the answer, and for each token listed there: "T" for the first
    # label, "F" for the second, "-" for neither.
    answer_index: int | None = None
    verdicts: str | None = None
    # For sampled verdicts: how many, and a 95% interval.
    n_samples: int | None = None
    low: float | None = None
    high: float | None = None


@lru_cache(maxsize=4096)
def normalize(token: str) -> str:
    """Give one spelling for `False`, ` false`, `"FALSE` and `ĠFalse.`."""
    return token.translate(_MARKERS).lstrip(_WRAPPING).rstrip(_TRAILING).casefold()


def read_belief(reply: Reply, labels: tuple[str, str]) -> Belief:
    """Read the top list at the answer's position, never the word that was sampled."""
    reject_refusal(reply)
    # A server may report the thinking in the text, and leave its marks out of the tokens.
    if separate_thinking(reply.text).start is None:
        raise still_thinking()
    if not reply.tokens:
        if not reply.text.strip():
            raise Failed("empty text")
        raise Failed(NO_LOGPROBS)
    index = answer_index(reply.tokens)
    top = reply.tokens[index].top
    if not top:
        raise Failed(NO_LOGPROBS)

    marks = {normalize(labels[0]): "T", normalize(labels[1]): "F"}
    verdicts = ""
    logprobs: dict[str, list[float]] = {"T": [], "F": [], "-": []}
    for token, logprob in top:
        verdict = marks.get(normalize(token), "-")
        verdicts += verdict
        if logprob > PLACEHOLDER:
            logprobs[verdict].append(logprob)

    true, false = logprobs["T"], logprobs["F"]
    listed = true + false + logprobs["-"]
    if max(listed, default=0) > 0.01 or (total := _mass(listed)) > 1.5:
        raise Failed("logprobs are not probabilities")
    if (share := _mass(true + false)) < 0.5:
        # The word that was sampled may still be a label, so it does not show the cause by itself.
        cause = f"{' and '.join(labels)} had {min(share, 0.49):.0%} of the probability, under half"
        raise Failed(NEITHER_LABEL, f"{cause}; the reply was {reply.text[:60]!r}")

    # A label that is not listed is small, not zero: it is under the last entry and the rest.
    missing = [min(min(listed), math.log(max(1 - total, _SMALLEST_REST)))]
    log_odds = _log_mass(true or missing) - _log_mass(false or missing)
    return Belief(
        _logistic(log_odds), reply.call_id, log_odds, not (true and false), index, verdicts
    )


def read_decision(reply: Reply) -> Belief:
    """The Decisions API gives the probability itself."""
    reject_refusal(reply)
    try:
        p = float(reply.text)
    except ValueError:
        p = math.nan
    if not 0 <= p <= 1:
        raise Failed("no probability", f"the reply was {reply.text[:60]!r}")
    return Belief(p, reply.call_id, math.log(p / (1 - p)) if 0 < p < 1 else None)


def answer_index(tokens: Sequence[Token]) -> int:
    """Give the first token that is not white space or markup, after any thinking."""
    text = "".join([token.text for token in tokens])
    # The tag can be spread over several tokens, so it is found in their joined text.
    if (skip := separate_thinking(text).start) is None:
        raise still_thinking()
    for index, token in enumerate(tokens):
        if any(map(str.isalnum, normalize(token.text[max(skip, 0) :]))):
            return index
        skip -= len(token.text)
    raise Failed(NEITHER_LABEL, f"the reply was {text[:60]!r}")


def _mass(logprobs: list[float]) -> float:
    # fsum is exact, so the order of a list cannot change a score.
    return math.fsum(map(math.exp, logprobs))


def _log_mass(logprobs: list[float]) -> float:
    largest = max(logprobs)
    return largest + math.log(_mass([logprob - largest for logprob in logprobs]))


def _logistic(x: float) -> float:
    small = math.exp(-abs(x))
    return 1 / (1 + small) if x >= 0 else small / (1 + small)


# Not the start of a sentence, such as "True or false? Let me see".
_WORD = re.compile(r"\W*(\w[\w/-]*+)(?! +\w|\?)")
_Z = 1.959964


def read_verdict(reply: Reply, labels: tuple[str, str]) -> bool:
    """Tell whether the reply's first word, standing by itself, is the first label."""
    word = _WORD.match(visible_text(reply))
    spellings = [normalize(label) for label in labels]
    if word is None or word[1].casefold() not in spellings:
        raise Failed(NEITHER_LABEL, f"the reply was {reply.text[:60]!r}")
    return word[1].casefold() == spellings[0]


def sampled_belief(verdicts: Sequence[bool], call_id: int) -> Belief:
    """Give the share of true verdicts, with its 95% Wilson interval."""
    n = len(verdicts)
    p = sum(verdicts) / n
    centre = (p + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    low = max(0.0, min(p, centre - half))
    high = min(1.0, max(p, centre + half))
    return Belief(p, call_id, n_samples=n, low=low, high=high)
