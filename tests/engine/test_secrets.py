"""Keys and passwords go where they must, and nowhere else."""

import json
from pathlib import Path

import pytest

from fake_openai import Answer, FakeOpenAI, faults
from harness import MODEL, explained, write

KEY, PASSWORD = "sk-secret-0123456789abcdef", "hunter2-pass"


@pytest.mark.parametrize(
    "fault",
    [faults.bad_key(), faults.error(400, f"Bad: {KEY} {PASSWORD}"), Answer(f"If {KEY}, then B.")],
)
def test_secrets_reach_no_log_database_or_export(study, server, monkeypatch, fault):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = lambda call: fault if len(server.requests) == 1 else None
    url = server.url + f"?api-version=1&key={PASSWORD}"
    result = study.cli(
        "score", write(explained(2)), "--model", MODEL, "--base-url", url, "--verbose"
    )
    study.cli("export", "out.jsonl")
    everything = "".join(result[1:]).encode() + b"".join(
        path.read_bytes() for path in Path().iterdir()
    )
    assert server.requests[0].key == KEY
    assert b"[redacted]" in everything
    assert KEY.encode() not in everything
    assert PASSWORD.encode() not in everything


def test_a_password_in_a_url_is_sent_and_not_stored(study, server):
    result = study.cli(
        "score",
        write(explained(1)),
        "--model",
        MODEL,
        "--base-url",
        server.url.replace("//", f"//me:{PASSWORD}@"),
    )
    assert server.requests[0].headers["Authorization"] == "Basic bWU6aHVudGVyMi1wYXNz"
    assert PASSWORD not in json.dumps(result)
    assert PASSWORD.encode() not in Path(study.db).read_bytes()


@pytest.mark.parametrize(
    ("settings", "key"),
    [({}, "none"), ({"share_key": True}, KEY), ({"judge_api_key": "own"}, "own")],
)
def test_the_judges_server_gets_the_key_only_if_told(study, server, monkeypatch, settings, key):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with FakeOpenAI() as judge:
        study.score(explained(1), judge_base_url=judge.url, **settings)
        assert {(call.step, call.key) for call in judge.requests} == {("check", key)}
    assert {call.key for call in server.requests} == {KEY}


def test_a_dummy_key_that_is_a_word_changes_no_answer_and_no_file_name(study, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "compound")
    assert (
        "compound.jsonl"
        in study.cli("score", write(explained(1), "compound.jsonl"), *study.flags).err
    )
    study.assert_right("compound", claims=2)
