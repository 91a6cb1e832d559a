"""What `import whyscore` offers."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import anyio.to_thread

from whyscore.defaults import COLUMN_MM
from whyscore.engine.estimate import Estimate
from whyscore.errors import UsageError, WhyscoreError, require
from whyscore.exports import files
from whyscore.inputs.records import MOST_COLUMNS, TOO_WIDE, bad, with_index
from whyscore.log import style
from whyscore.phrases import worded
from whyscore.report import write_report
from whyscore.runs.editing import delete_run, rename_run
from whyscore.runs.importing import Rows
from whyscore.runs.plan import plan
from whyscore.runs.running import LocalRun
from whyscore.settings.fields import load_settings
from whyscore.store import queries
from whyscore.store.database import Database
from whyscore.store.queries import Level
from whyscore.store.runs import get_run
from whyscore.store.status import statuses
from whyscore.store.user_queries import user_query
from whyscore.studies.base.figure_files import FigureFiles
from whyscore.studies.base.layout import Grid, as_html
from whyscore.studies.base.result import Result
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES, all_tasks
from whyscore.studies.running import run_study
from whyscore.wording import dollars

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]
Input = Union[PathLike, Iterable[PathLike], Iterable[Mapping[str, Any]], "DataFrame", None]


@contextmanager
def _in_python() -> Iterator[None]:
    """Errors and warnings name arguments, and not flags."""
    before, style.face = style.face, "python"
    try:
        yield
    except WhyscoreError as error:
        error.args = (worded(str(error), "python"),)
        raise
    finally:
        style.face = before


class Run:
    """A run in a database. Get one from `score` or `load`. It holds no connection open.

    Each analysis is a method under its command's name, such as `run.summary(precision=0.1)`.
    """

    if TYPE_CHECKING:  # The methods are made from the registry, below.

        def __getattr__(self, kind: str) -> Callable[..., Any]: ...

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self.name = name

    def __repr__(self) -> str:
        return f"<whyscore.Run {self.name!r} in {self._database.label}>"

    def _repr_html_(self) -> str:
        status = statuses(self._database, self.name)[0]
        cells = {name: getattr(status, name) for name in ("state", "model", "judge_model")}
        for name in ("items", "scored", "failed", "pending", "calls"):
            cells[name] = f"{getattr(status, name):,}"
        row = [*cells.values(), dollars(status.cost_usd)]
        table = Grid(f"Run {self.name} in {self._database.label}", [*cells, "cost"], [row])
        said = (worded(each, "python") for each in (status.stop_message, *status.warnings) if each)
        methods = ", ".join(f"{kind}()" for kind in (*STUDIES, "report", "to_dataframe"))
        return as_html([table, *said, f"Next: {methods}."])

    def status(self) -> dict[str, Any]:
        """Give what `whyscore status RUN --json` prints."""
        return asdict(statuses(self._database, self.name)[0])

    @_in_python()
    def rows(self, level: str = "claims") -> list[dict[str, Any]]:
        """Give its claims or explanations, in the input's order, or its rows of a view."""
        with self._database.read() as connection:
            table = queries.view_rows(connection, level, self.name)
            return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    @_in_python()
    def to_dataframe(self, level: str = "claims") -> "DataFrame":
        """Give the same rows as `rows`, in a DataFrame. Needs pandas."""
        with self._database.read() as connection:
            return _frame(queries.view_rows(connection, level, self.name))

    @_in_python()
    def export(self, path: PathLike, level: Level = "claims", *, overwrite: bool = False) -> None:
        """Write the rows to a .csv, .jsonl, .parquet or .xlsx file.

        A .db file gets this run alone, with its calls and findings.
        """
        files.export(self._database, Path(path), self.name, level, overwrite=overwrite)

    @_in_python()
    def report(
        self,
        path: PathLike,
        plots: PathLike | None = None,
        *,
        format: str = "svg",
        width: float = COLUMN_MM,
        overwrite: bool = False,
    ) -> None:
        """Write one HTML file that opens offline.

        The folder `plots` gets each figure, as svg, pdf or png, `width` millimetres wide.
        """
        given = {"plots": plots or None, "format": format, "width": width, "overwrite": overwrite}
        write_report(self._database, self.name, Path(path), FigureFiles.of(given))

    @_in_python()
    def rename(self, name: str) -> None:
        """Give the run another name."""
        rename_run(self._database, self.name, name)
        self.name = name

    @_in_python()
    def delete(self) -> None:
        """Delete the run, with its labels and findings. Its calls stay in the cache."""
        delete_run(self._database, self.name)

    def _as_names(self, other: Any) -> Any:
        """Give an argument, with the name of each run in place of the run."""
        if isinstance(other, list | tuple):
            return [self._as_names(each) for each in other]
        if not isinstance(other, Run):
            return other
        if other._database.address != self._database.address:
            raise UsageError(f"{other!r} is not in this run's database, {self._database.label}.")
        return other.name


@_in_python()
def _study(entry: type[Study], given: dict[str, Any], flags: dict[str, Any]) -> Any:
    result = run_study(entry.of(given), load_settings(**flags))
    if isinstance(result, Result):
        from whyscore.studies.base.shown import AnalysisResult

        return AnalysisResult(result)
    return asdict(result) if isinstance(result, Estimate) else worded(result, "python") or None


def _method(entry: type[Study]) -> Callable[..., Any]:
    """Give an analysis as a method of `Run`, with a signature and a docstring for `help`."""
    kind, made = entry.name, inspect.Parameter
    parameters = [made("self", made.POSITIONAL_OR_KEYWORD)] + [
        made(name, made.POSITIONAL_OR_KEYWORD, default=made.empty if f.is_required() else f.default)
        for name, f in sorted(
            entry.model_fields.items(), key=lambda pair: not pair[1].is_required()
        )
    ]
    more = [made("settings", made.VAR_KEYWORD)] if entry.works else []
    signature = inspect.Signature(parameters + more)

    def method(self: Run, *args: Any, **named: Any) -> Any:
        if entry.run_argument and len(args) > 1 and all(isinstance(a, Run | str) for a in args):
            args = (list(args),)
        given = signature.bind(self, *args, **named).arguments
        if own := {"db", "run"} & (flags := given.get("settings", {})).keys():
            raise UsageError(f"A method of a run takes no {min(own)}=. Use whyscore.load.")
        given = {n: self._as_names(given.get(n)) for n in entry.model_fields}
        return _study(entry, given, flags | {"db": self._database.address, "run": self.name})

    lines = [f"{name}: {field.description}" for name, field in entry.model_fields.items()]
    lines += [f"settings: the other flags of `whyscore {kind}`, with underscores."] * len(more)
    gives = "The result has `to_dict()`, `tables`, `figures` and `save_figures(folder)`."
    method.__doc__ = "\n\n".join([inspect.getdoc(entry) or "", "\n".join(lines), gives])
    method.__name__, method.__qualname__ = kind, f"Run.{kind}"
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


for _name, _entry in STUDIES.items():
    setattr(Run, _name, _method(_entry))


def evidence(
    rules: PathLike, reference: PathLike | Iterable[PathLike] = (), **settings: Any
) -> Any:
    """Test a file of rules against labelled data, in a run that is named after the file.

    Settings are the other flags of `whyscore evidence`, with underscores. The result is as that
    of `Run.evidence`.
    """
    entry, given = STUDIES["evidence"], {"rules": rules, "reference": reference}
    given |= {name: settings.pop(name) for name in entry.model_fields.keys() & settings.keys()}
    return _study(entry, given, settings)


@_in_python()
def write_properties(
    source: PathLike | Iterable[PathLike], output: PathLike, format: str = "csv", **settings: Any
) -> None:
    """Write the tables that conditions read into a folder, as `whyscore properties` does."""
    require("analysis")
    from whyscore.properties import files as tables

    tables.write_properties(_split(source)[0], Path(output), format, load_settings(**settings))


@_in_python()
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
    """Do what `score` does, under asyncio. If cancelled, it commits the calls in flight."""
    with _in_python(), ExitStack() as stack:
        run, work = await anyio.to_thread.run_sync(_begin, stack, source, settings)
        if work:
            await work.wait_async()
            work.raise_if_cut_short()
    return run


@_in_python()
def estimate(source: Input = None, **settings: Any) -> dict[str, Any]:
    """Give what `score` would take, as `--dry-run --json` prints it. Sends and writes nothing."""
    with plan(
        *_split(source), load_settings(**settings | {"dry_run": True}), all_tasks()
    ) as planned:
        return asdict(planned.preview)


@_in_python()
def load(run: str | None = None, *, db: PathLike | None = None) -> Run:
    """Give a stored run. Without a name, the only one."""
    settings = load_settings(db=db)
    database = Database(settings.db).open()
    with database.read() as connection:
        return Run(database, get_run(connection, run or settings.run).name)


@_in_python()
def sql(query: str, *, db: PathLike | None = None) -> "DataFrame":
    """Run one read-only query, as `whyscore sql` does. Needs pandas."""
    with user_query(Database(load_settings(db=db).db).open(), query) as table:
        return _frame(table)


def _frame(table: queries.Table) -> "DataFrame":
    import pandas

    rows = map(tuple, table.rows)
    return pandas.DataFrame.from_records(rows, columns=table.columns, coerce_float=True)


def _begin(stack: ExitStack, source: Input, flags: dict[str, Any]) -> tuple[Run, LocalRun | None]:
    settings = load_settings(**flags)
    if settings.dry_run:
        raise UsageError("For a dry run, call whyscore.estimate with the same arguments.")
    planned = stack.enter_context(plan(*_split(source), settings, all_tasks()))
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
