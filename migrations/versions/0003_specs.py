"""What each run was made from, which models served it, and what its findings were computed from.

Rows of earlier formats get today's shape here, so that no other code has to know those formats.
"""

import csv
import hashlib
import io
import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Json = dict[str, Any]
# The version of a finding that was out of date already. A run's own starts at 0.
OUT_OF_DATE = -1


def upgrade() -> None:
    op.execute("ALTER TABLE runs RENAME COLUMN design TO spec")
    op.add_column("runs", sa.Column("version", ID, nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("stop_phrase", sa.Text))
    op.add_column("sources", sa.Column("options", sa.Text, nullable=False, server_default="{}"))
    op.add_column("items", sa.Column("kept_split", sa.Text))
    op.add_column("items", sa.Column("structure", sa.Text))
    op.add_column("rules", sa.Column("names_compound", sa.Integer))
    op.add_column("findings", sa.Column("version", ID))
    op.add_column("findings", sa.Column("others", sa.Text))
    _record_served_models()
    _create_evidence_tables()
    runs = _rows("SELECT * FROM runs ORDER BY id")
    for run in runs:
        stored = _rows("SELECT kind, result FROM findings WHERE run_id = :run", run=run.id)
        found = {kind: json.loads(result) for kind, result in stored}
        _write_spec(run, found.get("sample"), found.get("upload") or {})
        if "evidence" in found:
            _date_evidence(run.id, found["evidence"])
            _spread_evidence(run.id, found["evidence"])
        if "comparisons" in found:
            _split_comparisons(run, found["comparisons"], {each.name: each.id for each in runs})
        _complete_calibrations(run.id, found)
    op.execute("DELETE FROM findings WHERE kind IN ('sample', 'upload', 'comparisons')")
    # Format 0001 kept no statements, so such a calibration cannot go on. Its calls stay cached.
    op.execute("""
        UPDATE runs SET task = 'deleted', name = 'unfinished/' || name, stop_message = NULL
        WHERE task = 'calibrate' AND stop_message IS NOT NULL
            AND id NOT IN (SELECT run_id FROM units) AND id NOT IN (SELECT run_id FROM findings)
    """)
    # No model is asked these questions now. `evidence` asks its own when it is next run.
    op.execute("DELETE FROM units WHERE task = 'map' AND status <> 'scored'")
    # The next import of such a file then keeps its structures.
    op.execute("""UPDATE sources SET digest = 'before 0003: ' || digest
        WHERE id IN (SELECT source_id FROM items WHERE description IS NOT NULL)""")
    _replace_views()


def _rows(query: str, **values: Any) -> list[Any]:
    result = op.get_bind().execute(sa.text(query), values)
    return list(result) if result.returns_rows else []


def _save(run: int, kind: str, result: Json, version: int | None = None, *others: int) -> None:
    _rows("DELETE FROM findings WHERE run_id = :run AND kind = :kind", run=run, kind=kind)
    _rows(
        "INSERT INTO findings VALUES (:run, :kind, :result, :version, :others)",
        **{"run": run, "kind": kind, "result": json.dumps(result), "version": version},
        others=json.dumps(dict.fromkeys(others, 0)) if others else None,
    )


def _write_spec(run: Any, sampling: Json | None, upload: Json) -> None:
    """Recover what can be known of how the run's files were read."""
    options = json.loads(run.options)
    sources = _rows("SELECT * FROM sources WHERE run_id = :run ORDER BY id", run=run.id)
    words = (sampling or {}).get("arguments", [])
    flags = list(pairwise(words))
    columns = dict(value.split("=", 1) for flag, value in flags if flag == "--column")
    reading: Json = {
        "column": upload.get("column") or columns,
        "encoding": upload.get("encoding") or dict(flags).get("--encoding"),
        "join": options.get("other_inputs", []) if run.task == "score" else [],
    }
    # A model has been writing for a file that has a row with no explanation.
    by_source = """SELECT source_id, max(threshold),
            max(CASE WHEN explanation IS NULL AND problem IS NULL THEN 1 ELSE 0 END),
            count(explanation) + count(extra)
        FROM items WHERE run_id = :run GROUP BY source_id ORDER BY source_id"""
    for source_id, threshold, is_written, has_cells in _rows(by_source, run=run.id):
        reading |= {"threshold": threshold, "write_explanations": bool(is_written and has_cells)}
        update = "UPDATE sources SET options = :options WHERE id = :id"
        _rows(update, options=json.dumps(reading), id=source_id)
    # Without a record, files that were read together are known by their shared digest.
    if not sampling and any(s.cells for s in sources) and len({s.digest for s in sources}) > 1:
        cells = _rows("SELECT DISTINCT prediction, label FROM items WHERE run_id = :id", id=run.id)
        sampling = {"not_random": {f"{p or ''}/{label or ''}": "mixed" for p, label in cells}}
    spec = {"design": json.loads(run.spec), "reading": reading, "sampling": sampling or {}}
    spec |= {n: options[n] for n in ("max_cost", "prices", "control_of", "file") if n in options}
    kept = ("retry_marks", "agreed", "tasks", "ticket", "keep_going")
    _rows(
        "UPDATE runs SET spec = :spec, options = :options WHERE id = :id",
        spec=json.dumps(spec),
        options=json.dumps({name: options[name] for name in kept if name in options}),
        id=run.id,
    )


def _date_evidence(run: int, evidence: Json) -> None:
    """It is current if the run has the items that it was computed from, and no rule since."""
    facts = """SELECT items.item_id, fingerprint, label, extra,
            COALESCE(items.prediction_score, predictions.score)
        FROM items LEFT JOIN predictions ON predictions.item_id = items.id WHERE run_id = :run"""
    lines = sorted(ascii(tuple(row)) for row in _rows(facts, run=run))
    untested = """SELECT 1 FROM items JOIN claims ON explanation_id = items.id
        JOIN rules ON rules.claim_id = claims.id LEFT JOIN premises ON premises.claim_id = claims.id
        WHERE run_id = :run AND premises.claim_id IS NULL LIMIT 1"""
    is_current = evidence.pop("digest") == hashlib.sha256("".join(lines).encode()).hexdigest()
    is_current &= not _rows(untested, run=run)
    _save(run, "evidence", evidence, 0 if is_current else OUT_OF_DATE)
    _save(run, "reference", {"files": evidence["reference"]})


def _spread_evidence(run: int, evidence: Json) -> None:
    """Give its conditions and rules the rows that a finding is now read from."""
    claims = """SELECT claims.id FROM claims JOIN items ON items.id = explanation_id
        WHERE run_id = :run"""
    within = "ratio" if evidence["adjusted_for_ratio"] else "none"
    for n, row in enumerate(evidence["conditions"]):
        moved = row["predictor"] or {}
        values = row | {"run": run, "n": n, "within": within}
        _rows(
            """UPDATE condition_effects SET words = :title, within = :within, detail = :reason,
            predictor_low = :low, predictor_high = :high
            WHERE run_id = :run AND condition = :condition""",
            **values | {"low": moved.get("low"), "high": moved.get("high")},
        )
        _rows(
            """INSERT INTO comparisons
                (run_id, condition, within, difference, low, high, placebo_band, finding)
            VALUES (:run, :condition, :within, :adjusted, :low, :high, :placebo_high, :finding)""",
            **values,
        )
        _rows(
            f"""UPDATE premises SET words = :title, principle = 2 * :n
                + CASE WHEN (holds = 1) = (direction = 'easier') THEN 1 ELSE 2 END
            WHERE condition = :condition AND claim_id IN ({claims})""",
            **values,
        )
    mapping = "p.condition, p.words, direction, mapped_by, holds, principle, verdict, p.reason"
    counts = [
        f"max(CASE holds WHEN 1 THEN {n}_{side} ELSE {n}_{other} END)"
        for side, other in (("with", "without"), ("without", "with"))
        for n in ("n", "n_p")
    ]
    _rows(
        f"""INSERT INTO tested_rules (run_id, position, rule, claims, {mapping.replace("p.", "")},
            n_with, n_p_with, n_without, n_p_without, detail)
        SELECT {run}, row_number() OVER (ORDER BY count(*) DESC, min(p.claim_id)), text, count(*),
            {mapping}, {", ".join(counts)}, max(detail)
        FROM premises AS p JOIN rules ON rules.claim_id = p.claim_id
        LEFT JOIN condition_effects AS e ON e.run_id = :run AND e.condition = p.condition
        WHERE p.claim_id IN ({claims}) GROUP BY text, {mapping}""",
        run=run,
    )


def _split_comparisons(run: Any, kept: Json, ids: dict[str, int]) -> None:
    """Make a finding of each. One with a run that is not in the database gets a negative id."""
    scores = """SELECT items.item_id, COALESCE(items.prediction, predictions.prediction), label,
            mean_p
        FROM items LEFT JOIN predictions ON predictions.item_id = items.id
        LEFT JOIN explanations ON explanations.item_id = items.id WHERE run_id = :run"""
    is_control = json.loads(run.options).get("control_of")
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["item_id", "prediction", "label", "mean_p"])
    for item, prediction, label, p in _rows(scores, run=run.id):
        writer.writerow([item, None if is_control else prediction, label, p and round(p, 9)])
    lines = "\n".join(sorted(text.getvalue().split("\n")))
    state = hashlib.sha256(lines.encode()).hexdigest()[:16]
    others = [ids.get(name, -n) for n, name in enumerate(kept["runs"], 1)]
    for other, found in zip(others, kept["runs"].values(), strict=True):
        version = 0 if found.pop("state") == state else OUT_OF_DATE
        settings = (
            re.fullmatch(r"--(\S+) is (.*), not (.*)", d, re.S) for d in found["differences"]
        )
        found["settings"] = [
            {"name": each[1].replace("-", "_"), "old": each[2], "new": each[3]}
            for each in settings
            if each
        ]
        _save(run.id, f"comparison with {other}", found, version, other)
    if draws := kept["draws"]:
        _save(run.id, "draws", draws, 0 if draws.pop("state") == state else OUT_OF_DATE, *others)


def _complete_calibrations(run: int, found: dict[str, Json]) -> None:
    """Give those of format 0001 the parts that came later. What was not measured is null."""

    def complete(assessed: Json, one_sided: int = 0) -> None:
        if assessed["intervals"]:
            assessed["intervals"].setdefault("calibration_error", None)
        for each in assessed.get("reliability", []):
            each.setdefault("one_sided", min(one_sided, each["n"]))

    for kind, result in list(found.items()):
        if "calibration" not in kind:
            continue
        if fitted := result if kind == "calibration map" else result["map"]:
            fitted |= {"covariance": None, "raters": [], "one_sided": 0} | fitted
            complete(fitted["raw"])
            complete(fitted["cross_validated"])
        if kind != "calibration map":
            complete(result, result["one_sided"])
        if kind == "calibration" and fitted and "calibration map" not in found:
            _save(run, "calibration map", fitted)
        if kind != "calibration map" and "raters" not in result:
            result["raters"] = []
            if not result["reason"]:
                names = "file", "judge_model", "raters", "n", "n_true", "one_sided", "intervals"
                entry = {name: result[name] for name in (*names, "map")}
                entry |= {"number": 1, "created_at": None, "content": ""}
                _save(run, "kept calibration 1", entry)
        _save(run, kind, result)


def _replace_views() -> None:
    """Each keeps its columns, so on PostgreSQL a user's own views on them survive."""
    for view in Path(__file__).with_name("0003_views.sql").read_text("utf-8").split(";")[:-1]:
        if op.get_bind().dialect.name == "sqlite":
            op.execute(f"DROP VIEW IF EXISTS {view.split()[2]}")
            op.execute(view.strip())
        else:
            op.execute(view.replace("CREATE VIEW", "CREATE OR REPLACE VIEW"))


def _columns(kind: Any, names: str, **options: Any) -> list[Any]:
    return [sa.Column(name, kind, **options) for name in names.split()]


def _create_part(table: str, key: str, *columns: Any, owner: str = "runs.id") -> None:
    """Create a table whose rows go with their owner's. The first column of `key` names that."""
    first = key.split()[0]
    op.create_table(
        table,
        sa.Column(first, ID, autoincrement=False, nullable=False),
        *columns,
        sa.ForeignKeyConstraint([first], [owner], name=f"fk_{table}_{first}", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{table}"),
    )


def _create_evidence_tables() -> None:
    op.create_table(
        "properties",
        *_columns(sa.Text, "key value", nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_properties"),
    )
    _create_part(
        "reference_items",
        "run_id position",
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("item_id", sa.Text, nullable=False),
        *_columns(sa.Text, "formula description label extra structure prediction"),
        sa.Column("score", sa.Double),
    )
    _create_part(
        "tested_rules",
        "run_id position",
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("claims", sa.Integer, nullable=False),
        *_columns(sa.Text, "condition second_condition words direction mapped_by"),
        *_columns(sa.Integer, "holds principle n_with n_p_with n_without n_p_without"),
        *_columns(sa.Text, "verdict reason detail"),
    )
    _create_part(
        "comparisons",
        "run_id condition within",
        *_columns(sa.Text, "condition within", nullable=False),
        *_columns(sa.Integer, "n_groups n"),
        *_columns(sa.Double, "difference low high risk_ratio ratio_low ratio_high q"),
        *_columns(sa.Double, "placebo_rank placebo_band"),
        *_columns(sa.Text, "placebos finding"),
    )
    for column in (
        *_columns(sa.Text, "words within detail"),
        *_columns(sa.Double, "predictor_low predictor_high"),
    ):
        op.add_column("condition_effects", column)
    _reshape_premises()


def _reshape_premises() -> None:
    """`premise` was about the rule's condition, which is now `applies`."""
    added = [
        *_columns(sa.Text, "applies words claim_condition"),
        sa.Column("principle", sa.Integer),
    ]
    if op.get_bind().dialect.name != "sqlite":
        op.drop_column("premises", "fingerprint")
        for column in added:
            op.add_column("premises", column)
    else:  # Before 3.35, SQLite cannot drop a column.
        texts = "direction mapped_by premise verdict working reason"
        names = ", ".join(f"claim_id condition holds {texts}".split())
        op.execute(f"CREATE TEMPORARY TABLE old_premises AS SELECT {names} FROM premises")
        op.drop_table("premises")
        kept = sa.Column("condition", sa.Text), sa.Column("holds", sa.Integer)
        columns = *kept, *_columns(sa.Text, texts), *added
        _create_part("premises", "claim_id", *columns, owner="rules.claim_id")
        op.execute(f"INSERT INTO premises ({names}) SELECT * FROM old_premises")
        op.execute("DROP TABLE old_premises")
        indexed = ["condition", "holds", "direction"]
        op.create_index("ix_premises_condition_holds_direction", "premises", indexed)
    op.create_index("ix_premises_principle", "premises", ["principle"])
    op.execute("UPDATE premises SET applies = premise, premise = NULL")


def _record_served_models() -> None:
    _create_part(
        "served_models",
        "run_id model served_model",
        *_columns(sa.Text, "model served_model", nullable=False),
        sa.Column("accepted", sa.Integer, nullable=False),
    )
    op.execute("""
        INSERT INTO served_models (run_id, model, served_model, accepted)
        SELECT run_id, model, served_model, 1 FROM calls WHERE served_model <> ''
        UNION
        SELECT reuses.run_id, model, served_model, 1
        FROM reuses JOIN calls ON calls.id = reuses.call_id WHERE served_model <> ''
    """)
    if op.get_bind().dialect.name != "sqlite":
        op.drop_column("costs", "served_model")
        return
    # Before 3.35, SQLite cannot drop a column, nor rename a table that a view reads.
    totals = "calls", "cached_calls", "unpriced_calls", "input_tokens", "output_tokens"
    kept = ", ".join(("run_id", "model", *totals, "cost_usd"))
    op.execute(f"CREATE TEMPORARY TABLE old_costs AS SELECT {kept} FROM costs")
    op.drop_table("costs")
    _create_part(
        "costs",
        "run_id model",
        sa.Column("model", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in totals),
        sa.Column("cost_usd", sa.Double, nullable=False),
    )
    op.execute("INSERT INTO costs SELECT * FROM old_costs")
    op.execute("DROP TABLE old_costs")
