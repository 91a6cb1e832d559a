"""What the server has done, in memory that does not grow with the number of calls."""

import mmap
from collections import Counter, defaultdict

import msgspec

from fake_openai.calls import Call, Json

SLOTS = 1 << 22
# "unheard" counts those of the served whose client had gone before the reply was ready.
TOTALS = ("received", "served", "rejected", "faulted", "repeated", "unheard")
USAGE = ("prompt_tokens", "completion_tokens")
# Dollars for a million input and output tokens. Other models are free.
PRICES = {"gpt-4o": (2.5, 10.0), "gpt-6-luna": (0.1, 0.5)}


class Counters:
    def __init__(self) -> None:
        self.totals = dict.fromkeys(TOTALS + USAGE, 0)
        self.steps: Counter[str] = Counter()
        self.seconds: defaultdict[int, dict[str, int]] = defaultdict(
            lambda: {"served": 0, "rejected": 0, "tokens": 0}
        )
        self.peak_in_flight = 0
        self.bill = 0.0
        # A 32 MB hash table of the bodies served. Untouched pages cost nothing.
        self._seen = memoryview(mmap.mmap(-1, 8 * SLOTS)).cast("Q")

    def rejected(self, call: Call) -> None:
        self.totals["rejected"] += 1
        self.seconds[int(call.time)]["rejected"] += 1

    def served(self, call: Call, charged: int) -> None:
        self.totals["served"] += 1
        self.totals["repeated"] += self._seen_before(call)
        self.steps[call.step] += 1
        for name in USAGE:
            self.totals[name] += call.usage[name]
        rates = zip(USAGE, PRICES.get(call.model, (0, 0)), strict=True)
        dollars = sum(call.usage[name] * rate for name, rate in rates) / 1e6
        self.bill += dollars / 2 if call.batch else dollars
        if not call.batch:
            second = self.seconds[int(call.time)]
            second["served"] += 1
            second["tokens"] += charged

    def report(self) -> Json:
        """`seconds` counts calls by the calendar second of their arrival, idle ones included."""
        seconds = dict(self.seconds)
        span = range(min(seconds), max(seconds) + 1) if seconds else ()
        idle = {"served": 0, "rejected": 0, "tokens": 0}
        return {
            **self.totals,
            "peak_in_flight": self.peak_in_flight,
            "bill": self.bill,
            "steps": dict(self.steps),
            "seconds": [{"time": second, **seconds.get(second, idle)} for second in span],
        }

    def _seen_before(self, call: Call) -> bool:
        mark = hash(msgspec.json.encode(call.body, order="sorted")) % 2**64 or 1
        slot = mark % SLOTS
        while self._seen[slot] not in (0, mark):
            slot = (slot + 1) % SLOTS
        if self._seen[slot]:
            return True
        # Past three million distinct calls, new ones are no longer remembered.
        if self.totals["served"] - self.totals["repeated"] < SLOTS * 0.75:
            self._seen[slot] = mark
        return False
