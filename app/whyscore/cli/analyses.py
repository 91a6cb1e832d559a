"""A command for each study, `properties` and `report`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whyscore.cli import options, output
from whyscore.cli.reading import open_run
from whyscore.errors import UsageError, require
from whyscore.exports.replacing import check_free
from whyscore.log import log
from whyscore.settings.fields import Settings, load_settings
from whyscore.studies.base.figure_files import FigureFiles
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES
from whyscore.wording import BELIEF

if TYPE_CHECKING:
    from whyscore.engine.estimate import Estimate
    from whyscore.studies.base.result import Result

_FILE = click.Path(dir_okay=False, path_type=Path)


def _figure_options(command: Any) -> Any:
    for name, field in reversed(FigureFiles.model_fields.items()):
        command = options.from_field(name, field)(command)
    return command


def _figure_files(flags: dict[str, Any], *, saves_anyway: bool = False) -> FigureFiles:
    """Take its own flags out of `flags`."""
    given = {name: flags.pop(name) for name in FigureFiles.model_fields}
    if (given["format"] or given["width"]) and not (given["plots"] or saves_anyway):
        raise UsageError("--format and --width are for saved figures. Add --plots FOLDER.")
    flags["overwrite"] = given["overwrite"]  # for the sheets that an analysis writes
    return FigureFiles.of(given)


def _command(entry: type[Study]) -> click.Command:
    def command(as_json: bool, plot: Path | None = None, **flags: Any) -> None:
        from whyscore.studies.base.result import Result
        from whyscore.studies.running import run_study

        if plot and plot.suffix.lower() not in (".svg", ".pdf", ".png"):
            raise UsageError("--plot names an .svg, .pdf or .png file.")
        files = _figure_files(flags, saves_anyway=bool(entry.plot))
        given = {name: flags.pop(name) for name in entry.model_fields}
        study = entry.of(given)
        if entry.plot and not (plot or files.plots):
            plot = Path(f"{Path(given['file']).stem}-{entry.plot}.{files.format}")
        if plot and not (flags["dry_run"] or given.get("export")):
            check_free(plot, files.overwrite)  # before anything is stored or paid for
        result = run_study(study, settings := load_settings(**flags))
        _print(result, as_json, settings)
        if isinstance(result, Result) and (files.plots or plot):
            from whyscore.studies.base.plots import draw_all

            files.save(figures := draw_all(result.plots()))
            if plot and entry.plot in figures:
                files.write_figure(plot, figures[entry.plot])

    plot_help = f"An .svg, .pdf or .png file. Default: FILE's stem and -{entry.plot}.svg."
    decorators: list[Any] = [
        click.argument("run", metavar=entry.run_argument)
        if entry.run_argument
        else click.option("--run", metavar="NAME", help=entry.run_help),
        *(options.from_field(name, field) for name, field in entry.model_fields.items()),
        *[click.option("--plot", type=_FILE, metavar="FILE", help=plot_help)] * bool(entry.plot),
        _figure_options,
        options.as_json,
        options.settings(*entry.settings),
    ]
    for decorate in reversed(decorators):
        decorate(command)
    return click.command(entry.name, help=entry.__doc__)(command)


def _print(result: "Result | Estimate | str", as_json: bool, settings: Settings) -> None:
    from whyscore.cli.summary import print_estimate
    from whyscore.runs.results import Results
    from whyscore.studies.base.layout import Command, Grid
    from whyscore.studies.base.result import Result, as_data

    if isinstance(result, str) and as_json:  # It only wrote a file, or queued its work.
        if result:
            log.info("no_result", message=result)
        output.print_json(None)
    elif isinstance(result, str):
        output.paragraph(result)
    elif as_json:
        output.print_json(as_data(result))
    elif not isinstance(result, Result):
        print_estimate(result, settings.max_cost)
    else:
        for part in (each for each in result.lay_out() if not getattr(each, "anchor", "")):
            if isinstance(part, Command):
                output.paragraph(part.lead_in + "\n")
                # Wrapped, it could not be pasted.
                output.say(output.command(Results(settings.db), *shlex.split(part.line)[1:]))
            elif isinstance(part, Grid):
                output.say(part.title, bold=True)
                output.table(part.columns, part.rows, wrap=True)
            else:
                output.paragraph(part)
            output.say()
        output.say(BELIEF, dim=True)


@click.command()
@click.option("--run", metavar="NAME", help="Needed if the database has several runs.")
@click.option("--output", "-o", "path", type=_FILE, required=True, metavar="FILE.html")
@_figure_options
@options.settings()
def report(run: str | None, path: Path, **flags: Any) -> None:
    """Write one HTML file that opens offline."""
    from whyscore.report import write_report

    files = _figure_files(flags)
    results, run = open_run(run, flags)
    write_report(results.database, run, path, files)


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--output", "-o", "folder", type=Path, required=True, metavar="FOLDER")
@click.option(
    "--format", type=click.Choice(["csv", "parquet"]), default="csv", help="Default: csv."
)
@options.settings("column", "encoding", "join", "cif_timeout", "overwrite", "dry_run")
def properties(inputs: tuple[Path, ...], folder: Path, format: str, **flags: Any) -> int:
    """Write the tables that conditions read, for some formulas or structures."""
    require("analysis")
    from whyscore.properties.files import write_properties

    return 3 * bool(write_properties(inputs, folder, format, load_settings(**flags)))


COMMANDS = [*map(_command, STUDIES.values()), properties, report]
