"""Bringing a database to today's format. It is one transaction, so a kill changes nothing."""

from collections.abc import Callable
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, inspect, select, text

from whyscore.errors import BusyError
from whyscore.log import log
from whyscore.store.schema import REVISION, runs

# A worker holds no lock on its run, but marks its jobs every few seconds.
_JOB_AT_WORK = text("""SELECT 1 FROM pgqueuer
    WHERE status = 'picked' AND heartbeat > now() - interval '2 minutes' LIMIT 1""")


def migrate(connection: Connection, revision: str = REVISION) -> None:
    package = Path(__file__).parents[1]
    # In a checkout, the copy that an editable install made would go stale.
    folder = package / "migrations"
    folder = folder if (folder / "env.py").exists() else package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    command.upgrade(config, revision)


def upgrade(connection: Connection, label: str, is_running: Callable[[str], bool]) -> None:
    """Migrate a database that an earlier version wrote, unless that version is still at work."""
    if busy := _work_under_way(connection, is_running):
        raise BusyError(
            f"{label} is in an earlier format, and cannot be upgraded yet: {busy}. "
            "Wait for that to end, or stop it."
        )
    log.info(
        "upgrading",
        message=f"Upgrading {label} to format {REVISION}, which an earlier whyscore cannot open. "
        "A large database may take minutes. Stopping loses nothing.",
    )
    migrate(connection)


def _work_under_way(connection: Connection, is_running: Callable[[str], bool]) -> str | None:
    """Who is scoring in an old database. They would go on writing rows in the old format."""
    for name in connection.scalars(select(runs.c.name)).all():
        if is_running(name):
            return f"an earlier whyscore is working on the run {name!r}"
    if inspect(connection).has_table("pgqueuer") and connection.scalar(_JOB_AT_WORK):
        return "workers of an earlier whyscore were at work in the last two minutes"
    return None
