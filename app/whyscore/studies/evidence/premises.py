"""Each claim against its own item: is what it states true, and does its rule apply?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from whyscore.properties.evaluation import Selection
from whyscore.properties.own_columns import Compound
from whyscore.properties.workbench import Workbench
from whyscore.studies.evidence.entries import Entry
from whyscore.studies.evidence.mapping import Mapped
from whyscore.studies.evidence.queries import Claim
from whyscore.studies.evidence.verdicts import TestedRule

# The items again, as their descriptions count them. That is what an explanation was written from.
DESCRIBED = "described"


def definitions(bench: Workbench, entry: Entry | None) -> list[str]:
    return [
        sql
        for each in (entry.conditions if entry else ())
        for sql in bench.catalog.definitions(each)
    ]


def check_claims(
    bench: Workbench,
    part: str,
    items: Sequence[Compound],
    claims: Sequence[Claim],
    mapped: Mapped,
    rules: Mapping[str, TestedRule],
) -> Iterator[dict[str, Any]]:
    """Give the rows of `premises`. `part` holds the items, and so does DESCRIBED if it differs."""
    places = {item.id: n for n, item in enumerate(items)}
    rows = defaultdict(list)
    for claim in claims:
        for entry in (mapped.rules[claim.rule], mapped.claims.get(claim)):
            for sql in definitions(bench, entry):
                rows[sql].append(places[claim.item])
    values = bench.values(part, rows, rows)

    def answer(
        entry: Entry | None, claim: Claim, found: Mapping[str, Selection | str]
    ) -> set[bool | None]:
        each = (found[sql] for sql in definitions(bench, entry))
        read = (one.at(places[claim.item]) if isinstance(one, Selection) else None for one in each)
        return {None if value is None or not entry else value == entry.holds for value in read}

    stated = {claim: answer(entry, claim, values) for claim, entry in mapped.claims.items()}
    doubted = [
        c for c in stated if stated[c] == {False} and is_counted_twice(items[places[c.item]])
    ]
    again = (sql for claim in doubted for sql in definitions(bench, mapped.claims[claim]))
    described = bench.values(DESCRIBED, again, rows)
    for claim in doubted:
        stated[claim] |= answer(mapped.claims[claim], claim, described) - {None}

    shown: dict[frozenset[tuple[str, str]], list[Claim]] = defaultdict(list)
    for claim in claims:
        first = (
            each.conditions[:1]
            for each in (mapped.claims.get(claim), mapped.rules[claim.rule])
            if each
        )
        ran = (sql for each in first for sql in each if isinstance(values[sql], Selection))
        shown[frozenset(bench.catalog.columns(next(ran, "true")))].append(claim)
    for columns, alike in shown.items():
        facts = bench.facts(part, columns, {claim.item for claim in alike})
        for claim in alike:
            own, applies = mapped.claims.get(claim), answer(mapped.rules[claim.rule], claim, values)
            is_checked = own and own.conditions
            yield asdict(rules[claim.rule]) | {
                "claim_id": claim.id,
                "applies": _word(applies) if applies else None,
                "premise": _word(stated[claim]) if own else None,
                "claim_condition": (
                    own and is_checked and (own.condition if own.holds else f"NOT {own.condition}")
                )
                or None,
                "working": facts[claim.item] or None,
            }


def is_counted_twice(item: Compound) -> bool:
    return bool(item.structure and item.description)


def _word(values: set[bool | None]) -> str:
    """It is settled only if every translation and every definition agrees."""
    return "true" if values == {True} else "false" if values == {False} else "unclear"
