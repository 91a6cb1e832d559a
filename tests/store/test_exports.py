import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas
import pytest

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
    assert "32,767 characters" in study.cli("export", "out.xlsx", "--level", "explanations").err
    monkeypatch.setattr("whyscore.store.formats.EXCEL_ROWS", 2)
    result = study.cli("export", "out.xlsx")
    assert (result.code, ".parquet" in result.err) == (2, True)
    assert Path("out.xlsx").read_text() == "last week's"
    assert study.cli("export", "no/folder.csv").code == study.cli("export", study.db).code == 2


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
