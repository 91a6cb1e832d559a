"""How many calls one server gets at once."""

from time import monotonic

from whyscore.method.calls import Step

_ROOM_GROWTH = 1.01  # for each reply. An overload wastes every call in flight, so it is slow.


class AdaptiveLimit:
    """Grows while replies are prompt, and shrinks once they queue at the server."""

    def __init__(self, ceiling: int, timeout: float) -> None:
        self._ceiling = ceiling
        self._prompt = timeout / 8
        # As many as a server with one slot and slow replies could finish in time.
        self.value = float(min(ceiling, max(1, timeout // 15)))
        self._fastest: dict[Step, float] = {}
        self._halved_at = 0.0
        self._room = float(ceiling)  # what the server is thought to hold without an overload

    def answered(self, step: Step, seconds: float, in_flight: int) -> None:
        fastest = self._fastest[step] = min(seconds, self._fastest.get(step, seconds))
        self._room = min(self._room * _ROOM_GROWTH, self._ceiling)
        if seconds > max(self._prompt, 1.5 * fastest):
            self.value = max(1.0, self.value - 0.5)
        elif in_flight >= self.value / 2:  # a limit that is not in use has not been tested
            spare = self._prompt / max(seconds, 1e-3) - 1
            self.value = min(self._room, self.value + min(max(spare, 1), 7))

    def timed_out(self, sent_at: float) -> None:
        if sent_at > self._halved_at:
            self.value, self._halved_at = max(1.0, self.value / 2), monotonic()

    def overloaded(self, sent_at: float, in_flight: int) -> None:
        """The server has no room for so many at once, however promptly it answers."""
        if sent_at > self._halved_at:
            tried = min(self.value, in_flight)
            # Each overload counts against its calls, so a long queue is cut in few steps.
            self.value = self._room = max(1.0, tried / (4 if tried > 16 else 2))
            self._halved_at = monotonic()
