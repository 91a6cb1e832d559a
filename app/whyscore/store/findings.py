"""Findings: the results that studies keep with a run, and whether each is current."""

import hashlib
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from msgspec import Raw, json
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from whyscore.method.design import Design
from whyscore.store import bulk
from whyscore.store.runs import RunRecord, all_runs, lock_row
from whyscore.store.schema import claims, findings, items, rules, runs

# Kinds of finding. These are read outside their own studies.
MAP, EVIDENCE = "calibration map", "evidence"

_Kept = TypeVar("_Kept")


def save_calibrated(
    connection: Connection, run_id: int, scores: Iterable[tuple[int, str, float]]
) -> None:
    """Replace the run's calibrated scores. Each comes after its claim's id and rule."""
    present = rules_now(connection, run_id)
    bulk.among(connection, "DELETE FROM calibrated_scores WHERE claim_id IN {}", present)
    rows = [(claim, p) for claim, rule, p in scores if present.get(claim) == rule]
    bulk.insert(connection, "calibrated_scores (claim_id, p)", rows)


def rules_now(connection: Connection, run_id: int) -> dict[int, str]:
    """Lock the run, and give its rules by claim. Since it was read, an id may have a new rule."""
    lock_row(connection, run_id)
    joined = rules.join(claims).join(items, items.c.id == claims.c.explanation_id)
    query = select(rules.c.claim_id, rules.c.text).select_from(joined)
    return dict(connection.execute(query.where(items.c.run_id == run_id)).all())


class Finding(NamedTuple, Generic[_Kept]):
    """A stored result, and what has become of the runs that it was computed from."""

    result: _Kept
    is_current: bool
    # The ids of the other runs that it read.
    others: list[int]


def save_finding(
    connection: Connection, run_id: int, kind: str, result: object, *read: RunRecord
) -> None:
    """`read` holds the runs whose rows it was computed from, as they were then."""
    drop_finding(connection, run_id, kind)
    versions = {run.id: run.version for run in read}
    values = {"run_id": run_id, "kind": kind, "result": json.encode(result).decode()}
    values["version"] = versions.pop(run_id, None)
    values["others"] = json.encode(versions).decode() if versions else None
    connection.execute(insert(findings).values(values))


def find(
    connection: Connection, run_id: int, where: ColumnElement[bool], shape: type[_Kept]
) -> list[Finding[_Kept]]:
    """Give a run's findings. One that read a run which has changed since is not current."""
    found = []
    for row in connection.execute(select(findings).filter_by(run_id=run_id).where(where)).all():
        others = json.decode(row.others or "{}", type=dict[int, int])
        then = others | ({} if row.version is None else {run_id: row.version})
        now = connection.execute(select(runs.c.id, runs.c.version).where(runs.c.id.in_(then)))
        is_current = all(then[each] == version for each, version in now)
        found.append(Finding(json.decode(row.result, type=shape), is_current, list(others)))
    return found


def finding_of(
    connection: Connection, run_id: int, kind: str, shape: type[_Kept]
) -> Finding[_Kept] | None:
    return next(iter(find(connection, run_id, findings.c.kind == kind, shape)), None)


def findings_like(
    connection: Connection, run_id: int, prefix: str, shape: type[_Kept]
) -> list[Finding[_Kept]]:
    """Give the findings whose kind starts with a prefix, in no order."""
    return find(connection, run_id, findings.c.kind.startswith(prefix), shape)


def load_finding(
    connection: Connection, run_id: int, kind: str, shape: type[_Kept]
) -> _Kept | None:
    """Give what does not depend on the run's rows, such as a user's map or a calibration."""
    found = finding_of(connection, run_id, kind, shape)
    return found.result if found else None


def runs_with(connection: Connection, kind: str) -> list[int]:
    return list(connection.scalars(select(findings.c.run_id).filter_by(kind=kind)))


def drop_finding(connection: Connection, run_id: int, kind: str) -> None:
    connection.execute(delete(findings).filter_by(run_id=run_id, kind=kind))


def judge_key(design: Design) -> str:
    """Give a key that is equal for two designs that give a statement the same score."""
    at, method = design.endpoint("check"), design.method
    reading = method.judge, method.samples or method.top_logprobs, method.recipe.check
    parts = at.model, at.provider, at.reasoning_effort, at.extra_body, *reading
    begun = [method.recipe.begin_answers] * ("judge_model" in method.steered)
    return hashlib.sha256(json.encode([*parts, *begun])).hexdigest()[:16]


def calibration_place(connection: Connection, run: RunRecord) -> tuple[int, str] | None:
    """Give the owner and kind of the run's own calibration, else of its judge's latest."""
    judge, places = judge_key(run.design), [(run.id, "calibration")]
    for other in reversed(all_runs(connection)):
        places.append((other.id, f"calibration {judge}"))
        places += [(other.id, "calibration")] * (judge_key(other.design) == judge)
    return next((place for place in places if finding_of(connection, *place, Raw)), None)
