"""Files as pandas, the Materials Project and fine-tuning write them, and folders of results."""

import json
from pathlib import Path

import pandas
import pytest

from harness import explanation, pick, write
from whyscore.inputs.structures import with_plain_numbers
from whyscore.method.recipe import load_recipe
from whyscore.store.database import Database
from whyscore.store.structures import save_structure, structure_key

RECIPE = load_recipe("post")
COLUMNS = {"formula": ["KF", "KI"], "explanation": [explanation("KF"), explanation("KI")]}
FRAME = pandas.DataFrame(COLUMNS, index=["mp-1", "mp-2"])
ORIENTS = ["columns", "index", "split", "table"]


@pytest.mark.parametrize("orient", ORIENTS)
def test_the_index_gives_the_ids_unless_a_column_does(load, orient):
    FRAME.to_json("a.json", orient=orient)
    assert pick(load("a.json"), "item_id", "formula", "extra") == [
        ("mp-1", "KF", None),
        ("mp-2", "KI", None),
    ]
    FRAME.assign(id=["a", "b"]).to_json("b.json", orient=orient)
    rows = load("b.json", run="b")
    assert [(r["item_id"], "mp-" in r["extra"]) for r in rows] == [("a", True), ("b", True)]
    FRAME.set_axis([7, 3]).to_json("c.json", orient=orient)
    assert [len(row["item_id"]) for row in load("c.json", run="c")] == [16, 16]


def test_the_index_of_a_dataframe_and_of_parquet(load, study):
    FRAME.to_parquet("a.parquet")
    assert pick(load("a.parquet"), "item_id", "extra") == [("mp-1", None), ("mp-2", None)]
    rows = study.score(FRAME.set_axis(["a", "a"])).rows("explanations")
    assert pick(rows, "item_id", "formula") == [("a", "KF"), ("a-2", "KI")]


@pytest.mark.parametrize("limit", [None, 2])
def test_a_run_made_without_the_index_keeps_its_rows(study, server, limit):
    FRAME.to_json("a.json", orient="records")
    before = study.score("a.json").rows("claims")
    server.reset()
    FRAME.assign(label="P").to_json("a.json")
    after = study.score("a.json", limit=limit).rows("claims")
    assert (after, server.requests) == ([row | {"label": "P"} for row in before], [])


@pytest.mark.parametrize(
    "cells",
    [
        {"composition": {"K": 1.0, "F": 1.0}, "formula_pretty": "KF"},
        {"composition": "K1 F1", "formula_pretty": "KF"},
        {"composition": {"K": 1.0, "F": 1.0}, "formula": "KF"},
        {"formula": {"K": 1.0, "F": 1.0}, "pretty_formula": "KF"},
    ],
)
def test_a_materials_project_summary(load, cells):
    Path("mp.json").write_text(json.dumps({"data": [{"material_id": "mp-463"} | cells]}))
    (row,) = load("mp.json")
    assert (row["item_id"], row["formula"]) == ("mp-463", "KF")
    assert json.loads(row["extra"]) == dict([next(iter(cells.items()))])


def chat(asked, answer, system="You are a chemist."):
    turns = {"system": system, "user": asked, "assistant": answer}
    return {"messages": [{"role": role, "content": text} for role, text in turns.items()]}


@pytest.mark.parametrize("name", ["tune.jsonl", "tune.json"])
def test_a_fine_tuning_file(load, name):
    examples = [
        chat(RECIPE.predict.prompt.format("KF"), "P"),
        chat("KF2 is odd.", "U", system=RECIPE.predict.prompt.format("")),
        chat("Is this compound synthesizable? KI", "Yes."),
        chat(RECIPE.explain.prompt_u.format("KF3"), "Its charges do not balance."),
    ]
    rows = sorted(load(write(examples, name)), key=lambda row: row["source"])
    assert pick(rows, "formula", "description", "label", "prediction", "explanation", "extra") == [
        ("KF", None, "P", None, None, None),
        ("KF2", "KF2 is odd.", "U", None, None, None),
        ("KI", None, "P", None, None, None),
        ("KF3", None, None, "U", "Its charges do not balance.", None),
    ]


def test_a_conversation_about_nothing_known(refusal):
    assert "name no compound" in refusal(write([chat("Will it rain?", "Yes")]))


@pytest.mark.parametrize("answer", ["Not synthesizable", "The answer is P.", '{"label": "U"}'])
def test_a_verdict_is_never_scored_as_an_explanation(refusal, answer):
    assert "is not a label" in refusal(write([chat("Can it be made? KF", answer)]))


def test_messages_beside_named_columns_are_only_kept(load):
    rows = write([chat("Will it rain?", "Yes") | {"Why": "It is ionic."}])
    assert load(rows, "--column", "explanation=Why")[0]["explanation"] == "It is ionic."


SIDE_FILES = {
    "summary.json": '{"model": "m", "accuracy": 0.86, "n": {"P": 1}}',
    "run_summary.json": '{"description": "The second try", "target": "synthesizability"}',
    "by_batch.json": '[{"dataset": "a", "accuracy": 0.86}, {"dataset": "b", "accuracy": 0.8}]',
    "losses.json": "[0.9, 0.5]",
    "metrics.csv": "epoch,loss\n1,0.9\n",
    "README.txt": 'Results\nOf the "second" try, with notes, and more.\n',
}


def test_a_folder_s_other_files_are_skipped_and_named(load, refusal):
    Path("out").mkdir()
    for name, text in SIDE_FILES.items():
        Path("out", name).write_text(text)
    assert "Error: out/" in refusal("out")
    write([{"formula": "KF"}], "out/a.jsonl")
    write([{"formula": "KI"}, {"formula": "KBr"}], "out/b_summary.jsonl")
    assert sorted(row["formula"] for row in load("out")) == ["KBr", "KF", "KI"]
    assert all(f"out/{name}" in load.said for name in SIDE_FILES)
    assert "summary.json" in refusal("out/a.jsonl", "out/summary.json")
    Path("out/c.json").write_text('[{"formu')
    assert "c.json, line 1: the file is cut off" in refusal("out")


def test_numpy_numbers_leave_new_descriptions_and_stay_in_paid_ones(study, server, load):
    old = "KF has one sheet oriented in the (np.int64(0), np.int64(-1), np.int64(1)) direction."
    new = "KF has one sheet oriented in the (0, -1, 1) direction."
    assert with_plain_numbers(old) == new
    with Database(study.db).open(create=True).write() as connection:
        save_structure(connection, structure_key("data_KF"), "KF", old)
    study.score(write([{"id": "a", "formula": "KF", "description": old}]))
    server.reset()
    rows = study.score(write([{"id": "a", "cif": "data_KF"}])).rows("explanations")
    assert (pick(rows, "description", "status"), server.requests) == ([(old, "scored")], [])
    assert load("set.jsonl", run="new")[0]["description"] == new


def test_rows_from_python_keep_their_paid_descriptions(study, server, monkeypatch):
    old, rows = "KF has a sheet in the (np.int64(1)) direction.", [{"cif": "data_KF"}]
    with Database(study.db).open(create=True).write() as connection:
        save_structure(connection, structure_key("data_KF"), "KF", old)
    with monkeypatch.context() as first_release:
        first_release.setattr("whyscore.runs.structures.with_plain_numbers", str)
        study.score(rows)
    server.reset()
    again = study.score(rows).rows("explanations")
    assert (pick(again, "description"), server.requests) == ([(old,)], [])


@pytest.mark.parametrize(
    ("column", "cells", "labels"),
    [
        ("icsd", ["", "28189", "183193,169793", "na", 52241.0], "UPPUP"),
        ("icsd", ["", True, 0, "1"], "-PUP"),
        ("theoretical", [True, "False", None], "UP-"),
        ("theoretical", [5.3, 0], "--"),
    ],
)
def test_labels_of_jarvis_and_the_materials_project(load, column, cells, labels):
    rows = load(write({"id": n, "formula": "KF", column: cell} for n, cell in enumerate(cells)))
    assert "".join(row["label"] or "-" for row in rows) == labels


def test_matminer_s_formula_beside_its_composition(load):
    Path("a.csv").write_text("composition,formula,structure\nK1 F1,KF,rock salt\n")
    extra = '{"composition":"K1 F1","structure":"rock salt"}'
    assert pick(load("a.csv"), "formula", "extra") == [("KF", extra)]


def test_optimade(load):
    formulas = {"chemical_formula_reduced": "FK", "chemical_formula_descriptive": "KF"}
    entry = {"id": "a/1", "type": "structures", "attributes": formulas | {"_x_made": True}}
    paper = {"id": "b", "type": "references", "attributes": {"title": "Salts"}}
    meta = {"meta": {"api_version": "1.2.0"}}
    names = [
        write([{"data": [entry], "included": [paper]} | meta], "list.json"),
        write([{"data": entry} | meta], "one.json"),
        write([{"x-optimade": meta}, meta, paper, entry], "lines.jsonl"),
    ]
    for name in names:
        rows = load(name, "--column", "label=_x_made", run=name)
        assert pick(rows, "item_id", "formula", "label") == [("a/1", "KF", "P")]
