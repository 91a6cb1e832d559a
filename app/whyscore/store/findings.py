"""What analyses keep: embeddings, themes, calibrated scores, and their results."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import json
from sqlalchemy import Connection, delete, insert, select

from whyscore.method.design import Design
from whyscore.store import bulk
from whyscore.store.runs import RunRecord, all_runs
from whyscore.store.schema import claims, findings, items, rules, themes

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
    members: Iterable[tuple[int, int, float]],
) -> None:
    """Replaces the run's themes. A member is a claim's id, its theme's number and similarity."""
    connection.execute(delete(themes).filter_by(run_id=run_id))
    numbered = [(run_id, number, name) for number, name in enumerate(names, 1)]
    bulk.insert(connection, "themes (run_id, number, name)", numbered)
    query = select(themes.c.id).filter_by(run_id=run_id).order_by(themes.c.number)
    ids = connection.scalars(query).all()
    present = claims_with_rules(connection, run_id)
    rows = [(claim, ids[number - 1], near) for claim, number, near in members if claim in present]
    bulk.insert(connection, "theme_members (claim_id, theme_id, similarity)", rows)


def save_calibrated(
    connection: Connection, run_id: int, scores: Iterable[tuple[int, float]]
) -> None:
    present = claims_with_rules(connection, run_id)
    bulk.among(connection, "DELETE FROM calibrated_scores WHERE claim_id IN {}", present)
    bulk.insert(
        connection, "calibrated_scores (claim_id, p)", [s for s in scores if s[0] in present]
    )


def claims_with_rules(connection: Connection, run_id: int) -> set[int]:
    """Their ids. Ask when writing, since the run may have gone on since it was analysed."""
    joined = rules.join(claims).join(items, items.c.id == claims.c.explanation_id)
    query = select(rules.c.claim_id).select_from(joined).where(items.c.run_id == run_id)
    return set(connection.scalars(query))


def save_finding(connection: Connection, run_id: int, kind: str, result: dict[str, Any]) -> None:
    drop_finding(connection, run_id, kind)
    text = json.encode(result).decode()
    connection.execute(insert(findings).values(run_id=run_id, kind=kind, result=text))


def load_finding(connection: Connection, run_id: int, kind: str) -> dict[str, Any] | None:
    found = connection.scalar(select(findings.c.result).filter_by(run_id=run_id, kind=kind))
    return json.decode(found) if found else None


def load_findings(connection: Connection, run_id: int, prefix: str) -> list[dict[str, Any]]:
    """Those whose kind starts so, in no order."""
    query = select(findings.c.result).filter_by(run_id=run_id)
    return list(
        map(json.decode, connection.scalars(query.where(findings.c.kind.startswith(prefix))))
    )


def drop_finding(connection: Connection, run_id: int, kind: str) -> None:
    connection.execute(delete(findings).filter_by(run_id=run_id, kind=kind))


def judge_key(design: Design) -> str:
    """Equal for two designs that give a statement the same score, wherever the server stands."""
    at, method = design.endpoint("check"), design.method
    reading = method.judge, method.samples or method.top_logprobs, method.recipe.check
    parts = at.model, at.provider, at.reasoning_effort, at.extra_body, *reading
    return hashlib.sha256(json.encode(parts)).hexdigest()[:16]


def calibration_place(connection: Connection, run: RunRecord) -> tuple[int, str] | None:
    """The owner and kind of the run's own calibration, else of the latest of the same judge."""
    judge, places = judge_key(run.design), [(run.id, "calibration")]
    for other in reversed(all_runs(connection)):
        places.append((other.id, f"calibration {judge}"))
        places += [(other.id, "calibration")] * (judge_key(other.design) == judge)
    return next((place for place in places if load_finding(connection, *place)), None)


def load_map(connection: Connection, run_id: int) -> dict[str, Any] | None:
    """The map behind the run's p_calibrated. Format 0001 has it inside the calibration."""
    found = load_finding(connection, run_id, MAP)
    return found or (load_finding(connection, run_id, "calibration") or {}).get("map")


def load_keywords(connection: Connection, run_id: int) -> list[tuple[int, int, str]]:
    """The id, the explanation's id and the keyword of each claim that has one."""
    query = select(claims.c.id, claims.c.explanation_id, claims.c.keyword).join(
        items, items.c.id == claims.c.explanation_id
    )
    query = query.where(items.c.run_id == run_id, claims.c.keyword.is_not(None))
    return [(a, b, word) for a, b, word in connection.execute(query.order_by(claims.c.id))]
