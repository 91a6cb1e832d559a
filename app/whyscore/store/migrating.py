"""Bringing a database to today's format. It is one transaction, so a kill changes nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, inspect, select, text

from whyscore.errors import BusyError
from whyscore.log import log
from whyscore.store.rereading import reread
from whyscore.store.schema import REVISION, metadata, runs

# A worker holds no lock on its run, but marks its jobs every few seconds.
_JOB_AT_WORK = text("""SELECT 1 FROM pgqueuer
    WHERE status = 'picked' AND heartbeat > now() - interval '2 minutes' LIMIT 1""")
# The tables and views, each with the logins that may read it.
_READERS = text("""SELECT oid::regclass::text AS name, relkind = 'v' AS is_view,
        ARRAY(SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM aclexplode(relacl) WHERE privilege_type = 'SELECT' AND grantee <> relowner
        ) AS readers
    FROM pg_class WHERE relkind IN ('r', 'v') AND relname NOT LIKE 'pgqueuer%'
        AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())""")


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
    with _readers_kept(connection):
        migrate(connection)
    reread(connection)


@contextmanager
def _readers_kept(connection: Connection) -> Iterator[None]:
    """On PostgreSQL, let each login read what it could, and also the new views.

    That is for one that could read the scores. One that could read every table gets the new tables.
    """
    if connection.dialect.name == "sqlite":
        yield
        return
    before = connection.execute(_READERS).all()
    yield
    old = {row.name: row.readers for row in before}
    tables = [set(row.readers) for row in before if row.name in metadata.tables]
    by_kind = {True: set(old["claim_scores"]), False: set.intersection(*tables)}
    for name, is_view, readers in connection.execute(_READERS).all():
        for reader in {*old.get(name, by_kind[is_view])} - {*readers}:
            connection.exec_driver_sql(f"GRANT SELECT ON {name} TO {reader}".replace("%", "%%"))


def _work_under_way(connection: Connection, is_running: Callable[[str], bool]) -> str | None:
    """Give who is scoring in an old database. They would go on writing rows in the old format."""
    for name in connection.scalars(select(runs.c.name)).all():
        if is_running(name):
            return f"an earlier whyscore is working on the run {name!r}"
    if inspect(connection).has_table("pgqueuer") and connection.scalar(_JOB_AT_WORK):
        return "workers of an earlier whyscore were at work in the last two minutes"
    return None
