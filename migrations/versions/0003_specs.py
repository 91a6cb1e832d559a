"""What each run was made from, which models served it, and what its findings were computed from."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _record_served_models()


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
