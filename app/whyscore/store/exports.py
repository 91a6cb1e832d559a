"""A run's rows in a file, with the user's own columns beside them."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from whyscore.errors import UsageError
from whyscore.store import formats
from whyscore.store.copying import copy_to_file
from whyscore.store.database import Database
from whyscore.store.items import sources_of
from whyscore.store.queries import Table, run_rows
from whyscore.store.runs import RunRecord, all_runs, get_run
from whyscore.store.schema import claims, items

FORMATS = (".csv", ".jsonl", ".parquet", ".xlsx")
_INTEGERS = re.compile(
    r"position|n_\w+|\w*(one_sided|_call_id|n_samples)|hedged|sampled|\w+_copies_rule"
)
_FLOATS = re.compile(r"p_\w+|\w+_p|\w*log_odds|incoherence|prediction_score|all_true_low")
# A number as a program would write it. 007 and 1e5 may be names.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d+(?:[eE][+-]?\d{1,2})?|[eE]-\d{1,2})?")


def is_copy(path: Path) -> bool:
    """Whether the name asks for the whole database."""
    return path.suffix.lower() in (".db", ".sqlite")


def export(database: Database, path: Path, run: str | None, level: str) -> int | None:
    """Gives the number of rows, or None for a copy of the database."""
    suffix = path.suffix.lower()
    if is_copy(path):
        if run:
            raise UsageError("A copy of the database holds every run. Leave out --run.")
        if path.exists():
            raise UsageError(
                f"{path} exists, and may hold paid replies. Remove it, or pick a name."
            )
        with replacing(path) as draft:
            copy_to_file(database, draft)
        return None
    if suffix not in FORMATS:
        raise UsageError(f"{path}: export writes {', '.join(FORMATS)} or .db.")
    with database.read() as connection, replacing(path) as draft:
        _refuse_input(connection, path)
        runs = [get_run(connection, run)] if run else all_runs(connection)
        count = _count(connection, runs, level)
        if suffix == ".xlsx" and count >= formats.EXCEL_ROWS:
            raise UsageError(
                f"That is {count:,} rows, and Excel holds {formats.EXCEL_ROWS - 1:,}. "
                "Export to .parquet or .csv instead."
            )
        table, kinds = _table(connection, runs, level, typed=suffix != ".csv")
        if suffix == ".parquet":
            formats.write_parquet(draft, table, kinds)
        elif suffix == ".xlsx":
            formats.write_xlsx(draft, table)
        elif suffix == ".csv":
            formats.save_csv(draft, table)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                formats.write_jsonl(file, table)
    return count


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place only once it is whole."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".whyscore-") as folder:
            yield (draft := Path(folder) / path.name)
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


def _refuse_input(connection: Connection, path: Path) -> None:
    if not path.exists():
        return
    for run in all_runs(connection):
        keys = [source.key for source in sources_of(connection, run.id).values()]
        for key in keys + run.terms.other_inputs:
            with suppress(OSError):
                if path.samefile(key):
                    raise UsageError(f"{path} is an input of {run.name!r}. Pick another name.")


def _count(connection: Connection, runs: Sequence[RunRecord], level: str) -> int:
    rows = items.join(claims, claims.c.explanation_id == items.c.id) if level == "claims" else items
    query = select(func.count()).select_from(rows).where(items.c.run_id.in_([r.id for r in runs]))
    return connection.scalar(query) or 0


def _table(
    connection: Connection, runs: Sequence[RunRecord], level: str, *, typed: bool
) -> tuple[Table, list[type]]:
    own = _own_columns(connection, runs)
    columns = run_rows(connection, level, "").columns
    kinds: list[type] = [
        int if _INTEGERS.fullmatch(name) else float if _FLOATS.fullmatch(name) else str
        for name in columns
    ]
    for name in own:
        while name in columns:
            name = f"extra_{name}"
        columns.append(name)

    def convert(value: Any, kind: type) -> Any:
        if value is None or (isinstance(value, str) and not typed):
            return value
        return kind(value) if kind is not str or isinstance(value, str) else formats.as_json(value)

    def rows() -> Iterator[Sequence[Any]]:
        for run in runs:
            for *row, extra in run_rows(connection, level, run.name, with_extra=True).rows:
                cells = json.loads(extra or "{}")
                yield row + [convert(cells.get(name), kind) for name, kind in own.items()]

    return Table(columns, rows()), kinds + list(own.values())


def _own_columns(connection: Connection, runs: Sequence[RunRecord]) -> dict[str, type]:
    seen: dict[str, set[type]] = {}
    query = select(items.c.extra).where(items.c.run_id.in_([run.id for run in runs]))
    for extra in connection.scalars(query.order_by(items.c.id).execution_options(yield_per=1000)):
        for name, value in json.loads(extra or "{}").items():
            seen.setdefault(name, set()).add(_kind(value))
    return {
        name: float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
        for name, kinds in seen.items()
    }


def _kind(value: Any) -> type:
    if isinstance(value, bool):
        return bool
    number = _NUMBER.fullmatch(str(value))
    return str if not number else float if number[1] else int
