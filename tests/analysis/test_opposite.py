from pathlib import Path

import pytest

from fake_openai import Answer
from harness import explained, write

ROWS = [
    {"id": f"i{n}", "formula": f"K{n}F", "prediction": "PU"[n % 2], "label": "PU"[n // 2 % 2]}
    | {"prediction_score": 0.8 - 0.6 * (n % 2)}
    for n in range(12)
]
NOTICE = "This run is a control of 'first'"


@pytest.fixture
def honest(server):
    """The judge believes reasons for the real prediction at 0.8, and others at 0.3."""

    def script(call):
        if call.step == "explain":
            formula = call.prompt.split()[-1]
            is_real = ("not synthesizable" in call.prompt) == bool(int(formula[1:-1]) % 2)
            return Answer(
                f"If {formula} has a {'real' if is_real else 'false'} trait, then it holds."
            )
        if call.step == "extract":
            return Answer(call.prompt.partition("new compound: ")[2])
        p = 0.8 if "real" in call.prompt else 0.3
        return Answer(tokens={"True": p, "False": 1 - p}) if call.step == "check" else None

    server.script = script


def test_the_first_run_is_set_against_its_opposite(study, honest):
    first = study.score(ROWS, run="first")
    assert study.cli("score", "--like", "first", "--opposite").code == 0
    result = first.controls(sample=1).to_dict()
    (found,) = result["opposite"]
    assert (found["run"], found["n"], found["differs"]) == ("first-opposite", 12, [])
    assert found["difference"] == pytest.approx(0.5)
    assert [each["n"] for each in found["by_prediction"].values()] == [6, 6]
    assert "real prediction are believed more than" in result["sentence"]

    study.score([ROWS[0] | {"prediction": "U"}, *ROWS[1:]], run="first")
    study.score(like="first-opposite", run="judged", judge_model="another")
    same, other = study.cli("controls", "--sample", 1, "--json").json["opposite"]
    assert same["n"] == 11
    assert other["differs"] == ["--judge-model is gpt-6-luna, not another"]


def test_a_judge_that_favours_one_class_is_not_praised(study, server, honest):
    """Most predictions are P, so the overall difference is positive."""
    write_reasons = server.script

    def script(call):
        if call.step == "explain":
            return Answer(
                f"If it has a {'false' if ' not ' in call.prompt else 'real'} trait, then it holds."
            )
        return write_reasons(call)

    server.script = script
    rows = [{"formula": f"K{n}F", "prediction": "PU"[n < 14]} for n in range(60)]
    first = study.score(rows, run="first")
    study.score(like="first", opposite=True)
    result = first.controls(sample=1).to_dict()
    assert result["opposite"][0]["low"] > 0
    assert "the judge favours reasons for one class" in result["sentence"]


def test_no_analysis_takes_a_control_for_real(study, honest):
    study.score(ROWS, run="first")
    study.score(like="first", run="other-way", opposite=True)
    study.score(run="other-way")
    copy = study.score(like="other-way", run="copy")
    for name in ("other-way", "copy"):
        assert study.status(name)["control_of"] == "first"
        assert NOTICE in study.cli("status", name).out
    for command in (["summary"], ["errors"], ["aggregates"], ["controls", "--sample", 1]):
        assert NOTICE in study.cli(*command, "--run", "copy").out
    assert NOTICE in study.cli("compare", "first", "copy").out
    assert copy.errors().to_dict()["primary"] is None
    copy.report("report.html")
    assert "This run is a control of" in Path("report.html").read_text()


def test_made_predictions_and_given_explanations_are_reversed_too(study, server):
    given = [row | {"prediction": "P"} for row in explained(1)]
    unknown = explained(1, start=1)
    study.score(
        [{"id": "made", "formula": "KF"}, *given, *unknown], run="first", write_explanations=True
    )
    asked = len(server.paid)
    study.score(like="first", run="opposite", opposite=True)
    first, opposite = (
        {row["item_id"]: row for row in study.rows(run)["explanation_scores"]}
        for run in ("first", "opposite")
    )
    for item in ("made", "i0"):
        assert {first[item]["prediction"], opposite[item]["prediction"]} == {"P", "U"}
        assert opposite[item]["explanation"] != first[item]["explanation"]
        assert (opposite[item]["status"], opposite[item]["prediction_score"]) == ("scored", None)
    assert "argues against" in opposite["i0"]["explanation"]
    assert opposite["i1"]["reason"] == "no prediction to reverse"
    assert "predict" not in {call.step for call in server.paid[asked:]}


def test_real_and_reversed_items_never_mix(study, server, honest):
    study.score(ROWS[:1], run="first")
    study.score(explained(1), run="unpredicted")
    study.score(like="first", run="opposite", opposite=True)
    paid, file = len(server.paid), write(ROWS)
    for words, cause in (
        ([file, "--opposite"], "needs --like"),
        ([file, "--like", "first", "--opposite"], "takes no input"),
        ([file, "--run", "opposite"], "takes no input"),
        ([file, "--like", "opposite"], "takes no input"),
        (["--like", "first", "--run", "opposite"], "is a control of 'first'"),
        (["--like", "first", "--run", "unpredicted", "--opposite"], "is no control"),
        (["--like", "opposite", "--run", "first"], "is no control"),
        (["--like", "opposite", "--opposite"], "Leave out --opposite"),
        (["--like", "unpredicted", "--opposite"], "needs items with a prediction"),
    ):
        result = study.cli("score", *words)
        assert (result.code, cause in " ".join(result.err.split())) == (2, True), words
    assert len(server.paid) == paid
