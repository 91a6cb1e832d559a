import gc
import os
import signal
import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from fake_openai import FakeOpenAI
from harness import Study
from services import Postgres
from shared_data import ROOT
from whyscore.store.database import Database

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=100,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Under nohup, the processes that tests start would inherit it, and ignore the SIGHUP they are sent.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

# As the command line does. With pandas and torch loaded, a full collection takes half a second.
gc.set_threshold(50_000)

# These start first, in this order, so that no core is left idle by a long file that started last.
SLOW = (
    "providers/test_real_models.py",
    "inputs/test_structures.py",
    "server/",
    "cluster/",
    "test_",
    "engine/",
    "store/",
    "analysis/",
    "inputs/",
)


def pytest_collection_modifyitems(items):
    def turn(item):
        name = item.path.as_posix().removeprefix(f"{ROOT.as_posix()}/tests/")
        return next((n for n, start in enumerate(SLOW) if name.startswith(start)), len(SLOW))

    items.sort(key=turn)


@pytest.fixture(autouse=True)
def _own_world(request, tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the developer's key, settings or database."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "WHYSCORE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setattr("whyscore.secrets._known", set())
    monkeypatch.chdir(tmp_path)
    if request.path.name not in ("test_structures.py", "test_conditions.py", "test_real_models.py"):
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Each worker takes seconds to start.


@pytest.fixture(autouse=True, scope="session")
def _quick_tables():
    """Alembic makes the first SQLite database, and later ones are copies of it.

    That saves a tenth of the time. Upgrades, PostgreSQL and other processes still use Alembic.
    """
    create, first = Database._create_tables, sqlite3.connect(":memory:", check_same_thread=False)

    def quickly(database):
        if not database.is_sqlite:
            return create(database)
        with closing(sqlite3.connect(database.path)) as file:
            if has_tables(file):
                create(database)
            elif has_tables(first):
                (journal,) = file.execute("PRAGMA journal_mode").fetchone()
                first.backup(file)
                file.execute(f"PRAGMA journal_mode = {journal}")
            else:
                create(database)
                file.backup(first)

    def has_tables(connection):
        return connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]

    with closing(first), mock.patch.object(Database, "_create_tables", quickly):
        yield


@pytest.fixture
def server():
    with FakeOpenAI() as fake:
        yield fake


@pytest.fixture
def study(server, tmp_path):
    study = Study(server, tmp_path / "whyscore.db")
    yield study
    study.kill_all()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "whyscore.db")
    return request.getfixturevalue("postgres").new_database()
