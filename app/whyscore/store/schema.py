"""The tables. The views that users query are in migrations/, since they are plain SQL."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0003"
VERSION_TABLE = "whyscore_version"
# A claim's id is its item's id times this, plus its position: no round trip is needed to get it.
CLAIMS_PER_ITEM = 1000

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


def _id() -> Column[int]:
    return Column("id", Id, primary_key=True)


def _part_of(name: str, target: str, **options: Any) -> Column[int]:
    """Declare a column whose row goes when its parent does."""
    parent = ForeignKey(target, ondelete="CASCADE")
    return Column(name, Id, parent, autoincrement=False, nullable=False, **options)


def _call(*, nullable: bool = False) -> Column[int]:
    return Column("call_id", Id, ForeignKey("calls.id"), nullable=nullable)


def _need(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _maybe(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


# Flags are integers and times are ISO 8601 text, so that both databases give the same rows.

runs = Table(
    "runs",
    metadata,
    _id(),
    Column("name", Text, nullable=False, unique=True),
    _need("created_at"),
    _need("spec"),  # JSON of store.spec.RunSpec
    _need("judge_model"),
    _need("options"),  # JSON of store.runs.RunOptions
    # Set aside for calls in flight, and for calls that may have been billed without a reply.
    Column("held_usd", Double, nullable=False, server_default="0"),
    # The state is "served" or "queued" while a server or workers should be working on it.
    *_maybe(Text, "state", "stop_message", "stop_phrase"),
    Column("judge", Text, nullable=False, server_default="logprobs"),
    # "score" for a run. Any other task here has the row to itself, for its own lock and costs.
    Column("task", Text, nullable=False, server_default="score"),
    *_maybe(Id, "parent_id"),  # the run that such a task is about
    Column("version", Id, nullable=False, server_default="0"),
)

# The units of work of every task but scoring, whose units are `items`.
units = Table(
    "units",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    *(_need(name) for name in ("task", "key", "input", "status")),  # input and result are JSON
    *_maybe(Text, "reason", "detail", "result"),
    Column("crashes", Integer, nullable=False, server_default="0"),  # as in `items`
    Index(None, "run_id", "task", "status", "id"),
)

sources = Table(
    "sources",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    _need("key"),
    _need("name"),
    *_maybe(Text, "digest", "cells"),
    Column("options", Text, nullable=False, server_default="{}"),  # JSON of ReadOptions
    UniqueConstraint("run_id", "key"),
)

items = Table(
    "items",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    _need("item_id"),
    _part_of("source_id", "sources.id", index=True),
    _need("line", Integer),
    _need("status"),
    *_maybe(Text, "reason", "detail"),
    # How often a queue worker took it and never reported back.
    Column("crashes", Integer, nullable=False, server_default="0"),
    _need("fingerprint"),
    Column("formula", Text, index=True),
    *_maybe(Text, "prediction", "label"),
    *_maybe(Double, "prediction_score"),
    _need("threshold", Double),
    *_maybe(Text, "prediction_model", "explanation_model", "problem", "problem_detail"),
    *_maybe(Text, "extra", "description", "explanation", "prompt_cells", "kept_split", "structure"),
    UniqueConstraint("item_id", "run_id"),
    Index(None, "run_id", "status", "id"),
    # For pages in the order of the input, and for their filters.
    Index("ix_items_in_order", "run_id", "id", "prediction", "label", "prediction_score"),
)

calls = Table(
    "calls",
    metadata,
    _id(),
    _need("key", LargeBinary),
    _need("attempt", Integer),
    Column("run_id", Id, ForeignKey("runs.id"), nullable=False),  # the run that paid
    _need("created_at"),
    _need("step"),
    _need("provider"),
    _need("model"),
    _need("temperature", Double),
    _need("max_tokens", Integer),
    _need("draw", Integer),
    _need("sample", Integer),
    *_maybe(Integer, "top_logprobs"),
    *_maybe(Text, "reasoning_effort", "served_model", "finish_reason", "refusal"),
    _need("input_tokens", Integer),
    _need("output_tokens", Integer),
    *_maybe(Double, "cost_usd"),
    _need("batch", Integer),
    *_maybe(Text, "system", "prefill"),
    _need("prompt"),
    _need("reply"),
    UniqueConstraint("key", "attempt"),
)

token_logprobs = Table(
    "token_logprobs",
    metadata,
    Column("call_id", Id, ForeignKey("calls.id"), primary_key=True),
    Column("token_index", Integer, primary_key=True),
    # Rank 0 is the token that was sampled. From 1 on, the top list at its position.
    Column("rank", Integer, primary_key=True),
    _need("token"),
    _need("logprob", Double),
    sqlite_with_rowid=False,
)

predictions = Table(
    "predictions",
    metadata,
    _part_of("item_id", "items.id", primary_key=True),
    _call(),
    _need("model"),
    _need("prediction"),
    _need("score", Double),
    _need("one_sided", Integer),
)

explanations = Table(
    "explanations",
    metadata,
    _part_of("item_id", "items.id", primary_key=True),
    _call(nullable=True),
    _need("n_claims", Integer),
    _need("n_scored", Integer),
    *_maybe(Double, "mean_p", "min_p", "product_p", "geomean_p", "all_true_low"),
    *_maybe(Text, "model"),
    _need("text"),
    *_maybe(Double, "left_out_share"),
    # For sorting a page without reading the texts.
    Index("ix_explanations_scores", "item_id", "n_claims", "mean_p", "min_p"),
)

# The parts of an explanation that are in no claim.
left_out_parts = Table(
    "left_out_parts",
    metadata,
    _part_of("explanation_id", "explanations.item_id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _need("kind"),  # thinking, heading or remark
    _need("text"),
)

# What a run's summary warns of, counted for each explanation, so that `status` reads no claim.
explanation_counts = Table(
    "explanation_counts",
    metadata,
    _part_of("explanation_id", "explanations.item_id", primary_key=True),
    _need("run_id", Id),
    *(_need(name, Integer) for name in ("much_left_out", "scores", "one_sided")),
    *(_need(name, Integer) for name in ("negations", "invalid_negations")),
)

claims = Table(
    "claims",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    _part_of("explanation_id", "explanations.item_id", index=True),
    _need("position", Integer),
    _need("status"),
    *_maybe(Text, "reason", "detail", "keyword"),
    _need("text"),
)

rules = Table(
    "rules",
    metadata,
    _part_of("claim_id", "claims.id", primary_key=True),
    _call(),
    _need("hedged", Integer),
    _need("text"),
    *_maybe(Integer, "names_compound"),
)

negations = Table(
    "negations",
    metadata,
    _part_of("claim_id", "rules.claim_id", primary_key=True),
    _call(),
    _need("copies_rule", Integer),
    *_maybe(Text, "consistency"),
    *_maybe(Double, "incoherence"),
    _need("text"),
    *_maybe(Text, "form"),  # see method.negations
)

checks = Table(
    "checks",
    metadata,
    _part_of("claim_id", "rules.claim_id", primary_key=True),
    Column("subject", Text, primary_key=True),  # rule, negation, applies or contradicts
    _call(),
    _need("p", Double),
    *_maybe(Double, "log_odds"),
    _need("one_sided", Integer),
    *_maybe(Integer, "token_index"),
    *_maybe(Text, "verdicts"),  # one letter for each listed token: T, F or -
    *_maybe(Integer, "n_samples"),
    *_maybe(Double, "low", "high"),
    sqlite_with_rowid=False,
)

# Requests that a provider refused for good, so that no later pass of the run sends them again.
failures = Table(
    "failures",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    _need("reason"),
    *_maybe(Text, "detail"),
)

# Running totals, written with the calls that they count.
costs = Table(
    "costs",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("model", Text, primary_key=True),
    *(_need(name, BigInteger) for name in ("calls", "cached_calls", "unpriced_calls")),
    *(_need(name, BigInteger) for name in ("input_tokens", "output_tokens")),
    _need("cost_usd", Double),
)

# The names that servers gave to a run's models. Only an accepted one's replies reach its results.
served_models = Table(
    "served_models",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("model", Text, primary_key=True),
    Column("served_model", Text, primary_key=True),
    _need("accepted", Integer),
)

# Replies that a run used and another run paid for.
reuses = Table(
    "reuses",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("call_id", Id, ForeignKey("calls.id"), primary_key=True),
    sqlite_with_rowid=False,
)

batches = Table(
    "batches",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    _need("role"),
    # Sent as metadata, to find a batch whose creation was never confirmed.
    _need("tag"),
    _need("created_at"),
    _need("status"),
    *_maybe(Text, "file_id", "remote_id"),
    *(_need(name, Integer) for name in ("requests", "completed", "failed", "tokens", "closed")),
    _need("held_usd", Double),
)

# Cache misses that wait for a batch, or for its reply.
batch_requests = Table(
    "batch_requests",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    _need("key", LargeBinary),
    _need("attempt", Integer),
    _need("role"),
    Column("batch_id", Id, ForeignKey("batches.id"), index=True),
    _need("request"),
    UniqueConstraint("run_id", "key"),
)

# What robocrys made of a CIF, by a hash of its text.
structures = Table(
    "structures",
    metadata,
    Column("key", Text, primary_key=True),
    _need("formula"),
    _need("description"),
)

# What was measured of a structure, as JSON, by a hash of the measurement's name and its text.
properties = Table("properties", metadata, Column("key", Text, primary_key=True), _need("value"))

embeddings = Table(
    "embeddings",
    metadata,
    _id(),
    Column("key", LargeBinary, nullable=False, unique=True),  # of the model's name and the text
    _need("vector", LargeBinary),
)

themes = Table(
    "themes",
    metadata,
    _id(),
    _part_of("run_id", "runs.id"),
    _need("number", Integer),
    _need("name"),
    UniqueConstraint("run_id", "number"),
)

theme_members = Table(
    "theme_members",
    metadata,
    _part_of("claim_id", "rules.claim_id", primary_key=True),
    _part_of("theme_id", "themes.id", index=True),
    _need("similarity", Double),
)

calibrated_scores = Table(
    "calibrated_scores",
    metadata,
    _part_of("claim_id", "rules.claim_id", primary_key=True),
    _need("p", Double),
)

# What each rater said of a rule. It is tied to the rule's text, which several claims may share.
labels = Table(
    "labels",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("key", Text, primary_key=True),  # a hash of the rule and the rater
    *(_need(name) for name in ("rule", "rater", "labelled_at")),
    *_maybe(Integer, "label"),  # NULL for unsure
)

# Each claim against its own item, beside a copy of what `tested_rules` has for its rule.
premises = Table(
    "premises",
    metadata,
    _part_of("claim_id", "rules.claim_id", primary_key=True),
    *_maybe(Text, "condition"),
    *_maybe(Integer, "holds"),
    *_maybe(Text, "direction", "mapped_by", "premise", "verdict", "working", "reason"),
    *_maybe(Text, "applies", "words", "claim_condition"),
    *_maybe(Integer, "principle"),
    Index(None, "condition", "holds", "direction"),  # for listing a condition's claims
    Index(None, "principle"),
)

# Each distinct rule against the data, commonest first. One that was not tested has a `reason`.
tested_rules = Table(
    "tested_rules",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _need("rule"),
    _need("claims", Integer),
    *_maybe(Text, "condition", "second_condition", "words", "direction", "mapped_by"),
    *_maybe(Integer, "holds", "principle", "n_with", "n_p_with", "n_without", "n_p_without"),
    *_maybe(Text, "verdict", "reason", "detail"),
)

comparisons = Table(
    "comparisons",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("condition", Text, primary_key=True),
    Column("within", Text, primary_key=True),
    *_maybe(Integer, "n_groups", "n"),
    *_maybe(Double, "difference", "low", "high", "risk_ratio", "ratio_low", "ratio_high", "q"),
    *_maybe(Double, "placebo_rank", "placebo_band"),
    *_maybe(Text, "placebos", "finding"),
)

condition_effects = Table(
    "condition_effects",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("condition", Text, primary_key=True),
    *(_need(name, Integer) for name in ("n_with", "n_p_with", "n_without", "n_p_without")),
    *_maybe(Double, "difference", "adjusted", "low", "high", "placebo_low", "placebo_high"),
    *_maybe(Double, "predictor_difference"),
    *_maybe(Text, "finding", "predictor_finding", "words", "within", "detail"),
    *_maybe(Double, "predictor_low", "predictor_high"),
)

# The latest result of an analysis that cost calls or minutes, for the report to show.
findings = Table(
    "findings",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("kind", Text, primary_key=True),
    _need("result"),
    # The version of the run that it was computed from. NULL for what the user gave, such as a map.
    *_maybe(Id, "version"),
    *_maybe(Text, "others"),  # JSON: the version of each other run that it read, by id
)

# The labelled set that `evidence` was last given for a run.
reference_items = Table(
    "reference_items",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _need("item_id"),
    *_maybe(Text, "formula", "description", "label", "extra", "structure", "prediction"),
    *_maybe(Double, "score"),
)
