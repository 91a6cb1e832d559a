"""How many tokens a provider counts against its limit for a call, learned from its headers."""

from collections import deque
from statistics import mode


class Charges:
    """Some providers count prompt plus output cap, others the larger. The sum is safe for both."""

    def __init__(self) -> None:
        self._lead_of_larger = 0
        self._ratios: deque[float] = deque(maxlen=31)
        self._scale = 1.0

    def of(self, prompt: int, cap: int) -> float:
        # A scale just under 1 is a provider that rounds down, which is one token at any length.
        scaled = prompt - 1 if 0.975 < self._scale < 1 else prompt * self._scale
        return max(scaled, cap) if self._counts_larger else scaled + cap

    @property
    def _counts_larger(self) -> bool:
        """One difference may equal the cap by chance, and to count too little brings 429s."""
        return self._lead_of_larger >= 2

    def observe(self, prompt: int, cap: int, used: float, used_before: float | None) -> None:
        """`used` is the limit less what remained after this call, and likewise after the last.

        On an idle server the first is this call's charge. On a busy one their difference is,
        unless an older call's charge expired or drained in between. So the first may be too high
        and the second too low, and only exact values recur.
        """
        added = used - (used_before or used)
        if cap > prompt * 1.5:  # only then do the two rules differ clearly
            if abs(used - cap) <= 1:
                self._lead_of_larger = min(self._lead_of_larger + 2, 8)
            elif abs(added - cap) <= 1:
                self._lead_of_larger = min(self._lead_of_larger + 1, 8)
            elif 0.7 < (added - cap) / prompt < 1.4 or abs(used - cap - prompt * self._scale) <= 2:
                self._lead_of_larger = max(self._lead_of_larger - 1, -8)
        for charge in (used, added):
            for_prompt = charge if self._counts_larger else charge - cap
            if charge > cap + 1 and 0.7 < for_prompt / prompt < 1.4:
                self._ratios.append(round(for_prompt / prompt, 2))
                commonest = mode(self._ratios)
                if self._ratios.count(commonest) >= max(5, len(self._ratios) / 4):
                    self._scale = commonest
