"""Commands that answer the method's open questions."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whyscore.api import load_settings
from whyscore.cli import options, output
from whyscore.cli.reading import open_run
from whyscore.defaults import ALPHA, PRECISION
from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.wording import BELIEF

if TYPE_CHECKING:
    from whyscore.analysis.layout import Layout, Result
    from whyscore.analysis.study import Study

_FILE = click.Path(dir_okay=False, path_type=Path)
_JUDGE_SETTINGS = ("models", "speed", "money", "recipe", "top_logprobs", "judge", "samples")


def _top(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--top",
        type=click.IntRange(0),
        default=default,
        metavar="N",
        help=f"Rows to list. Default: {default}.",
    )


def _share(flag: str, default: float, help: str) -> Callable[[Any], Any]:
    def check(context: click.Context, parameter: click.Parameter, value: float) -> float:
        if not 0 < value < 1:  # click's own range lets NaN pass
            raise click.BadParameter("must be between 0 and 1")
        return value

    help += f" Default: {default}."
    return click.option(flag, default=default, callback=check, metavar="X", help=help)


def _study(run: str | None, flags: dict[str, Any], *texts: str) -> "Study":
    from whyscore.analysis.study import load_study

    results, run = open_run(run, flags)
    database = results.database
    with database.read() as connection:
        return load_study(connection, run, *texts)


def _print(result: "Result", lay_out: Callable[["Result"], "Layout"], as_json: bool) -> None:
    if as_json:
        output.print_json(result)
        return
    for part in lay_out(result):
        if isinstance(part, str):
            output.paragraph(part)
        else:
            output.say(part.title, bold=True)
            output.table(part.columns, part.rows, wrap=True)
        output.say()
    output.say(BELIEF, dim=True)


def _write(path: Path, text: str) -> None:
    from whyscore.exports.files import replacing

    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
    log.info("wrote", message=f"Wrote {path}.")


@click.command()
@options.one_run
@_share("--precision", PRECISION, "The margin to plan for.")
@options.as_json
@options.settings()
def summary(run: str | None, precision: float, as_json: bool, **flags: Any) -> None:
    """Run-level figures with intervals, and how many more items each cell needs."""
    from whyscore.analysis.summary import lay_out, summarize

    _print(summarize(_study(run, flags), max(precision, 1e-6)), lay_out, as_json)


@click.command()
@options.one_run
@_share("--alpha", ALPHA, "The share of hidden positives among U.")
@options.as_json
@options.settings()
def aggregates(run: str | None, alpha: float, as_json: bool, **flags: Any) -> None:
    """The five aggregates side by side."""
    from whyscore.analysis.aggregates import compare_aggregates, lay_out

    _print(compare_aggregates(_study(run, flags), alpha), lay_out, as_json)


@click.command()
@options.one_run
@click.option(
    "--count",
    type=click.IntRange(1, 500),
    metavar="N",
    help="Themes to look for. Default: as many as stand apart.",
)
@options.as_json
@options.settings()
def themes(run: str | None, count: int | None, as_json: bool, **flags: Any) -> None:
    """Group the rules by topic, and store the groups as the view claim_themes."""
    from whyscore.analysis.themes import find_themes, lay_out

    results, run = open_run(run, flags)
    _print(find_themes(results.database, run, count), lay_out, as_json)


@click.command()
@options.one_run
@_top(20)
@options.as_json
@options.settings()
def errors(run: str | None, top: int, as_json: bool, **flags: Any) -> None:
    """Test whether wrong predictions have weaker reasons."""
    from whyscore.analysis import wrong_predictions

    _print(wrong_predictions.errors(_study(run, flags), top), wrong_predictions.lay_out, as_json)


@click.command()
@click.argument("a")
@click.argument("b")
@_top(10)
@options.as_json
@options.settings()
def compare(a: str, b: str, top: int, as_json: bool, **flags: Any) -> None:
    """How far two runs agree: another judge, recipe or draw."""
    from whyscore.analysis import comparison

    first, second = (_study(run, flags, "claim", "rule", "negation") for run in (a, b))
    _print(comparison.compare(first, second, top), comparison.lay_out, as_json)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--run", metavar="NAME", help="Check this run's judge. Default: the only run's.")
@click.option(
    "--export",
    type=click.IntRange(1),
    metavar="N",
    help="Write N of the run's rules to FILE, for an expert to label.",
)
@click.option(
    "--fit", is_flag=True, help="Fit a map on the run's labelled rules, and fill p_calibrated."
)
@click.option(
    "--plot", type=_FILE, metavar="FILE.svg", help="Default: FILE's stem and -reliability.svg."
)
@options.as_json
@options.settings(*_JUDGE_SETTINGS, "limit", "sample", "column", "encoding", "yes", "offline")
def calibrate(
    file: Path, export: int | None, fit: bool, plot: Path | None, as_json: bool, **flags: Any
) -> None:
    """Check the judge on a file with the columns statement and label."""
    from whyscore.analysis import calibration, plots
    from whyscore.api import calibrating

    settings = load_settings(**flags)
    if plot and plot.suffix.lower() != ".svg":
        raise UsageError("--plot names an .svg file.")
    if export:
        written = calibrating.export_rules(file, settings, export)
        output.say(f"Wrote {written:,} rules to {file}. Label each true or false, then add --fit.")
        return
    result = calibrating.calibrate(file, settings, fit=fit)
    _print(result, calibration.lay_out, as_json)
    if svg := plots.reliability(result):
        _write(plot or Path(f"{file.stem}-reliability.svg"), svg)


@click.command()
@options.one_run
@click.option("--output", "-o", "path", type=_FILE, required=True, metavar="FILE.html")
@click.option(
    "--plots",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also save each plot there as SVG.",
)
@options.settings()
def report(run: str | None, path: Path, plots: Path | None, **flags: Any) -> None:
    """Write one HTML file that opens offline."""
    from whyscore.analysis.report.page import build_report

    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError("--output names an .html file.")
    results, run = open_run(run, flags)
    database = results.database
    with database.read() as connection:
        built = build_report(connection, run)
    _write(path, built.html)
    if plots:
        with suppress(OSError):  # Writing into it then says what is wrong.
            plots.mkdir(parents=True)
        for name, svg in built.plots.items():
            _write(plots / f"{name}.svg", svg)


COMMANDS = [summary, aggregates, themes, errors, compare, calibrate, report]
