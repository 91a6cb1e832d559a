"""`runs rename` and `runs delete`."""

from typing import Any

import click

from whyscore.cli import options, output
from whyscore.cli.reading import open_run


@click.group()
@options.settings()
def runs(**flags: Any) -> None:
    """Rename or delete a run. `status` lists them."""
    click.get_current_context().default_map = {"rename": flags, "delete": flags}


@runs.command()
@click.argument("old")
@click.argument("new")
@options.settings()
def rename(old: str, new: str, **flags: Any) -> None:
    """Give a run another name."""
    from whyscore.runs.editing import rename_run

    rename_run(open_run(old, flags)[0].database, old, new)
    output.say(f"Renamed {old} to {new}.")


@runs.command()
@click.argument("name", metavar="RUN")
@options.settings()
def delete(name: str, **flags: Any) -> None:
    """Delete a run, with its labels and findings. Its calls stay in the cache."""
    from whyscore.runs.editing import delete_run

    delete_run(open_run(name, flags)[0].database, name)
    output.say(f"Deleted {name}. Its calls stay in the cache.")
