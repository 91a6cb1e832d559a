"""A run's results come from one served model for each model that it names."""

import pytest

import whyscore
from fake_openai import Answer, belief_for, rule_for
from harness import MODEL, explained, write

OTHER = Answer("If it is another model, then it forms.", model="other")
BATCH = "--batch", "--poll-seconds", 0.01


def served_in_results(study):
    used = " UNION ".join(f"SELECT call_id FROM {of}" for of in ("rules", "negations", "checks"))
    found = study.sql(f"SELECT DISTINCT model, served_model FROM calls WHERE id IN ({used})")
    return {tuple(row.values()) for row in found}


@pytest.mark.parametrize("mode", [(), BATCH])
def test_a_change_stops_the_run_until_the_server_is_put_right(study, server, mode):
    study.score(write(explained(4, claims=1)), limit=1)
    server.script = OTHER
    result = study.cli("score", "set.jsonl", *mode)
    assert (result.code, "--accept-served-model" in result.err) == (1, True)
    assert served_in_results(study) == {(MODEL, MODEL)}
    paid = len(server.paid)
    assert (study.cli("resume", *mode).code, len(server.paid)) == (1, paid + 1)

    server.script = None
    assert study.cli("resume", *mode).code == 0
    study.assert_right("set", claims=4)
    assert study.value("SELECT count(*) FROM calls") == len(server.paid)
    assert study.cli("score", "--like", "set", "--run", "again", "--offline").code == 0
    assert study.rows("again") == study.rows("set")


def test_replies_that_other_runs_paid_for_are_pooled_only_with_consent(study, server):
    study.score(explained(1, claims=1))
    server.script = Answer(model="other")
    study.score(explained(1, claims=1, start=1))
    with pytest.raises(whyscore.StoppedError) as stopped:
        study.score(write(explained(2, claims=1)))
    assert stopped.value.code == "served_model"
    assert study.status("set")["refused_models"] in ([MODEL], ["other"])
    assert study.cli("resume", "set", "--accept-served-model").code == 0
    assert (study.status("set")["scored"], len(server.paid)) == (2, 8)
    assert f"pool the replies of {MODEL} and other" in study.cli("status", "set").out


@pytest.mark.parametrize("loaded", ["small", "large"])
def test_two_names_for_one_loaded_model(study, server, loaded):
    server.script = Answer(model=loaded)
    flags = "--model", "small", "--judge-model", "large", "--base-url", server.url
    result = study.cli("score", write(explained(2, claims=1)), *flags)
    assert (result.code, f"both served as {loaded}" in result.err) == (1, True)
    assert study.cli("resume").code == 1

    server.script = None
    assert study.cli("resume").code == 0
    assert served_in_results(study) == {("small", "small"), ("large", "large")}
    for row in study.rows("set")["claim_scores"]:
        assert row["rule"] == rule_for("small", row["claim"])
        assert row["p_true"] == pytest.approx(belief_for("large", row["rule"]))
