"""How many tokens a provider counts against its limit for a call, learned from its headers."""

from collections import deque
from statistics import median

from whyscore.method.calls import Request


def prompt_tokens(request: Request) -> int:
    """The usual guess of four characters a token."""
    return (len(request.prompt) + len(request.system or "")) // 4 + 1


class Charges:
    """Some providers count prompt plus output cap, others the larger. The sum is safe for both."""

    def __init__(self) -> None:
        self._lead_of_larger = 0
        self._ratios: deque[float] = deque(maxlen=31)
        self._scale = 1.0

    def of(self, prompt: int, cap: int) -> float:
        scaled = prompt * self._scale
        return max(scaled, cap) if self._lead_of_larger > 0 else scaled + cap

    def observe(self, prompt: int, cap: int, used: float, used_before: float | None) -> None:
        """`used` is the limit less what remained after this call, and likewise after the last.

        On an idle server the first is this call's charge. On a busy one their difference is,
        unless an older call's charge expired in between. Other values fit neither rule.
        """
        for charge in (used, used - (used_before or used)):
            if cap > prompt * 1.5:  # only then do the two rules differ clearly
                if abs(charge - cap) <= 1:
                    self._lead_of_larger = min(self._lead_of_larger + 1, 8)
                elif 0.7 < (charge - cap) / prompt < 1.4:
                    self._lead_of_larger = max(self._lead_of_larger - 1, -8)
            if self._lead_of_larger <= 0:
                charge -= cap
            elif charge <= cap + 1:
                continue
            if 0.7 < charge / prompt < 1.4:
                self._ratios.append(charge / prompt)
                if len(self._ratios) >= 7:
                    self._scale = median(self._ratios)
