"""`score` and `resume`."""

import gc
from pathlib import Path
from typing import Any

import click

from whyscore.cli import options
from whyscore.cli.output import print_json
from whyscore.errors import StoppedError, UsageError
from whyscore.log import log
from whyscore.settings.fields import Settings, load_settings
from whyscore.studies.registry import all_tasks
from whyscore.wording import count, duration, flag_name

SOME_FAILED, INTERRUPTED = 3, 130

_GROUPS = ("models", "method", "speed", "money", "action")
# Flags that a suggested command must repeat.
_NOT_STORED = ("batch", "share_key", "yes")


@click.command()
@click.argument("inputs", nargs=-1, type=click.Path(path_type=Path), metavar="INPUT...")
@options.settings("run", "input", *_GROUPS)
@options.as_json
def score(inputs: tuple[Path, ...], as_json: bool, **flags: Any) -> int:
    """Import files or folders, then score them. The same command again resumes."""
    settings = load_settings(**flags)
    if not inputs and not settings.like:
        raise click.UsageError("Give an input file, or --like RUN.")
    return _work(inputs, settings, as_json)


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@click.option("--run", hidden=True)
@options.settings(*_GROUPS)
@options.as_json
def resume(name: str | None, run: str | None, as_json: bool, **flags: Any) -> int:
    """Go on with a run. It needs no input file."""
    return _work((), load_settings(run=name or run, **flags).but(like=None), as_json)


def _work(inputs: tuple[Path, ...], settings: Settings, as_json: bool) -> int:
    from whyscore.cli import summary
    from whyscore.runs.plan import plan
    from whyscore.runs.results import Results

    with plan(inputs, None, settings, all_tasks()) as planned:
        if settings.dry_run:
            if as_json:
                print_json(planned.preview)
            else:
                summary.print_estimate(planned.preview, planned.spec.max_cost)
            return 0
        if work := planned.begin():
            pause_garbage_collection()
            work.wait()
            calls, seconds = work.progress.calls, round(work.progress.seconds, 3)
            made = f"{count(calls, 'new call')} in {duration(seconds)}."
            log.info("ended", message=made, calls=calls, seconds=seconds)
    if stop := work.error if work else None:
        log.error("stopped", message=str(stop))
    try:
        status = (results := Results(planned.database)).statuses(planned.name)[0]
    except UsageError:  # the database is still away
        if not work or not (stop or work.interrupted):
            raise
        return StoppedError.exit_code if stop else INTERRUPTED
    if as_json:
        print_json(status)
    else:
        summary.print_status(status)
        again = [flag_name(name) for name in _NOT_STORED if getattr(settings, name)]
        summary.print_next(results, status, stop, again)
    if work and (status.state != "finished" or planned.database.fault):
        return INTERRUPTED if work.interrupted and not stop else StoppedError.exit_code
    return SOME_FAILED if status.failed else 0


def pause_garbage_collection() -> None:
    """Collect less often: scanning the objects of calls in flight took a sixth of the CPU."""
    gc.freeze()
    # The first number is above what 1,000 calls in flight hold.
    gc.set_threshold(200_000, 20, 20)


COMMANDS = [score, resume]
