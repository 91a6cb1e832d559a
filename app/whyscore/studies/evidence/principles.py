"""A run's claims, gathered by what they say of a condition, and set beside the stored evidence.

"Balanced charges help" and "unbalanced charges hinder" are one principle.
"""

import pandas as pd
from sqlalchemy import text

from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.store.findings import EVIDENCE, finding_of
from whyscore.studies.base.frames import Frames
from whyscore.studies.evidence.findings import Json
from whyscore.studies.evidence.rule_parts import split_rule

_LISTED = 10
_PREMISES = """
SELECT claim_id, keyword, condition, holds, direction, mapped_by, premise, verdict, working,
    premises.reason
FROM items JOIN claims ON claims.explanation_id = items.id JOIN premises ON claim_id = claims.id
WHERE items.run_id = :run"""


def claims_with_evidence(frames: Frames) -> pd.DataFrame:
    found = pd.read_sql(text(_PREMISES), frames.connection, params={"run": frames.run.id})
    return frames.claims.merge(
        found.astype({"claim_id": frames.claims.claim_id.dtype}), on="claim_id"
    )


def analyze(frames: Frames) -> Json | None:
    if not (finding := finding_of(frames.connection, frames.run.id, EVIDENCE, Json)):
        return None
    stored, claims = finding.result, claims_with_evidence(frames)
    mapped, unmapped = claims[claims.condition.notna()], claims[claims.condition.isna()]
    mapped = mapped.assign(helps=(mapped.holds == 1) == (mapped.direction == "easier"))
    conditions = {row["condition"]: row for row in stored["conditions"]}
    for name, row in conditions.items():
        row["cited"] = _share(claims, claims.condition == name)
        row["claims"] = int((claims.condition == name).sum())
    principles = [
        _principle(conditions[name], bool(helps), part)
        for (name, helps), part in mapped.groupby(["condition", "helps"])
    ]
    false = mapped[mapped.premise == "false"]
    false = false.assign(name=false.formula.fillna(false.item_id))
    moves = {name: row["predictor"] or {} for name, row in conditions.items()}
    return stored | {
        "terms": frames.terms,
        "stale": not finding.is_current,
        "coverage": {
            "claims": len(frames.claims),
            "mapped": len(mapped),
            "share": len(mapped) / max(len(frames.claims), 1),
            "by_user": int((mapped.mapped_by == "user").sum()),
            "untested": len(frames.claims) - len(claims),
            "reasons": {reason: int(n) for reason, n in unmapped.reason.value_counts().items()},
            "unmapped_themes": _themes(unmapped),
        },
        "premises": {
            kind: int((mapped.premise == kind).sum()) for kind in ("true", "false", "unclear")
        }
        | {
            "false_share": _share(mapped, mapped.premise == "false"),
            "examples": _records(
                false.head(_LISTED), "item_id", "name", "position", "rule", "working"
            ),
        },
        "principles": sorted(principles, key=lambda each: -each["claims"]),
        # Idle needs an interval: a condition that could not be tested is not known to be idle.
        "cited_and_idle": [
            name
            for name, row in conditions.items()
            if row["claims"]
            and moves[name].get("finding") == "no_evidence"
            and moves[name]["low"] is not None
        ],
        "moving_and_uncited": [
            name
            for name, row in conditions.items()
            if not row["claims"] and moves[name].get("finding") in ("higher", "lower")
        ],
    }


def _share(claims: pd.DataFrame, chosen: pd.Series) -> Figure:
    by_item = chosen.groupby(claims.pk)
    return intervals.mean(by_item.sum(), by_item.size(), is_share=True)


def _records(frame: pd.DataFrame, *columns: str) -> list[Json]:
    return list(frame[list(columns)].to_dict("records"))


def _principle(condition: Json, helps: bool, claims: pd.DataFrame) -> Json:
    beliefs = claims.p_true.groupby(claims.pk)
    # The compounds that the principle says are hard to make, and that were made.
    examples = condition["examples"]["p_without" if helps else "p_with"]
    return {
        "condition": condition["condition"],
        "title": condition["title"],
        "direction": "easier" if helps else "harder",
        "claims": len(claims),
        "belief": intervals.mean(beliefs.sum(), beliefs.count(), wary=True),
        "one_sided": int(claims.one_sided.sum()),
        "verdict": claims.verdict.iloc[0],
        "false_premises": int((claims.premise == "false").sum()),
        # A rule that only says "easier" is silent on the rest, so nothing can break it.
        "counterexamples": examples if (claims.direction == "harder").any() else None,
        "typical_rule": claims.rule.mode().iloc[0],
    } | {key: condition[key] for key in ("adjusted", "low", "high", "placebo_high", "reason")}


def _themes(claims: pd.DataFrame) -> list[Json]:
    """By the run's themes if it has any, else by the claims' keywords or the rules' conditions."""
    names = claims.theme_name.astype(object).where(claims.theme_name.notna(), claims.keyword)
    unnamed = claims.rule[names.isna()].map(lambda rule: split_rule(rule).condition)
    names = names.where(names.notna(), unnamed).astype(str)
    groups = claims.assign(name=names).groupby(names.str.casefold())
    found = groups.agg(theme=("name", "first"), claims=("name", "size"), rule=("rule", "first"))
    largest = found.sort_values("claims", ascending=False, kind="stable").head(_LISTED)
    return _records(largest, "theme", "claims", "rule")


def tables(result: Json) -> dict[str, list[Json]]:
    nested = ("variants", "examples", "predictor", "counterexamples")
    flat = {
        name: [{key: row[key] for key in row if key not in nested} for row in result[name]]
        for name in ("principles", "conditions")
    }
    return flat | {
        "definitions": [
            {"condition": row["condition"]} | variant
            for row in result["conditions"]
            for variant in row["variants"]
        ],
        "false_premises": result["premises"]["examples"],
        "unmapped_themes": result["coverage"]["unmapped_themes"],
    }
