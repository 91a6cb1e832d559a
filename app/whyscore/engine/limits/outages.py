"""Telling an outage from one request that a healthy server keeps failing."""

import random
from time import monotonic

from whyscore.errors import StoppedError
from whyscore.providers.base import Transient

# A call fails for good at this many strikes. An error outside an outage is one, a timeout two.
MOST_STRIKES = 10
# The wait for a server that has never answered, or for the last few calls of a run.
_SHORT_PATIENCE = 20.0
# A wait that a provider names is honoured up to here, whatever the patience.
_ORDINARY_WAIT = 120.0


def backoff(tries: int, error: Transient) -> float:
    return max(error.wait or 0, min(0.125 * 2 ** min(tries, 8), 4) * random.uniform(0.5, 1))


class OutageDetector:
    """Notices that a server is down, and stops the run if it stays down past `--patience`."""

    def __init__(self, name: str, patience: float) -> None:
        self._name, self._patience = name, patience
        # Send times of the latest call that worked, and of the latest to fail for the first time.
        self._last_success = self._last_new_failure = 0.0
        self._failing_since: float | None = None
        self._streak = self._failing_calls = 0

    @property
    def in_outage(self) -> bool:
        """Whether the latest news is of a failure, so that the server may be at fault."""
        return self._last_new_failure > self._last_success

    @property
    def is_down(self) -> bool:
        """Whether to send only one call at a time, until the server is back."""
        return self._streak >= 8 and self.in_outage

    @property
    def probe_gap(self) -> float:
        """Seconds between those single calls."""
        return min(max((monotonic() - (self._failing_since or 0)) / 4, 0.1), 5)

    def worked(self, sent_at: float) -> None:
        self._last_success = max(self._last_success, sent_at)
        self._failing_since, self._streak, self._failing_calls = None, 0, 0

    def failed(self, sent_at: float, error: Transient, *, first: bool) -> None:
        """`first` marks a call's first failure. Raises when it is no use to wait longer."""
        now = monotonic()
        self._failing_since = self._failing_since or now
        if not error.is_limit:
            self._streak += 1
            self._failing_calls += first
            if first or error.kind == "unreachable":
                self._last_new_failure = max(self._last_new_failure, sent_at)
        if error.wait and error.wait > max(self._patience, _ORDINARY_WAIT):
            raise StoppedError(
                f"{self._name} asks for a wait of {error.wait / 60:,.0f} minutes, as it does when "
                f'a daily limit is used up. Resume after that. It said: "{error}"'
            )
        brief = not error.is_limit and (not self._last_success or self._failing_calls <= 3)
        patience = min(self._patience, _SHORT_PATIENCE) if brief else self._patience
        if (error.is_limit or self.in_outage) and now - self._failing_since > patience:
            # Another run, or a resumed one, waits afresh.
            self._failing_since = None
            raise StoppedError(
                f"No call to {self._name} has worked for {patience:g} seconds. Check the server "
                f"and the network, then resume. The last error: {error}"
            )
