"""Keeping a calibration with the run that it checks, or else under its judge, and reading it."""

import hashlib
from collections import Counter

from msgspec import UNSET, convert, json
from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from whyscore.method.labels import Label, by_statement, majority
from whyscore.method.replies.beliefs import Belief
from whyscore.store import bulk, findings, runs, units
from whyscore.store.labels import last_labelled, load_labels
from whyscore.studies.base.calibrated import FittedMap
from whyscore.studies.base.frames import Frames
from whyscore.studies.calibration.metrics import assess
from whyscore.studies.calibration.raters import describe
from whyscore.studies.calibration.result import Calibration, Earlier, Scored
from whyscore.studies.calibration.statement import TASK, Statement

_EARLIER = "kept calibration"


def read_calibration(frames: Frames) -> Calibration | None:
    """A check on the raters' labels follows them. That is free, since their rules are scored."""
    connection, run = frames.connection, frames.run
    place = findings.calibration_place(connection, run)
    found = place and findings.load_finding(connection, *place, Calibration)
    history, labels = (
        _history(connection, place[0]) if place else [],
        load_labels(connection, run.id),
    )
    is_theirs = found and {*found.raters} & {each.rater for each in labels}
    checked_at = max((each.created_at or "" for each in history), default="")
    if labels and (not found or (is_theirs and last_labelled(connection, run.id) > checked_at)):
        found = replace(_on_labels(frames, labels), map=found.map if found else None)
    if found and labels:
        found.labels = describe(by_statement(labels))
    return replace(found, calibrations=history) if found else None


def _on_labels(frames: Frames, labels: list[Label]) -> Calibration:
    votes = {rule: majority(each) for rule, each in by_statement(labels).items()}
    claims = frames.claims.assign(vote=frames.claims.rule.map(votes))
    claims = claims.dropna(subset=["p_true", "vote"]).drop_duplicates("rule")
    bounds = (claims.one_sided == 1).tolist()
    return Calibration(
        **asdict(assess(claims.vote.tolist(), claims.p_true.tolist(), bounds)),
        file="rule_labels",
        judge_model=frames.run.design.endpoint("check").model,
        one_sided=sum(bounds),
        unscored={},
        raters=sorted({each.rater for each in labels}),
    )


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
    content = json.encode([found.file, found.raters, found.statements])
    digest = hashlib.sha256(content).hexdigest()[:16]
    kept = _earlier(connection, owner)
    alike = [each for each in kept if each.content == digest]
    if any(found.map in (None, each.map) for each in alike):
        return
    number = next((each.number for each in alike if not each.map), len(kept) + 1)
    own = {"number": number, "created_at": bulk.now(), "content": digest}
    findings.save_finding(
        connection, owner, f"{_EARLIER} {number}", convert(asdict(found) | own, Earlier)
    )
