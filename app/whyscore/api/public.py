"""What `import whyscore` offers."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import anyio.to_thread

from whyscore.api.importing import Rows
from whyscore.api.planning import plan
from whyscore.api.running import LocalRun
from whyscore.errors import UsageError, WhyscoreError
from whyscore.exports import files
from whyscore.inputs.records import MOST_COLUMNS, TOO_WIDE, bad, with_index
from whyscore.log import style
from whyscore.settings.arguments import as_arguments
from whyscore.settings.fields import load_settings
from whyscore.store import queries
from whyscore.store.database import Database
from whyscore.store.queries import Level
from whyscore.store.runs import get_run
from whyscore.store.status import statuses

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]
Input = Union[PathLike, Iterable[PathLike], Iterable[Mapping[str, Any]], "DataFrame", None]


@contextmanager
def in_python() -> Iterator[None]:
    """Errors and warnings name arguments, and not flags."""
    before, style.respell = style.respell, as_arguments
    try:
        yield
    except WhyscoreError as error:
        error.args = (as_arguments(str(error)),)
        raise
    finally:
        style.respell = before


class Run:
    """A run in a database. Get one from `score` or `load`. It holds no connection open."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self.name = name

    def __repr__(self) -> str:
        return f"<whyscore.Run {self.name!r} in {self._database.label}>"

    def status(self) -> dict[str, Any]:
        """What `whyscore status RUN --json` prints."""
        return asdict(statuses(self._database, self.name)[0])

    def rows(self, level: Level = "claims") -> list[dict[str, Any]]:
        """Its rows of `claim_scores` or `explanation_scores`, in the order of the input."""
        with self._database.read() as connection:
            table = queries.run_rows(connection, level, self.name)
            return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    def to_dataframe(self, level: Level = "claims") -> "DataFrame":
        """The same rows. Needs pandas."""
        import pandas

        with self._database.read() as connection:
            table = queries.run_rows(connection, level, self.name)
            return pandas.DataFrame.from_records(map(tuple, table.rows), columns=table.columns)

    @in_python()
    def export(self, path: PathLike, level: Level = "claims") -> None:
        """Write the rows to a .csv, .jsonl, .parquet or .xlsx file."""
        files.export(self._database, Path(path), self.name, level)


@in_python()
def score(source: Input = None, **settings: Any) -> Run:
    """Import and score a path, several paths, dicts or a DataFrame. The same call again resumes.

    Settings are the flags of `whyscore score`, with underscores. Without a source, the run named
    by `run` is resumed. Raises `UsageError` before anything is sent, or `StoppedError` if the run
    stops early. Rows that fail raise nothing: see their `status` and `reason`.
    """
    with ExitStack() as stack:
        run, work = _begin(stack, source, settings)
        if work:
            work.wait()
            work.raise_if_cut_short()
    return run


async def ascore(source: Input = None, **settings: Any) -> Run:
    """`score` for asyncio. If it is cancelled, the calls in flight are committed first."""
    with in_python(), ExitStack() as stack:
        run, work = await anyio.to_thread.run_sync(_begin, stack, source, settings)
        if work:
            await work.wait_async()
            work.raise_if_cut_short()
    return run


@in_python()
def estimate(source: Input = None, **settings: Any) -> dict[str, Any]:
    """What `score` would take, as `--dry-run --json` prints it. Sends and writes nothing."""
    with plan(*_split(source), load_settings(**settings | {"dry_run": True})) as planned:
        return planned.estimate.as_dict()


@in_python()
def load(run: str | None = None, *, db: PathLike | None = None) -> Run:
    """A stored run. Without a name, the only one."""
    settings = load_settings(db=db)
    database = Database(settings.db).open()
    with database.read() as connection:
        return Run(database, get_run(connection, run or settings.run).name)


def _begin(stack: ExitStack, source: Input, flags: dict[str, Any]) -> tuple[Run, LocalRun | None]:
    settings = load_settings(**flags)
    if settings.dry_run:
        raise UsageError("For a dry run, call whyscore.estimate with the same arguments.")
    planned = stack.enter_context(plan(*_split(source), settings))
    return Run(planned.database, planned.name), planned.begin()


def _split(source: Any) -> tuple[list[Path], Rows | None]:
    if source is None:
        return [], None
    if isinstance(source, str | os.PathLike):
        return [Path(source)], None
    if hasattr(source, "itertuples"):
        return [], _frame_rows(source)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise UsageError(
            "The source is a path, several paths, an iterable of dicts or a DataFrame."
        )
    rest = iter(source)
    if (first := next(rest, None)) is None:
        raise UsageError("The source has no rows.")
    if isinstance(first, str | os.PathLike):
        return [Path(path) for path in chain([first], rest)], None
    return [], chain([first], rest)


def _frame_rows(frame: "DataFrame") -> Iterator[dict[Any, Any]]:
    if len(frame.columns) > MOST_COLUMNS:
        raise bad("rows", None, TOO_WIDE)
    if any(frame.index.names):  # a named index is a column, often the id
        frame = frame.reset_index(allow_duplicates=True)
    if frame.columns.has_duplicates:
        raise UsageError(f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}.")
    has_ids = frame.index.inferred_type == "string"
    for label, *row in frame.itertuples(name=None):
        cells = dict(zip(frame.columns, row, strict=True))
        yield with_index(cells, label, is_id=True) if has_ids else cells
