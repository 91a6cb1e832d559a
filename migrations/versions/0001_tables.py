"""The first format: the tables, and the views in 0001_views.sql."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "embeddings",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_embeddings"),
        sa.UniqueConstraint("key", name="uq_embeddings_key"),
    )
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("design", sa.Text, nullable=False),
        sa.Column("judge_model", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Column("held_usd", sa.Double, server_default="0", nullable=False),
        sa.Column("state", sa.Text),
        sa.Column("stop_message", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("name", name="uq_runs_name"),
    )
    op.create_table(
        "structures",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("formula", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_structures"),
    )
    op.create_table(
        "batches",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("file_id", sa.Text),
        sa.Column("remote_id", sa.Text),
        sa.Column("requests", sa.Integer, nullable=False),
        sa.Column("completed", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.Column("tokens", sa.Integer, nullable=False),
        sa.Column("closed", sa.Integer, nullable=False),
        sa.Column("held_usd", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_batches_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
    )
    op.create_table(
        "calls",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("provider", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("temperature", sa.Double, nullable=False),
        sa.Column("max_tokens", sa.Integer, nullable=False),
        sa.Column("draw", sa.Integer, nullable=False),
        sa.Column("sample", sa.Integer, nullable=False),
        sa.Column("top_logprobs", sa.Integer),
        sa.Column("reasoning_effort", sa.Text),
        sa.Column("served_model", sa.Text),
        sa.Column("finish_reason", sa.Text),
        sa.Column("refusal", sa.Text),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("system", sa.Text),
        sa.Column("prefill", sa.Text),
        sa.Column("prompt", sa.Text, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_calls_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_calls"),
        sa.UniqueConstraint("key", "attempt", name="uq_calls_key_attempt"),
    )
    op.create_table(
        "costs",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("cached_calls", sa.BigInteger(), nullable=False),
        sa.Column("unpriced_calls", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost_usd", sa.Double, nullable=False),
        sa.Column("served_model", sa.Text),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_costs_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "model", name="pk_costs"),
    )
    op.create_table(
        "failures",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("detail", sa.Text),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_failures_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "key", name="pk_failures"),
    )
    op.create_table(
        "findings",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_findings_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "kind", name="pk_findings"),
    )
    op.create_table(
        "sources",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text),
        sa.Column("cells", sa.Text),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_sources_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
        sa.UniqueConstraint("run_id", "key", name="uq_sources_run_id_key"),
    )
    op.create_table(
        "themes",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_themes_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_themes"),
        sa.UniqueConstraint("run_id", "number", name="uq_themes_run_id_number"),
    )
    op.create_table(
        "batch_requests",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("batch_id", ID),
        sa.Column("request", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name="fk_batch_requests_batch_id"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_batch_requests_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_batch_requests"),
        sa.UniqueConstraint("run_id", "key", name="uq_batch_requests_run_id_key"),
    )
    op.create_index("ix_batch_requests_batch_id", "batch_requests", ["batch_id"])
    op.create_table(
        "items",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("item_id", sa.Text, nullable=False),
        sa.Column("source_id", ID, autoincrement=False, nullable=False),
        sa.Column("line", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("crashes", sa.Integer, server_default="0", nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("formula", sa.Text),
        sa.Column("prediction", sa.Text),
        sa.Column("label", sa.Text),
        sa.Column("prediction_score", sa.Double),
        sa.Column("threshold", sa.Double, nullable=False),
        sa.Column("prediction_model", sa.Text),
        sa.Column("explanation_model", sa.Text),
        sa.Column("problem", sa.Text),
        sa.Column("problem_detail", sa.Text),
        sa.Column("extra", sa.Text),
        sa.Column("description", sa.Text),
        sa.Column("explanation", sa.Text),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_items_run_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["source_id"], ["sources.id"], name="fk_items_source_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_items"),
        sa.UniqueConstraint("item_id", "run_id", name="uq_items_item_id_run_id"),
    )
    op.create_index("ix_items_formula", "items", ["formula"])
    op.create_index(
        "ix_items_in_order", "items", ["run_id", "id", "prediction", "label", "prediction_score"]
    )
    op.create_index("ix_items_run_id_status_id", "items", ["run_id", "status", "id"])
    op.create_index("ix_items_source_id", "items", ["source_id"])
    op.create_table(
        "reuses",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("call_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_reuses_call_id"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_reuses_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "call_id", name="pk_reuses"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "token_logprobs",
        sa.Column("call_id", ID, nullable=False),
        sa.Column("token_index", sa.Integer, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("logprob", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_token_logprobs_call_id"),
        sa.PrimaryKeyConstraint("call_id", "token_index", "rank", name="pk_token_logprobs"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "explanations",
        sa.Column("item_id", ID, autoincrement=False, nullable=False),
        sa.Column("call_id", ID),
        sa.Column("n_claims", sa.Integer, nullable=False),
        sa.Column("n_scored", sa.Integer, nullable=False),
        sa.Column("mean_p", sa.Double),
        sa.Column("min_p", sa.Double),
        sa.Column("product_p", sa.Double),
        sa.Column("geomean_p", sa.Double),
        sa.Column("all_true_low", sa.Double),
        sa.Column("model", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_explanations_call_id"),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name="fk_explanations_item_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name="pk_explanations"),
    )
    op.create_index(
        "ix_explanations_scores", "explanations", ["item_id", "n_claims", "mean_p", "min_p"]
    )
    op.create_table(
        "predictions",
        sa.Column("item_id", ID, autoincrement=False, nullable=False),
        sa.Column("call_id", ID, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("prediction", sa.Text, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("one_sided", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_predictions_call_id"),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name="fk_predictions_item_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name="pk_predictions"),
    )
    op.create_table(
        "claims",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("explanation_id", ID, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("keyword", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["explanation_id"],
            ["explanations.item_id"],
            name="fk_claims_explanation_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_claims"),
    )
    op.create_index("ix_claims_explanation_id", "claims", ["explanation_id"])
    op.create_table(
        "rules",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("call_id", ID, nullable=False),
        sa.Column("hedged", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_rules_call_id"),
        sa.ForeignKeyConstraint(
            ["claim_id"], ["claims.id"], name="fk_rules_claim_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("claim_id", name="pk_rules"),
    )
    op.create_table(
        "calibrated_scores",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("p", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["claim_id"],
            ["rules.claim_id"],
            name="fk_calibrated_scores_claim_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("claim_id", name="pk_calibrated_scores"),
    )
    op.create_table(
        "checks",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("call_id", ID, nullable=False),
        sa.Column("p", sa.Double, nullable=False),
        sa.Column("log_odds", sa.Double),
        sa.Column("one_sided", sa.Integer, nullable=False),
        sa.Column("token_index", sa.Integer),
        sa.Column("verdicts", sa.Text),
        sa.Column("n_samples", sa.Integer),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_checks_call_id"),
        sa.ForeignKeyConstraint(
            ["claim_id"], ["rules.claim_id"], name="fk_checks_claim_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("claim_id", "subject", name="pk_checks"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "negations",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("call_id", ID, nullable=False),
        sa.Column("copies_rule", sa.Integer, nullable=False),
        sa.Column("consistency", sa.Text),
        sa.Column("incoherence", sa.Double),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name="fk_negations_call_id"),
        sa.ForeignKeyConstraint(
            ["claim_id"], ["rules.claim_id"], name="fk_negations_claim_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("claim_id", name="pk_negations"),
    )
    op.create_table(
        "theme_members",
        sa.Column("claim_id", ID, autoincrement=False, nullable=False),
        sa.Column("theme_id", ID, autoincrement=False, nullable=False),
        sa.Column("similarity", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["claim_id"], ["rules.claim_id"], name="fk_theme_members_claim_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["theme_id"], ["themes.id"], name="fk_theme_members_theme_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("claim_id", name="pk_theme_members"),
    )
    op.create_index("ix_theme_members_theme_id", "theme_members", ["theme_id"])
    for view in Path(__file__).with_name("0001_views.sql").read_text("utf-8").split(";")[:-1]:
        op.execute(view)
