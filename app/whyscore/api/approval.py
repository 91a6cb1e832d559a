"""The question before a large run."""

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
    elif not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise ApprovalError(f"{line} To go ahead, add --yes, or a ceiling with --max-cost USD.")
    else:
        print(f"{line}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ApprovalError("Nothing was imported or sent.")
