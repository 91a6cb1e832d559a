import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas
import pytest
from pyarrow import parquet

from fake_openai import faults
from harness import explained, run_cli, write

READERS = {
    "csv": lambda path: pandas.read_csv(path, float_precision="round_trip"),
    "jsonl": lambda path: pandas.DataFrame(map(json.loads, Path(path).read_text().splitlines())),
    "parquet": pandas.read_parquet,
    "xlsx": pandas.read_excel,
}


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    ("level", "view"), [("claims", "claim_scores"), ("explanations", "explanation_scores")]
)
def test_an_export_equals_the_view(study, suffix, level, view):
    rows = [row | {"gap": f"-{n}.5", "status": "Å"} for n, row in enumerate(explained(2))]
    study.score([*rows, {"note": "nothing to score"}])
    assert study.cli("export", f"out.{suffix}", "--level", level).code == 0
    frame = READERS[suffix](f"out.{suffix}")
    with closing(sqlite3.connect(study.db)) as connection:
        expected = pandas.read_sql(f"SELECT * FROM {view}", connection)
    for found, wanted in zip(cells(frame[expected.columns]), cells(expected), strict=True):
        assert found == (pytest.approx(wanted, abs=1e-15) if suffix == "xlsx" else wanted)
    assert (frame["gap"][0], frame["extra_status"][0]) == (-0.5, "Å")


@pytest.mark.parametrize(
    "text", ["=1+1", "@SUM(A1)", "+A1", "-A1", "{=A1}", "http://a.example", "<r>x</r>"]
)
def test_text_stays_text_in_a_spreadsheet(study, text):
    study.score([{"id": "007", "formula": text, "explanation": "Ionic.", text: text}])
    study.cli("export", "out.xlsx")
    header, row = openpyxl.load_workbook("out.xlsx").active.rows
    assert [(cell.value, cell.data_type) for cell in (row[1], row[2], header[-1])] == [
        ("007", "s"),
        (text, "s"),
        (text, "s"),
    ]
    study.cli("export", "out.csv")
    frame = pandas.read_csv("out.csv", dtype=str)
    assert frame["formula"][0] == frame.columns[-1] == "'" * (text[0] in "=@+-") + text


def test_what_excel_cannot_hold_is_refused(study, monkeypatch):
    study.score([{"description": "Long. " * 6000, "explanation": "Ionic.\n\nHard."}])
    Path("out.xlsx").write_text("last week's")
    command = "export", "out.xlsx", "--overwrite"
    assert "32,767 characters" in study.cli(*command, "--level", "explanations").err
    monkeypatch.setattr("whyscore.exports.formats.EXCEL_ROWS", 2)
    result = study.cli(*command)
    assert (result.code, ".parquet" in result.err) == (2, True)
    assert Path("out.xlsx").read_text() == "last week's"
    assert study.cli("export", "no/folder.csv").code == study.cli("export", study.db).code == 2


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["export", "notes.csv"], "notes.csv"),
        (["report", "--output", "index.html"], "index.html"),
        (["summary", "--plots", "."], "distributions.svg"),
        (["calibrate", "sheet.csv", "--export", 2], "sheet.csv"),
    ],
)
def test_only_what_whyscore_wrote_is_replaced_unasked(study, command, name):
    study.score(explained(2))
    assert study.cli(*command).code == study.cli(*command).code == 0
    (path := Path(name)).write_bytes(edited := path.read_bytes() + b"my own remark")
    result = study.cli(*command)
    assert (result.code, "--overwrite" in result.err, path.read_bytes()) == (2, True, edited)
    assert study.cli(*command, "--overwrite").code == 0
    assert path.read_bytes() != edited


@pytest.mark.parametrize("run", [[], ["--run", "set"]])
def test_no_export_names_a_folder(study, tmp_path, run):
    rows = [row | {"prediction": "U"} for row in explained(9, claims=1)]
    labels = write([{"id": row["id"], "label": "P"} for row in rows], "labels.jsonl")
    study.score(tmp_path / write(rows), join=tmp_path / labels, sample=6)
    study.cli("export", "paper.db", *run)
    study.cli("report", "--output", "paper.html")
    for name in ("paper.db", "paper.html"):
        assert tmp_path.name.encode() not in Path(name).read_bytes()
    study.db = "paper.db"  # It still knows its input, and grows from it.
    assert study.score("set.jsonl").status()["items"] == 9
    assert study.value("SELECT count(label) FROM explanation_scores") == 9


def test_a_shared_copy_replays_with_no_server_and_no_input(study, server, db):
    study.db = db
    server.script = lambda call: faults.context_too_long() if "Na1Cl" in call.prompt else None
    study.score(write([*explained(2), {"formula": "KF"}]))
    first = study.rows("set")
    assert study.cli("export", "paper.db").code == 0
    assert [path.name for path in Path().glob("paper*")] == ["paper.db"]
    Path("set.jsonl").unlink()
    server.stop()

    study.db = "paper.db"
    assert (
        run_cli("score", "--db", "paper.db", "--like", "set", "--run", "again", "--offline").code
        == 3
    )
    assert study.rows("again") == first
    assert study.cli("score", "--like", "set", "--run", "new", "--draw", 1, "--offline").code == 1


@pytest.mark.parametrize("name", ["set.jsonl", "labels.jsonl", "link.csv"])
def test_an_export_never_replaces_an_input(study, name):
    labels = write([{"id": "i0", "label": "P"}], "labels.jsonl")
    study.score(write(explained(3)), join=labels, limit=1)
    study.score(run="set")
    Path("link.csv").hardlink_to("set.jsonl")
    before = Path(name).read_bytes()
    result = study.cli("export", name)
    assert (result.code, "is an input of 'set'" in result.err) == (2, True)
    assert Path(name).read_bytes() == before
    assert [study.cli("export", "rows.csv").code for _ in range(2)] == [0, 0]


def read_as_written(suffix):
    if suffix == "jsonl":
        lines = Path("out.jsonl").read_text().splitlines()
        return [json.loads(line, parse_int=str, parse_float=str) for line in lines]
    options = {"dtype": object} if suffix != "parquet" else {}
    reader = pandas.read_csv if suffix == "csv" else READERS[suffix]
    return cells(reader(f"out.{suffix}", **options))


@pytest.mark.parametrize("suffix", READERS)
def test_a_user_s_values_keep_their_spelling(study, suffix):
    long, digits = "9" * 5000, "0.12345678901234567890123"
    Path("a.jsonl").write_text(
        f'{{"id": "a", "explanation": "Ionic.", "text": "1.10", "number": 1.10, "long": {long}, '
        f'"digits": {digits}, "huge": 1.5e999, "nested": [2.50]}}\n'
    )
    Path("b.jsonl").write_text(f'{{"id": "a", "joined": 3.10, "joined_long": {long}}}')
    study.score("a.jsonl", join="b.jsonl")
    assert study.cli("export", f"out.{suffix}").code == 0
    (row,) = read_as_written(suffix)
    expected = {"text": "1.10", "number": "1.10", "long": long, "digits": digits}
    expected |= {"huge": "1.5e999", "nested": "[2.50]", "joined": "3.10", "joined_long": long}
    assert {name: row[name] for name in expected} == expected


def test_columns_are_typed_by_what_they_hold(study, db):
    study.db = db
    own = {"n_sites": "many", "p_value": "<0.05", "gap": "5.6e-4", "z": 3, "big": 10**5000}
    run = study.score([explained(1)[0] | own])
    for level in ("claims", "explanations"):
        run.export("out.parquet", level)
        assert parquet.read_table("out.parquet").to_pylist() == [
            row | own | {"gap": 0.00056, "big": "1" + "0" * 5000} for row in run.rows(level)
        ]
    types = {field.name: str(field.type) for field in parquet.read_schema("out.parquet")}
    names = "prediction_score", "n_claims", "prediction", "z", "gap"
    assert [types[name] for name in names] == ["double", "int64", "string", "int64", "double"]
