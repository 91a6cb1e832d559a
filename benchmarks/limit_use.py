"""How much of a limit on tokens some calls used, and how much they could have."""

from collections.abc import Sequence

Calls = Sequence[tuple[float, int]]  # when each arrived, in seconds, and its charge


def share_used(calls: Calls, tpm: int) -> float:
    """Calls that leave together use the time after them, so both ends are put at a pause."""
    starts = [n for n in range(1, len(calls)) if calls[n][0] - calls[n - 1][0] > 0.1]
    first, last = (starts[0], starts[-1]) if len(starts) > 1 else (0, len(calls) - 1)
    tokens = sum(charge for _, charge in calls[first:last])
    return tokens / (calls[last][0] - calls[first][0]) * 60 / tpm


def share_allowed(calls: Calls, tpm: int) -> float:
    """In a strict window, with hindsight: the same calls packed into seconds, largest first."""
    seconds: list[int] = []
    for charge in sorted((charge for _, charge in calls), reverse=True):
        for index, held in enumerate(seconds):
            if held + charge <= tpm / 60:
                seconds[index] += charge
                break
        else:
            seconds.append(charge)
    return min(sum(seconds) / len(seconds) * 60 / tpm, 1.0)
