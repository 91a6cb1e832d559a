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
    op.add_column("rules", sa.Column("names_compound", sa.Integer))
    op.add_column("findings", sa.Column("version", ID))
    op.add_column("findings", sa.Column("others", sa.Text))
    _record_served_models()
    _create_reference_items()
    runs = _rows("SELECT * FROM runs ORDER BY id")
    for run in runs:
        stored = _rows("SELECT kind, result FROM findings WHERE run_id = :run", run=run.id)
        found = {kind: json.loads(result) for kind, result in stored}
        _write_spec(run, found.get("sample"), found.get("upload") or {})
        if "evidence" in found:
            _date_evidence(run.id, found["evidence"])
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
            op.execute(f"DROP VIEW {view.split()[2]}")
            op.execute(view.strip())
        else:
            op.execute(view.replace("CREATE VIEW", "CREATE OR REPLACE VIEW"))


def _create_reference_items() -> None:
    op.create_table(
        "reference_items",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("item_id", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("formula", "description", "label", "extra")),
        sa.Column("score", sa.Double),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_reference_items_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_reference_items"),
    )


def _record_served_models() -> None:
    op.create_table(
        "served_models",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "served_model")),
        sa.Column("accepted", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_served_models_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "model", "served_model", name="pk_served_models"),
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
    op.create_table(
        "costs",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in totals),
        sa.Column("cost_usd", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_costs_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "model", name="pk_costs"),
    )
    op.execute("INSERT INTO costs SELECT * FROM old_costs")
    op.execute("DROP TABLE old_costs")
