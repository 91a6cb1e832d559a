"""A command's items: staged from files, rows or another run, then brought into the run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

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
from whyscore.method.items import Item, ReadOptions, Source
from whyscore.method.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from whyscore.phrases import say, setting
from whyscore.runs import sources
from whyscore.runs.changes import Changes, compare
from whyscore.runs.sampling import SamplingRecord
from whyscore.runs.structures import describe_structures
from whyscore.settings.fields import Settings
from whyscore.store import items, runs
from whyscore.store.database import Database
from whyscore.store.items import Known
from whyscore.store.opposites import opposite_items
from whyscore.store.runs import RunRecord
from whyscore.wording import count, flag_name, storable

Rows = Iterable[Mapping[Any, Any]]
BLANK = "blank explanation"
_BLANK_DETAIL = "Fill it in, or score the file again, and agree that a model writes it."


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
    options: ReadOptions = field(default_factory=ReadOptions)
    changes: Changes = field(default_factory=Changes)
    # The staged sources that this command has read, and not copied from another run.
    own: range = range(0)
    blanks: int = 0
    _stored: dict[int, Source] = field(default_factory=dict)
    _known: list[Known] = field(default_factory=list)
    # The run's sources that are read again, each under the key that it will have.
    _replaced: dict[int, Source] = field(default_factory=dict)
    _sampling: SamplingRecord = field(default_factory=SamplingRecord)

    def read(
        self,
        inputs: Sequence[Path],
        rows: Rows | None,
        run: RunRecord | None,
        like: RunRecord | None,
    ) -> None:
        """Stage the rows of the inputs, unless the run has them already, and those of `like`."""
        settings, base = self.settings, run or like
        self.options = base.spec.reading if base else self.options
        if not inputs and rows is None:
            if settings.is_flag("join") or settings.is_flag("column"):
                raise UsageError(say("{--join} and {--column} need an input."))
            if not like:
                return
        for name in ("matched", "seed"):
            if settings.is_flag(name) and getattr(settings, name) and not settings.sample:
                raise UsageError(
                    setting(name) + say(" needs <<{--sample:N}|a size under {--sample}>>.")
                )
        if base and not settings.is_flag("recipe"):
            recipe = (like or base).design.method.recipe
        else:
            recipe = load_recipe(settings.recipe or DEFAULT_RECIPE)
        with self.database.read_if_present() as connection:
            self._stored = items.sources_of(connection, run.id) if connection and run else {}
            theirs = items.sources_of(connection, like.id) if connection and like else {}
        if inputs or rows is not None:
            self._read_own(inputs, rows, recipe, run, [*theirs.values(), *self._stored.values()])
        self.own = range(len(self.stage.sources))
        if like:
            with self.database.read() as connection:
                self._copy(connection, like, theirs, inputs, recipe)
                self._sampling.inherit(connection, like, self.stage, settings, bool(self.own))
        elif not self.uploaded:
            self._sampling.name_inputs(inputs, settings)
        if run and self.stage.sources:
            self.match(inputs, run)
        sample = settings.sample and Sample(settings.sample, settings.matched, settings.seed)
        self.stage.keep(settings.limit, sample or None, self._note)

    def complete(self, run: RunRecord | None, like: RunRecord | None) -> None:
        """Describe the staged structures, and work out what the import changes."""
        settings = self.settings.but(cif_timeout=self.options.cif_timeout)
        describe_structures(self.stage, self.database, settings, [r.id for r in (run, like) if r])
        self._mark_blanks()
        if not run:
            self.changes.added = sum(self.stage.cells().values())
        elif self.stage.sources:
            with self.database.read() as connection:
                self.changes = compare(connection, run.id, self.stage, self._replaced, self._known)
            # Two people's uploads can share a name, so there the content decides.
            is_other = self.changes.edited or self.changes.gone or not self._replaced
            if self.uploaded and is_other:
                self._refuse_stranger(run)

    def _read_own(
        self,
        inputs: Sequence[Path],
        rows: Rows | None,
        recipe: Recipe,
        run: RunRecord | None,
        stored: Sequence[Source],
    ) -> None:
        settings, paths = self.settings, files.expand(inputs, self._note)
        keys = {ROWS_KEY} if rows is not None else set(map(self._key, paths))
        earlier = {old.key: old.options for old in stored if old.key in keys}.values()
        options = self.options = sources.read_options(settings, [*earlier] or [self.options])
        joins = files.expand(settings.join or map(Path, options.join), self._note)
        encoding = codec_named(options.encoding)
        paths = without_side_files(
            paths, inputs, options.column, encoding, self._note, joined=bool(joins), recipe=recipe
        )
        paths = sources.without_copies(paths, self._note)
        chosen = settings.limit, settings.sample, settings.matched, settings.seed
        how = options, chosen, recipe.columns, recipe.terms.classes, len(paths)
        digest = files.digest_of([*paths, *joins], how)
        given = {
            path: Source(
                key=self._key(path), name=storable(path.name), options=options, digest=digest
            )
            for path in paths
        }
        unchanged = {old.key for old in self._stored.values() if old.digest == digest}
        in_folders = {self._stored[n].key for n in sources.inside(self._stored, inputs)}
        is_same = given and unchanged == {s.key for s in given.values()} >= in_folders
        if is_same and not settings.retry_failed:
            return
        if run:
            with self.database.read() as connection:
                self._known = items.known_items(connection, run.id)
        self._tell_remembered()
        columns = Columns(options.column, recipe=recipe)
        # A remembered column may be in another of the run's files.
        columns.unused = {role: name for role, name in settings.column.items() if name}
        is_stored = {item.item_id for item in self._known}.__contains__
        reading = Reading(self.stage, columns, options.threshold, self._note, encoding, is_stored)
        reading.must_join = bool(settings.join) or any(old.join for old in earlier)
        if rows is None:
            reading.files(given, joins)
        else:
            reading.rows(rows, joins)
            self.stage.sources[-1].options = options
            self.stage.sources[-1].complete = settings.prune
        self.roles = [(names, dict(roles)) for roles, names in reading.roles.items()]
        self._tell_roles()

    def _key(self, path: Path) -> str:
        return storable(sources.UPLOAD + path.name if self.uploaded else str(path.resolve()))

    def _copy(
        self,
        connection: Connection,
        like: RunRecord,
        theirs: dict[int, Source],
        inputs: Sequence[Path],
        recipe: Recipe,
    ) -> None:
        """Stage the items of `like`, but for those whose files have just been read."""
        known = items.known_items(connection, like.id) if self.own else []
        read = self._same_sources(theirs, known, inputs)
        for n, source in theirs.items():
            if n in read:
                continue
            rows = items.items_from(connection, n)
            if self.settings.opposite:
                rows = opposite_items(connection, n, like.name)
                source.cells = None  # They are not those of the input.
            if self.settings.opposite or self.settings.limit or self.settings.sample:
                source.digest = None
            source.complete = False
            self.stage.sources.append(source)
            for item in for_recipe(rows, recipe.columns, source.name):
                self.stage.add(item)

    def _same_sources(
        self, stored: dict[int, Source], known: Sequence[Known], inputs: Sequence[Path]
    ) -> dict[int, Source]:
        """Give the stored sources that the staged ones replace, each under its key from now on."""
        keys = {source.key for source in self.stage.sources}
        in_folders = sources.inside(stored, inputs) if self.own else ()
        found = {n: old for n, old in stored.items() if old.key in keys or n in in_folders}
        for n, index in sources.successors(stored, known, self.stage).items():
            key = self.stage.sources[index].key
            is_taken = any(each.key == key for each in found.values())
            found[n] = stored[n] if is_taken else replace(stored[n], key=key)
        return found

    def match(self, inputs: Sequence[Path], run: RunRecord) -> None:
        """Find the run's sources that the staged ones replace, and avoid the others' ids."""
        with self.database.read() as connection:
            self._stored = items.sources_of(connection, run.id)
            self._known = self._known or items.known_items(connection, run.id)
        self._replaced = self._same_sources(self._stored, self._known, inputs)
        is_ours = (
            new.key == (old := self._stored[n]).key or sources.is_gone(old)
            for n, new in self._replaced.items()
        )
        if inputs and not self.uploaded and not any(is_ours):
            self._refuse_stranger(run)
        others = (item for item in self._known if item.source_id not in self._replaced)
        self.stage.give_way(
            {item.item_id: (item.fingerprint, self._stored[item.source_id].name) for item in others}
        )

    def _refuse_stranger(self, run: RunRecord) -> None:
        """Refuse files that would join a run only because they have its name."""
        if self._stored and not self.settings.run:
            raise UsageError(
                say(
                    "The run {name!r} was made from {key}. Name a new run with {--run:NAME}, "
                    "or add this input to it with {--run:{name}}.",
                    name=run.name,
                    key=next(iter(self._stored.values())).key,
                )
            )

    def _mark_blanks(self) -> None:
        """Fail the rows that lack an explanation where their file gives them, or mend them."""
        named = {name for names, roles in self.roles if "explanation" in roles for name in names}
        is_joined = any(name.endswith(" (joined)") for name in named)
        explained = {n for n in self.own if is_joined or self.stage.sources[n].name in named}
        may_write = self.options.write_explanations or self.settings.write_explanations

        def marked(source: int, item: Item) -> Item:
            if may_write and item.problem == BLANK:
                return replace(item, problem=None, problem_detail=None)
            if not may_write and source in explained and not (item.explanation or item.problem):
                self.blanks += 1
                return replace(item, problem=BLANK, problem_detail=_BLANK_DETAIL)
            return item

        if explained or may_write:
            self.stage.edit(marked)
        if self.blanks:
            self._note(
                say(
                    "The explanation is blank in {rows}, which will fail.<< To have a model "
                    "write what is missing, add {--write-explanations:True}.|>>",
                    rows=count(self.blanks, "row"),
                )
            )

    def let_model_write(self) -> None:
        """Remember that the user has agreed to it in person."""
        self.options = replace(self.options, write_explanations=True)
        for n in self.own:
            self.stage.sources[n].options = self.options

    def _tell_remembered(self) -> None:
        usual, given = ReadOptions(), self.settings.model_fields_set
        kept = [
            flag_name(name)
            for name in ReadOptions.__struct_fields__
            if getattr(self.options, name) != getattr(usual, name) and name not in given
        ]
        if kept:
            log.info("remembered", message=f"Reading with the run's own {', '.join(kept)}.")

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
        """Give the items that will be pending once this is applied."""
        if not (connection and run):
            yield from self.stage.items()
            return
        replaced = set(self.changes.gone)
        for pair in items.pair_up(connection, run.id, self.stage.items()):
            if pair.is_fresh:
                yield pair.item
                replaced |= {pair.old.pk} if pair.old else set()
        for status in statuses:
            stored = items.items_with(connection, run.id, status)
            yield from (each.item for each in stored if each.pk not in replaced)

    def apply(self, connection: Connection, run: RunRecord) -> None:
        if not (staged := self.stage.sources):
            return
        for n, source in self._replaced.items():
            if source.key != self._stored[n].key:
                items.move_source(connection, n, source.key)
        ids = [items.save_source(connection, run.id, source) for source in staged]
        for index, source_id in enumerate(ids):
            items.import_items(connection, run.id, source_id, self.stage.items(index))
        # A row that a sample has passed over may be in another file by now.
        moved = defaultdict(list)
        for item in self._known:
            row = item.source_id in self._replaced and self.stage.held(item.item_id)
            if row and ids[row.source] != item.source_id:
                moved[ids[row.source]].append(item.pk)
        for source_id, pks in moved.items():
            items.move_items(connection, pks, source_id)
        items.remove(connection, self.changes.gone, self._replaced.keys() - set(ids))
        if self.changes.updated or any(self.changes.counts().values()):
            runs.mark_changed(connection, run.id)
        run.spec.reading = self.options
        run.spec.sampling = self._sampling.after(connection, run, self._stored, self.stage)
        runs.save_spec(connection, run.id, run.spec)
