"""Telling an outage from one request that a healthy server keeps failing."""

import random
from time import monotonic

from whyscore.errors import StoppedError
from whyscore.providers.base import Transient

MOST_STRIKES = 10
# The wait for a server that has never answered, or for the last few calls of a run.
_SHORT_PATIENCE = 20.0
# A wait that a provider names is honoured up to here, whatever the patience.
_ORDINARY_WAIT = 120.0


def backoff(tries: int, error: Transient) -> float:
    return max(error.wait or 0, min(0.125 * 2 ** min(tries, 8), 4) * random.uniform(0.5, 1))


class OutageDetector:
    def __init__(self, name: str, patience: float) -> None:
        self._name, self._patience = name, patience
        # When the latest call that worked was sent, and the latest that began to fail.
        self._worked = self._broke = 0.0
        self._failing_since: float | None = None
        self._streak = self._victims = 0

    @property
    def in_outage(self) -> bool:
        return self._broke > self._worked

    @property
    def is_down(self) -> bool:
        """Time to send one call at a time, to see when it is back."""
        return self._streak >= 8 and self.in_outage

    @property
    def probe_gap(self) -> float:
        return min(max((monotonic() - (self._failing_since or 0)) / 4, 0.1), 5)

    def worked(self, sent_at: float) -> None:
        self._worked = max(self._worked, sent_at)
        self._failing_since, self._streak, self._victims = None, 0, 0

    def failed(self, sent_at: float, error: Transient, *, first: bool) -> None:
        """Raises when there is no point in waiting longer."""
        now = monotonic()
        self._failing_since = self._failing_since or now
        if not error.is_limit:
            self._streak += 1
            self._victims += first
            if first or error.kind == "unreachable":
                self._broke = max(self._broke, sent_at)
        if error.wait and error.wait > max(self._patience, _ORDINARY_WAIT):
            raise StoppedError(
                f"{self._name} asks for a wait of {error.wait / 60:,.0f} minutes, as it does when "
                f'a daily limit is used up. Resume after that. It said: "{error}"'
            )
        brief = not error.is_limit and (not self._worked or self._victims <= 3)
        patience = min(self._patience, _SHORT_PATIENCE) if brief else self._patience
        if (error.is_limit or self.in_outage) and now - self._failing_since > patience:
            # Another run, or a resumed one, waits afresh.
            self._failing_since = None
            raise StoppedError(
                f"No call to {self._name} has worked for {patience:g} seconds. Check the server "
                f"and the network, then resume. The last error: {error}"
            )
