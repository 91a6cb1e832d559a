"""Parsing a command's inputs into a temporary table. If any row is bad, nothing is imported."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whyscore.errors import InputError
from whyscore.inputs import layouts, values
from whyscore.inputs.columns import TEXT_ROLES, ColumnError, Columns, near_misses
from whyscore.inputs.files import kind_of, read_file
from whyscore.inputs.formulas import FormulaCheck
from whyscore.inputs.prompt_columns import DESCRIBING, prompt_cells, unknown_column
from whyscore.inputs.records import Number, Record, bad
from whyscore.inputs.rows import Row, RowReader
from whyscore.inputs.staging import StagingTable
from whyscore.method.items import Source
from whyscore.method.placeholders import header_for
from whyscore.phrases import say
from whyscore.wording import storable

ROWS_KEY = "rows"  # the source key of rows that are given in Python, and so have no file
_ANSWERS = "batch output"


@dataclass
class Reading:
    """Reads all the inputs of one command into `stage`, joining rows of other files by id."""

    stage: StagingTable
    columns: Columns
    threshold: float
    note: Callable[[str], None]
    encoding: str | None = None
    # Whether the run already has a row with this id, from these inputs.
    is_stored: Callable[[str], bool] = lambda _: False
    # False for files to join that the run remembers, which a new file need not be meant for.
    must_join: bool = True
    # False for rows that no model is asked about, which need no text.
    is_scored: bool = True
    # For each way that columns were matched to roles, the files where they were.
    roles: dict[tuple[tuple[str, str], ...], list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _joins: dict[str, RowReader] = field(default_factory=dict)
    _unmatched: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _has_answers: bool = False

    def files(self, paths: Mapping[Path, Source], joins: Sequence[Path]) -> None:
        answers = [path for path in (*paths, *joins) if self._is_batch_output(path)]
        for path in answers:
            self._load_answers(path)
        self._load_joins([path for path in joins if path not in answers])
        for path in paths:
            if path not in answers:
                self.stage.sources.append(paths[path])
                self._add(path, self._read(path))
        if answers and not self.stage.sources:
            raise bad(answers[0], None, "it is a Batch output. Give its input file too.")
        self._finish()

    def rows(self, rows: Iterable[Mapping[Any, Any]], joins: Sequence[Path]) -> None:
        """Read rows that are given in Python. They add to a run, and never remove from it."""
        self._load_joins(joins)
        source = Source(key=ROWS_KEY, name="rows", complete=False)
        self.stage.sources.append(source)
        self._add("rows", _numbered(rows))
        digest = hashlib.sha256()
        for item in self.stage.items(len(self.stage.sources) - 1):
            digest.update(f"{item.id} {item.fingerprint()}".encode())
        source.digest = digest.hexdigest()[:8]
        self._finish()

    def _load_joins(self, paths: Sequence[Path]) -> None:
        for path in paths:
            reader = self._joins[str(path)] = RowReader(self.columns)
            for line, cells in reader.previewed(self._read(path)):
                with _at(path, line):
                    if not (row := reader.read(cells)):
                        continue
                    if "id" not in row.roles:
                        raise ColumnError(
                            say("a row to join needs an id. Name it with {--column:id=NAME}.")
                        )
                    value = json.dumps([row.roles, values.extra_of(row.extra)]).encode()
                    for key in _ids(row):
                        if not self.stage.add_partner(str(path), key, value):
                            raise ColumnError(f"the id {key!r} is also that of a different row.")
            self.roles[tuple(reader.roles.items())].append(f"{path.name} (joined)")

    def _read(self, path: Path) -> Iterator[Record]:
        return read_file(path, self.columns.known, self.note, self.encoding)

    def _is_batch_output(self, path: Path) -> bool:
        if kind_of(path) not in ("jsonl", "ndjson", "json"):
            return False
        with closing(self._read(path)) as records:  # type: ignore[type-var]
            return layouts.is_batch_answer(next(records, Record(0, {})).cells)

    def _load_answers(self, path: Path) -> None:
        self._has_answers = True
        for line, cells in self._read(path):
            if not layouts.is_batch_answer(cells):
                raise bad(path, line, "a Batch output needs custom_id and response in every line.")
            key = storable(str(cells["custom_id"]))
            if not self.stage.add_partner(_ANSWERS, key, json.dumps(cells).encode()):
                raise bad(path, line, f"the custom_id {key!r} has two different replies.")

    def _add(self, path: Path | str, records: Iterable[Record]) -> None:
        reader, formulas, count = RowReader(self.columns), FormulaCheck(self.columns.classes), 0
        other_name = None  # of the explanations' column
        readers, prompted = (reader, *self._joins.values()), self.columns.prompted
        for line, cells in reader.previewed(records):
            with _at(path, line):
                if layouts.is_batch_request(cells):
                    if not self._has_answers:
                        raise ColumnError("this is a Batch input. Give its output file too.")
                    answer = self.stage.partner(_ANSWERS, storable(str(cells["custom_id"])))
                    cells = layouts.from_batch(cells, json.loads(answer) if answer else None)
                if not (row := reader.read(cells)):
                    continue
                self._join(row)
                if "explanation" not in self.columns.withheld and not any(
                    "explanation" in each.roles for each in readers
                ):
                    other_name = row.take_explanation(prompted) or other_name
                if prompted:
                    taken = {name: role for each in readers for role, name in each.roles.items()}
                    row.prompt_cells = prompt_cells(prompted, taken, row.roles, row.extra)
                formulas.add(row.roles)
                # Rows that were imported without their index keep the ids that they have.
                if row.is_indexed and self.is_stored(row.default_id()):
                    row.roles.pop("id", None)
                named = "id" in row.roles and not row.is_indexed
                is_described = "description" in row.roles or not self.is_scored
                cif = None if is_described else row.roles.get("cif")
                self.stage.add(row.item(line, self.threshold), cif, named=named)
                count += 1
        if not count:
            raise bad(path, None, "it has no rows.")
        if other_name:
            reader.roles.setdefault("explanation", other_name)
        header = next((each.roles["formula"] for each in readers if "formula" in each.roles), "")
        if not self.columns.is_chosen(header) and (cause := formulas.objection(header)):
            raise bad(path, None, cause)
        offered = {role for each in readers for role in each.roles}
        headers = {name: None for each in readers for name in each.headers}
        by_name = tuple(name for name in prompted if name not in offered & {*DESCRIBING})
        if cause := unknown_column(by_name, headers):
            raise bad(path, None, cause)
        if self.is_scored and not (offered & TEXT_ROLES or self._has_answers or prompted):
            unused = self.columns.unused
            wanted = [repr(unused[role]) for role in unused if role in TEXT_ROLES]
            lack = "explanation column, and no description, formula or cif to explain"
            raise bad(
                path,
                None,
                say(
                    "it has no {lack}. Its columns are: {names}. Name one with "
                    "{--column:explanation=NAME} or {--column:formula=NAME}"
                    "<<, or add the text with {--join:FILE}|>>.",
                    lack=f"column named {wanted[0]}" if wanted else lack,
                    names=", ".join(name[:40] for name in reader.headers),
                ),
            )
        used = [*reader.roles.values(), *(header_for(name, headers) or name for name in prompted)]
        for role, header in near_misses(reader.headers, used, offered | self.columns.withheld):
            self.note(
                say(
                    "{header!r} has no role. If it is the {role}, <<add|choose>> "
                    "{--column:{role}={header}}.",
                    header=header,
                    role=role,
                )
            )
        self.roles[tuple(reader.roles.items())].append(self.stage.sources[-1].name)

    def _join(self, row: Row) -> None:
        for file in self._joins:
            if "id" not in row.roles and not self.must_join:
                return
            if "id" not in row.roles:
                raise ColumnError(
                    say("{--join} needs an id in every row. Name it with {--column:id=NAME}.")
                )
            found = [value for key in _ids(row) if (value := self.stage.partner(file, key))]
            if found:
                roles, extra = json.loads(found[0])
                row.join(
                    Row(roles, json.loads(extra or "{}", parse_float=Number, parse_int=Number))
                )
            else:
                self._unmatched[file].append(row.roles["id"])

    def _finish(self) -> None:
        for role, name in self.columns.unused.items():
            raise InputError(
                say(
                    "{--column:{role}={name}}: no input has a column named {name!r}.",
                    role=role,
                    name=name,
                )
            )
        for file in (*self._joins, _ANSWERS):
            if unmatched := self._unmatched[file]:
                self.note(
                    f"{len(unmatched):,} rows found no partner in {file}: {_some(unmatched)}."
                )
            if unused := self.stage.unused_partners(file):
                self.note(f"{len(unused):,} ids in {file} found no partner: {_some(unused)}.")


def _ids(row: Row) -> list[str]:
    """A material with several ids joins by any of them."""
    ids: list[str] = row.roles["id"].split(",")
    return ids if all(each.startswith(("mp-", "mvc-")) for each in ids) else [row.roles["id"]]


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")


def _numbered(rows: Iterable[Mapping[Any, Any]]) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise bad("rows", number, f"expected a dict, not {type(row).__name__}.")
        yield Record(number, {str(name): value for name, value in row.items()})


@contextmanager
def _at(path: Path | str, line: int) -> Iterator[None]:
    """Add the file and the line to a `ColumnError`."""
    try:
        yield
    except ColumnError as error:
        raise bad(path, line, str(error)) from error
