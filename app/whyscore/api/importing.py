"""A command's items: staged from files, rows or another run, then brought into the run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from whyscore.api.sampling import SamplingRecord, input_arguments
from whyscore.errors import UsageError
from whyscore.inputs import files
from whyscore.inputs.columns import Columns
from whyscore.inputs.folders import without_side_files
from whyscore.inputs.prompt_columns import for_recipe
from whyscore.inputs.reading import ROWS_KEY, Reading
from whyscore.inputs.sampling import Sample
from whyscore.inputs.staging import StagingTable
from whyscore.inputs.text import codec_named
from whyscore.log import log
from whyscore.method.items import Item, Source
from whyscore.method.recipe import DEFAULT_RECIPE, load_recipe
from whyscore.settings.fields import Settings
from whyscore.store import items
from whyscore.store.controls import opposite_items
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.store.samples import cell_counts, load_sampling
from whyscore.wording import storable


@dataclass
class SourceMatch:
    """Matches a command's files with those that a run has stored, which are keyed by id.

    The given files share one digest, of all their contents and the import flags.
    """

    stored: dict[int, Source]
    given: Sequence[Source]

    @cached_property
    def _known(self) -> set[str]:
        return {source.key for source in self.stored.values()}

    @cached_property
    def same_content(self) -> dict[int, Source]:
        digests = {source.digest for source in self.given}
        return {n: source for n, source in self.stored.items() if source.digest in digests}

    @cached_property
    def moved(self) -> dict[int, Source]:
        """Stored files that are gone from their place, and are given from another."""
        by_name = {source.name: source for source in self.given}
        moved = {}
        for n, old in self.same_content.items():
            new = self.given[0] if len(self.given) == 1 else by_name.get(old.name)
            if new and new.key not in self._known and not Path(old.key).exists():
                moved[n] = new
        return moved

    @property
    def shares_a_file(self) -> bool:
        return bool(self.moved) or any(source.key in self._known for source in self.given)

    @property
    def is_unchanged(self) -> bool:
        now = {self.moved.get(n, source).key for n, source in self.same_content.items()}
        return bool(now) and now == {source.key for source in self.given}


# Flags that change what a file gives, so that it must be read again.
_IMPORT_FLAGS = ("column", "threshold", "limit", "sample", "cif_timeout")

Rows = Iterable[Mapping[Any, Any]]


@dataclass
class Import:
    """Reads a command's inputs into a temporary table, and later writes them to the run."""

    database: Database
    settings: Settings
    stage: StagingTable
    # An upload is known by its name, since its path is temporary.
    uploaded: bool = False
    notes: list[str] = field(default_factory=list)
    # For each group of files, the column that took each role.
    roles: list[tuple[list[str], dict[str, str]]] = field(default_factory=list)
    joins: list[Path] = field(default_factory=list)
    _moved: dict[int, Source] = field(default_factory=dict)
    # The run's sources that are being read again.
    _replaced: list[int] = field(default_factory=list)
    _sampling: SamplingRecord = field(default_factory=SamplingRecord)

    def read(
        self,
        inputs: Sequence[Path],
        rows: Rows | None,
        run: RunRecord | None,
        like: RunRecord | None,
    ) -> None:
        settings, base = self.settings, like or run
        if base and not settings.is_flag("recipe"):
            recipe = base.design.method.recipe
        else:
            recipe = load_recipe(settings.recipe or DEFAULT_RECIPE)
        paths, joins = (files.expand(given, self._note) for given in (inputs, settings.join))
        self.joins, encoding = joins, codec_named(settings.encoding)
        paths = without_side_files(
            paths, inputs, settings.column, encoding, self._note, joined=bool(joins), recipe=recipe
        )
        if not paths and rows is None and (settings.is_flag("join") or settings.is_flag("column")):
            raise UsageError("--join and --column need an input.")
        if paths or rows is not None or like:
            for name in ("matched", "seed"):
                if settings.is_flag(name) and getattr(settings, name) and not settings.sample:
                    raise UsageError(f"--{name} needs --sample N.")
        flags = tuple(getattr(settings, name) for name in _IMPORT_FLAGS)
        flags += (encoding,) if encoding else ()  # Unused flags stay out, so stored digests hold.
        if settings.sample and (settings.matched or settings.seed):
            flags += (settings.matched, settings.seed)
        if recipe.columns or not recipe.terms.is_default:
            flags += (recipe.columns, recipe.terms.classes)
        digest = files.digest_of([*paths, *joins], (flags, len(paths)))
        given = {path: self._source(path, digest) for path in paths}

        with self.database.read_if_present() as connection:
            if connection and run and not self._needs_reading(connection, run, given):
                given = {}
            keys = {ROWS_KEY} if rows is not None else {source.key for source in given.values()}
            copied = items.sources_of(connection, like.id) if connection and like else {}
            if connection and run and (keys or copied):
                replaced = keys | {source.key for source in copied.values()}
                self.stage.reserve(items.taken_ids(connection, run.id, replaced, self._moved))
                stored = items.sources_of(connection, run.id).items()
                self._replaced = [n for n, old in stored if old.key in keys or n in self._moved]
            for source_id, source in copied.items():
                if not (connection and like) or source.key in keys:
                    continue
                if settings.opposite:
                    theirs = opposite_items(connection, source_id, like.name)
                    source.digest = source.cells = None  # The cells are not those of the input.
                else:
                    theirs = items.items_from(connection, source_id)
                self._copy(source, for_recipe(theirs, recipe.columns, source.name))
            if given and not (like or self.uploaded):
                self._sampling.arguments = input_arguments(inputs, settings)
            elif connection and like:
                self._sample_like(connection, like, with_input=bool(keys))

        reading = Reading(
            self.stage,
            Columns(settings.column, recipe=recipe),
            settings.threshold,
            self._note,
            encoding,
            lambda item_id: item_id in self._stored_ids,
        )
        if rows is not None:
            reading.rows(rows, joins)
        elif given:
            reading.files(given, joins)
        self.roles = [(names, dict(roles)) for roles, names in reading.roles.items()]
        self._tell_roles()
        sizes = settings.sample
        sample = Sample(sizes, settings.matched, settings.seed) if sizes else None
        self.stage.keep(settings.limit, sample, self._note)

    def _sample_like(self, connection: Connection, like: RunRecord, *, with_input: bool) -> None:
        """The copy of a sample is as random as the sample, and grows from the same input."""
        record = self._sampling
        if not any(source.cells for source in self.stage.sources):
            if not with_input:
                opposite = ["--opposite"] * self.settings.opposite
                seed = ["--seed", str(self.settings.seed)] * bool(self.settings.seed)
                record.arguments = ["--like", like.name, *opposite, *seed]
        elif with_input:
            record.inherited = dict.fromkeys(cell_counts(connection, like.id), "mixed")
        else:
            theirs = load_sampling(connection, like.id)
            record.inherited, record.arguments = theirs.not_random, theirs.arguments

    @cached_property
    def _stored_ids(self) -> set[str]:
        with self.database.read_if_present() as connection:
            return items.ids_from(connection, self._replaced) if connection else set()

    def _source(self, path: Path, digest: str) -> Source:
        key = f"upload:{path.name}" if self.uploaded else str(path.resolve())
        return Source(key=storable(key), name=storable(path.name), digest=digest)

    def _needs_reading(
        self, connection: Connection, run: RunRecord, given: dict[Path, Source]
    ) -> bool:
        """Refuses files that would join a run only because they have its name."""
        found = SourceMatch(items.sources_of(connection, run.id), list(given.values()))
        # Two people's uploads can share a name, so there the content decides.
        is_ours = bool(found.same_content) if self.uploaded else found.shares_a_file
        if given and found.stored and not (is_ours or self.settings.run):
            raise UsageError(
                f"The run {run.name!r} was made from {next(iter(found.stored.values())).key}. "
                f"Name a new run with --run NAME, or add this input to it with --run {run.name}."
            )
        self._moved = found.moved
        return self.settings.retry_failed or not found.is_unchanged

    def _copy(self, source: Source, rows: Iterable[Item]) -> None:
        source.complete = False
        if self.settings.limit or self.settings.sample:
            source.digest = None
        self.stage.sources.append(source)
        for item in rows:
            self.stage.add(item)

    def _tell_roles(self) -> None:
        for names, roles in self.roles:
            which = names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
            taken = ", ".join(f"{role} = {column}" for role, column in roles.items())
            log.info("columns", message=f"Columns of {which}: {taken}.")
        if self.roles and not any("explanation" in roles for _, roles in self.roles):
            log.info("columns", message="No column is the explanation, so a model will write them.")

    def _note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
            files.warn(message)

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
        self._sampling.look(connection, run.id)
        changes = items.Changes()
        whole = []
        for index, source in enumerate(self.stage.sources):
            staged = self.stage.items(index)
            source_id = items.import_source(connection, run.id, source, staged, changes)
            if source.complete:
                whole.append(source_id)
        for source_id in whole:  # Last, since a row may only have moved to another file.
            changes.removed += items.remove_absent(connection, source_id, self.stage.has)
        self._sampling.save(connection, run.id, self.stage)
        return changes
