"""A run that says what it is doing: a bar on a terminal, and a line now and then without one."""

import sys
from contextlib import suppress

import anyio

from whyscore.engine.tally import Tally
from whyscore.log import log, style
from whyscore.wording import dollars, duration

_LINE_SECONDS = 10


def describe(tally: Tally) -> str:
    parts = [f"{tally.scored + tally.failed:,}/{tally.items:,} items"]
    if tally.failed:
        parts.append(f"{tally.failed:,} failed")
    rate = tally.calls / max(tally.seconds, 1)
    parts.append(tally.waiting or f"{tally.calls:,} calls, {rate:,.{0 if rate > 10 else 1}f}/s")
    if tally.priced:
        parts.append(dollars(tally.cost_usd))
    if tally.seconds_left and not tally.waiting:
        parts.append(f"{duration(tally.seconds_left)} left")
    return ", ".join(parts)


async def show_progress(tally: Tally) -> None:
    """Until it is cancelled."""
    if style.quiet or not sys.stderr:
        return
    with suppress(OSError, ValueError):  # The terminal may be closed, and the run goes on.
        has_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
        await (_show_bar if has_screen and not style.json else _show_lines)(tally)


async def _show_lines(tally: Tally) -> None:
    while True:
        await anyio.sleep(_LINE_SECONDS)
        figures = {name: getattr(tally, name) for name in ("scored", "failed", "pending", "calls")}
        log.info("progress", message=describe(tally), **figures)


async def _show_bar(tally: Tally) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = SpinnerColumn(), BarColumn(20), "{task.description}"
    console = Console(stderr=True, force_jupyter=False, force_terminal=True)
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("")
        while True:
            done = tally.scored + tally.failed
            bar.update(
                task, completed=done, total=tally.items, description=describe(tally), refresh=True
            )
            await anyio.sleep(0.25)
