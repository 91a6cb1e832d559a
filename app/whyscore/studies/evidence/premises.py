"""Each claim against its own item: is what it states true, and does its rule apply?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from whyscore.properties.evaluation import Selection
from whyscore.properties.own_columns import Compound
from whyscore.properties.workbench import Workbench
from whyscore.studies.evidence.case import Case
from whyscore.studies.evidence.entries import Entry
from whyscore.studies.evidence.mapping import Mapped
from whyscore.studies.evidence.queries import Claim
from whyscore.studies.evidence.verdicts import TestedRule

# The items again, as their descriptions count them. That is what an explanation was written from.
DESCRIBED = "described"
_Values = Mapping[str, Selection | str]


def is_counted_twice(item: Compound) -> bool:
    return bool(item.structure and item.description)


def check_claims(
    case: Case, bench: Workbench, mapped: Mapped, rules: Mapping[str, TestedRule]
) -> Iterator[dict[str, Any]]:
    """Give the rows of `premises`."""
    catalog, places = case.catalog, {item.id: n for n, item in enumerate(case.items)}
    pairs = {c: (mapped.claims.get(c, Entry()), mapped.rules[c.rule]) for c in case.claims}
    rows = defaultdict(list)
    for claim, (own, rule) in pairs.items():
        for sql in (*own.definitions(catalog), *rule.definitions(catalog)):
            rows[sql].append(places[claim.item])
    values = bench.values(case.part, rows, rows)

    def answers(entry: Entry, claim: Claim, found: _Values = values) -> set[bool | None]:
        each = (found[sql] for sql in entry.definitions(catalog))
        read = (one.at(places[claim.item]) if isinstance(one, Selection) else None for one in each)
        return {None if value is None else value == entry.holds for value in read}

    stated = {claim: answers(entry, claim) for claim, entry in mapped.claims.items()}
    doubted = {
        claim: mapped.claims[claim]
        for claim in stated
        if stated[claim] == {False} and is_counted_twice(case.items[places[claim.item]])
    }
    again = (sql for entry in doubted.values() for sql in entry.definitions(catalog))
    described = bench.values(DESCRIBED, again, rows)
    for claim, entry in doubted.items():
        stated[claim] |= answers(entry, claim, described) - {None}

    # The facts that are shown are those that the claim reads, or else its rule.
    by_columns = defaultdict(list)
    for claim, (own, rule) in pairs.items():
        ran = (s for s in (*own.conditions, *rule.conditions) if isinstance(values[s], Selection))
        by_columns[frozenset(catalog.columns(next(ran, "true")))].append(claim)
    for columns, alike in by_columns.items():
        facts = bench.facts(case.part, columns, {claim.item for claim in alike})
        for claim in alike:
            own, rule = pairs[claim]
            yield asdict(rules[claim.rule]) | {
                "claim_id": claim.id,
                "applies": _word(answers(rule, claim)) if rule.conditions else None,
                "premise": _word(stated[claim]) if claim in stated else None,
                "claim_condition": "NOT " * (not own.holds) + "".join(own.conditions[:1]) or None,
                "working": facts[claim.item] or None,
            }


def _word(values: set[bool | None]) -> str:
    """It is settled only if every translation and every definition agrees."""
    return "true" if values == {True} else "false" if values == {False} else "unclear"
