"""Alembic's entry point. whyscore hands it an open connection, inside a write transaction."""

from alembic import context

from whyscore.store.schema import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
