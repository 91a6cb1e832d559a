"""Keeping a calibration with the run that it checks, or else under its judge, and reading it."""

import hashlib
from collections import Counter

from msgspec import UNSET, convert, json
from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from whyscore.method.labels import by_statement
from whyscore.method.replies.beliefs import Belief
from whyscore.store import bulk, findings, runs, units
from whyscore.store.labels import load_labels
from whyscore.studies.base.calibrated import FittedMap
from whyscore.studies.base.frames import Frames
from whyscore.studies.calibration.metrics import assess
from whyscore.studies.calibration.raters import describe
from whyscore.studies.calibration.result import Calibration, Earlier, Scored
from whyscore.studies.calibration.statement import TASK, Statement

_EARLIER = "kept calibration"


def read_calibration(frames: Frames) -> Calibration | None:
    place = findings.calibration_place(frames.connection, frames.run)
    if not (place and (found := findings.load_finding(frames.connection, *place, Calibration))):
        return None
    if labels := load_labels(frames.connection, frames.run.id):  # Some may have come since.
        found.labels = describe(by_statement(labels))
    return replace(found, calibrations=_history(frames.connection, place[0]))


def assessment(connection: Connection, account: runs.RunRecord) -> Calibration:
    """Work out the figures of a finished calibration from its units."""
    stored = units.results(connection, account.id, TASK, Statement, Belief)
    rows = [stored[key] for key in sorted(stored, key=int)]
    labels = [row.input.label for row in rows if row.result]
    beliefs = [row.result for row in rows if row.result]
    bounds = [belief.one_sided for belief in beliefs]
    return Calibration(
        **asdict(assess(labels, [belief.p for belief in beliefs], bounds)),
        file=account.spec.file or "",
        judge_model=account.design.endpoint("check").model,
        one_sided=sum(bounds),
        unscored=dict(Counter(row.reason for row in rows if row.reason)),
        raters=sorted({rater for row in rows for rater in row.input.raters}),
        statements=[
            Scored(given.text, given.label, belief.p if belief else None)
            for given, _, _, belief in rows
        ],
    )


def keep(connection: Connection, account: runs.RunRecord, found: Calibration) -> Calibration:
    judge = findings.judge_key(account.design)
    owner, kind = account.id, f"calibration {judge}"
    parent = runs.parent_of(connection, account)
    if parent and findings.judge_key(parent.design) == judge:
        owner, kind = parent.id, "calibration"
    earlier = findings.load_finding(connection, owner, kind, Calibration)
    if not found.reason:
        _add_to_history(connection, owner, found)
    # A result without figures replaces none, and a map stays while p_calibrated comes from it.
    newest = earlier if earlier and found.reason else found
    fitted = findings.load_finding(connection, owner, findings.MAP, FittedMap)
    findings.save_finding(connection, owner, kind, replace(newest, map=fitted, statements=UNSET))
    return replace(found, calibrations=_history(connection, owner))


def _earlier(connection: Connection, owner: int) -> list[Earlier]:
    kept = (each.result for each in findings.findings_like(connection, owner, _EARLIER, Earlier))
    return sorted(kept, key=lambda each: each.number)


def _history(connection: Connection, owner: int) -> list[Earlier]:
    return [replace(each, content=UNSET) for each in _earlier(connection, owner)]


def _add_to_history(connection: Connection, owner: int, found: Calibration) -> None:
    """The same content again is the same calibration, unless it is fitted to another map."""
    digest = hashlib.sha256(json.encode([found.file, found.raters, found.statements])).hexdigest()[
        :16
    ]
    kept = _earlier(connection, owner)
    alike = [each for each in kept if each.content == digest]
    if any(found.map in (None, each.map) for each in alike):
        return
    number = next((each.number for each in alike if not each.map), len(kept) + 1)
    own = {"number": number, "created_at": bulk.now(), "content": digest}
    findings.save_finding(
        connection, owner, f"{_EARLIER} {number}", convert(asdict(found) | own, Earlier)
    )
