"""Nothing is disclosed or spent that the user has not agreed to."""

import re
from pathlib import Path

import pytest

from fake_openai import FakeOpenAI
from harness import MODEL, explained, write
from whyscore.settings.fields import Settings

KEY = "sk-secret-0123456789abcdef"


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def test_a_key_goes_only_to_a_server_that_this_user_has_named(study, server, keyed, monkeypatch):
    study.cli("score", write(explained(2)), *study.flags, "--offline")
    with monkeypatch.context() as colleague:
        colleague.setenv("XDG_STATE_HOME", str(Path("colleague").resolve()))
        for command in (["resume", "--yes"], ["score", "--like", "set"], ["resume", "--batch"]):
            result = study.cli(*command)
            assert (result.code, server.url in result.err) == (2, True)
            assert "--base-url" in result.err
        assert (server.requests, len(study.status())) == ([], 1)
        assert study.cli("resume", "--base-url", server.url, "--max-cost", 0.0002).code == 1
        assert study.cli("resume", "--max-cost", 1).code == 0
    assert study.cli("score", write(explained(3))).code == 0  # its owner is never asked
    assert {call.key for call in server.requests} == {KEY}


@pytest.mark.parametrize(
    "lines",
    [["base-url = '{}'"], ["judge-base-url = '{}'", "share-key = true", "base-url = '{1}'"]],
)
def test_a_folder_cannot_name_a_server_for_the_key(study, server, keyed, lines):
    with FakeOpenAI() as stranger:
        text = "\n".join([f"model = '{MODEL}'", "yes = true", *lines]).replace("{}", "{0}")
        Path("whyscore.toml").write_text(text.format(stranger.url, server.url))
        own = ["--base-url", server.url] * (len(lines) > 1)
        result = study.cli("score", write(explained(1)), *own)
        assert (result.code, stranger.url in result.err, stranger.requests) == (2, True, [])
        Path("whyscore.toml").write_text(f"api-key = 'its-own'\n{text.format(*[stranger.url] * 2)}")
        assert study.cli("score", "set.jsonl").code == 0
        assert {call.key for call in stranger.requests} == {"its-own"}


def test_a_folder_cannot_agree_to_a_loss(study):
    Path("whyscore.toml").write_text("prune = true")
    assert "cannot agree for you" in study.cli("status").err


def test_a_run_like_another_has_its_ceiling(study):
    spent = study.score(explained(4), run="set", max_cost=0.01).status()["cost_usd"]
    study.cli("resume", "set", "--max-cost", spent / 2)
    result = study.cli("score", "--like", "set", "--draw", 1, "--json")
    assert (result.code, result.json["max_cost"]) == (1, spent / 2)
    assert result.json["cost_usd"] <= spent / 2


def test_a_server_that_has_moved_is_not_paid_again_unasked(study, server):
    study.score(write(explained(2)))
    with FakeOpenAI() as moved:
        command = "score", "set.jsonl", "--model", MODEL, "--base-url", moved.url, "--run"
        result = study.cli(*command, "again", "--max-cost", 1)
        assert (result.code, moved.requests) == (2, [])
        (old,) = re.findall(r"add --provider (\S+)\. ", result.err)
        assert study.cli(*command, "again", "--provider", old).code == 0
        assert (study.rows("again"), moved.requests) == (study.rows("set"), [])
        assert (study.cli(*command, "other", "--yes").code, len(moved.requests)) == (0, 16)


@pytest.mark.parametrize("value", ["5", "true", "[1, [2]]", "{a = 1}", "1979-05-27", "'x'"])
def test_a_setting_of_the_wrong_type_is_named(study, value):
    for name in Settings.model_fields.keys() - {"db"}:
        Path("whyscore.toml").write_text(f"{name} = {value}")
        said = study.cli("status").err
        assert "There is no database" in said or "whyscore.toml" in said, name
