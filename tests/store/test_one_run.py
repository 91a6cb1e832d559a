import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Column, Integer, Table

from harness import Study, explained, write
from whyscore.store import one_run
from whyscore.store.schema import calls, metadata


def report_of(study, *words):
    assert study.cli("report", "-o", "report.html", *words).code == 0
    return Path("report.html").read_text()


def statements(name):
    rows = [{"statement": f"Fact {n} of {name}.", "label": n % 2} for n in range(6)]
    return write(rows, f"{name}.jsonl")


def test_a_reviewer_gets_one_run_and_the_same_report(server, db):
    study = Study(server, db)
    shared = [row | {"prediction": "P"} for row in explained(2, claims=1)]
    secret = {"id": "secret-id", "explanation": "A secret lattice is stable."}
    study.score(write([*shared, secret], "secret-input.jsonl"), run="secret-run")
    study.cli("calibrate", statements("secret-labels"), "--run", "secret-run")
    paper = study.score(write([*shared, {"id": "own", "formula": "KF"}]), run="paper")
    study.score(like="paper", opposite=True, limit=1)
    paper.controls(sample=2)
    study.cli("calibrate", statements("known"), "--run", "paper")
    study.score(like="paper", run="secret-judge", judge_model="secret-model", limit=1)

    paper.export("paper.db")
    assert b"secret" not in Path("paper.db").read_bytes()
    assert [path.name for path in Path().glob("paper.db*")] == ["paper.db"]
    with closing(sqlite3.connect("paper.db")) as copy:
        assert copy.execute("PRAGMA foreign_key_check").fetchall() == []
    reviewer, paid = Study(server, "paper.db"), len(server.paid)
    assert report_of(reviewer) == report_of(study, "--run", "paper")
    assert "known.jsonl" in report_of(reviewer)
    assert reviewer.value("SELECT sum(cost_usd) FROM call_log") == pytest.approx(
        reviewer.value("SELECT sum(cost_usd) FROM run_costs")
    )

    replay = reviewer.score(like="paper", run="replay", offline=True)
    assert reviewer.rows("replay") == study.rows("paper")
    again, first = (run.controls(sample=2, offline=True).to_dict() for run in (replay, paper))
    assert again["rules"] == first["rules"]
    assert len(server.paid) == paid


@pytest.mark.parametrize("owner", [["--run", "unpublished"], ["--model", "gpt-6-luna"]])
def test_a_comparison_or_a_borrowed_calibration_stays_behind(study, server, monkeypatch, owner):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    study.score(explained(1, claims=1), run="unpublished")
    study.score(like="unpublished", run="paper")
    study.cli("calibrate", statements("private"), "--rater", "Ana Lind", *owner)
    study.cli("compare", "paper", "unpublished")
    assert "private.jsonl" in report_of(study, "--run", "paper")
    said = study.cli("export", "paper.db", "--run", "paper").err
    assert ("lack comparisons" in said, "check of its judge" in said) == (True, True)
    content = Path("paper.db").read_bytes()
    assert [word for word in (b"unpublished", b"private", b"Ana Lind") if word in content] == []
    assert "private.jsonl" not in report_of(Study(server, "paper.db"))


def test_a_control_or_an_unknown_run_is_refused(study):
    study.score([explained(1)[0] | {"prediction": "P"}], run="paper")
    study.cli("score", "--like", "paper", "--opposite", "--offline")
    for name, cause in (("paper-opposite", "is exported with that run"), ("x", "no run named")):
        result = study.cli("export", "out.db", "--run", name)
        assert (result.code, cause in result.err, Path("out.db").exists()) == (2, True, False)


def test_every_table_is_accounted_for():
    copied = one_run.queries([1], 1)
    assert {table.name for table in copied} == metadata.tables.keys() - set(one_run.LEFT_OUT)
    # Any other key could point at a row of another run, which the copy would then lack.
    loose = {
        f"{table.name}.{key.parent.name}"
        for table in copied
        for key in table.foreign_keys
        if key.ondelete != "CASCADE" and key.column.table is not calls
    }
    assert loose == {"calls.run_id", "batch_requests.batch_id"}

    stray = Table("stray", metadata, Column("id", Integer))
    try:
        with pytest.raises(LookupError, match="stray"):
            one_run.queries([1], 1)
    finally:
        metadata.remove(stray)
