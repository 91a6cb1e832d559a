"""Whether a provider keeps a strict window, judged by the calls that such a window would reject."""

_REJECTION = 50  # counts for as much as this many calls that passed
_FIRST_SECONDS, _PROVEN_SECONDS, _MOST_SECONDS = 10.0, 600.0, 3600.0


class Strictness:
    """A 429 may have another cause, so the verdict lapses. It lasts longer each time it returns."""

    def __init__(self) -> None:
        self._passed = 0
        self._until = 0.0
        self._seconds = _FIRST_SECONDS

    def holds(self, now: float) -> bool:
        return now < self._until

    def passed(self) -> None:
        self._passed = min(self._passed + 1, 2 * _REJECTION)
        if self._passed == 2 * _REJECTION:
            self._seconds = _FIRST_SECONDS

    def rejected(self, now: float, window_wait: float, named_wait: float | None) -> None:
        """A provider that names the very wait that a window needs leaves little doubt."""
        self._passed -= _REJECTION
        if self._passed < 0:
            if named_wait is not None and abs(named_wait - window_wait) < 0.06:
                self._seconds = max(self._seconds, _PROVEN_SECONDS)
            self._passed, self._until = 0, now + self._seconds
            self._seconds = min(4 * self._seconds, _MOST_SECONDS)
