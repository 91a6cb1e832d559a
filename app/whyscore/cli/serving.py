"""`serve` and `worker`."""

from typing import Any

import click

from whyscore.cli import options, scoring
from whyscore.errors import require
from whyscore.settings.fields import load_settings
from whyscore.studies.registry import all_tasks

_GROUPS = ("server", "models", "method", "speed", "money")


@click.command()
@options.settings(*_GROUPS, "threshold", "cif_timeout", "yes", "keep_going", "queue", "redis_url")
def serve(**flags: Any) -> None:
    """Serve the web page and the HTTP API. Its flags are the settings of new runs."""
    settings = load_settings(**flags)
    require("server")
    from whyscore.server.app import serve

    scoring.pause_garbage_collection()
    serve(settings)


@click.command()
@options.settings(
    "cluster",
    "concurrency",
    "rpm",
    "tpm",
    "timeout",
    "patience",
    "share_key",
    "base_url",
    "judge_base_url",
)
def worker(**flags: Any) -> None:
    """Score the runs that were handed over with --queue."""
    from whyscore.runs.workers import work

    scoring.pause_garbage_collection()
    work(load_settings(**flags), all_tasks())


COMMANDS = [serve, worker]
