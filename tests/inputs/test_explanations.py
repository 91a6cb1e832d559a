"""The user's explanations are never passed over, and labels are never taken for formulas."""

import io
from pathlib import Path

import pytest

import whyscore
from harness import MODEL, write

WHY = "Its charges balance, so the lattice is stable."


def table(header, *cells, name="set.csv"):
    rows = "".join(f'K{n}F,P,"{cell}"\n' for n, cell in enumerate(cells or [WHY], 2))
    Path(name).write_text(f"formula,prediction,{header}\n{rows}")
    return name


def explain_calls(server):
    return sum(call.step == "explain" for call in server.requests)


@pytest.mark.parametrize(
    "header",
    ["Reasoning", "rationale", "Justification", "Explanations", "Reason", "llm_explanation",
     "Model Reasoning", "explanation_text", "Explanation (GPT-4o)", "chain_of_thought"],
)  # fmt: skip
def test_a_header_that_means_an_explanation(load, header):
    (row,) = load(table(header))
    assert (row["explanation"], row["extra"]) == (WHY, None)
    assert f"explanation = {header}" in load.said


@pytest.mark.parametrize(
    "cells",
    [
        {"reasoning": "high"},
        {"reasoning": True},
        {"reasoning_effort": "very high"},
        {"has_explanation": "not yet"},
        {"status": "failed", "reason": "empty text"},
        {"output": '{"P":0.61,"U":0.38," U":3.1e-5}', "source": "Materials Project"},
    ],
)
def test_what_is_no_explanation(load, cells):
    assert load(write([{"formula": "KF"} | cells]))[0]["explanation"] is None
    assert "holds prose" not in load.said


def test_the_role_s_own_name_wins(load):
    labels = write([{"id": "a", "label": "P", "rationale": "It is in the ICSD."}], "labels.jsonl")
    rows = write([{"id": "a", "explanation": WHY, "reasoning": "Let me think about this first."}])
    assert load(rows, "--join", labels)[0]["explanation"] == WHY
    assert "holds prose" not in load.said
    bare = write([{"id": "a", "formula": "KF"}], "bare.jsonl")
    assert load(bare, "--join", labels, run="b")[0]["explanation"] == "It is in the ICSD."


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ({"Notes": WHY}, "Notes"),
        ({"Notes": "Its charges balance."}, "Notes"),
        ({"分析": "电荷平衡，晶格能高，所以可以合成。"}, "分析"),
        ({"analysis": {"points": [WHY]}}, "analysis"),
        ({"reasoning": WHY, "rationale": WHY}, "rationale"),
    ],
)
def test_unused_prose_is_named_in_the_estimate(study, cells, named):
    rows = [{"formula": f"K{n}F"} for n in range(300)] + [{"formula": "KI"} | cells]
    warnings = whyscore.estimate(rows, model=MODEL, base_url=study.server.url)["warnings"]
    assert any(f"The column {named!r} holds prose" in text for text in warnings)


def test_agreeing_to_spend_is_not_agreeing_to_a_model_s_explanations(study, server):
    command = "score", table("My notes", WHY, WHY), *study.flags
    assert "'My notes' holds prose" in study.cli(*command, "--dry-run").out
    refused = study.cli(*command, "--yes")
    assert (refused.code, "--write-explanations" in refused.err) == (2, True)
    assert (server.requests, Path(study.db).exists()) == ([], False)
    assert study.cli(*command, "--write-explanations").code == 0
    table("My notes", WHY, WHY, WHY)
    assert (study.cli(*command).code, explain_calls(server)) == (0, 3)
    study.cli(*command, "--column", "explanation=My notes")
    assert {row["explanation"] for row in study.rows("set")["explanation_scores"]} == {WHY}


def test_a_blank_explanation_fails_its_row_until_a_model_may_write_it(study, server):
    command = "score", table("explanation", WHY, "", " "), *study.flags, "--json"
    assert study.cli(*command, "--yes").json["failures"] == {"blank explanation": 2}
    assert explain_calls(server) == 0
    assert study.cli(*command, "--write-explanations").json["scored"] == 3
    assert explain_calls(server) == 2


def test_a_row_with_no_partner_has_a_blank_explanation(study, server):
    texts = write([{"id": "a", "explanation": WHY}], "texts.jsonl")
    rows = [{"id": "a", "formula": "KF"}, {"id": "b", "formula": "KI"}]
    assert study.score(write(rows), join=texts).status()["failures"] == {"blank explanation": 1}


@pytest.mark.parametrize(("typed", "code", "calls"), [("\n", 2, 0), ("y\n", 0, 1)])
def test_a_terminal_is_asked_before_any_call(study, server, monkeypatch, typed, code, calls):
    monkeypatch.setattr("whyscore.consent._has_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    result = study.cli("score", table("Notes"), *study.flags, "--max-cost", 1)
    assert (result.code, explain_calls(server), bool(server.requests)) == (code, calls, bool(calls))
    assert result.err.index("'Notes'") < result.err.index("Go ahead?")
    again = study.cli(
        "score", table("Notes", WHY, WHY), *study.flags, *["--write-explanations"] * bool(code)
    )
    assert (again.code, "Go ahead?" in again.err) == (0, False)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("target", "P U U P"),
        ("target", "U"),
        ("target", "0 1"),
        ("target", "0.73 -1.2"),
        ("target", "A C B C"),
        ("Target", "synthesizable unsynthesizable"),
        ("formula", "P U U"),
        ("composition", "True False"),
    ],
)
def test_labels_are_not_formulas(refusal, header, values):
    said = refusal(write([{header: value, "input": "Is KF stable?"} for value in values.split()]))
    assert f"the column {header!r} holds labels" in said


def test_phosphorus_and_uranium_are_formulas(load):
    for n, (header, values) in enumerate(
        [("formula", "P U"), ("formula", "P P"), ("target", "P U NaCl"), ("target", "NO C")]
    ):
        rows = load(write([{header: value} for value in values.split()]), run=f"r{n}")
        assert sorted(row["formula"] for row in rows) == sorted(values.split())
    assert len(load(write([{"target": "P"}, {"target": "U"}]), "--column", "formula=target")) == 2
    log = write([{"target": "P", "input": "KF"}])
    (row,) = load(log, "--column", "label=target", "--column", "formula=input", run="log")
    assert (row["formula"], row["label"]) == ("KF", "P")
