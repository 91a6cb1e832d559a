"""Showing a run's progress: as a bar on a terminal or in a notebook, and otherwise as lines."""

import sys
from contextlib import suppress

import anyio

from whyscore.engine.progress import RunProgress
from whyscore.log import log, style
from whyscore.runs import notebook
from whyscore.wording import count, dollars, duration

_LINE_SECONDS = 10


def describe(progress: RunProgress) -> str:
    parts = [f"{progress.scored + progress.failed:,}/{progress.items:,} {progress.nouns}"]
    if progress.failed:
        parts.append(f"{progress.failed:,} failed")
    rate = progress.calls / max(progress.seconds, 1)
    tokens = progress.embedded_tokens()
    pace = f"{tokens:,} tokens computed" if tokens else f"{rate:,.{0 if rate > 10 else 1}f}/s"
    parts.append(progress.waiting or f"{count(progress.calls, 'call')}, {pace}")
    if progress.priced:
        parts.append(dollars(progress.cost_usd))
    if progress.seconds_left and not progress.waiting:
        parts.append(f"{duration(progress.seconds_left)} left")
    return ", ".join(parts)


async def show_progress(progress: RunProgress) -> None:
    """Show progress until this is cancelled."""
    if style.quiet or not sys.stderr:
        return
    with suppress(OSError, ValueError):  # The terminal may be closed, and the run goes on.
        if notebook.is_open() and not style.json:
            await notebook.show_bar(progress, describe)
        else:
            await (_show_bar if sys.stderr.isatty() and not style.json else _show_lines)(progress)


async def _show_lines(progress: RunProgress) -> None:
    while True:
        await anyio.sleep(_LINE_SECONDS)
        figures = {
            name: getattr(progress, name) for name in ("scored", "failed", "pending", "calls")
        }
        log.info("progress", message=describe(progress), **figures)


async def _show_bar(progress: RunProgress) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = SpinnerColumn(), BarColumn(20), "{task.description}"
    console = Console(stderr=True, force_jupyter=False, force_terminal=True)
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("")
        while True:
            done = progress.scored + progress.failed
            bar.update(
                task,
                completed=done,
                total=progress.items,
                description=describe(progress),
                refresh=True,
            )
            await anyio.sleep(0.25)
