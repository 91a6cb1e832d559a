"""A command's items: staged from files, rows or another run, then brought into the run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

from sqlalchemy import Connection

from whyscore.api.settings import Settings
from whyscore.errors import UsageError
from whyscore.inputs import files
from whyscore.inputs.columns import Columns
from whyscore.inputs.reading import Reading
from whyscore.inputs.stage import Stage
from whyscore.inputs.structures import describe_all, structure_key
from whyscore.log import log
from whyscore.method.items import Item, Source
from whyscore.method.texts import storable
from whyscore.store import items
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord

Rows = Iterable[Mapping[Any, Any]]


@dataclass
class Import:
    database: Database
    settings: Settings
    stage: Stage
    # An upload has a name, and no path that lasts.
    uploaded: bool = False
    notes: list[str] = field(default_factory=list)
    # For each group of files, the column that took each role.
    roles: list[tuple[list[str], dict[str, str]]] = field(default_factory=list)
    _moved: dict[int, Source] = field(default_factory=dict)

    def read(
        self,
        inputs: Sequence[Path],
        rows: Rows | None,
        run: RunRecord | None,
        like: RunRecord | None,
    ) -> None:
        settings = self.settings
        paths, joins = (files.expand(given, self._note) for given in (inputs, settings.join))
        if not paths and rows is None and (settings.is_flag("join") or settings.is_flag("column")):
            raise UsageError("--join and --column need an input.")
        flags = (
            settings.column,
            settings.threshold,
            settings.limit,
            settings.sample,
            settings.cif_timeout,
        )
        digest = files.digest_of([*paths, *joins], (flags, len(paths)))
        wanted = {path: self._source(path, digest) for path in paths}
        keys = {source.key for source in wanted.values()} | (
            {"rows"} if rows is not None else set()
        )

        with self.database.read() if run or like else nullcontext() as connection:
            copied = items.sources_of(connection, like.id) if connection and like else {}
            if connection and run:
                stored = items.sources_of(connection, run.id)
                if (
                    self._is_unchanged(stored, [*wanted.values()], digest, run)
                    and not settings.retry_failed
                ):
                    paths, keys = [], set()
                again = keys | {source.key for source in (*copied.values(), *self._moved.values())}
                again |= {stored[source_id].key for source_id in self._moved}
                if paths or copied or rows is not None:
                    self.stage.reserve(items.taken_ids(connection, run.id, again))
            for source_id, source in copied.items():
                if connection and source.key not in keys:
                    self._copy(source, items.items_from(connection, source_id))

        reading = Reading(self.stage, Columns(settings.column), settings.threshold, self._note)
        if rows is not None:
            reading.rows(rows, joins)
        elif paths:
            reading.files(wanted, joins)
        self.roles = [(names, dict(roles)) for roles, names in reading.roles.items()]
        for names, roles in self.roles:
            which = names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
            taken = ", ".join(f"{role} = {column}" for role, column in roles.items())
            log.info("columns", message=f"Columns of {which}: {taken}.")
        if self.roles and not any("explanation" in roles for _, roles in self.roles):
            log.info("columns", message="No column is the explanation, so a model will write them.")
        self.stage.keep(settings.limit, settings.sample)
        self._describe_structures()

    def _source(self, path: Path, digest: str) -> Source:
        key = f"upload:{path.name}" if self.uploaded else str(path.resolve())
        return Source(key=storable(key), name=storable(path.name), digest=digest)

    def _is_unchanged(
        self, stored: dict[int, Source], wanted: list[Source], digest: str, run: RunRecord
    ) -> bool:
        """Also notices files that were moved, and refuses a default name that others have."""
        if not wanted:
            return False
        same = {
            source_id: source for source_id, source in stored.items() if source.digest == digest
        }
        by_name = {source.name: source for source in wanted}
        for source_id, source in same.items():
            new = wanted[0] if len(wanted) == 1 else by_name.get(source.name)
            if (
                new
                and not Path(source.key).exists()
                and new.key not in {s.key for s in stored.values()}
            ):
                self._moved[source_id] = new
        keys = {source.key for source in wanted}
        ours = self._moved or keys & {source.key for source in stored.values()}
        # Two people's uploads can share a name, so there the content decides.
        if not (same if self.uploaded else ours) and not self.settings.run and stored:
            raise UsageError(
                f"The run {run.name!r} was made from {next(iter(stored.values())).key}. Name a new "
                f"run with --run NAME, or add this input to it with --run {run.name}."
            )
        return (
            bool(same)
            and all(s.key in keys or n in self._moved for n, s in same.items())
            and (len(same) == len(wanted))
        )

    def _copy(self, source: Source, rows: Iterable[Item]) -> None:
        source.complete = False
        if self.settings.limit or self.settings.sample:
            source.digest = None
        self.stage.sources.append(source)
        for item in rows:
            self.stage.add(item)

    def _describe_structures(self) -> None:
        waiting: dict[str, list[int]] = {}
        if not (numbers := self.stage.structures()):
            return
        with self.database.read() if self.database.exists() else nullcontext() as connection:
            for n in numbers:
                key = structure_key(self.stage.structure(n)[0])
                if connection and (known := items.known_structure(connection, key)):
                    self._fill(n, *known, None)
                else:
                    waiting.setdefault(key, []).append(n)
        if not waiting:
            return
        log.info("structures", message=f"Describing {len(waiting):,} structures.")
        cifs = (self.stage.structure(same[0])[0] for same in waiting.values())
        results, told = describe_all(cifs, self.settings.cif_timeout), monotonic()
        for done, (result, (key, same)) in enumerate(zip(results, waiting.items(), strict=True), 1):
            for n in same:
                self._fill(n, *result)
            # Kept at once, since a large folder takes hours and may be interrupted.
            if result.formula and result.description and not self.settings.dry_run:
                self.database.open(
                    create=True, journal=self.settings.journal if done == 1 else None
                )
                with self.database.write() as connection:
                    items.save_structure(connection, key, result.formula, result.description)
            if monotonic() - told > 10:
                told = monotonic()
                log.info("structures", message=f"Described {done:,} of {len(waiting):,}.")

    def _fill(
        self, n: int, formula: str | None, description: str | None, error: str | None
    ) -> None:
        item = self.stage.structure(n)[1]
        item.formula, item.description = item.formula or formula, description
        if error and not item.explanation:
            item.problem, item.problem_detail = "bad structure", error
        self.stage.replace(n, item)

    def _note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            log.warning("input", message=message)

    def to_do(
        self, connection: Connection | None, run: RunRecord | None, *statuses: str
    ) -> Iterator[Item]:
        """The items that will be pending once this is applied."""
        if not (connection and run):
            yield from self.stage.items()
            return
        edited = set()
        for pair in items.pair_up(connection, run.id, self.stage.items()):
            if pair.is_fresh:
                yield pair.item
                edited |= {pair.item.id} if pair.old else set()
        whole = {source.key for source in self.stage.sources if source.complete}
        sources = items.sources_of(connection, run.id)
        for status in statuses:
            for stored in items.items_with(connection, run.id, status):
                gone = sources[stored.source_id].key in whole and not self.stage.has(stored.item.id)
                if not gone and stored.item.id not in edited:
                    yield stored.item

    def apply(self, connection: Connection, run: RunRecord) -> items.Changes:
        for source_id, new in self._moved.items():
            items.move_source(connection, source_id, new.key, new.name)
        changes = items.Changes()
        imported = [
            (
                items.import_source(connection, run.id, source, self.stage.items(index), changes),
                source,
            )
            for index, source in enumerate(self.stage.sources)
        ]
        # Last, since a row may only have moved from one file to another.
        for source_id, source in imported:
            if source.complete:
                changes.removed += items.remove_absent(connection, source_id, self.stage.has)
        return changes
