"""Spreadsheets and tables that could be misread without a word. The examples are model-written."""

import re
from pathlib import Path

import openpyxl
import pytest

from harness import pick
from whyscore.inputs.first_rows import first_rows

IONIC = "It is ionic, small, and hard."


def save(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    return book


def in_order(rows):
    return sorted(rows, key=lambda row: row["source"])


def test_a_hidden_sheet_is_never_read(load):
    book = workbook(["formula"], ["KF"])
    for state, header in (("hidden", ["id", "formula"]), ("veryHidden", ["formula"])):
        sheet = book.create_sheet(state, 0)
        sheet.append(header)
        sheet.append(["KI"] * len(header))
        sheet.sheet_state = state
    book.active = 2
    book.save("a.xlsx")
    assert pick(load("a.xlsx"), "formula") == [("KF",)]


@pytest.mark.parametrize(
    ("header", "cell", "said"),
    [
        ("explanation", "#REF!", "#REF!"),
        ("Reasoning", "#N/A", "#N/A"),
        ("label", "#NAME?", "#NAME?"),
        ("prediction_score", "#DIV/0!", "#DIV/0!"),
        ("explanation", "=A2", "#UNCALCULATED!"),
    ],
)
def test_an_error_cell_is_refused_by_line(refusal, header, cell, said):
    workbook(["formula", header], ["KF", cell])
    for name in ("a.xlsx", save("a.csv", f"formula,{header}\nKF,{said}\n")):
        assert re.search(rf"line 2: .*{re.escape(said)}", refusal(name))


def test_an_error_in_an_unused_column_is_kept(load):
    workbook(["formula", "ratio", "label"], ["KF", "#DIV/0!", "#N/A"])
    assert pick(load("a.xlsx"), "extra", "label") == [('{"ratio":"#DIV/0!"}', None)]


@pytest.mark.parametrize(
    "text", [f'KF,"{IONIC}"\nKI,"{IONIC}"\n', f"\nKF;{IONIC}\nKI;It is ionic, too.\n"]
)
def test_a_table_without_a_header_keeps_its_first_row(load, refusal, text):
    shown = first_rows([Path(save("a.csv", text))], {}, None)
    assert (shown.headers, shown.rows[0]) == (["column 1", "column 2"], ["KF", IONIC])
    assert "column 1, column 2" in refusal("a.csv", "--column", "formula=KF")
    flags = "--column", "formula=column 1", "--column", "explanation=column 2"
    assert pick(in_order(load("a.csv", *flags)), "formula") == [("KF",), ("KI",)]


def test_a_sheet_without_a_header_keeps_its_first_row(load, refusal):
    workbook(["aspirin", 0.5], ["caffeine", 1])
    assert "has no header" in refusal("a.xlsx", "--column", "description=aspirin")
    rows = in_order(load("a.xlsx", "--column", "description=column 1"))
    assert pick(rows, "description") == [("aspirin",), ("caffeine",)]


@pytest.mark.parametrize("header", ["Compound,2020", "V1,V2", "0,1", "formula,No"])
def test_an_odd_header_is_still_a_header(header):
    shown = first_rows([Path(save("a.csv", f"{header}\nKF,1\nKI,0\n"))], {}, None)
    assert shown.headers == header.split(",")


def test_a_file_cut_inside_its_last_cell(load, refusal):
    whole = "formula,explanation\nKF,It is ionic.\nKI,It is soft.\nKBr,It is not stable."
    assert "line 4: the file seems cut off" in refusal(save("cut.csv", whole[:-8]))
    assert "seems cut off" in refusal(save("cut.csv", "formula\nKF\nCa(O"))
    ordinary = [
        whole,
        whole.replace(".", ""),
        whole[:-1] + "\n",
        "formula,note\nKF,Old.\nKI,Old.\nKBr,New",
    ]
    for n, text in enumerate(ordinary):
        assert len(load(save(f"{n}.csv", text), run=f"r{n}")) == 3


def test_ordinary_spellings_of_two_classes(load, refusal):
    pairs = [("1.0", "-1.0"), ("y", "N"), ("+1", "\u22121"), ("T", "f"), ("Positive", "neg")]
    text = "".join(f"{n},KF,{p},{u}\n" for n, (p, u) in enumerate(pairs))
    rows = load(save("a.csv", f"id,formula,label,prediction\n{text}"))
    assert pick(rows, "label", "prediction") == [("P", "U")] * len(pairs)
    three = save("b.csv", "formula,prediction\nKF,1\nKI,0\nKBr,-1\n")
    assert "line 4: the prediction is 0 in some rows and -1 in others" in refusal(three)
