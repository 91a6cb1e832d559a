"""Which waiting call should leave next, so that whole calls fill a strict window."""

from collections.abc import Callable, Sequence

# Small calls are worth a little less than their size, which saves them for the gaps.
_WORTH = 1.1


def best_fit(sizes: Sequence[float], room: float, may_go: Callable[[int], bool]) -> int:
    """The index of the call that leads to the fullest window, or else 0.

    `sizes` are in the queue's order. Room is always kept for the first, so that none is starved.
    """
    if room > 4 * max(sizes):  # there is time to choose later
        return 0
    if sizes[0] <= room:
        room -= sizes[0]
    others = sorted(range(1, len(sizes)), key=lambda index: -sizes[index])

    def worth(chosen: int) -> float:
        left, total = room, 0.0
        for index in (chosen, *(other for other in others if other != chosen)):
            if sizes[index] <= left:
                left -= sizes[index]
                total += sizes[index] ** _WORTH
        return total

    # The first goes last, or the one behind it would claim room in its turn.
    fitting = [index for index in others if sizes[index] <= room and may_go(index)]
    return max(fitting, key=worth, default=0)
