"""Inputs that ask for too much memory, time or disk."""

import json
import resource
import zipfile
from pathlib import Path

import openpyxl
import pandas
import pyarrow
import pytest
from pyarrow import parquet

import whyscore
from harness import explained, write
from whyscore.inputs.records import MOST_COLUMNS


def workbook(cells, name="a.xlsx"):
    book = openpyxl.Workbook()
    for place, value in ({"A1": "formula", "A2": "KF"} | cells).items():
        book.active[place] = value
    book.save(name)
    return name


@pytest.mark.parametrize("places", [["CQ1048576"], ["XFD1048576"], ["A1048576", "XFD1"]])
def test_a_stray_cell_is_named(refusal, places):
    assert f"as far as {' and '.join(places)}," in refusal(workbook(dict.fromkeys(places, "x")))


def test_far_cells_that_fit_or_are_empty(load):
    book = openpyxl.load_workbook(workbook({"A90000": "KI"}))
    book.active["CQ1048576"].number_format = "0.00"
    book.save("a.xlsx")
    assert {row["source"] for row in load("a.xlsx")} == {"a.xlsx:2", "a.xlsx:90000"}


def test_one_long_text_in_many_cells(refusal):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        row = '<row><c t="s"><v>0</v></c></row>'
        archive.writestr("xl/worksheets/sheet1.xml", f"<sheetData>{row * 1000}</sheetData>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 900_000}</t></si></sst>")
    assert "unpacks to over" in refusal("a.xlsx")


def test_too_many_columns(study, refusal, load):
    row = {"formula": "KF"} | {f"c{n}": "1" for n in range(MOST_COLUMNS)}
    Path("a.csv").write_text(f"{','.join(row)}\n{','.join(row.values())}\n")
    Path("a.json").write_text(json.dumps({name: [value] for name, value in row.items()}))
    parquet.write_table(pyarrow.Table.from_pylist([row]), "a.parquet")
    book = openpyxl.Workbook()
    book.active.append(list(row))
    book.save("a.xlsx")
    apart = write([{"formula": "KF", name: value} for name, value in row.items()], "apart.jsonl")
    for name in ("a.csv", "a.json", "a.parquet", "a.xlsx", write([row]), apart):
        assert "over 10,000 columns" in refusal(name)
    for source in ([row], pandas.DataFrame([list(row.values())], columns=list(row))):
        with pytest.raises(whyscore.UsageError, match="over 10,000 columns"):
            study.score(source)
    Path("blank.csv").write_text(f"formula{',' * 16_383}\nKF{',' * 16_383}\n")
    assert load("blank.csv")[0]["formula"] == "KF"


@pytest.mark.parametrize(
    "when",
    [
        pyarrow.array([2**62], pyarrow.timestamp("us")),
        pyarrow.array([-(2**52)], pyarrow.timestamp("ms", "UTC")),
        pyarrow.array([2**31 - 1], pyarrow.date32()),
        pyarrow.array([2**62], pyarrow.duration("s")),
        pyarrow.array([[2**62]], pyarrow.list_(pyarrow.timestamp("us"))),
        pyarrow.array([0], pyarrow.timestamp("us", "Mars/Olympus")),
    ],
    ids=lambda when: str(when.type),
)
def test_a_time_out_of_range(refusal, when):
    parquet.write_table(pyarrow.table({"formula": ["KF"], "when": when}), "a.parquet")
    assert "the column 'when' has a value that is out of range" in refusal("a.parquet")


def test_a_date_out_of_range_in_a_workbook(load):
    book = openpyxl.load_workbook(workbook({"B1": "when", "B2": 1e18, "C1": "then", "C2": 3e6}))
    book.active["B2"].number_format = book.active["C2"].number_format = "yyyy-mm-dd"
    book.save("a.xlsx")
    assert load("a.xlsx")[0]["formula"] == "KF"


@pytest.mark.parametrize(
    ("count", "place"), [(60, "the database"), (600, "the folder for temporary files")]
)
def test_a_full_disk_while_importing(study, server, load, count, place):
    """SQLite keeps the first 2 MB of the stage in memory, so the smaller input fails later."""

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    load(write(explained(1), "first.jsonl"))
    rows = write([row | {"extra": "x" * 15_000} for row in explained(count)])
    process = study.start("score", rows, *study.flags, preexec_fn=little_room)
    said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said, server.requests) == (1, False, [])
    assert place in said
    assert "Free some space" in said
    assert study.value("SELECT count(*) FROM items") == 1
