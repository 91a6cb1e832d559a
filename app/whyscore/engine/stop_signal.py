"""Ending a run early: nothing new is sent, and what is in flight is committed."""

from collections.abc import Callable

import anyio

from whyscore.errors import StoppedError
from whyscore.method.calls import Deferred


class StopSignal:
    """Tells every part of a runner to stop. `may_go_on` is also checked before each call."""

    def __init__(self, may_go_on: Callable[[], bool] = lambda: True) -> None:
        self._may_go_on = may_go_on
        self.is_set = False
        # None after an interruption or a pause.
        self.error: StoppedError | None = None
        self._event = anyio.Event()
        self._listeners: list[Callable[[], None]] = []

    def set(self, error: StoppedError | None = None) -> None:
        """The first cause is the one that is reported."""
        if not self.is_set:
            self.is_set, self.error = True, error
            self._event.set()
            for listener in self._listeners:
                listener()

    def on_set(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)
        if self.is_set:
            listener()

    def check(self) -> None:
        if not self._may_go_on():
            self.set()
        if self.is_set:
            raise Deferred

    async def sleep(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await self._event.wait()


def first_of(errors: ExceptionGroup[StoppedError]) -> StoppedError:
    """Unwrap an error from the exception groups of nested task groups."""
    first = errors.exceptions[0]
    return first if isinstance(first, StoppedError) else first_of(first)
