"""The layouts of the method's authors, Batch files and joins."""

import json
import math
from pathlib import Path

import pytest

from harness import explanation, pick, write
from shared_data import shared
from whyscore.method.recipe import load_recipe

RECIPE = load_recipe("post")
TEXT = "KF is Halite structured and crystallizes in the cubic Fm-3m space group."


def saved(name, value):
    Path(name).write_text(json.dumps(value))
    return name


def asked(prompt, text=TEXT):
    return [{"role": "system", "content": "..."}, {"role": "user", "content": prompt.format(text)}]


def test_explanations(load):
    rows = load(
        saved(
            "e.json",
            [{"Model": "gpt-4o", "Prompt": asked(RECIPE.explain.prompt_u), "Explanation": "Why."}],
        )
    )
    assert pick(rows, "formula", "description", "prediction", "explanation_model", "extra") == [
        ("KF", TEXT, "U", "gpt-4o", None)
    ]


def test_formatted_explanations_have_no_label(load):
    record = {
        "Label": "ppp",
        "Prompt": asked(RECIPE.explain.prompt_p),
        "Explanation": "Why.",
        "formatted_Explanation": ["Why."],
    }
    assert pick(load(saved("f.json", [record])), "prediction", "label", "explanation") == [
        ("P", None, "Why.")
    ]


def test_materials_by_split(load):
    made = {"material_id": ["mp-1", "mp-2"], "formula": "KF", "icsd": True, "description": TEXT}
    unmade = {"material_id": "mp-3", "formula": "KF2", "icsd": False, "description": "KF2 is odd."}
    rows = load(saved("m.json", {"hold-out-test_p": [made], "hold-out-test_u": [unmade]}))
    assert pick(rows, "item_id", "label", "extra") == [
        ("mp-1,mp-2", "P", '{"split":"hold-out-test_p"}'),
        ("mp-3", "U", '{"split":"hold-out-test_u"}'),
    ]


def test_llm_predictions(load):
    top = {"Prediction1": "U", "Prediction2": "P", "Prediction3": " U"}
    top |= {f"Logprobs{n}": math.log(p) for n, p in ((1, 0.6), (2, 0.3), (3, 0.1))}
    (row,) = load(
        saved(
            "p.json",
            [{"Model": "ft", "Prompt": RECIPE.predict.prompt.format(TEXT), "Answer": "P", **top}],
        )
    )
    assert pick([row], "description", "prediction", "label", "prediction_model") == [
        (TEXT, "U", "P", "ft")
    ]
    assert row["prediction_score"] == pytest.approx(0.3)


def test_other_predictors_are_joined_by_id(load, refusal):
    scores = [
        {"Model": "PU-CGCNN", "mp-id": f"mp-{n}", "Answer": "P", "Prediction_Score": 0.9}
        for n in (2, 7)
    ]
    materials = [
        {"material_id": "mp-9", "formula": "KI", "icsd": False},
        {"material_id": ["mp-1", "mp-2"], "formula": "KF", "icsd": True, "gap": 6.10},
    ]
    assert "--join" in refusal(saved("scores.json", scores))
    rows = load("scores.json", "--join", saved("materials.json", materials))
    assert pick(rows, "item_id", "formula", "prediction", "status") == [
        ("mp-2", "KF", "P", "pending"),
        ("mp-7", None, "P", "failed"),
    ]
    assert rows[0]["extra"] == '{"gap":6.1}'
    assert "1 rows found no partner in materials.json: mp-7" in load.said
    assert "mp-9" in load.said
    materials[1]["icsd"] = False
    assert "its label is 'P'" in refusal(
        "scores.json", "--join", saved("materials.json", materials)
    )


def test_columns_can_be_named(load, refusal):
    Path("c.csv").write_text("Compound,Why,label,truth\nKF,Ionic.,blue,1\n")
    flags = "--column", "formula=compound", "--column", "explanation=Why", "--column", "label=truth"
    assert pick(load("c.csv", *flags), "formula", "explanation", "label", "extra") == [
        ("KF", "Ionic.", "P", '{"label":"blue"}')
    ]
    assert "formula = Compound, explanation = Why" in load.said
    assert "no input has a column named 'nope'" in refusal("c.csv", *flags, "--column", "id=nope")
    assert "not a role" in refusal("c.csv", "--column", "why=Why")


def test_a_missing_batch_reply_changes_no_other_item(load, refusal):
    names = ["KF", "KI", "KBr"]
    requests = [
        {"custom_id": n, "body": {"model": "m", "messages": asked(RECIPE.explain.prompt_p, n)}}
        for n in names
    ]
    answers = [
        {
            "custom_id": n,
            "response": {
                "status_code": 200,
                "body": {
                    "choices": [
                        {
                            "index": 0,
                            "finish_reason": "stop",
                            "message": {"content": explanation(n)},
                        }
                    ]
                },
            },
        }
        for n in reversed(names)
    ]
    whole = load(write(requests, "in.jsonl"), write(answers, "out.jsonl"))
    assert pick(whole, "formula", "explanation") == [(n, explanation(n)) for n in sorted(names)]
    holed = load("in.jsonl", "--join", write(answers[:2], "holed.jsonl"), run="holed")
    assert [holed[0], holed[2]] == [whole[0], whole[2]]
    assert pick(holed[1:2], "formula", "status", "reason") == [
        ("KF", "failed", "no reply in the batch output")
    ]
    assert "output file too" in refusal("in.jsonl")
    assert "input file too" in refusal("out.jsonl")


def test_real_files(load):
    rows = load(shared("batch/ratings_input.jsonl"), shared("batch/ratings_output.jsonl"))
    assert set() < {row["explanation"] for row in rows} <= set("1234567")
    rows = load(shared("descriptions/robocrys.jsonl"), run="robocrys")
    assert (len(rows), {row["label"] for row in rows}) == (140, {"P", "U"})
    rows = load(shared("descriptions/llm_prop.csv"), run="prop")
    assert {bool(row["description"]) for row in rows} == {True}


def test_the_full_prediction_set(study):
    process = study.fork("score", shared("predictions"), *study.flags, "--max-cost", 0)
    assert process.wait() == 1
    cells = study.sql(
        "SELECT prediction || '/' || label AS cell, count(*) AS n FROM explanation_scores GROUP BY "
        "1"
    )
    assert dict(pick(cells, "cell", "n")) == {
        "U/U": 59_824,
        "P/U": 10_624,
        "P/P": 7_768,
        "U/P": 396,
    }
    accuracies = study.sql(
        "SELECT avg(prediction = label) AS a FROM explanation_scores GROUP BY substr(source, 1, 7) "
        "ORDER BY source"
    )
    published = json.loads(shared("published_summary.json").read_bytes())
    assert [row["a"] for row in accuracies] == pytest.approx(
        [each["accuracy"] for each in published]
    )
