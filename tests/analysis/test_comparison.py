"""`compare` by claim, by item, by predictor and over draws, and what the report keeps of it."""

import html
import random
from pathlib import Path

import numpy as np
import pytest

import whyscore
from harness import explained, write
from whyscore.method.terms import Terms
from whyscore.studies.compare.predictors import _measures
from whyscore.studies.compare.reliability import reliability


def imported(study, rows, run, **settings):
    with pytest.raises(whyscore.StoppedError):
        study.score(rows, run=run, offline=True, **settings)
    return whyscore.load(run, db=study.db)


def test_two_explainers_are_paired_by_formula_and_kept_for_the_report(study, plant):
    def explain(run, gains, order):
        rows = [
            {"id": None, "formula": f"K{n}F", "prediction": "PU"[n % 2]}
            | {"rules": [f"If {run} sees trait {n}, then it is stable."]}
            | {"beliefs": [0.3 + n / 50 + gains[n % 2]]}
            for n in order
        ]
        return plant(rows, run=run)

    a, b = explain("a", (0, 0), range(12)), explain("b", (0.2, 0.1), range(12, -1, -1))
    found = (result := a.compare(b)).to_dict()
    items = found["items"]
    assert (found["paired"], items["n"], items["difference"]) == (0, 12, pytest.approx(0.15))
    assert 0 < items["low"] < 0.15 < items["high"]
    by_prediction = {name: each["difference"] for name, each in items["by_prediction"].items()}
    assert by_prediction == pytest.approx({"P": 0.2, "U": 0.1})
    assert (items["pairing"]["by_formula"], items["pairing"]["unpaired"]) == (12, [0, 1])
    assert (found["predictors"], found["reliability"]) == (None, None)
    assert list(result.figures) == ["paired-difference"]

    a.report("alone.html")
    assert "in b minus that in a is +0.150" in html.unescape(Path("alone.html").read_text())
    explain("a", (0, 0), range(13))
    assert a.comparisons().to_dict()["outdated"] == ["b"]


def test_a_pair_in_doubt_is_counted_and_not_guessed(study):
    a = [{"formula": "TiO2", "description": d} for d in ("Rutile.", "Anatase.")]
    b = [{"formula": "TiO2", "description": "Brookite."}]
    a += [{"formula": "ZnS", "description": "Cubic."}, {"formula": "KF", "id": "1"}]
    b += [{"formula": "ZnS", "description": "Hexagonal."}, {"formula": "KI", "id": "1"}]
    a += [{"formula": "CsI", "id": "2"}, {"formula": "LiF", "id": "3"}, {"formula": "NaF"}]
    b += [{"formula": "CsI", "id": "2"}, {"formula": "LiF", "id": "4"}]
    b += [{"formula": "NaF", "id": "5"}]
    found = imported(study, a, "a").compare(imported(study, b, "b")).to_dict()
    assert found["items"]["pairing"] == {
        "by_id": 1,
        "by_formula": 1,
        "same_id_other_formula": 1,
        "ambiguous": [3, 2],
        "unpaired": [5, 4],
    }


def test_two_predictors_whole_and_sampled(study):
    def predictor(run, found, favoured, **settings):
        """Of 40 labelled P and 200 labelled U, it predicts P for the first few."""
        rows = [
            {"id": f"{label}{n}", "formula": f"K{n}{label}", "label": label}
            | {"prediction": "UP"[n < yes]}
            for label, size, yes in (("P", 40, found), ("U", 200, favoured))
            for n in range(size)
        ]
        return imported(study, rows, run, **settings)

    a, b = predictor("a", 30, 50), predictor("b", 36, 20)
    whole = a.compare(b, alpha=0.1).to_dict()["predictors"]
    assert whole["agreement"]["value"] == pytest.approx(1 - 36 / 240)
    assert whole["recall_difference"]["value"] == pytest.approx(6 / 40)
    assert [run["recall"]["value"] for run in whole["runs"]] == [0.75, 0.9]
    assert [run["precision"]["value"] for run in whole["runs"]] == pytest.approx([0.3, 0.9])
    assert whole["runs"][0]["uncorrected_precision"]["value"] == pytest.approx(30 / 80)
    too_many = a.compare(b, alpha=0.3)
    assert too_many.to_dict()["predictors"]["runs"][1]["precision"] is None
    assert "for 30.0% of those to be hidden" in repr(too_many)

    few = predictor("few", 30, 50, sample=25)
    one = few.compare(b, alpha=0.1).to_dict()["predictors"]
    assert one["agreement"]["low"] < whole["agreement"]["value"] < one["agreement"]["high"]
    both = few.compare(predictor("others", 36, 20, sample=9), alpha=0.1).to_dict()["predictors"]
    assert (both["agreement"], both["shares_withheld"]) == (None, True)
    for sampled in (one, both):
        for run, truth in zip(sampled["runs"], whole["runs"], strict=True):
            assert run | {"run": ""} == truth | {"run": ""}


def test_corrected_precision_covers_the_share_of_hidden_positives():
    rng, covered = random.Random(0), 0
    truth = 0.1 * 0.8 / (0.1 * 0.8 + 0.9 * 0.15)
    for _ in range(200):
        found = sum(rng.random() < 0.8 for _ in range(60))
        favoured = sum(rng.random() < (0.8 if rng.random() < 0.1 else 0.15) for _ in range(300))
        counts = {"P/P": found, "U/P": 60 - found, "P/U": favoured, "U/U": 300 - favoured}
        precision = _measures("a", counts, 0.1, Terms()).precision
        covered += precision.low <= truth <= precision.high
    assert 186 <= covered < 200


def test_several_draws_give_the_reliability_of_mean_belief(study):
    runs = [study.score(write(explained(8)))]
    runs += [study.score(like="set", run=f"draw{n}", draw=n) for n in (1, 2)]
    study.score(like="set", run="copy")  # Its replies are the first run's, and so no new draw.
    found = study.cli("compare", "set", "draw1", "copy", "draw2", "--json").json
    assert [each["runs"][1] for each in found["comparisons"]] == ["draw1", "copy", "draw2"]
    values = np.array([run.to_dataframe("explanations").mean_p for run in runs]).T
    between, within = 3 * values.mean(axis=1).var(ddof=1), values.var(axis=1, ddof=1).mean()
    wanted = max((between - within) / (between + 2 * within), 0)
    assert found["reliability"]["draws"] == 3
    assert found["reliability"]["one_draw"]["value"] == pytest.approx(wanted)
    assert runs[0].compare(runs[1], "copy", runs[2]).to_dict() == found


def test_an_opposite_run_is_no_second_predictor(study):
    run = study.score([{"formula": f"K{n}F", "prediction": "PU"[n % 2]} for n in range(2)], run="a")
    found = run.compare(study.score(like="a", run="b", opposite=True)).to_dict()
    assert (found["predictors"], list(found["items"]["by_prediction"])) == (None, ["P", "U"])
    assert found["control"].startswith("b: ")


@pytest.mark.parametrize("truth", [0, 0.5, 0.9])
def test_the_interval_of_reliability_covers_it_under_uneven_noise(truth):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        noise = rng.normal(size=(60, 3)) * np.sqrt(rng.exponential(size=(60, 1)))
        found = reliability(truth**0.5 * rng.normal(size=(60, 1)) + (1 - truth) ** 0.5 * noise)
        covered += found.one_draw.low <= truth <= found.one_draw.high
    assert covered >= 276


def test_two_judges_are_paired_on_identical_rules(study, server):
    a = study.score(write(explained(10))).to_dataframe()
    b = study.score(like="set", run="judge", judge_model="other").to_dataframe()
    result = study.cli("compare", "set", "judge", "--json").json
    agreement, gap = result["agreement"], (a.p_true - b.p_true).abs()
    assert (result["paired"], result["same_judge"]) == (20, False)
    assert agreement["mean_absolute_difference"]["value"] == pytest.approx(gap.mean())
    assert agreement["same_verdict"]["value"] == ((a.p_true >= 0.5) == (b.p_true >= 0.5)).mean()
    assert agreement["spearman_claims"] == pytest.approx(a.p_true.corr(b.p_true, method="spearman"))
    assert result["largest_differences"][0]["rule_a"] == a.rule[gap.idxmax()]

    study.score(like="set", run="all", model="other")
    result = study.cli("compare", "set", "all", "--json").json
    assert (result["paired"], result["left_out_for_rule_text"], result["agreement"]) == (
        0,
        20,
        None,
    )


def test_two_draws_are_paired_by_claim(study, server):
    server.vary = True
    study.score(write(explained(6)))
    study.score(like="set", run="draw", draw=1, limit=5)
    result = study.cli("compare", "set", "draw", "--json").json
    assert (result["paired"], result["identical_rules"], result["unmatched"]) == (10, 0, [2, 0])
    assert "--draw is 0, not 1" in study.cli("compare", "set", "draw").out


def test_a_kept_comparison_goes_out_of_date_when_the_other_run_changes(plant):
    first, second = (plant([{"beliefs": [0.4]}] * 3, run=name) for name in "ab")
    first.compare(second)
    assert first.comparisons().to_dict()["outdated"] == []
    plant([{"beliefs": [0.4]}] * 4, run="b")
    assert first.comparisons().to_dict()["outdated"] == ["b"]


def test_precision_is_taken_at_the_score_that_alpha_of_label_u_reach(study):
    """A tenth of label U score over 0.9, and so do 70% of label P."""
    scores = {"U": [n / 200 + 0.001 for n in range(200)], "P": [0.95] * 70 + [0.6] * 30}
    for run, shift in (("a", 0), ("b", 0.3)):
        rows = [
            {"id": f"{label}{n}", "formula": "KF", "label": label, "p(P)": max(score - shift, 0)}
            for label in scores
            for n, score in enumerate(scores[label])
        ]
        study.cli("score", write(rows), "--run", run, "--offline", *study.flags)
    a, b = study.cli("compare", "a", "b", "--alpha", 0.1, "--json").json["predictors"]["runs"]
    assert [a["precision"]["value"], b["precision"]["value"]] == pytest.approx([0.7, 0.7], abs=0.04)
    assert a["threshold"] == pytest.approx(0.9, abs=0.01)
    assert a["precision_as_predicted"]["value"] == pytest.approx(0.2)
