"""The questions before a run: is it too large, and does it pass over the user's explanations?"""

import sys

from whyscore.engine.estimate import Estimate
from whyscore.errors import ApprovalError
from whyscore.log import log
from whyscore.wording import between, count, dollars, hours

LARGE_RUN = 2000  # uncached calls


def estimate_line(estimate: Estimate, *, batch: bool = False) -> str:
    cost = estimate.batch_cost_usd if batch else estimate.cost_usd
    time = "up to a day for each round" if batch else hours(estimate.hours)
    return (
        f"This takes {between(estimate.calls)} new calls for {count(estimate.items, 'item')}: "
        f"{between(cost, dollars) if cost else dollars(None)}, and {time}."
    )


def approve(estimate: Estimate, *, approved: bool, batch: bool = False) -> None:
    line = estimate_line(estimate, batch=batch)
    if approved:
        log.info("estimate", message=line)
    elif not _has_terminal():
        raise ApprovalError(f"{line} To go ahead, add --yes, or a ceiling with --max-cost USD.")
    else:
        _ask(line)


def confirm(warnings: list[str]) -> None:
    """Where nobody can be asked, the warning has to do."""
    if warnings and _has_terminal():
        _ask("A model will write the explanations, and those will be scored.")


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def _ask(line: str) -> None:
    print(f"{line}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ApprovalError("Nothing was imported or sent.")
