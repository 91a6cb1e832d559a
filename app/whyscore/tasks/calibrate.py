"""Calibration: the judge checks statements whose truth is known, one unit for each."""

import hashlib
from collections import Counter
from typing import Any

from msgspec import Struct, json
from sqlalchemy import Connection

from whyscore.errors import StoppedError, UsageError, require
from whyscore.method.replies.beliefs import Belief
from whyscore.store import bulk, findings, runs, units
from whyscore.store.findings import judge_key
from whyscore.tasks.unit_task import UnitTask

# What is kept of every calibration, and not of the latest alone.
_KEPT = ("file", "judge_model", "raters", "n", "n_true", "one_sided", "intervals", "map")


class Statement(Struct):
    """One statement of the user's file, with the label of most of its raters."""

    text: str
    label: bool
    # What the judge is asked: the run's own spelling, if the statement is one of its rules.
    asked: str
    raters: tuple[str, ...] = ()


def assessment(connection: Connection, account: runs.RunRecord) -> dict[str, Any]:
    """The figures of a finished calibration, and under "statements" each one's score."""
    from whyscore.analysis.calibration import assess  # It loads pandas.

    stored = units.results(connection, account.id, CALIBRATE.name, Statement, Belief)
    rows = [stored[key] for key in sorted(stored, key=int)]
    labels = [row.input.label for row in rows if row.result]
    beliefs = [row.result for row in rows if row.result]
    bounds = [belief.one_sided for belief in beliefs]
    return assess(labels, [belief.p for belief in beliefs], bounds) | {
        "file": account.spec.file,
        "judge_model": account.design.endpoint("check").model,
        "one_sided": sum(bounds),
        "unscored": dict(Counter(row.reason for row in rows if row.reason)),
        "raters": sorted({rater for row in rows for rater in row.input.raters}),
        "map": None,
        "statements": [
            {"statement": given.text, "label": given.label, "p_true": belief and belief.p}
            for given, _, _, belief in rows
        ],
    }


def keep(connection: Connection, account: runs.RunRecord, **more: Any) -> dict[str, Any]:
    """Store the result, with `more`: with the run that it checks, or else under its judge."""
    try:
        require("analysis")
    except UsageError as error:  # on a worker, say. The replies are kept for a later resume.
        raise StoppedError(str(error)) from None
    from whyscore.analysis.calibration import history

    judge, whole = judge_key(account.design), assessment(connection, account) | more
    result = {key: value for key, value in whole.items() if key != "statements"}
    owner, kind = account.id, f"calibration {judge}"
    parent = runs.parent_of(connection, account)
    if parent and judge_key(parent.design) == judge:
        owner, kind = parent.id, "calibration"
    earlier = findings.load_finding(connection, owner, kind)
    if not result["reason"]:
        content = whole["file"], whole["raters"], whole["statements"]
        _add_to_history(connection, owner, result, content)
    # A result without figures replaces none, and a map stays while p_calibrated comes from it.
    newest = earlier if earlier and result["reason"] else result
    fitted = findings.load_finding(connection, owner, findings.MAP)
    findings.save_finding(connection, owner, kind, newest | {"map": fitted})
    return whole | {"calibrations": history(connection, owner)}


def _add_to_history(
    connection: Connection, owner: int, result: dict[str, Any], content: Any
) -> None:
    """The same content again is the same calibration, unless it is fitted to another map."""
    entry = {key: result[key] for key in _KEPT}
    digest = hashlib.sha256(json.encode(content)).hexdigest()[:16]
    kept = [each.result for each in findings.findings_like(connection, owner, findings.KEPT)]
    alike = [each for each in kept if each["content"] == digest]
    if any(entry["map"] in (None, each["map"]) for each in alike):
        return
    number = next((each["number"] for each in alike if not each["map"]), len(kept) + 1)
    entry |= {"number": number, "created_at": bulk.now(), "content": digest}
    findings.save_finding(connection, owner, f"{findings.KEPT} {number}", entry)


def _conclude(connection: Connection, account: runs.RunRecord) -> None:
    keep(connection, account)


CALIBRATE = UnitTask(
    "calibrate",
    Statement,
    lambda statement, steps: steps.check(statement.asked),
    _conclude,
    nouns="statements",
)
