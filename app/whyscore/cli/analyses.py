"""A command for each entry of the registry of analyses, and `report`."""

from pathlib import Path
from typing import Any

import click

from whyscore.api import ANALYSES, load_settings
from whyscore.cli import options, output
from whyscore.cli.reading import open_run
from whyscore.errors import UsageError
from whyscore.wording import BELIEF, flag_name

_FILE = click.Path(dir_okay=False, path_type=Path)


def _command(kind: str) -> click.Command:
    entry = ANALYSES[kind]

    def command(as_json: bool, plot: Path | None = None, **flags: Any) -> None:
        from whyscore.api import analyses

        if plot and plot.suffix.lower() != ".svg":
            raise UsageError("--plot names an .svg file.")
        given = {name: flags.pop(name) for name in entry.fields}
        result = analyses.analyze(kind, settings := load_settings(**flags), given, flag_name)
        _print(result, as_json, settings.max_cost)
        if entry.plot and (figure := getattr(result, "figures", {}).get(entry.plot)):
            usual = Path(f"{Path(given['file']).stem}-{entry.plot}.svg")
            analyses.write_figure(plot or usual, figure)

    plot_help = f"Default: FILE's stem and -{entry.plot}.svg."
    decorators: list[Any] = [
        click.argument("run", metavar=entry.run_argument)
        if entry.run_argument
        else click.option("--run", metavar="NAME", help=entry.run_help),
        *(options.from_field(name, field) for name, field in entry.fields.items()),
        *[click.option("--plot", type=_FILE, metavar="FILE.svg", help=plot_help)]
        * bool(entry.plot),
        options.as_json,
        options.settings(*entry.settings),
    ]
    for decorate in reversed(decorators):
        decorate(command)
    return click.command(kind, help=entry.help)(command)


def _print(result: Any, as_json: bool, ceiling: float | None) -> None:
    is_estimate = hasattr(result, "as_dict")
    if isinstance(result, str):
        output.paragraph(result)
    elif as_json:
        output.print_json(result.as_dict() if is_estimate else result.to_dict())
    elif is_estimate:
        from whyscore.cli.summary import print_estimate

        print_estimate(result, ceiling)
    else:
        for part in result.layout:
            if isinstance(part, str):
                output.paragraph(part)
            else:
                output.say(part.title, bold=True)
                output.table(part.columns, part.rows, wrap=True)
            output.say()
        output.say(BELIEF, dim=True)


@click.command()
@click.option("--run", metavar="NAME", help="Needed if the database has several runs.")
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
    from whyscore.api.analyses import write_report

    results, run = open_run(run, flags)
    write_report(results.database, run, path, plots)


COMMANDS = [*map(_command, ANALYSES), report]
