"""What analyses keep: embeddings, themes, calibrated scores, and their results."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from whyscore.method.design import Design
from whyscore.store import bulk
from whyscore.store.runs import RunRecord, all_runs, lock_row
from whyscore.store.schema import claims, findings, items, rules, runs, themes

# Kinds of finding. Each calibration is kept under KEPT and a hash of what it assessed.
MAP, KEPT, CODEBOOK = "calibration map", "kept calibration", "codebook"


def load_embeddings(connection: Connection, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    return dict(bulk.among(connection, "SELECT key, vector FROM embeddings WHERE key IN {}", keys))


def save_embeddings(connection: Connection, vectors: Sequence[tuple[bytes, bytes]]) -> None:
    bulk.insert(connection, "embeddings (key, vector)", vectors, "ON CONFLICT DO NOTHING")


def save_themes(
    connection: Connection,
    run_id: int,
    names: Sequence[str],
    members: Iterable[tuple[int, str, int, float]],
) -> None:
    """Replace the run's themes. A member is a claim's id, rule, theme's number and similarity."""
    present = rules_now(connection, run_id)
    connection.execute(delete(themes).filter_by(run_id=run_id))
    numbered = [(run_id, number, name) for number, name in enumerate(names, 1)]
    bulk.insert(connection, "themes (run_id, number, name)", numbered)
    query = select(themes.c.id).filter_by(run_id=run_id).order_by(themes.c.number)
    ids = connection.scalars(query).all()
    rows = [
        (claim, ids[number - 1], near)
        for claim, rule, number, near in members
        if present.get(claim) == rule
    ]
    bulk.insert(connection, "theme_members (claim_id, theme_id, similarity)", rows)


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


class Finding(NamedTuple):
    """A stored result, and what has become of the runs that it was computed from."""

    result: dict[str, Any]
    is_current: bool
    # The ids of the other runs that it read.
    others: list[int]


def save_finding(
    connection: Connection, run_id: int, kind: str, result: dict[str, Any], *read: RunRecord
) -> None:
    """`read` holds the runs whose rows it was computed from, as they were then."""
    drop_finding(connection, run_id, kind)
    versions = {run.id: run.version for run in read}
    values = {"run_id": run_id, "kind": kind, "result": json.encode(result).decode()}
    values["version"] = versions.pop(run_id, None)
    values["others"] = json.encode(versions).decode() if versions else None
    connection.execute(insert(findings).values(values))


def find(connection: Connection, run_id: int, *where: ColumnElement[bool]) -> list[Finding]:
    """Give a run's findings. One that read a run which has changed since is not current."""
    found = []
    for row in connection.execute(select(findings).filter_by(run_id=run_id).where(*where)).all():
        others = json.decode(row.others or "{}", type=dict[int, int])
        then = others | ({} if row.version is None else {run_id: row.version})
        now = connection.execute(select(runs.c.id, runs.c.version).where(runs.c.id.in_(then)))
        is_current = all(then[each] == version for each, version in now)
        found.append(Finding(json.decode(row.result), is_current, list(others)))
    return found


def finding_of(connection: Connection, run_id: int, kind: str) -> Finding | None:
    return next(iter(find(connection, run_id, findings.c.kind == kind)), None)


def findings_like(connection: Connection, run_id: int, prefix: str) -> list[Finding]:
    """Give those whose kind starts so, in no order."""
    return find(connection, run_id, findings.c.kind.startswith(prefix))


def load_finding(connection: Connection, run_id: int, kind: str) -> dict[str, Any] | None:
    """Give what does not depend on the run's rows, such as a user's map or a calibration."""
    found = finding_of(connection, run_id, kind)
    return found and found.result


def drop_finding(connection: Connection, run_id: int, kind: str) -> None:
    connection.execute(delete(findings).filter_by(run_id=run_id, kind=kind))


def judge_key(design: Design) -> str:
    """Equal for two designs that give a statement the same score, wherever the server stands."""
    at, method = design.endpoint("check"), design.method
    reading = method.judge, method.samples or method.top_logprobs, method.recipe.check
    parts = at.model, at.provider, at.reasoning_effort, at.extra_body, *reading
    begun = [method.recipe.begin_answers] * ("judge_model" in method.steered)
    return hashlib.sha256(json.encode([*parts, *begun])).hexdigest()[:16]


def calibration_place(connection: Connection, run: RunRecord) -> tuple[int, str] | None:
    """The owner and kind of the run's own calibration, else of the latest of the same judge."""
    judge, places = judge_key(run.design), [(run.id, "calibration")]
    for other in reversed(all_runs(connection)):
        places.append((other.id, f"calibration {judge}"))
        places += [(other.id, "calibration")] * (judge_key(other.design) == judge)
    return next((place for place in places if load_finding(connection, *place)), None)


def load_keywords(connection: Connection, run_id: int) -> list[tuple[int, int, str]]:
    """The id, the explanation's id and the keyword of each claim that has one."""
    query = select(claims.c.id, claims.c.explanation_id, claims.c.keyword).join(
        items, items.c.id == claims.c.explanation_id
    )
    query = query.where(items.c.run_id == run_id, claims.c.keyword.is_not(None))
    return [(a, b, word) for a, b, word in connection.execute(query.order_by(claims.c.id))]
