"""A command for each entry of the registry of analyses, and `report`."""

import shlex
from pathlib import Path
from typing import Any

import click

from whyscore.api import ANALYSES, FigureFiles, Settings, load_settings
from whyscore.cli import options, output
from whyscore.cli.reading import open_run
from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.wording import BELIEF, flag_name

_FILE = click.Path(dir_okay=False, path_type=Path)


def _figure_options(command: Any) -> Any:
    for name, field in reversed(FigureFiles.model_fields.items()):
        command = options.from_field(name, field)(command)
    return command


def _figure_files(flags: dict[str, Any], *, saves_anyway: bool = False) -> FigureFiles:
    """Takes its own flags out of `flags`."""
    given = {name: flags.pop(name) for name in FigureFiles.model_fields}
    if (given["format"] or given["width"]) and not (given["plots"] or saves_anyway):
        raise UsageError("--format and --width are for saved figures. Add --plots FOLDER.")
    flags["overwrite"] = given["overwrite"]  # for the sheets that an analysis writes
    return FigureFiles.of(given, flag_name)


def _command(kind: str) -> click.Command:
    entry = ANALYSES[kind]

    def command(as_json: bool, plot: Path | None = None, **flags: Any) -> None:
        from whyscore.api import analyses

        if plot and plot.suffix.lower() not in (".svg", ".pdf", ".png"):
            raise UsageError("--plot names an .svg, .pdf or .png file.")
        files = _figure_files(flags, saves_anyway=bool(entry.plot))
        given = {name: flags.pop(name) for name in entry.fields}
        result = analyses.analyze(kind, settings := load_settings(**flags), given, flag_name)
        _print(result, as_json, settings)
        if not isinstance(result, str) and not hasattr(result, "as_dict"):
            if files.plots:
                files.save(result.figures)
            if entry.plot and (plot or not files.plots) and entry.plot in result.figures:
                usual = Path(f"{Path(given['file']).stem}-{entry.plot}.{files.format}")
                files.write_figure(plot or usual, result.figures[entry.plot])

    plot_help = f"An .svg, .pdf or .png file. Default: FILE's stem and -{entry.plot}.svg."
    decorators: list[Any] = [
        click.argument("run", metavar=entry.run_argument)
        if entry.run_argument
        else click.option("--run", metavar="NAME", help=entry.run_help),
        *(options.from_field(name, field) for name, field in entry.fields.items()),
        *[click.option("--plot", type=_FILE, metavar="FILE", help=plot_help)] * bool(entry.plot),
        _figure_options,
        options.as_json,
        options.settings(*entry.settings),
    ]
    for decorate in reversed(decorators):
        decorate(command)
    return click.command(kind, help=entry.help)(command)


def _print(result: Any, as_json: bool, settings: Settings) -> None:
    from whyscore.api.analyses import layout_of
    from whyscore.api.results import Results

    is_estimate = hasattr(result, "as_dict")
    if isinstance(result, str) and as_json:  # It only wrote a file, or queued its work.
        if result:
            log.info("no_result", message=result)
        output.print_json(None)
    elif isinstance(result, str):
        output.paragraph(result)
    elif as_json:
        output.print_json(result.as_dict() if is_estimate else result.to_dict())
    elif is_estimate:
        from whyscore.cli.summary import print_estimate

        print_estimate(result, settings.max_cost)
    else:
        for part in layout_of(result):
            if getattr(part, "is_command", False):  # Wrapped, it could not be pasted.
                output.say(output.command(Results(settings.db), *shlex.split(str(part))[1:]))
            elif isinstance(part, str):
                output.paragraph(part)
            else:
                output.say(part.title, bold=True)
                output.table(part.columns, part.rows, wrap=True)
            output.say()
        output.say(BELIEF, dim=True)


@click.command()
@click.option("--run", metavar="NAME", help="Needed if the database has several runs.")
@click.option("--output", "-o", "path", type=_FILE, required=True, metavar="FILE.html")
@_figure_options
@options.settings()
def report(run: str | None, path: Path, **flags: Any) -> None:
    """Write one HTML file that opens offline."""
    from whyscore.api import analyses

    files = _figure_files(flags)
    results, run = open_run(run, flags)
    analyses.write_report(results.database, run, path, files)


COMMANDS = [*map(_command, ANALYSES), report]
