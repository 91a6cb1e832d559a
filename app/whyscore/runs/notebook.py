"""A run's progress in a notebook, as one output that is redrawn in place."""

import sys
from collections.abc import Callable
from html import escape
from typing import Any

import anyio


def is_open() -> bool:
    """Tell whether this code runs in a notebook's kernel, and not merely beside its packages."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


async def show_bar(progress: Any, describe: Callable[[Any], str]) -> None:
    """Show a progress bar until this is cancelled. The last state stays on the page."""
    from IPython.display import display

    def drawn() -> dict[str, str]:
        said, done = describe(progress), progress.scored + progress.failed
        bar = f'<progress value="{done}" max="{progress.items}"></progress>'
        return {"text/html": f"{bar} {escape(said)}", "text/plain": said}

    output = display(drawn(), raw=True, display_id=True)
    try:
        while True:
            await anyio.sleep(0.25)
            output.update(drawn(), raw=True)
    finally:
        output.update(drawn(), raw=True)
