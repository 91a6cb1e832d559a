"""What is shown as a finding must be one."""

import html
import random
import subprocess
import sys
from pathlib import Path

import pytest

from fake_openai import Answer
from harness import explained, write
from whyscore.store.database import Database
from whyscore.studies.themes.queries import save_themes


def report(study, *flags):
    assert study.cli("report", "--output", "out.html", *flags).code == 0
    return html.unescape(Path("out.html").read_text())


def test_a_shared_reply_is_no_agreement(study):
    study.score(write(explained(6)))
    study.score(write(explained(6), "other.jsonl"))
    result = study.cli("compare", "set", "other", "--json").json
    assert (result["paired"], result["shared_replies"], result["agreement"]) == (12, 12, None)
    assert "12 of the pairs share one reply" in study.cli("compare", "set", "other").out


def test_only_separate_replies_count_towards_agreement(study, server):
    a = study.score(write(explained(8))).to_dataframe()
    # Another extract prompt gives the same rules again for two items, whose checks are cached.
    Path("other.toml").write_text('[extract]\nprompt = "An if-then rule, please: {}"')
    same = dict(zip(a.claim[:4], a.rule[:4], strict=True))
    server.script = lambda call: (rule := same.get(call.prompt.partition(": ")[2])) and Answer(rule)
    b = study.score(like="set", run="other", recipe="other.toml").to_dataframe()
    result = study.cli("compare", "set", "other", "--json").json
    gap = result["agreement"]["mean_absolute_difference"]
    assert (result["paired"], result["shared_replies"], gap["n"]) == (16, 4, 12)
    assert gap["value"] == pytest.approx((a.p_true - b.p_true)[4:].abs().mean())


def test_only_a_theme_that_is_surely_under_one_half_is_not_believed(study, plant):
    themes = {
        "even": [0.499] * 20,
        "chance": [0.1, 0.85] * 10,
        "few": [0.1, 0.11, 0.12, 0.13, 0.14],
        "false": [0.1, 0.2] * 10,
    }
    plant([{"beliefs": [p]} for beliefs in themes.values() for p in beliefs])
    numbers = [n for n, beliefs in enumerate(themes.values(), 1) for _ in beliefs]
    claims = study.sql(
        "SELECT claim_id, rules.text FROM rules JOIN claims ON claims.id = claim_id "
        "JOIN items ON items.id = explanation_id ORDER BY line"
    )
    with Database(study.db).open().write() as connection:
        members = [(*row.values(), n, 1.0) for row, n in zip(claims, numbers, strict=True)]
        save_themes(connection, study.value("SELECT id FROM runs"), list(themes), members)
    said = report(study).partition("not believed: ")[2].partition("<")[0]
    assert said == '"false" for prediction none (20 claims, belief 0.15 (0.12 to 0.29)).'


def test_methods_quote_what_was_sent_and_nothing_else(study, server, db):
    study.db = db
    study.score(write([{"formula": "NaCl", "prediction": "U"}]), check_contradicts=True)
    methods = report(study).partition("<h2>Methods")[2]
    quoted = [part.partition("</code>")[0] for part in methods.split("<code>")[1:]]
    sent = {message["content"] for call in server.requests for message in call.body["messages"]}
    assert (len(quoted), set(quoted) <= sent) == (8, True)
    assert "following composition is not synthesizable: NaCl" in methods
    assert "structural" not in methods


def test_methods_give_the_outcome_prompt_and_the_decisions_judge(study, server):
    opposite = Answer("It is never stable enough to be synthesized in the laboratory.")
    server.script = lambda call: opposite if call.prompt.startswith("Statement: ") else None
    study.score(write(explained(1)), recipe="outcome", judge="decisions")
    methods = report(study).partition("<h2>Methods")[2]
    for words in ("Decisions API", "check: predicate", "negate the outcome alone: prompt"):
        assert words in methods
    for words in ("tokens", "Return only True", "Rewrite the following", "Explain why"):
        assert words not in methods


def test_the_plot_of_a_sample_has_the_shares_of_its_table(study, plant):
    rows = [{"prediction": "U", "label": "U", "beliefs": [0.9]}] * 90
    plant(rows + [{"prediction": "U", "label": "P", "beliefs": [0.1]}] * 10, sample=5)
    assert "The shares are reweighted" in report(study, "--plots", "plots")
    plot = Path("plots/rule-against-negation.svg").read_text()
    assert (">90% (" in plot, ">10% (" in plot, ">50% (" in plot) == (True, True, False)


@pytest.mark.parametrize("sample", [5, None])
def test_a_margin_above_the_target_needs_more_items(study, plant, sample):
    beliefs = [0.6715, 0.6858, 0.7, 0.7142, 0.7285]
    plant([{"beliefs": [p]} for p in beliefs * (4 if sample else 1)], sample=sample)
    (cell,) = study.cli("summary", "--json").json["cells"]
    if not sample:
        assert (cell["margin"], cell["more_needed"]) == (pytest.approx(0.028, abs=1e-4), 3)
    assert cell["reachable"] is bool(sample)
    for target, is_met in ((cell["margin"] - 1e-4, False), (cell["margin"] + 1e-4, True)):
        (planned,) = study.cli("summary", "--json", "--precision", target).json["cells"]
        assert planned["more_needed"] == (0 if is_met else 1)


def test_the_auroc_at_equal_score_has_its_interval_and_counts(study, plant):
    rng = random.Random(0)
    scores = {"P": [0.3] * 14 + [0.01], "U": [0.3] + [0.01] * 14 + [0.0001] * 3}
    plant(
        {"prediction": "U", "label": label, "prediction_score": score, "beliefs": [rng.random()]}
        for label in "PU"
        for score in scores[label]
    )
    found = study.cli("aggregates", "--json").json["separation"]["U"]
    within = found["mean_p"]["matched_interval"]
    assert (found["matched_p"], found["matched_u"]) == (15, 15)
    assert 0 <= within["low"] < 0.3 < 0.7 < within["high"] <= 1
    assert "15 labelled P and 15 labelled U have a match" in study.cli("aggregates").out


def test_bounds_are_shown_as_bounds(study, server):
    server.script = lambda call: Answer(tokens={"True": 0.97}) if call.step == "check" else None
    study.score(write([row | {"prediction": "P", "label": "U"} for row in explained(5)]))
    server.script = None
    study.score(like="set", run="exact", judge_model="other")
    for command in ("summary", "aggregates", "errors"):
        said = study.cli(command, "--run", "set", "--quiet").out
        assert "Nearly all scores are one-sided bounds, not measurements (20 of 20)" in said
        assert "~0.97" in said or command == "errors"  # which has no figure for so few
        assert "~" not in study.cli(command, "--run", "exact").out
    assert "~0.9700" in study.cli("compare", "set", "exact").out
    page = report(study, "--run", "set")
    assert (page.count("Nearly all scores"), "<td>0.97" in page) == (1, False)


def test_invalid_negations_and_hedged_contradictions_are_counted_apart(study, server):
    negations = {
        "If it is ionic, then it is stable.": "If it is ionic, then it is not stable.",
        "If it is polar, then it may be stable.": "If it is polar, then it may not be stable.",
        "If it has an even count, then it is stable.": "If it has an odd count, then it is stable.",
        "If it is dense, then it is stable.": "If it is dense, then it is stable.",
        "If it is cubic, then it is stable.": "If it is cubic, then it is not heavy.",
    }

    def script(call):
        text = call.prompt.rpartition(": ")[2]
        if call.step == "check":
            p = 0.1 if "First" in call.prompt and "heavy" in call.prompt else 0.9
            return Answer(tokens={"True": p, "False": 1 - p})
        return Answer(negations[text] if call.step == "negate" else text)

    server.script = script
    study.score(write([{"explanation": rule} for rule in negations]), check_contradicts=True)
    found = study.cli("summary", "--json").json["by_prediction"]["all"]
    expected = {
        "invalid_negation": (0.6, 5),
        "changed_condition": (0.2, 5),
        "copy": (0.2, 5),
        "not_contradicting": (0.2, 5),
        "contradictory": (1, 2),
        "contradictory_hedged": (0.5, 2),
        "contradictory_unhedged": (0.5, 2),
    }
    assert {name: (found[name]["value"], found[name]["n"]) for name in expected} == expected
    page = report(study)
    for words in ("Of 5 negations, 60% (", "Not hedged: 1 of 1", "invalid: changed condition"):
        assert words in page


def test_explanations_with_much_left_out_are_counted(study):
    study.score(write(explained(4)))
    with Database(study.db).open().write() as connection:
        connection.exec_driver_sql(
            "UPDATE explanations SET left_out_share = "
            "CASE item_id WHEN 1 THEN 0.25 WHEN 2 THEN 0.24 WHEN 3 THEN 0 END"
        )
    counts = study.cli("summary", "--json").json["left_out"]
    assert counts == {"large": 1, "measured": 3, "unmeasured": 1}
    said = study.cli("summary").out
    assert "In 1 of 3 explanations, 25% or more" in said
    assert "judged not to contradict" not in said  # which this run never asked


@pytest.mark.parametrize(
    "other", [["--recipe", "other.toml"], ["--judge", "sample"], ["--top-logprobs", 2]]
)
def test_another_way_to_judge_does_not_replace_the_runs_calibration(study, other):
    study.score(write(explained(1)))
    Path("other.toml").write_text('[check]\nprompt = "Is it so? {}"')
    facts = [{"statement": f"Fact {n}.", "label": n % 2} for n in range(8)]
    assert study.cli("calibrate", write(facts, "facts.jsonl"), *study.flags).code == 0
    assert study.cli("calibrate", "facts.jsonl", "--limit", 4, *other).code == 0
    assert "On 8 labelled statements" in report(study)
    assert "takes no other judge" in study.cli("calibrate", "facts.jsonl", "--fit", *other).err


def test_a_small_report_loads_no_library_that_it_does_not_use(study):
    study.score(write(explained(2)))
    command = "-X", "importtime", "-m", "whyscore", "report", "--db", study.db, "-o", "out.html"
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "matplotlib" in loaded
    assert not loaded & {"sklearn", "statsmodels", "scipy.stats", "onnxruntime", "openai"}
