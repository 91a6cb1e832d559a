"""Asking a model for the condition of each rule, and for what each claim states."""

from collections.abc import Mapping

from whyscore.method.steps import Steps
from whyscore.properties.named import Named, ready
from whyscore.runs.unit_task import UnitTask
from whyscore.store.runs import MAP
from whyscore.studies.evidence.choosing import choose
from whyscore.studies.evidence.entries import Choice, Entry, Statement
from whyscore.studies.evidence.translating import translate


def choices_of(named: Mapping[str, Named]) -> list[Choice]:
    return [Choice(name, c.holds, c.fails, c.sql, tuple(c.unlike)) for name, c in named.items()]


async def _map(given: Statement, steps: Steps) -> Entry:
    if given.choices is None:
        return await translate(given, steps)
    offered = choices_of(ready()[0]) * given.chemistry + given.choices
    return await choose(given, list({each.name: each for each in offered}.values()), steps)


MAPPING = UnitTask(MAP, Statement, _map, nouns="rules and claims")
