"""The names that servers gave to a run's models."""

from sqlalchemy import Connection, update

from whyscore.store.schema import served_models


def accept(connection: Connection, run_id: int) -> None:
    connection.execute(update(served_models).filter_by(run_id=run_id).values(accepted=1))
