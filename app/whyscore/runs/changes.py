"""What an import would do to a run's items, worked out before anything is written."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from whyscore.inputs.reading import ROWS_KEY
from whyscore.inputs.records import bad
from whyscore.inputs.staging import StagingTable
from whyscore.method.items import Item, Source
from whyscore.store import items
from whyscore.store.items import Known, Stored

_ROLES = ("explanation", "description", "formula", "prediction", "prediction_score", "label")
_COMPUTED_ID = re.compile(r"[0-9a-f]{16}(-\d+)?")


@dataclass
class Changes:
    """The difference between a run's items and those that a command has read."""

    added: int = 0
    edited: int = 0
    # Rows with another label or another cell of the user's own, which cost no call.
    updated: int = 0
    # The row ids of the items that leave the run.
    gone: set[int] = field(default_factory=set)
    # Whether a file has lost more rows than it has gained.
    shrinks: bool = False
    # The roles that a file's stored rows have, and that none of its rows has now.
    lost_roles: set[str] = field(default_factory=set)
    # Rows from Python, with no id, that may be stored rows after an edit, or may be new.
    doubtful: int = 0

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "edited": self.edited, "removed": len(self.gone)}


def compare(
    connection: Connection,
    run_id: int,
    stage: StagingTable,
    replaced: Mapping[int, Source],
    known: Iterable[Known],
) -> Changes:
    """Set the staged items against the run's. `replaced` holds the sources that are read again."""
    changes, ids = Changes(), {source.key: n for n, source in replaced.items()}
    absent: dict[int, set[int]] = defaultdict(set)
    for item in known:
        if item.source_id in replaced and not stage.held(item.item_id):
            absent[item.source_id].add(item.pk)
    # What each file has lost less what it has gained. Files that went or came count as one.
    losses = Counter[int | None]()
    for index, source in enumerate(stage.sources):
        n, new, repeated, last = ids.get(source.key), list[Item](), 0, None
        has_now = set[str]()
        for pair in items.pair_up(connection, run_id, stage.items(index)):
            last, old = pair.item, pair.old
            changes.added += not old
            losses[n] -= not old
            # A broken structure has no description, and has lost no column.
            has_now |= _roles(last) | ({"description", "formula"} if last.problem else set())
            if old:
                repeated += 1
                changes.edited += pair.is_fresh
                changes.updated += not pair.is_fresh and _cells(old.item) != _cells(last)
            elif source.key == ROWS_KEY:
                new.append(last)
        if n is None or not last:
            continue
        if source.complete:
            had = {role for each in items.items_from(connection, n) for role in _roles(each)}
            changes.lost_roles |= had - has_now
            _refuse_cut(source, last, items.items_from(connection, n))
        if source.key == ROWS_KEY and not source.complete:
            olds = _old_selves(new, items.stored_from(connection, n), absent[n], repeated)
            is_plain = repeated >= len(new) and all(len(each) == 1 for each in olds)
            absent[n] = {each[0] for each in olds} if is_plain else set()
            changes.doubtful = 0 if is_plain else len(olds)
    staged = {source.key for source in stage.sources}
    for n, pks in absent.items():
        changes.gone |= pks
        losses[n if replaced[n].key in staged else None] += len(pks)
    changes.shrinks = any(n > 0 for n in losses.values())
    return changes


def _roles(item: Item) -> set[str]:
    return {role for role in _ROLES if getattr(item, role) is not None}


def _cells(item: Item) -> tuple[object, ...]:
    return item.label, item.extra, item.prediction_score, item.structure


def _old_selves(
    new: list[Item], stored: Iterable[Stored], absent: Collection[int], repeated: int
) -> list[list[int]]:
    """For each new row with no id that may be an edited one, give the rows that it may have been.

    Those have its compound. Among rows that are given again, the same place counts too, if the
    explanation is the same or there is no compound to go by.
    """

    def clues(item: Item) -> list[object]:
        compound = item.formula, item.description
        place = item.line, item.explanation if any(compound) else None
        has_place = repeated and item.explanation
        return [*[compound] * any(compound), *[place] * bool(has_place)]

    by_clue = defaultdict(list)
    for old in stored:
        if old.pk in absent and _COMPUTED_ID.fullmatch(old.item.id):
            for clue in clues(old.item):
                by_clue[clue].append(old.pk)
    unnamed = (item for item in new if _COMPUTED_ID.fullmatch(item.id))
    found = ({pk for clue in clues(item) for pk in by_clue[clue]} for item in unnamed)
    return [list(pks) for pks in found if pks]


def _refuse_cut(source: Source, last: Item, stored: Iterable[Item]) -> None:
    """Refuse a table that stops, with no line break, in the middle of a value that the run has."""
    if not (path := Path(source.key)).is_file() or path.suffix.lower() not in (".csv", ".tsv"):
        return
    with path.open("rb") as file:
        file.seek(-1, 2)
        if file.read() in b'\r\n"\0':
            return
    for old in (old for old in stored if old.line == last.line):
        for role in _ROLES:
            before, now = (str(getattr(item, role) or "") for item in (old, last))
            if before != now and before.startswith(now):
                raise bad(
                    source.name,
                    last.line,
                    f"the file stops in the middle of this row's {role}, so it seems cut off. If "
                    "it is whole, end it with a line break.",
                )
