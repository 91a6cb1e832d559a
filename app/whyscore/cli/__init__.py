"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys

import click

from whyscore.cli import analyses, editing, reading, scoring, serving, streams
from whyscore.errors import WhyscoreError
from whyscore.log import log
from whyscore.signals import interrupt_on_signals


@click.group(
    commands=[
        *scoring.COMMANDS,
        *reading.COMMANDS,
        editing.runs,
        *analyses.COMMANDS,
        *serving.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="whyscore")
def whyscore() -> None:
    """Score how far a language model believes the rules behind its explanations.

    A setting comes from its flag, then WHYSCORE_*, then whyscore.toml.
    """
    if click.get_current_context().invoked_subcommand in ("score", "resume", "serve", "worker"):
        streams.do_without_reader()


def main() -> None:
    interrupt_on_signals()
    with streams.guarded():
        sys.exit(_exit_code())


def _exit_code() -> int | None:
    try:
        code: int | None = whyscore(prog_name="whyscore", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except streams.ReaderGone:
        return 1
    except WhyscoreError as error:
        log.error("error", message=str(error))
        return error.exit_code
    except OSError as error:  # a full disk, or a folder that is gone
        where = f": {error.filename}" if error.filename else ""
        log.error("error", message=f"{error.strerror or error}{where}.")
        return 1
    except (click.Abort, KeyboardInterrupt):
        return scoring.INTERRUPTED
    return code
