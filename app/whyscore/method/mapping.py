"""From a rule to the condition that it assumes and the outcome that it predicts, or to nothing.

A wrong mapping is worse than none, so the rule's words and each of the model's answers can veto.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from string import ascii_uppercase

from whyscore.method import rule_parts
from whyscore.method.conditions import Condition, Direction, Field, Mapped, Unmapped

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
_SURE_OF_TOPIC = 0.5
_SURE = 0.5
_LONGEST_RULE = 2000  # characters
_LISTED = 24  # topics in one question, which leaves a letter for "something else"
_SYSTEM = "You classify statements. Answer with the letter of one option, and nothing else."


async def map_rule(
    rule: str, conditions: Sequence[Condition], field: Field, choose: Choose
) -> Mapped | Unmapped:
    """Takes at most four calls, and one more for each further 19 or so conditions."""
    if not rule.strip() or len(rule) > _LONGEST_RULE:
        return NO_CONDITION
    parts = rule_parts.split_rule(rule)
    assumed = rule_parts.without_examples(parts.condition)
    if not any(_has_cue(condition, assumed) for condition in conditions):
        return NO_CONDITION
    if rule_parts.has_second_clause(assumed if parts.separate else assumed.partition(" ")[2]):
        return SEVERAL

    condition = await _topic(parts.condition, conditions, field, choose)
    if isinstance(condition, Unmapped):
        return condition
    if veto := _veto(assumed, condition, field):
        return veto
    if rule_parts.has_joiner(assumed) and not await _is_single(assumed, choose):
        return SEVERAL
    holds = await _holds(parts, condition, choose)
    if holds is None:
        return UNSURE
    direction = await _direction(parts, field, choose)
    return Mapped(condition.name, holds, direction) if direction else NO_OUTCOME


def _has_cue(condition: Condition, assumed: str) -> bool:
    return condition.cue is None or bool(re.search(condition.cue, assumed, re.IGNORECASE))


def _veto(assumed: str, condition: Condition, field: Field) -> Unmapped | None:
    own = f"{condition.holds} {condition.fails}"
    if not _has_cue(condition, assumed):
        return NO_CONDITION
    if rule_parts.numbers(assumed) - rule_parts.numbers(own):
        return THRESHOLD
    names = re.findall(field.particulars, assumed) if field.particulars else []
    if any(not re.search(rf"\b{re.escape(name)}\b", own, re.IGNORECASE) for name in names):
        return PARTICULAR
    return None


async def _pick(
    choose: Choose, question: str, options: Sequence[str], text: str, sure: float = _SURE
) -> int | None:
    """The option that the model is sure of. The text comes last, so prompts share their start."""
    letters = ascii_uppercase[: len(options)]
    listed = "\n".join(f"{a}. {option}" for a, option in zip(letters, options, strict=True))
    answers = await choose(_SYSTEM, f"{question}\n{listed}\n\n{text}", list(letters))
    return next((n for n, letter in enumerate(letters) if answers.get(letter, 0) > sure), None)


async def _topic(
    text: str, conditions: Sequence[Condition], field: Field, choose: Choose
) -> Condition | Unmapped:
    others = [*field.other_topics[: _LISTED // 2], "something else"]
    size = _LISTED + 1 - len(others)
    while True:
        chosen = []
        for start in range(0, len(conditions), size):
            group = conditions[start : start + size]
            options = [condition.topic or condition.holds for condition in group] + others
            question = "Which topic is the statement about?"
            n = await _pick(choose, question, options, f"Statement: {text}", _SURE_OF_TOPIC)
            if n is not None and n < len(group):
                chosen.append(group[n])
        if len(chosen) <= 1:
            return chosen[0] if chosen else NO_CONDITION
        conditions = chosen  # The winners of several lists meet in one.


async def _is_single(text: str, choose: Choose) -> bool:
    question = "How many different properties does the statement require?"
    options = ["One property, perhaps said in several ways.", "Two or more separate properties."]
    return await _pick(choose, question, options, f"Statement: {text}") == 0


async def _holds(parts: rule_parts.Parts, condition: Condition, choose: Choose) -> bool | None:
    options = [condition.holds, condition.fails, *condition.near_misses, "None of these."]
    if parts.separate:
        question, text = "Which option means the same as the statement?", "Statement"
    else:
        question, text = "Which case does the rule make its prediction for?", "Rule"
    n = await _pick(choose, question, options, f"{text}: {parts.condition}")
    return n == 0 if n in (0, 1) else None


async def _direction(parts: rule_parts.Parts, field: Field, choose: Choose) -> Direction | None:
    options = [field.easier, field.harder, "Neither: it is about some other property."]
    question = "What does the statement predict?"
    n = await _pick(choose, question, options, f"Statement: {parts.outcome}")
    return "easier" if n == 0 else "harder" if n == 1 else None
