"""Results on standard output. Whatever users and models wrote is shown as text."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from whyscore.log import printable
from whyscore.secrets import redact

if TYPE_CHECKING:
    from whyscore.runs.results import Results


def say(text: str = "", **style: Any) -> None:
    click.secho(printable(redact(text, short_too=False)), **style)


def paragraph(text: str, first: str = "", **style: Any) -> None:
    """Print a text, wrapped on a terminal, with later lines under the first."""
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    indent = " " * len(first)
    for index, line in enumerate(text.split("\n")):
        start = indent if index else first
        say(textwrap.fill(line, width, initial_indent=start, subsequent_indent=indent), **style)


def print_json(value: Any) -> None:
    from whyscore.exports import formats

    click.echo(formats.as_json(value))


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, wrap: bool = False) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = any(isinstance(row[index], int | float | Decimal) for row in rows)
        shown.add_column(
            Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        shown.add_row(*(Text(printable(_cell(value))) for value in row))
    # With too many columns to wrap readably, let the lines run past the terminal's edge.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 130
    fits = (wrap or sys.stdout.isatty()) and len(columns) * 10 <= width
    Console(width=width if fits else 100_000).print(shown)


def _cell(value: Any) -> str:
    if isinstance(value, float | Decimal):
        return f"{value:.6g}"
    return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)


def command(results: "Results", *words: str) -> str:
    """Give a command to paste into a shell."""
    where = () if (label := results.database.label) == "whyscore.db" else ("--db", label)
    return shlex.join(("whyscore", *words, *where))
