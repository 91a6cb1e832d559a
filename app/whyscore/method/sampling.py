"""From sampled verdicts to a probability, for a judge that returns no logprobs."""

import math
import re
from collections.abc import Sequence

from whyscore.method.calls import Failed, Reply
from whyscore.method.texts import visible_text
from whyscore.method.tokens import NEITHER_LABEL, Belief, normalize

# Not the start of a sentence, such as "True or false? Let me see".
_WORD = re.compile(r"\W*(\w[\w/-]*+)(?! +\w|\?)")
_Z = 1.959964


def read_verdict(reply: Reply, labels: tuple[str, str]) -> bool:
    """Whether the reply's first word, standing by itself, is the first label."""
    word = _WORD.match(visible_text(reply))
    spellings = [normalize(label) for label in labels]
    if word is None or word[1].casefold() not in spellings:
        raise Failed(NEITHER_LABEL, f"the reply was {reply.text[:60]!r}")
    return word[1].casefold() == spellings[0]


def sampled_belief(verdicts: Sequence[bool], call_id: int) -> Belief:
    """The share of true verdicts, with its 95% Wilson interval."""
    n = len(verdicts)
    p = sum(verdicts) / n
    centre = (p + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    low = max(0.0, min(p, centre - half))
    high = min(1.0, max(p, centre + half))
    return Belief(p, call_id, n_samples=n, low=low, high=high)
