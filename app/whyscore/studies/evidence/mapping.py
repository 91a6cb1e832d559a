"""From a rule to the condition that it assumes and the outcome that it predicts, or to nothing.

A wrong mapping is worse than none, so the rule's words and each of the model's answers can veto.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from string import ascii_uppercase

from more_itertools import batched

from whyscore.studies.evidence import rule_parts
from whyscore.studies.evidence.conditions import Condition, Field, Mapped, Unmapped

# choose(system, prompt, labels) asks for one token, and gives each label's probability.
# A label that is left out has probability 0.
Choose = Callable[[str, str, Sequence[str]], Awaitable[Mapping[str, float]]]

NO_CONDITION = Unmapped("no condition fits")
SEVERAL = Unmapped("several conditions")
PARTICULAR = Unmapped("names a particular case")
THRESHOLD = Unmapped("has a threshold of its own")
UNSURE = Unmapped("unsure what it assumes")
NO_OUTCOME = Unmapped("unsure what it predicts")

# The least probability of an answer. From one half up, a list of one token is enough to tell.
_SURE = 0.5
# Asked once, and a small model seldom says "another topic": it spreads its probability instead.
_SURE_OF_TOPIC = 0.8
_LONGEST_RULE = 2000  # characters
_LISTED = 8  # conditions in one question. Small models lose their way in a longer list.
_SYSTEM = "Reply with one letter only."
_MEANING = "Which option is closest in meaning to the statement?"
_OTHER = "It is about a different property."


async def map_rule(
    rule: str, conditions: Sequence[Condition], field: Field, choose: Choose
) -> Mapped | Unmapped:
    """Takes up to four calls, and about one more for every eight conditions that have no cue."""
    if not rule.strip() or len(rule) > _LONGEST_RULE:
        return NO_CONDITION
    parts = rule_parts.split_rule(rule)
    assumed = rule_parts.without_examples(parts.condition)
    cued = [each for each in conditions if each.cue and re.search(each.cue, assumed, re.I)]
    candidates = cued + [each for each in conditions if not each.cue]
    if not candidates:
        return NO_CONDITION
    if len(cued) > 1 or rule_parts.has_proviso(rule) or rule_parts.has_second_clause(assumed):
        return SEVERAL
    if field.cue and not re.search(field.cue, parts.outcome, re.I):
        return NO_OUTCOME

    condition = cued[0] if candidates == cued else await _topic(parts.condition, candidates, choose)
    if condition is None:
        return NO_CONDITION
    if veto := _veto(assumed, condition, field):
        return veto
    if parts.separate and condition.vocabulary:
        words = rule_parts.words(assumed)
        if not all(re.fullmatch(condition.vocabulary, word, re.I) for word in words):
            return PARTICULAR
    near_misses = condition.near_misses or [_OTHER]
    holds = await _which(choose, condition.holds, condition.fails, near_misses, parts.condition)
    if holds is None:
        return UNSURE
    easier = await _which(choose, field.easier, field.harder, [_OTHER], parts.outcome)
    if easier is None:
        return NO_OUTCOME
    return Mapped(condition.name, holds, "easier" if easier else "harder")


def _veto(assumed: str, condition: Condition, field: Field) -> Unmapped | None:
    """What in the rule's words goes beyond the condition."""
    own = f"{condition.holds} {condition.fails}"
    if rule_parts.numbers(assumed) - rule_parts.numbers(own) - set(condition.numbers):
        return THRESHOLD
    names = re.findall(field.particulars, assumed) if field.particulars else []
    if any(not re.search(rf"\b{re.escape(name)}\b", own, re.I) for name in names):
        return PARTICULAR
    for part in rule_parts.joined_parts(assumed, condition.cue):
        if not (condition.related and re.search(condition.related, part, re.I)):
            return SEVERAL
    return None


async def _pick(
    choose: Choose, question: str, options: Sequence[str], text: str, sure: float = _SURE
) -> str | None:
    """The option that the model is sure of. The text comes last, so prompts share their start."""
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    listed = "\n".join(f"{letter}. {option}" for letter, option in lettered.items())
    prompt = f'{question}\n{listed}\n\nStatement: "{text}"\nLetter:'
    answers = await choose(_SYSTEM, prompt, list(lettered))
    return next((lettered[each] for each in lettered if answers.get(each, 0) > sure), None)


async def _which(
    choose: Choose, yes: str, no: str, others: Sequence[str], text: str
) -> bool | None:
    """Asked in both orders, since a model that is guessing favours a place in the list."""
    first = await _pick(choose, _MEANING, [yes, no, *others], text)
    if first not in (yes, no) or first != await _pick(choose, _MEANING, [no, yes, *others], text):
        return None
    return first == yes


async def _topic(text: str, conditions: Sequence[Condition], choose: Choose) -> Condition | None:
    """The winners of several lists meet in another."""
    while True:
        winners = []
        for group in batched(conditions, _LISTED):
            topics = {f"Whether or not: {each.holds}": each for each in group}
            question = "Which topic is the statement about?"
            picked = await _pick(
                choose, question, [*topics, "Another topic."], text, _SURE_OF_TOPIC
            )
            winners += [topics[picked]] if picked in topics else []
        if len(conditions) <= _LISTED or len(winners) <= 1:
            return winners[0] if winners else None
        conditions = winners
