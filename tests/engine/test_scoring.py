"""The main job, over real HTTP."""

import json
import random
from pathlib import Path

import pytest

import whyscore
from fake_openai import Answer, FakeOpenAI, prediction_for, recorded
from harness import MODEL, explained, explanation, write
from shared_data import shared


def test_the_post_is_reproduced(study, server):
    path = shared("method/recorded_gpt4o.json")
    server.script = recorded(path)
    run = study.score(shared("method/two_explanation_examples.json"), model="gpt-4o-2024-08-06")

    assert len(server.requests) == 36
    one_sided = []
    for row, post in zip(run.rows(), json.loads(path.read_bytes()), strict=True):
        assert [row[k] for k in ("keyword", "claim", "rule")] == [
            post[k] for k in ("keyword", "claim", "rule")
        ]
        for p, flag, tokens in (
            (row["p_true"], row["one_sided"], post["rule_tokens"]),
            (row["p_negation_true"], row["negation_one_sided"], post["negation_tokens"]),
        ):
            if "True" in tokens:
                assert (p, flag) == (pytest.approx(tokens["True"], rel=1e-3), 0)
            else:
                assert flag
                one_sided.append(p)
    assert len(one_sided) == 3
    assert max(one_sided) < 1e-6
    first = run.rows("explanations")[0]
    assert [f"{first[k]:.3g}" for k in ("mean_p", "min_p", "product_p")] == [
        "0.712",
        "0.0421",
        "0.034",
    ]


def test_views_hold_what_the_server_said(study, server):
    study.score(write(explained(3)))
    study.assert_right("set", claims=6)
    tokens = study.sql(
        "SELECT * FROM token_scores WHERE item_id = 'i0' AND position = 1 AND statement = 'rule' "
        "ORDER BY rank"
    )
    assert [row["rank"] for row in tokens] == [1, 2, 3, 4, 5]
    assert {row["token"]: row["verdict"] for row in tokens} == {
        "True": "True", " True": "True", "False": "False", " False": "False", "false": "False",
    }  # fmt: skip
    log = study.sql("SELECT prompt, reply FROM call_log")
    assert sorted(map(tuple, map(dict.values, log))) == sorted(
        (c.prompt, c.reply) for c in server.paid
    )
    read, written = (
        sum(c.usage[k] for c in server.paid) for k in ("prompt_tokens", "completion_tokens")
    )
    assert study.sql("SELECT * FROM run_costs") == [
        {"run": "set", "model": MODEL, "calls": 24, "cached_calls": 0, "input_tokens": read,
         "output_tokens": written, "cost_usd": pytest.approx((0.1 * read + 0.5 * written) / 1e6)}
    ]  # fmt: skip


def test_nothing_is_paid_twice(study, server):
    server.vary = True
    rows = explained(5)
    study.score(write(rows))
    before = study.rows("set")["claim_scores"]
    study.score("set.jsonl")
    random.Random(0).shuffle(rows)
    study.score(write(rows))
    again = study.score("set.jsonl", run="again")
    assert len(server.requests) == 40
    assert study.rows("set")["claim_scores"] == study.rows("again")["claim_scores"] == before
    assert (again.status()["calls"], again.status()["cached_calls"]) == (0, 40)


@pytest.mark.parametrize(
    ("change", "steps"),
    [
        ({"model": "gpt-6-sol"}, {"extract", "negate", "check"}),
        ({"temperature": 0}, {"extract", "negate"}),
        ({"draw": 1}, {"extract", "negate", "check"}),
        ({"judge_model": "gpt-6-sol"}, {"check"}),
        ({"top_logprobs": 3}, {"check"}),
    ],
)
def test_a_changed_setting_needs_a_new_run_and_pays_only_for_itself(study, server, change, steps):
    study.score(write(explained(2)))
    server.reset()
    name = next(iter(change))
    with pytest.raises(whyscore.UsageError, match=f"{name} is .*run=NAME"):
        study.score("set.jsonl", **change)
    assert study.score(like="set", run="second", **change).status()["scored"] == 2
    assert {call.step for call in server.requests} == steps
    assert {call.body["temperature"] for call in server.requests if call.step == "check"} <= {1}


def test_identical_calls_in_flight_are_merged(study, server):
    server.latency, server.vary = 0.05, True
    run = study.score([{"explanation": explanation("NaCl")}] * 10)
    assert len(server.requests) == 8
    assert len({row["rule"] for row in run.rows()}) == 2
    assert run.status()["scored"] == 10


def test_claims_run_together_and_items_finish_in_order(study, server):
    server.latency = 0.01
    study.score(write(explained(60, claims=4)), concurrency=4)
    assert server.peak_in_flight == 4
    last_call = study.value(
        "SELECT max(negation_check_call_id) FROM claim_scores WHERE item_id = 'i0'"
    )
    assert last_call < 60 * 16 / 10


def test_missing_steps_are_filled_in(study, server):
    rows = [
        {"id": "a", "formula": "NaCl", "prediction": "U", "prediction_score": 0.9, "label": "P"},
        {"id": "b", "formula": "KCl", "prediction_score": 0.3},
        {"id": "c", "formula": "CsCl", "description": "CsCl is cubic."},
    ]
    a, b, c = study.score(
        rows, threshold=0.2, predict_model="ft:gpt-4o-mini:x", explain_model="writer"
    ).rows("explanations")
    (predict,) = [call for call in server.paid if call.step == "predict"]
    assert predict.prompt.endswith(
        'structural description, answering only "P" (for positive or possible) and "U" (for '
        "unknown or unlikely): CsCl is cubic."
    )
    assert c["prediction_score"] == pytest.approx(
        prediction_for("ft:gpt-4o-mini:x", predict.prompt)
    )
    assert (a["prediction"], b["prediction"], c["prediction"]) == (
        "U",
        "P",
        "PU"[c["prediction_score"] < 0.2],
    )
    assert (c["prediction_model"], c["explanation_model"]) == ("ft:gpt-4o-mini:x", "writer")
    prompts = {call.prompt for call in server.paid if call.model == "writer"}
    assert (
        "Explain why an inorganic compound with the following composition is not synthesizable: "
        "NaCl" in prompts
    )
    assert {row["status"] for row in (a, b, c)} == {"scored"}


def test_a_failed_negation_leaves_the_aggregates_and_a_failed_rule_does_not(study, server):
    server.script = lambda call: Answer("") if call.step == "negate" else None
    (item,) = study.score(explained(1), run="a").rows("explanations")
    assert (item["status"], item["reason"], item["n_scored"]) == ("failed", "negate: empty text", 2)
    assert item["mean_p"] is not None

    server.script = lambda call: Answer("") if "property 2" in call.prompt else None
    (item,) = study.score(explained(1, start=1), run="b").rows("explanations")
    assert (item["n_claims"], item["n_scored"], item["mean_p"], item["min_p"]) == (2, 1, None, None)


@pytest.mark.parametrize("also", [{}, {"check_applies": True}, {"check_contradicts": True}])
def test_of_several_failures_the_reason_names_one_that_explains_the_missing_score(
    study, server, also
):
    """Every check fails, but for that of the first claim's rule."""
    rules = []

    def script(call):
        if call.step == "extract" and "property 1" in call.prompt:
            rules.append("If it is small, then it is stable.")
            return Answer(rules[0])
        is_failing = call.step == "check" and call.prompt not in rules
        return Answer("The", tokens={"The": 1.0}) if is_failing else None

    server.script = script
    run = study.score(explained(1), keep_going=True, **also)
    (item,), (first, second) = run.rows("explanations"), run.rows()
    assert first["p_true"] is not None
    assert first["reason"].startswith(("check of negation:", "applies:"))
    assert (second["p_true"], item["mean_p"]) == (None, None)
    assert second["reason"] == item["reason"] == "check: answer is neither label"


def test_a_question_is_not_negated(study, server):
    (row,) = study.score(explained(1, claims=1), recipe="question").rows()
    assert [call.step for call in server.paid] == ["extract", "check"]
    assert (row["status"], row["negation"], row["consistency"]) == ("scored", None, None)


def test_the_two_extra_checks(study, server):
    study.score(write(explained(1, claims=1)))
    server.reset()
    server.script = lambda call: Answer(
        tokens={"True": 0.25 if "Compound: Na0Cl" in call.prompt else 0.5, "False": 0.5}
    )
    (row,) = study.score(like="set", run="more", check_applies=True, check_contradicts=True).rows()
    assert len(server.requests) == 2
    assert (row["p_applies"], row["p_contradicts"]) == pytest.approx((1 / 3, 0.5))
    assert "0.3333  the rule applies to the compound" in study.cli("show", "i0").out
    whole = study.cli("summary", "--run", "more", "--json").json["by_prediction"]["all"]
    assert [(whole[n]["value"], whole[n]["n"]) for n in ("applies", "contradicts")] == [
        (0, 1),
        (1, 1),
    ]
    study.cli("report", "--run", "more", "-o", "report.html")
    assert "judged that the rule applies to the compound" in Path("report.html").read_text()


def test_the_estimate_knows_each_checks_own_labels(study, server):
    Path("yes.toml").write_text("[applies]\nlabels = ['Yes', 'No']\n[check]\nlabels = ['A', 'B']")
    flags = {"model": MODEL, "base_url": server.url, "recipe": "yes.toml", "check_applies": True}
    assert whyscore.estimate(explained(2), **flags)["expected_calls"] == 20


def test_sampled_verdicts(study, server):
    verdicts = iter(["True"] * 3 + ["False", "Hmm"])
    server.script = lambda call: Answer(next(verdicts)) if call.step == "check" else None
    (row,) = study.score(
        explained(1, claims=1), recipe="question", judge="sample", samples=5
    ).rows()
    assert (row["p_true"], row["sampled"], row["n_samples"], row["log_odds"]) == (0.75, 1, 4, None)
    assert row["p_true_low"] < 0.75 < row["p_true_high"]
    assert not any("logprobs" in call.body for call in server.requests)


def test_a_moved_server_keeps_its_cache_under_a_pinned_name(study, server):
    study.score(write(explained(4)), provider="cluster", limit=2)
    with FakeOpenAI() as moved:
        with pytest.raises(whyscore.UsageError, match="pin its name with provider"):
            study.score("set.jsonl", base_url=moved.url, provider="other")
        study.score("set.jsonl", base_url=moved.url)
        assert len(moved.requests) == 16
