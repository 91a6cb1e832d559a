"""Events on standard error: a sentence for people, or JSON for programs."""

import math
import re
import sys
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

import structlog
from structlog.processors import JSONRenderer, LogfmtRenderer, TimeStamper

from whyscore.phrases import Face, worded
from whyscore.secrets import redact

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass
class Style:
    """How events are written, and which. The process has one, `style`."""

    json: bool = False
    verbose: bool = False
    quiet: bool = False
    face: Face = "command"


style = Style()


def printable(text: str) -> str:
    """Escape control characters, so that text from a model cannot control the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _render(logger: Any, level: str, event: MutableMapping[str, Any]) -> str:
    if (level == "debug" and not style.verbose) or (level == "info" and style.quiet):
        raise structlog.DropEvent
    if not style.json and "message" in event:
        event["message"] = worded(event["message"], style.face)
    event = {
        key: redact(value) if isinstance(value, str) else value for key, value in event.items()
    }
    if style.json:
        stamped = TimeStamper(fmt="iso")(logger, level, event | {"level": level})
        return str(JSONRenderer()(logger, level, stamped))
    said = event.get("message") or LogfmtRenderer()(logger, level, event)
    return printable(said if level in ("info", "debug") else f"{level.capitalize()}: {said}")


class Reminder:
    """Keeps a repeated warning off the screen: `due` is true at most once in `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, -math.inf

    def due(self) -> bool:
        if is_due := (now := monotonic()) >= self._next:
            self._next = now + self._seconds
        return is_due


class _Stderr:
    """The logger that structlog writes each finished line to."""

    def msg(self, line: str) -> None:
        # Looked up each time: a progress bar or a notebook replaces it.
        if sys.stderr:
            with suppress(OSError, ValueError):  # Its reader may be gone, and the run goes on.
                print(line, file=sys.stderr, flush=True)

    debug = info = warning = error = msg


# Not structlog's global configuration, which belongs to the program that imports whyscore.
log: structlog.BoundLogger = structlog.wrap_logger(
    _Stderr(), processors=[_render], wrapper_class=structlog.BoundLogger, context_class=dict
).bind()
