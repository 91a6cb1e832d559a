"""The embedded model cannot write SQL, so it chooses among named conditions.

A wrong choice is worse than none, so each of its answers can veto.
"""

import math
import re
from collections.abc import Sequence
from string import ascii_uppercase

from more_itertools import batched

from whyscore.method.calls import Reply, Request
from whyscore.method.clauses import CONDITION_WORD, clauses_of
from whyscore.method.replies.beliefs import normalize
from whyscore.method.steps import Steps
from whyscore.studies.evidence.entries import Choice, Entry, Statement

_LISTED = 8  # conditions in one question. Small models lose their way in a longer list.
_SYSTEM = "Reply with one letter only."
_MEANING = "Which option is closest in meaning to the statement?"
_OTHER = "It is about a different property."
_NUMBER = re.compile(r"(?<![\w.-])\d*\.?\d+")


async def choose(given: Statement, choices: Sequence[Choice], steps: Steps) -> Entry:
    """Give the condition of a rule, or what a claim says of its rule's condition."""
    rule = " ".join((given.rule or given.text).replace("*", "").split())
    assumed = outcome = rule
    if clauses := clauses_of(rule):
        assumed = (clauses.opening + CONDITION_WORD.sub("", clauses.condition, count=1)).strip(
            " ,."
        )
        outcome = clauses.outcome.strip(" ,.")
    if not (choice := await _topic(assumed, choices, steps)):
        return Entry(reason="no ready condition fits")
    if {*_NUMBER.findall(assumed)} - {*_NUMBER.findall(f"{choice.holds} {choice.sql}")}:
        return Entry(reason="has a threshold of its own")
    holds = await _which(steps, choice.holds, choice.fails, choice.unlike, assumed)
    if holds is None or await _is_narrower(steps, choice.holds if holds else choice.fails, assumed):
        return Entry(reason="no ready condition fits all of it")
    if given.rule:
        holds = await _which(steps, choice.holds, choice.fails, choice.unlike, given.text)
        return Entry(reason="unsure what it states") if holds is None else Entry(choice.name, holds)
    easier = await _which(steps, given.outcome.easier, given.outcome.harder, (), outcome)
    if easier is None:
        return Entry(reason="unsure what it predicts")
    return Entry(choice.name, holds, "easier" if easier else "harder")


async def _pick(
    steps: Steps, question: str, options: Sequence[str], text: str, sure: float = 0.5
) -> str | None:
    """Give the option that the model is sure of. The text is last, so prompts share a start."""
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    listed = "\n".join(f"{letter}. {option}" for letter, option in lettered.items())
    request = Request(
        "map",
        f'{question}\n{listed}\n\nStatement: "{text}"\nLetter:',
        _SYSTEM,
        max_tokens=1,
        top_logprobs=5,
        labels=tuple(lettered),
        # For estimates: the same option in either order, so that every later call is counted.
        about=max("AB", key=lambda letter: lettered.get(letter, "")),
    )
    chances = _chances(await steps.ask(request, _chances))
    return next(
        (o for letter, o in lettered.items() if chances.get(normalize(letter), 0) > sure), None
    )


def _chances(reply: Reply) -> dict[str, float]:
    found: dict[str, float] = {}
    for token, logprob in reply.tokens[0].top if reply.tokens else ():
        found[normalize(token)] = found.get(normalize(token), 0) + math.exp(logprob)
    return found


async def _which(steps: Steps, yes: str, no: str, unlike: Sequence[str], text: str) -> bool | None:
    """Ask in both orders, since a model that is guessing favours a place in the list."""
    others = unlike or [_OTHER]
    first = await _pick(steps, _MEANING, [yes, no, *others], text)
    if first not in (yes, no) or first != await _pick(steps, _MEANING, [no, yes, *others], text):
        return None
    return first == yes


async def _is_narrower(steps: Steps, sentence: str, text: str) -> bool:
    return False


async def _topic(text: str, choices: Sequence[Choice], steps: Steps) -> Choice | None:
    """The winners of several lists meet in another."""
    while True:
        winners = []
        for group in batched(choices, _LISTED):
            topics = {f"Whether or not: {each.holds}": each for each in group}
            question = "Which topic is the statement about?"
            picked = await _pick(steps, question, [*topics, "Another topic."], text, 0.8)
            winners += [topics[picked]] if picked in topics else []
        if len(choices) <= _LISTED or len(winners) <= 1:
            return winners[0] if winners else None
        choices = winners
