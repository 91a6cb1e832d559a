"""Running an entry of the registry, and writing the report. Pandas loads only when one is run."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ValidationError

from whyscore.analysis.registry import ANALYSES
from whyscore.errors import NotFoundError, UsageError, require
from whyscore.exports.files import replacing
from whyscore.log import log
from whyscore.settings.fields import Settings
from whyscore.store.database import Database


def address_of(database: Database) -> str:
    """It still names the same file after the working folder has changed."""
    return str(database.path or database.url.render_as_string(hide_password=False))


def checked(
    model: type[BaseModel], given: Mapping[str, Any], spell: Callable[[str], str] = str
) -> dict[str, Any]:
    """With the defaults filled in. `spell` gives a parameter's name as the user typed it."""
    try:
        return dict(model(**{name: value for name, value in given.items() if value is not None}))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].lower()
        if problem["type"] == "extra_forbidden":
            cause = f"no such parameter here. It takes {', '.join(model.model_fields) or 'none'}"
        raise UsageError(f"{spell(str(problem['loc'][0]))}: {cause}.") from None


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


def calibrate_or_export(settings: Settings, file: Path, export: int | None, fit: bool) -> Any:
    from whyscore.api import calibrating

    if not export:
        # It gives None while workers have the calls, and has then logged what to do next.
        return calibrating.calibrate(file, settings, fit=fit) or ""
    written = calibrating.export_rules(file, settings, export)
    return f"Wrote {written:,} rules to {file}. Label each true or false, then add --fit."


def write_report(
    database: Database, run: str | None, path: Path, plots: Path | None = None
) -> None:
    """`plots` is a folder that gets each figure as SVG."""
    require("analysis")
    from whyscore.analysis.report.page import build_report

    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the report is an .html file.")
    with database.read() as connection:
        html, drawn = build_report(connection, run)
    _write(path, html)
    if plots:
        with suppress(OSError):  # Writing into it then says what is wrong.
            plots.mkdir(parents=True)
        for name, svg in drawn.items():
            _write(plots / f"{name}.svg", svg)


def write_figure(path: Path, figure: Any) -> None:
    from whyscore.analysis.plots import as_svg

    _write(path, as_svg(figure))


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
    log.info("wrote", message=f"Wrote {path}.")
