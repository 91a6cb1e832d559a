"""Each rule's verdict, and the principles that rules form by what they select."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from whyscore.properties.evaluation import Selection
from whyscore.studies.evidence.comparisons import FEWEST_ITEMS
from whyscore.studies.evidence.effects import Effect
from whyscore.studies.evidence.entries import Direction, Entry

Verdict = Literal["borne_out", "opposite", "depends", "no_evidence", "inconclusive", "too_few"]
_AGREEING, _ALIKE = 0.6, 0.8  # Cohen's kappa: of two translations, and within a principle


class TestedRule(Struct, kw_only=True):
    """A row of `tested_rules`. The counts `with` are of items that meet the rule's condition."""

    position: int
    rule: str
    claims: int
    condition: str | None = None
    holds: int | None = None
    direction: Direction | None = None
    second_condition: str | None = None
    words: str | None = None
    mapped_by: str | None = None
    principle: int | None = None
    n_with: int | None = None
    n_p_with: int | None = None
    n_without: int | None = None
    n_p_without: int | None = None
    verdict: Verdict | None = None
    reason: str | None = None
    detail: str | None = None

    @property
    def helps(self) -> bool:
        return bool(self.holds) == (self.direction == "easier")


def checked(entry: Entry, values: Mapping[str, Selection | str]) -> Entry:
    """Give the entry, with a reason if it cannot run or its translations select differently."""
    if entry.reason:
        return entry
    found = [values[sql] for sql in entry.conditions]
    for sql, cause in zip(entry.conditions, found, strict=True):
        if isinstance(cause, str):
            return replace(entry, reason="its condition does not run", detail=f"{sql}: {cause}")
    first, second = ([each for each in found if isinstance(each, Selection)][n] for n in (0, -1))
    is_apart = first.known and second.known and not first.known & second.known
    if is_apart or first.kappa(second) < _AGREEING:
        detail = f"One is {entry.condition}. The other is {entry.second}."
        return replace(entry, reason="its two translations select different items", detail=detail)
    return entry


def judged(row: TestedRule, entry: Entry, effects: Mapping[str, Effect]) -> TestedRule:
    row.mapped_by, row.reason, row.detail = entry.mapped_by, entry.reason, entry.detail
    if not entry.conditions:
        return row
    effect, second = (effects[entry.conditions[n]] for n in (0, -1))
    row.condition, row.holds, row.direction = entry.condition, int(entry.holds), entry.direction
    row.second_condition, row.words = entry.second, entry.words or effect.words
    effect.words = effect.words or entry.words
    if not (finding := effect.finding):
        return replace(row, reason=effect.detail)
    counts = [effect.n_with, effect.n_p_with, effect.n_without, effect.n_p_without]
    counts = counts if entry.holds else counts[2:] + counts[:2]
    (row.n_with, row.n_p_with, row.n_without, row.n_p_without), row.detail = counts, effect.detail
    if second.finding != finding and finding not in ("too_few", "inconclusive"):
        row.verdict, row.detail = "inconclusive", f"{row.detail}, but not by its second translation"
    elif finding != "higher" and finding != "lower":
        row.verdict = finding
    elif entry.direction:
        row.verdict = "borne_out" if (finding == "higher") == entry.helps else "opposite"
    else:
        row.detail = f"{row.detail}. A verdict needs the rule's direction"
    return row


def number_principles(
    rows: Iterable[TestedRule], values: Mapping[str, Selection], most: int
) -> dict[str, TestedRule]:
    """Rules that favour nearly the same items form one principle, which the first of them leads.

    Gives up to `most` of the leaders that were tested, by their conditions.
    """
    numbers: dict[tuple[str, str | None], int] = {}
    favoured: list[Selection | None] = []
    leaders: dict[str, TestedRule] = {}
    for row in rows:
        if not row.condition:
            continue
        if (key := (row.condition, row.direction and str(row.helps))) not in numbers:
            mine = values[row.condition] if row.helps else values[row.condition].negated()
            # Conditions that hardly vary here may agree by chance.
            rarer = min(side.true.bit_count() for side in (mine, mine.negated()))
            can_join = rarer >= FEWEST_ITEMS and row.direction and not row.reason
            alike = (n for n, each in enumerate(favoured, 1) if can_join and _alike(each, mine))
            numbers[key] = next(alike, len(favoured) + 1)
            if numbers[key] > len(favoured):
                favoured.append(mine if can_join else None)
                if not row.reason and len(leaders) < most:
                    leaders.setdefault(row.condition, row)
        row.principle = numbers[key]
    return leaders


def _alike(one: Selection | None, other: Selection) -> bool:
    if (
        not one
        or (one.known & other.known).bit_count() < _ALIKE * (one.known | other.known).bit_count()
    ):
        return False
    return one.kappa(other) >= _ALIKE
