"""What a run stores and says about text that it cannot trust."""

import sqlite3
from contextlib import closing

import pytest

import whyscore
from fake_openai import Answer
from harness import explained, write
from shared_data import ROOT
from whyscore.settings.designs import design_for
from whyscore.settings.fields import load_settings
from whyscore.store import findings
from whyscore.store.database import Database
from whyscore.studies.themes.queries import save_themes

RULE = "If a halide has an even number of anions, then it is unstable."
VALID = RULE.replace("unstable", "stable")


def writes(rule, negation):
    return lambda call: {"extract": Answer(rule), "negate": Answer(negation)}.get(call.step)


@pytest.mark.parametrize(
    ("negation", "form", "shown"),
    [
        (RULE.replace("even", "odd"), "changed_condition", "changes the condition"),
        (RULE.replace("is unstable", "is generally unstable"), "copy", "copies the rule"),
        (RULE, "copy", "copies the rule"),
    ],
)
def test_an_invalid_negation_keeps_its_score_and_tests_nothing(
    study, server, negation, form, shown
):
    server.script = writes(RULE, negation)
    result = study.cli("score", write(explained(1, claims=1)), *study.flags)
    (row,) = study.sql("SELECT * FROM claim_scores")
    assert (row["negation_form"], row["consistency"], row["incoherence"]) == (form, None, None)
    assert (row["status"], row["negation_copies_rule"]) == ("scored", negation == RULE)
    assert row["p_negation_true"] is not None
    assert "1 of 1 negation (100%)" in result.out
    assert shown in study.cli("show", "i0").out


@pytest.mark.parametrize(("p", "is_valid"), [(0.9, True), (0.1, False)])
def test_the_judge_may_find_a_negation_invalid(study, server, p, is_valid):
    verdict, others = Answer(tokens={"True": p, "False": 1 - p}), writes(RULE, VALID)
    server.script = lambda call: verdict if call.prompt.startswith("First:") else others(call)
    (row,) = study.score(explained(1, claims=1), check_contradicts=True).rows()
    assert (row["negation_form"], row["consistency"] is not None) == ("same_condition", is_valid)


def test_the_outcome_recipe_shows_a_server_the_outcome_alone(study, server):
    opposite, others = Answer("Opposite: It is stable."), writes(RULE, None)
    server.script = lambda c: opposite if c.prompt == "Statement: It is unstable." else others(c)
    rows = explained(1, claims=1)
    estimate = whyscore.estimate(rows, recipe="outcome", model="m", base_url=server.url)
    (row,) = study.score(rows, recipe="outcome").rows()
    assert (row["negation"], row["negation_form"]) == (VALID, "same_condition")
    assert estimate["expected_calls"] == len(server.requests) == 4


@pytest.mark.parametrize(
    ("flags", "recipe"),
    [({"model": "local"}, "general"), ({"model": "local", "recipe": "post"}, "post")],
)
def test_a_new_run_on_the_embedded_model_negates_outcomes(monkeypatch, flags, recipe):
    monkeypatch.setattr("whyscore.providers.embedded.provider_name", lambda model: "weights")
    assert design_for(load_settings(**flags), None).recipe_name == recipe


def test_a_reply_without_a_statement_fails_and_is_quoted(study, server):
    server.script = writes("Of course! Happy to help.", None)
    (row,) = study.score(explained(1, claims=1)).rows()
    assert (row["reason"], row["rule"]) == ("extract: no single statement", None)
    assert "Happy to help" in row["detail"]
    assert len(server.requests) == 1


def test_what_is_left_out_is_stored_shown_and_counted(study, db):
    study.db, closing_words = db, "In summary, all of these factors make it likely."
    text = f"<think>Hm.</think>\n1. Its charges balance.\n2. It is cubic.\n\n{closing_words}"
    result = study.cli("score", write([{"id": "a", "explanation": text}]), *study.flags)
    assert study.sql("SELECT kind, text FROM left_out ORDER BY position") == [
        {"kind": "thinking", "text": "<think>Hm.</think>"},
        {"kind": "remark", "text": closing_words},
    ]
    assert study.value("SELECT left_out_share FROM explanation_scores") == pytest.approx(9 / 15)
    assert "In 1 explanation, 25% or more" in result.out
    assert closing_words in study.cli("show", "a").out


def test_a_run_of_bounds_says_so_at_once_and_in_its_summary(study, server):
    server.script = lambda call: Answer(tokens={"True": 0.97}) if call.step == "check" else None
    result = study.cli("score", write(explained(10)), *study.flags, "--quiet")
    assert "30 of 30 scores are one-sided bounds" in result.err
    assert "--judge decisions" in result.err
    assert "40 of 40 scores are one-sided bounds" in result.out
    assert "mean ~0.9700" in study.cli("show", "i0").out


@pytest.mark.parametrize(
    ("flag", "start"), [("check_applies", "Compound:"), ("check_contradicts", "First:")]
)
def test_the_failure_stop_sees_the_optional_checks(study, server, flag, start):
    server.script = lambda call: Answer("Maybe") if call.prompt.startswith(start) else None
    with pytest.raises(whyscore.StoppedError, match=f"{flag[6:]} calls failed"):
        study.score(explained(150), concurrency=8, **{flag: True})
    assert sum(call.prompt.startswith(start) for call in server.paid) < 60


def test_retrying_keeps_the_findings_of_unchanged_rules(study, server):
    server.script = lambda call: Answer("") if "property 2" in call.prompt else None
    study.score(write(explained(1)))
    claim = study.sql("SELECT claim_id, text FROM rules")[0].values()
    with Database(study.db).write() as connection:
        save_themes(connection, 1, ["size"], [(*claim, 1, 0.8)])
        findings.save_calibrated(connection, 1, [(*claim, 0.25)])
    server.script = None
    rows = study.score(run="set", retry_failed=True).rows()
    assert [(row["status"], row["p_calibrated"]) for row in rows] == [
        ("scored", 0.25),
        ("scored", None),
    ]
    assert study.sql("SELECT position, theme_name FROM claim_themes") == [
        {"position": 1, "theme_name": "size"}
    ]


def test_the_migration_corrects_stored_negations_and_nothing_else(study, server):
    texts = "SELECT claim, rule, negation, p_true, p_negation_true FROM claim_scores ORDER BY 1"
    with closing(sqlite3.connect(study.db)) as old:
        old.executescript((ROOT / "tests/store/formats/0001.sql").read_text("utf-8"))
        old.executescript("""
            UPDATE negations SET text = replace(text, 'adopts', 'shuns') WHERE claim_id = 1001;
            UPDATE negations SET text = replace(text, 'it is false that', '') WHERE claim_id = 1002;
            UPDATE rules SET text = 'Sure! ' || text WHERE claim_id = 2005;
            INSERT INTO checks (claim_id, subject, call_id, p, one_sided)
                VALUES (2001, 'contradicts', 1, 0.1, 0);""")
        before = old.execute(texts).fetchall()
    status = study.score(run="old", base_url=server.url).status()
    assert server.requests == []
    assert [tuple(row.values()) for row in study.sql(texts)] == before
    rows = study.sql("SELECT form, consistency, incoherence FROM negations ORDER BY claim_id")
    assert [tuple(row.values()) for row in rows[:4]] == [
        ("changed_condition", None, None),
        ("copy", None, None),
        ("same_condition", None, None),
        ("same_condition", "rejected", pytest.approx(0.230257)),
    ]
    assert status["counts"]["invalid_negations"] == sum(r["consistency"] is None for r in rows)


def test_extra_fields_belong_to_a_run_and_to_its_cache_keys(study, server):
    study.score(write(explained(1, claims=1)))
    with pytest.raises(whyscore.UsageError, match="judge_extra_body is None"):
        study.score("set.jsonl", judge_extra_body={"top_k": 1})
    with pytest.raises(whyscore.UsageError, match="cannot set model"):
        study.score("set.jsonl", extra_body='{"model": "other"}')
    server.reset()
    study.score(like="set", run="more", judge_extra_body='{ "top_k" : 1 }')
    study.score(like="set", run="same", judge_extra_body={"top_k": 1})
    assert [(call.step, call.body["top_k"]) for call in server.requests] == [("check", 1)] * 2
