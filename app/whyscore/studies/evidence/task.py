"""Mapping each distinct rule to a condition, or to none."""

from functools import partial

from msgspec import Struct

from whyscore.method.steps import Steps
from whyscore.runs.unit_task import UnitTask
from whyscore.studies.evidence.choices import choose
from whyscore.studies.evidence.conditions import Condition, Field, Mapped
from whyscore.studies.evidence.mapping import map_rule


class Rule(Struct, omit_defaults=True):
    """A unit's input: a rule, and the conditions that it may be mapped to."""

    text: str
    # Of the catalogue's wording, so that rules are mapped again when it changes.
    version: str = ""
    own: tuple[Condition, ...] = ()
    field: Field | None = None  # None for synthesis, which has the catalogue


class Answer(Struct, omit_defaults=True):
    """A unit's result: the mapping, or the reason why there is none."""

    mapped: Mapped | None = None
    reason: str | None = None


async def _map(rule: Rule, steps: Steps) -> Answer:
    conditions, field = rule.own, rule.field
    if field is None:
        from whyscore.studies.evidence.chemistry.sentences import CONDITIONS, SYNTHESIS

        conditions, field = (*CONDITIONS, *rule.own), SYNTHESIS
    found = await map_rule(rule.text, conditions, field, partial(choose, steps))
    return Answer(found) if isinstance(found, Mapped) else Answer(reason=found.reason)


MAPPING = UnitTask("map", Rule, _map)
