"""Signals that end a command. The first lets the calls in flight finish, and a second does not."""

import os
import signal
from time import monotonic
from typing import NoReturn

FINISHING = "Finishing the calls in flight. Interrupt again to abandon them."

_HANGUP = getattr(signal, "SIGHUP", None)


def heeded() -> list[signal.Signals]:
    """Give the signals to handle: SIGINT even in a background job, SIGHUP unless `nohup`."""
    hangup = [_HANGUP] if _HANGUP and signal.getsignal(_HANGUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hangup]


class Interrupts:
    """Counts the times that the user has asked the command to stop."""

    def __init__(self) -> None:
        self.count = 0
        self._first_at = 0.0

    def counts(self, number: int) -> bool:
        """Tell whether this signal is a new request. A logout or `timeout` sends several."""
        if not self.count:
            self._first_at = monotonic()
        elif number == _HANGUP or (number != signal.SIGINT and monotonic() - self._first_at < 1):
            return False
        self.count += 1
        return True


def abandon() -> NoReturn:
    """End a server or a worker as a kill would, which loses only the calls in flight."""
    os._exit(130)


def interrupt_on_signals() -> None:
    """Make each handled signal raise `KeyboardInterrupt`, as Ctrl-C does."""
    interrupts = Interrupts()

    def interrupt(number: int, _: object) -> None:
        if interrupts.counts(number):
            raise KeyboardInterrupt

    for number in heeded():
        signal.signal(number, interrupt)
