"""Renaming and deleting a run."""

import pytest

import whyscore
from harness import explained
from whyscore.store.database import Database


def test_a_renamed_run_keeps_its_rows_control_and_comparison(study, db):
    study.db = db
    study.score([row | {"prediction": "P"} for row in explained(2)], run="old")
    study.score(like="old", opposite=True, run="control")
    other, rows = study.score(like="old", run="other"), study.rows("old")
    other.compare("old")
    assert study.cli("runs", "rename", "old", "new").code == 0
    assert (study.rows("new"), study.status("control")["control_of"]) == (rows, "new")
    assert other.comparisons().to_dict()["comparisons"][0]["runs"] == ["other", "new"]
    for name in ("other", "a/b", ""):
        assert study.cli("runs", "rename", "new", name).code == 2
    other.rename("second")
    assert [each["run"] for each in study.status()] == ["new", "control", "second"]


def test_a_deleted_run_leaves_its_calls_in_the_cache(study, server, db):
    study.db = db
    study.score(explained(2), run="first")
    kept = study.score(like="first", run="second").rows()
    assert study.cli("runs", "delete", "first").code == 0
    assert [each["run"] for each in study.status()] == ["second"]
    assert whyscore.load(db=db).rows() == kept
    assert study.value("SELECT count(*) FROM call_log") == 16
    whyscore.load(db=db).delete()
    assert (study.status(), study.value("SELECT count(*) FROM claim_scores")) == ([], 0)
    again = study.score(explained(2), run="first").status()
    assert (again["scored"], again["calls"], len(server.requests)) == (2, 0, 16)


@pytest.mark.parametrize("command", [["delete", "set"], ["rename", "set", "new"]])
def test_a_run_at_work_is_left_alone(study, command):
    study.score(explained(1), run="set")
    with Database(study.db).lock("set"):
        assert "Another process" in study.cli("runs", *command).err
    assert study.status("set")["scored"] == 1
