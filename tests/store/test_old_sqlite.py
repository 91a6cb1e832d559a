"""SQLite 3.34, which RHEL 9 has. `.ci/run` installs the real one."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import run_cli
from shared_data import ROOT, unavailable

LIBRARY = ROOT / ".venv-sqlite/lib/libsqlite3.so.0"
# Run in a process that has that library, where each of them uses it.
TESTS = (
    "store/test_old_sqlite.py::test_a_study_from_start_to_export",
    "store/test_formats.py::test_it_opens_whole_and_is_not_paid_for_again",
    "store/test_database.py::test_the_migrations_produce_the_declared_schema[sqlite]",
    "store/test_database.py::test_the_first_commit_wins_and_the_second_is_kept_once[sqlite]",
    "store/test_database.py::test_rows_are_written_edited_failed_and_removed[sqlite]",
    "store/test_database.py::test_batches[sqlite]",
    "store/test_search.py::test_a_search_is_filtered_sorted_and_paged",
    "store/test_search.py::test_it_follows_imports_scoring_and_removal",
    "store/test_moved_database.py::test_the_run_stops_and_says_where_its_replies_are[deleted-wal]",
)


def test_on_sqlite_3_34():
    if not LIBRARY.exists():
        unavailable("SQLite 3.34 is not installed in .venv-sqlite")

    # Python's own comes second, for two functions that it links to and whyscore never calls.
    own = re.findall(r"/\S*libsqlite3\.so\S*", Path("/proc/self/maps").read_text())
    if not own:
        unavailable("this Python has SQLite built in, and cannot load another")

    def python(*arguments):
        environment = os.environ | {"LD_PRELOAD": f"{LIBRARY} {own[0]}"}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    query = "sqlite3.connect(':memory:').execute('SELECT sqlite_version()').fetchone()[0]"
    version = python("-c", f"import sqlite3; print({query})")
    assert version.stdout.startswith("3.34."), version
    tests = [f"{ROOT}/tests/{test}" for test in TESTS]
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", "inner", *tests)
    assert done.returncode == 0, done.stdout


def test_a_study_from_start_to_export(study):
    Path("set.csv").write_text("id,formula,explanation\na,KF,It is ionic.\nb,NaCl,\n")
    Path("labels.csv").write_text("id,label\na,P\nb,U\n")
    Path("twice.csv").write_text("explanation\n" + "It is dense.\n" * 2)
    for given in (
        ["set.csv", "--join", "labels.csv", "--write-explanations"],
        ["twice.csv", "--run", "set"],
    ):
        assert study.cli("score", *given, *study.flags, "--offline").code == 1
    assert study.cli("resume").code == 0
    assert study.cli("score", "--like", "set", "--run", "again", "--draw", 1).code == 0
    for file in ("a.csv", "a.jsonl", "a.xlsx", "a.db"):
        assert study.cli("export", file).code == 0
    assert study.cli("show", "KF").code == 0

    study.db = "a.db"
    rows = study.rows("again")["explanation_scores"]
    assert Counter(row["label"] for row in rows) == {"P": 1, "U": 1, None: 2}
    for view in study.sql("SELECT name FROM sqlite_master WHERE type = 'view'"):
        assert study.cli("sql", f"SELECT * FROM {view['name']}").code == 0


def test_an_older_one_is_named(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr("sqlite3.sqlite_version", "3.26.0")
    result = run_cli("status")
    assert result.code == 2
    assert "needs SQLite 3.34 or newer, and this Python has 3.26.0" in result.err
