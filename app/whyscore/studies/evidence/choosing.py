"""The embedded model cannot write SQL, so it chooses among named conditions.

A wrong choice is worse than none, so each of its answers can veto.
"""

import math
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from string import ascii_uppercase

from whyscore.method.calls import Request
from whyscore.method.clauses import clauses_of
from whyscore.method.replies.beliefs import normalize
from whyscore.method.steps import Steps
from whyscore.studies.evidence.entries import Choice, Entry, Statement
from whyscore.studies.evidence.translating import PROMPTS

_WORDS = PROMPTS["choosing"]
_SURE = 0.9  # that a rule's condition means the same as a named one
_NUMBER = re.compile(r"(?<![\w.-])\d*\.?\d+")
_IF = re.compile(r"^(?:if|when(?:ever)?) ", re.IGNORECASE)


async def choose(given: Statement, choices: Sequence[Choice], steps: Steps) -> Entry:
    """Give the condition of a rule, or what a claim says of its rule's condition."""
    assumed = outcome = " ".join((given.rule or given.text).replace("*", "").split())
    if clauses := clauses_of(assumed):
        assumed = (clauses.opening + _IF.sub("", clauses.condition)).strip(" ,.")
        outcome = clauses.outcome.strip(" ,.")
    if not (choice := await _topic(assumed, choices, steps)):
        return Entry(reason="no ready condition fits")
    if {*_NUMBER.findall(assumed)} - {*_NUMBER.findall(f"{choice.holds} {choice.sql}")}:
        return Entry(reason="has a threshold of its own")
    holds = await _which(steps, choice.holds, choice.fails, choice.unlike, assumed)
    if holds is None or not await _is_same(steps, choice.holds if holds else choice.fails, assumed):
        return Entry(reason="no ready condition fits all of it")
    if given.rule:
        holds = await _which(steps, choice.holds, choice.fails, choice.unlike, given.text)
        return Entry(reason="unsure what it states") if holds is None else Entry(choice.name, holds)
    easier = await _which(
        steps, given.outcome.easier, given.outcome.harder, _WORDS["outcomes"], outcome
    )
    if easier is None:
        return Entry(reason="unsure what it predicts")
    return Entry(choice.name, holds, "easier" if easier else "harder")


async def _topic(text: str, choices: Sequence[Choice], steps: Steps) -> Choice | None:
    """A small model follows examples better than a list, so each sentence serves as one."""
    named = {each.name: each for each in choices}
    examples = [(s, each.name) for each in choices for s in (each.holds, each.fails)]
    examples += [(s, "none") for each in choices for s in each.unlike]
    examples += [(s, "none") for s in _WORDS["none"]]
    random.Random(0).shuffle(examples)
    shown = (f"Condition: {s[0].lower()}{s[1:].rstrip('.')}\nProperty: {n}" for s, n in examples)
    system = "\n\n".join([f"{_WORDS['topic']}\nThe properties: {', '.join(named)}.", *shown])
    prompt = f"Condition: {text}\nProperty:"
    request = Request("map", prompt, system, 0, 12, first_paragraph=True, about=choices[0].name)
    reply = await steps.ask(request, lambda _: None)
    return named.get(reply.text.strip().removeprefix("Property:").strip().partition("\n")[0])


async def _is_same(steps: Steps, sentence: str, text: str) -> bool:
    shown = (f"A: {a}\nB: {b}\nSame: {same}" for a, b, same in _WORDS["pairs"])
    system = "\n\n".join([_WORDS["same"], *shown])
    chances = await _weigh(steps, system, f"A: {sentence}\nB: {text}\nSame:", "True")
    return chances["true"] > _SURE * (chances["true"] + chances["false"])


async def _which(steps: Steps, yes: str, no: str, unlike: Sequence[str], text: str) -> bool | None:
    """Ask in both orders, since a model that is guessing favours a place in the list."""
    answers = set()
    for place, pair in enumerate([(yes, no), (no, yes)]):
        options = zip(ascii_uppercase, [*pair, *(unlike or [_WORDS["other"]])], strict=False)
        listed = "\n".join(f"{letter}. {option}" for letter, option in options)
        prompt = f'{_WORDS["meaning"]}\n{listed}\n\nStatement: "{text}"\nLetter:'
        chances = await _weigh(steps, _WORDS["letter"], prompt, "AB"[place])
        if max(chances["a"], chances["b"]) <= 0.5:
            return None
        answers.add(pair[chances["b"] > 0.5] == yes)
    return answers.pop() if len(answers) == 1 else None


async def _weigh(steps: Steps, system: str, prompt: str, usual: str) -> dict[str, float]:
    """Give the chance of each first token. `usual` is a reply for estimates."""
    request = Request("map", prompt, system, max_tokens=1, top_logprobs=5, about=usual)
    reply, chances = await steps.ask(request, lambda _: None), defaultdict[str, float](float)
    for token, logprob in reply.tokens[0].top if reply.tokens else ():
        chances[normalize(token)] += math.exp(logprob)
    return chances
