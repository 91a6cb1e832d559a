import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import whyscore
from fake_openai import Answer
from harness import MODEL, explained, run_cli, write
from whyscore.engine.progress import RunProgress


def test_help_loads_nothing_heavy():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "whyscore", "--help"],
        capture_output=True,
        text=True,
    )
    modules = {line.rpartition("|")[2].strip() for line in loaded.stderr.splitlines()}
    assert "score" in loaded.stdout
    assert "click" in modules
    assert not modules & {"torch", "openai", "transformers", "sqlalchemy"}


def test_a_flag_beats_the_environment_which_beats_the_file(study, server, monkeypatch):
    Path("whyscore.toml").write_text(
        f'\ufeffmodel = "file"\ntop-logprobs = 3\nbase_url = "{server.url}"\n', "utf-8"
    )
    write(explained(1))
    assert study.cli("score", "set.jsonl", "--run", "a").code == 0
    monkeypatch.setenv("WHYSCORE_MODEL", "environment")
    study.cli("score", "set.jsonl", "--run", "b")
    study.cli("score", "set.jsonl", "--run", "c", "--model", "flag")
    assert [each["model"] for each in study.status()] == [
        "file",
        "environment",
        "flag",
    ]
    assert server.paid[-1].body["top_logprobs"] == 3

    # A stored run takes no result setting from either.
    monkeypatch.setenv("WHYSCORE_TEMPERATURE", "0")
    monkeypatch.setenv("WHYSCORE_BASE_URL", server.url + "/elsewhere")
    server.reset()
    assert study.cli("score", write(explained(2)), "--run", "a").code == 0
    assert {(call.model, call.body["temperature"]) for call in server.requests} == {("file", 1)}


def test_with_a_key_the_default_model_is_named(study, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-sent")
    result = study.cli("score", write(explained(1)), "--dry-run")
    assert f"{MODEL} at https://api.openai.com/v1, OpenAI's default" in result.err
    assert "Cost, batch" in result.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--concurrency", "0"], "--concurrency"),
        (["--temperature", "nan"], "--temperature"),
        (["--top-logprobs", "21"], "--top-logprobs"),
        (["--rpm", "fast"], "--rpm"),
        (["--max-cost", "-1"], "--max-cost"),
        (["--price", "1"], "INPUT,OUTPUT"),
        (["--judge", "vibes"], "--judge"),
        (["--samples", "5"], "--judge sample"),
        (["--recipe", "absent"], "post, principle"),
        (["--recipe", "small-model"], "--model local"),
        (["--base-url", "localhost:8000"], "--base-url"),
        (["--base-url", "http://[x"], "--base-url"),
        (["--run", ""], "--run"),
        (["--like", "absent"], "no database"),
        (["--offline", "--batch"], "Choose one"),
        (["--queue"], "PostgreSQL"),
        (["--nope"], "--nope"),
    ],
)
def test_bad_usage(study, server, flags, cause):
    result = study.cli("score", write(explained(1)), *study.flags, *flags)
    assert (result.code, cause in result.err, server.requests) == (2, True, []), result.err


def test_bad_settings_name_their_place(study, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", study.server.url)
    assert "needs --model" in study.cli("score", write(explained(1))).err
    monkeypatch.setenv("WHYSCORE_RPM", "0")
    assert "WHYSCORE_RPM" in study.cli("status").err
    monkeypatch.delenv("WHYSCORE_RPM")
    Path("whyscore.toml").write_text("modle = 'x'")
    assert "whyscore.toml: modle: there is no such setting" in study.cli("status").err


def test_show_marks_the_weakest_claim(study, server):
    server.script = lambda call: (
        Answer("If \x1b[31m [bold]A, then B.") if "property 2" in call.prompt else None
    )
    result = study.cli("score", write(explained(1)), *study.flags)
    shown = study.cli(*result.suggested("show")).out
    assert shown == study.cli("show", "Na0Cl").out
    weakest = study.value("SELECT position FROM claim_scores ORDER BY p_true LIMIT 1")
    (marked,) = [line for line in shown.splitlines() if "weakest" in line]
    assert marked.startswith(f"{weakest}. Point {weakest}")
    assert "not the truth" in shown
    for text in (shown, study.cli("sql", "SELECT rule FROM claim_scores").out):
        assert "If \\x1b[31m [bold]A" in text
    assert study.cli("show", "absent").code == 2


def test_sql_formats(study, db):
    study.db = db
    study.score(explained(1))
    query = (
        "SELECT item_id, position, position, '100%' AS a, NULL AS b FROM claim_scores WHERE claim "
        "LIKE '%1.'"
    )
    row = {"item_id": "i0", "position": 1, "position_": 1, "a": "100%", "b": None}
    assert study.cli("sql", query, "--format", "json").json == [row]
    assert study.cli("sql", query, "--format", "jsonl").json == row
    assert study.cli("sql", query, "--format", "csv").out.splitlines()[1] == "i0,1,1,100%,"
    assert study.cli("sql", query + " AND 1 = 0", "--format", "json").json == []


def test_sql_only_reads(study, db):
    study.db = db
    study.score(explained(1))
    for query in (
        "DELETE FROM items",
        "DROP VIEW call_log",
        "ATTACH 'x.db' AS x",
        "VACUUM INTO 'x.db'",
        "PRAGMA query_only = 0",
        "COMMIT; DELETE FROM items",
        "SELECT nope",
        "",
        "SELECT '\udc80'",
    ):
        assert study.cli("sql", query).code == 2, query
    assert (study.value("SELECT count(*) FROM items"), Path("x.db").exists()) == (1, False)


def test_sql_reads_extra_columns(study):
    study.score([explained(1)[0] | {"gap": 1.5}])
    query = "SELECT key, value FROM explanation_scores, json_each(extra)"
    assert study.cli("sql", query, "--format", "json").json == [{"key": "gap", "value": 1.5}]


def test_events_as_json(study):
    result = study.cli("score", write(explained(1)), *study.flags, "--log-format", "json", "--json")
    events = {event["event"]: event for event in map(json.loads, result.err.splitlines())}
    assert (events["imported"]["added"], events["ended"]["calls"], result.json["state"]) == (
        1,
        8,
        "finished",
    )


def test_resume_picks_the_unfinished_run(study):
    study.score(explained(1), run="done")
    for n, name in enumerate(("a b", "c"), 1):
        result = study.cli(
            "score", write(explained(1, start=n)), "--run", name, "--offline", *study.flags
        )
    assert "a b, c" in study.cli("resume").err
    assert run_cli(*result.suggested("Resume with")).code == 0
    assert study.cli("resume", "--json").json["run"] == "a b"


async def test_python_works_inside_an_event_loop(study, server):
    settings = {"model": MODEL, "base_url": server.url}
    plain = whyscore.score(iter(explained(2)), **settings)
    awaited = await whyscore.ascore(Path(write(explained(2))), **settings)
    assert plain.to_dataframe()["p_true"].tolist() == [row["p_true"] for row in awaited.rows()]
    assert len(whyscore.load("set").rows("explanations")) == 2
    assert len(server.requests) == 16
    with pytest.raises(whyscore.UsageError, match="modle"):
        whyscore.score(explained(1), modle="x")


def test_the_run_is_a_setting_like_any_other(study, monkeypatch):
    study.score(explained(1), run="a")
    study.score(explained(2), run="b")
    monkeypatch.setenv("WHYSCORE_RUN", "b")
    assert study.status()["items"] == 2
    assert [item["run"] for item in study.cli("show", "i0", "--json").json] == ["b"]
    assert "4 rows" in study.cli("export", "rows.csv").err
    assert study.cli("export", "whole.db").code == 0
    assert whyscore.load(db=study.db).name == "b"


def test_time_left_counts_the_work_in_unfinished_items():
    tally = RunProgress(items=20, replies=100, started=time.monotonic() - 1000)
    assert tally.seconds_left is None
    tally.add_item("scored", replies=10)
    assert tally.seconds_left == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["show", "i0", "--run", "sett"], "no run named 'sett'"),
        (["sql", "SELECT * FROM claims_scores"], "The views are claim_scores"),
        (["score", "near.csv", "--dry-run"], "explanation = Explanations"),
        (["score", "near.csv", "--dry-run"], "add --column prediction=Predicted"),
        (["score", "none.csv", "--column", "explanation=Wy"], "no column named 'Wy'"),
        (["score", "near.csv", "--dry-run", "--max-cost", 0], "may stop a live run"),
        (["resume"], "--base-url changes it"),
    ],
)
def test_a_newcomers_slip_is_named(study, server, monkeypatch, words, told):
    study.score(write(explained(1)))
    Path("near.csv").write_text("Formula,Explanations,Predicted\nKF,Ionic.,P\n")
    Path("none.csv").write_text("id,Why\n1,Ionic.\n")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/other")
    monkeypatch.setenv("WHYSCORE_MODEL", "gpt-6-luna")
    result = study.cli(*words)
    assert told in result.out + result.err
