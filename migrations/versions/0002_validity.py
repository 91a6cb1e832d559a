"""Validity of negations, text in no claim, the kind of judge, tasks, labels and evidence.

Stored claims, rules and scores stay as they are. An invalid negation loses its consistency.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.util import load_python_file

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.execute("ALTER TABLE runs RENAME COLUMN terms TO options")
    op.add_column("runs", sa.Column("judge", sa.Text, nullable=False, server_default="logprobs"))
    op.add_column("explanations", sa.Column("left_out_share", sa.Double))
    op.add_column("negations", sa.Column("form", sa.Text))
    op.add_column("items", sa.Column("prompt_cells", sa.Text))
    _create_part_of_explanation(
        "left_out_parts",
        ["explanation_id", "position"],
        position=sa.Integer,
        kind=sa.Text,
        text=sa.Text,
    )
    counts = ("much_left_out", "scores", "one_sided", "negations", "invalid_negations")
    _create_part_of_explanation(
        "explanation_counts", ["explanation_id"], run_id=ID, **dict.fromkeys(counts, sa.Integer)
    )
    op.add_column("runs", sa.Column("task", sa.Text, nullable=False, server_default="score"))
    op.add_column("runs", sa.Column("parent_id", ID))
    _create_units()
    _create_evidence()
    _create_labels()
    _adopt_calibrations(op.get_bind())
    _name_judges(op.get_bind())
    _correct_negations(op.get_bind())
    op.execute(_COUNT)
    _create_views()


def _create_views() -> None:
    """Two exist already, and only gain columns. A user's views and grants on them must survive."""
    views = Path(__file__).with_name("0002_views.sql").read_text("utf-8").split(";")[:-1]
    for view in map(str.strip, views):
        is_wider = (name := view.split()[2]) in ("explanation_scores", "claim_scores")
        if is_wider and op.get_bind().dialect.name == "sqlite":
            op.execute(f"DROP VIEW {name}")
        elif is_wider:
            view = view.replace("CREATE VIEW", "CREATE OR REPLACE VIEW")
        op.execute(view)


def _create_part_of_explanation(table: str, key: list[str], **columns: Any) -> None:
    op.create_table(
        table,
        sa.Column("explanation_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
        sa.ForeignKeyConstraint(
            ["explanation_id"],
            ["explanations.item_id"],
            name=f"fk_{table}_explanation_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
    )


def _create_units() -> None:
    op.create_table(
        "units",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("task", "key", "input", "status")),
        *(sa.Column(name, sa.Text) for name in ("reason", "detail", "result")),
        sa.Column("crashes", sa.Integer, nullable=False, server_default="0"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_units_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_units"),
    )
    op.create_index("ix_units_run_id_task_status_id", "units", ["run_id", "task", "status", "id"])


def _create_labels() -> None:
    texts = ("key", "rule", "rater", "labelled_at")
    op.create_table(
        "labels",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("label", sa.Integer),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_labels_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "key", name="pk_labels"),
    )


def _create_evidence() -> None:
    texts = ("direction", "mapped_by", "premise", "verdict", "working", "reason")
    op.create_table(
        "premises",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("condition", sa.Text),
        sa.Column("holds", sa.Integer),
        *(sa.Column(name, sa.Text) for name in texts),
        sa.ForeignKeyConstraint(
            ["claim_id"], ["rules.claim_id"], name="fk_premises_claim_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("claim_id", name="pk_premises"),
    )
    indexed = ["condition", "holds", "direction"]
    op.create_index("ix_premises_condition_holds_direction", "premises", indexed)
    counts = ("n_with", "n_p_with", "n_without", "n_p_without")
    figures = ("difference", "adjusted", "low", "high", "placebo_low", "placebo_high")
    op.create_table(
        "condition_effects",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("condition", sa.Text, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
        *(sa.Column(name, sa.Double) for name in (*figures, "predictor_difference")),
        *(sa.Column(name, sa.Text) for name in ("finding", "predictor_finding")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_condition_effects_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "condition", name="pk_condition_effects"),
    )


def _adopt_calibrations(connection: sa.Connection) -> None:
    """Revision 0001 kept a calibration's costs in a run with no input, named calibrate-FILE.

    Its result is a finding of the run that it checked, or its own if it checked none.
    """
    query = sa.text("""
        SELECT id, name, design, stop_message, findings.result AS finding,
            EXISTS (SELECT 1 FROM sources WHERE sources.run_id = runs.id) AS has_input
        FROM runs LEFT JOIN findings ON findings.run_id = runs.id AND kind = 'calibration'
        ORDER BY id""")
    rows = connection.execute(query).all()
    for account in (r for r in rows if r.name.startswith("calibrate-") and not r.has_input):
        alike = [r for r in rows if r.has_input and _judge(r.design) == _judge(account.design)]
        stem = account.name.removeprefix("calibrate-")
        named = [r for r in alike if r.finding and json.loads(r.finding)["file"].startswith(stem)]
        parents = named or ([] if account.finding else alike)
        parent, stop = parents[0].id if len(parents) == 1 else None, account.stop_message
        if not any(row.finding for row in (account, *parents)):
            stop = stop or "It did not finish. Give the same `whyscore calibrate` command again."
        connection.execute(
            sa.text("""UPDATE runs SET task = 'calibrate', parent_id = :parent, stop_message = :stop
                WHERE id = :id"""),
            {"id": account.id, "parent": parent, "stop": stop},
        )


def _judge(stored: str) -> tuple[Any, ...]:
    design = json.loads(stored)
    method = design["method"]
    return design["endpoints"]["judge_model"], method["samples"], method["recipe"]["check"]


def _name_judges(connection: sa.Connection) -> None:
    for run_id, design in connection.execute(sa.text("SELECT id, design FROM runs")).all():
        if json.loads(design)["method"]["samples"]:
            update = sa.text("UPDATE runs SET judge = 'sample' WHERE id = :id")
            connection.execute(update, {"id": run_id})


def _correct_negations(connection: sa.Connection) -> None:
    frozen = load_python_file(Path(__file__).parents[1], "negations_0002.py")
    # With joins, PostgreSQL would read `rules` and `checks` from their start for every page.
    page = sa.text("""
        SELECT claim_id, (SELECT text FROM rules WHERE claim_id = n.claim_id), text,
            (SELECT p FROM checks WHERE claim_id = n.claim_id AND subject = 'contradicts')
        FROM negations AS n WHERE claim_id > :after ORDER BY claim_id LIMIT 5000""")
    after = 0
    while rows := connection.execute(page, {"after": after}).all():
        alike = defaultdict(list)
        for after, rule, negation, p_contradicts in rows:
            form = frozen.negation_form(rule, negation)
            alike[form, frozen.is_valid(form, p_contradicts)].append(after)
        for (form, valid), ids in alike.items():
            cleared = "" if valid else ", consistency = NULL, incoherence = NULL"
            update = sa.text(f"UPDATE negations SET form = :form{cleared} WHERE claim_id IN :ids")
            expanded = update.bindparams(sa.bindparam("ids", expanding=True))
            connection.execute(expanded, {"form": form, "ids": ids})


_COUNT = """
INSERT INTO explanation_counts
    (explanation_id, run_id, much_left_out, scores, one_sided, negations, invalid_negations)
SELECT items.id, items.run_id, 0, count(a.p) + count(b.p),
    COALESCE(sum(a.one_sided), 0) + COALESCE(sum(b.one_sided), 0),
    count(a.p + b.p), count(a.p + b.p) - count(negations.consistency)
FROM items
JOIN claims ON claims.explanation_id = items.id
LEFT JOIN negations ON negations.claim_id = claims.id
LEFT JOIN checks AS a ON a.claim_id = claims.id AND a.subject = 'rule'
LEFT JOIN checks AS b ON b.claim_id = claims.id AND b.subject = 'negation'
GROUP BY items.id, items.run_id"""
