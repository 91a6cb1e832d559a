"""Calibration: the judge checks statements whose truth is known, one unit for each."""

from collections import Counter
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from whyscore.errors import StoppedError, UsageError, require
from whyscore.method.replies.beliefs import Belief
from whyscore.store import findings, runs, units
from whyscore.tasks.unit_task import UnitTask

# The kind of the finding that describes the map behind a run's p_calibrated.
MAP = "calibration map"


class Statement(Struct):
    """One labelled row of the user's file."""

    text: str
    label: bool
    # What the judge is asked: the run's own spelling, if the statement is one of its rules.
    asked: str


def assessment(connection: Connection, account: runs.RunRecord) -> dict[str, Any]:
    """The figures of a finished calibration, and under "statements" each one's score."""
    from whyscore.analysis.calibration import assess  # It loads pandas.

    stored = units.results(connection, account.id, CALIBRATE.name, Statement, Belief)
    rows = [stored[key] for key in sorted(stored, key=int)]
    labels = [row.input.label for row in rows if row.result]
    beliefs = [row.result for row in rows if row.result]
    bounds = [belief.one_sided for belief in beliefs]
    return assess(labels, [belief.p for belief in beliefs], bounds) | {
        "file": account.options.file,
        "judge_model": account.design.endpoint("check").model,
        "one_sided": sum(bounds),
        "unscored": dict(Counter(row.reason for row in rows if row.reason)),
        "map": None,
        "statements": [
            {"statement": given.text, "label": given.label, "p_true": belief and belief.p}
            for given, _, _, belief in rows
        ],
    }


def _store_finding(connection: Connection, account: runs.RunRecord) -> None:
    """For the report: with the run that it checks, or else under its judge."""
    try:
        require("analysis")
    except UsageError as error:  # on a worker, say. The replies are kept for a later resume.
        raise StoppedError(str(error)) from None
    from whyscore.analysis.calibration import judge_key

    judge, result = judge_key(account.design), assessment(connection, account)
    del result["statements"]
    owner, kind = account.id, f"calibration {judge}"
    parent = runs.parent_of(connection, account)
    if parent and judge_key(parent.design) == judge:
        owner, kind = parent.id, "calibration"
    earlier = findings.load_finding(connection, owner, kind) or result
    # A result without figures replaces none, and a map stays while p_calibrated comes from it.
    fitted = findings.load_finding(connection, owner, MAP) or earlier["map"]
    newest = earlier if result["reason"] else result
    findings.save_finding(connection, owner, kind, newest | {"map": fitted})


CALIBRATE = UnitTask(
    "calibrate", Statement, lambda statement, steps: steps.check(statement.asked), _store_finding
)
