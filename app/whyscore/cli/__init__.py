"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import signal
import sys

import click

from whyscore.cli import analyses, reading, scoring, serving
from whyscore.errors import WhyscoreError
from whyscore.log import log


@click.group(
    commands=[*scoring.COMMANDS, *reading.COMMANDS, *analyses.COMMANDS, *serving.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="whyscore")
def whyscore() -> None:
    """Score how far a language model believes the rules behind its explanations.

    A setting comes from its flag, then WHYSCORE_*, then whyscore.toml.
    """


def main() -> None:
    # A scheduler's SIGTERM is a Ctrl-C. So is SIGINT in a job that a shell started with &.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(whyscore(prog_name="whyscore", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except WhyscoreError as error:
        log.error("error", message=str(error))
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(scoring.INTERRUPTED)
