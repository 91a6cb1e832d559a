"""Running an entry of the registry, and writing the report. Pandas loads only when one is run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from whyscore.analysis.figure_files import FigureFiles
from whyscore.analysis.layout import Layout
from whyscore.analysis.parameters import checked
from whyscore.analysis.registry import ANALYSES
from whyscore.errors import NotFoundError, UsageError, require
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.previews import previewed

if TYPE_CHECKING:
    from whyscore.analysis.result import AnalysisResult


def address_of(database: Database) -> str:
    """It still names the same file after the working folder has changed."""
    return str(database.path or database.url.render_as_string(hide_password=False))


def analyze(
    kind: str, settings: Settings, given: Mapping[str, Any], spell: Callable[[str], str] = str
) -> Any:
    """Do the work that comes first, if any. Gives an `AnalysisResult`, a message or an estimate."""
    module = (entry := ANALYSES[kind]).load()
    from whyscore.analysis.result import AnalysisResult

    first, parameters = (
        checked(model, {name: given.get(name) for name in model.model_fields}, spell)
        for model in (entry.first_parameters, entry.parameters)
    )
    if entry.first and settings.dry_run:
        with previewed(Database(settings.db)) as database:
            return resolve_name(entry.first)(settings.but(db=address_of(database)), **first)
    if entry.first and (done := resolve_name(entry.first)(settings, **first)) is not None:
        return AnalysisResult(module, done) if isinstance(done, dict) else done
    return AnalysisResult(
        module, *read(Database(settings.db).open(), settings.run, kind, parameters)
    )


def read(
    database: Database, run: str | None, kind: str, parameters: Mapping[str, Any]
) -> tuple[dict[str, Any], Any]:
    """The result from what is stored, and the run's `Study`. It writes and pays nothing."""
    module = (entry := ANALYSES[kind]).load()
    from whyscore.analysis.study import load_study

    with database.read() as connection:
        study = load_study(connection, run, *entry.texts)
        if (result := module.analyze(study, **parameters)) is None:
            raise NotFoundError(entry.not_run, code="not_run", analysis=kind)
    return result, study


def layout_of(result: "AnalysisResult") -> Layout:
    """Its paragraphs and tables, for the command line. Their form is not public."""
    return result._layout


def write_report(
    database: Database, run: str | None, path: Path, files: FigureFiles | None = None
) -> None:
    require("analysis")
    from whyscore.analysis.report.page import build_report

    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the report is an .html file.")
    files = files or FigureFiles.of({})
    with database.read() as connection:
        html, drawn = build_report(connection, run)
    files.write(path, html.encode())
    files.save(drawn)
