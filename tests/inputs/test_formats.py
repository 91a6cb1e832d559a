"""A file as people save it gives the same rows as the clean one, or a message with its cause."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas
import pytest

from harness import write

HEADER = ["id", "formula", "explanation", "prediction_score", "label", "note"]
ROWS = [
    ["007", "NaN", 'Bonds of 2.78 Å; "short", too.\nA second line.', 0.25, "P", "é"],
    ["8", "NO", "It is a radical.", 1.0, "U", "x"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [
    {"item_id": r[0], "formula": r[1], "explanation": r[2], "prediction_score": r[3], "label": r[4],
     "prediction": "UP"[r[3] >= 0.5], "extra": f'{{"note":"{r[5]}"}}'}
    for r in ROWS
]  # fmt: skip


def table(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def changed(column, values):
    return [
        [*row[:column], value, *row[column + 1 :]] for row, value in zip(ROWS, values, strict=True)
    ]


LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SAVED = {
    "clean.csv": table().encode(),
    "bom.csv": table().encode("utf-8-sig"),
    "windows.csv": table().replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": table().replace("\n", "\r").encode(),
    "unicode.txt": table(delimiter="\t").encode("utf-16"),
    "tabs.tsv": table(delimiter="\t").encode(),
    "pipes.txt": table(delimiter="|").encode(),
    "german.csv": table(changed(3, ["0,25", "1"]), delimiter=";").encode(),
    "percent.csv": table(changed(3, ["25%", "100 %"])).encode(),
    "title.csv": ("My results, 2026\n\n" + table()).encode(),
    "pasted.csv": f"```csv\n{table()}```\n".encode(),
    "sep.csv": ("sep=;\n" + table(delimiter=";")).encode(),
    "gaps.csv": table([[], ROWS[0], [""] * 6, ROWS[1], []]).encode(),
    "joined.csv": (table(ROWS[:1]) + table(ROWS[1:])).encode(),
    "HEADERS.CSV": table(
        header=["ID", " Formula", "EXPLANATION ", "Prediction Score", "Label", "note"]
    ).encode(),
    "words.csv": table(changed(4, ["TRUE", "no"])).encode(),
    "digits.csv": table(changed(4, [1, 0])).encode(),
    "packed.csv.gz": gzip.compress(table().encode()),
    "array.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"meta": {"a": 1}, "results": RECORDS}).encode("utf-8-sig"),
    "columns.json": json.dumps(pandas.DataFrame(RECORDS).to_dict("list")).encode(),
    "pandas.json": pandas.DataFrame(RECORDS).to_json().encode(),
    "split.json": pandas.DataFrame(RECORDS).to_json(orient="split").encode(),
    "lines.jsonl": ("\n" + LINES + "\n").encode(),
    "lines.json": LINES.encode("cp1252"),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
}


def essentials(rows):
    return [{name: row[name] for name in EXPECTED[0]} for row in rows]


@pytest.mark.parametrize("name", SAVED)
def test_text_files(load, name):
    Path(name).write_bytes(SAVED[name])
    assert essentials(load(name)) == EXPECTED


def test_a_workbook_with_a_title_and_a_sheet_of_notes(load):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in (None, ["Results"], HEADER, ROWS[0], [], [8, *ROWS[1][1:4], False, "x"]):
        sheet.append([None, *row] if row else [])
    book.save("set.xlsx")
    rows = load("set.xlsx")
    assert essentials(rows) == EXPECTED
    assert [row["source"] for row in rows] == ["set.xlsx:4", "set.xlsx:6"]


def test_parquet_a_dataframe_and_a_folder(load, study):
    frame = pandas.DataFrame(RECORDS)
    frame.to_parquet("set.parquet")
    assert essentials(load("set.parquet")) == EXPECTED
    assert essentials(study.score(frame.set_index("id")).rows("explanations")) == EXPECTED
    Path("folder").mkdir()
    for record in RECORDS:
        Path(f"folder/{record['id']}.json").write_text(json.dumps(record))
    Path("folder/._007.json").write_bytes(b"\0\5")
    assert essentials(load("folder", run="f")) == EXPECTED


def test_missing_values_of_a_dataframe(study):
    frame = pandas.DataFrame(
        {
            "formula": ["NaN", "KF"],
            "explanation": ["Ionic.", pandas.NA],
            "label": [1, None],
            "n": [float("nan"), 2],
        }
    )
    rows = study.score(frame).rows("explanations")
    assert [(r["formula"], r["label"], r["extra"]) for r in rows] == [
        ("NaN", "P", None),
        ("KF", None, '{"n":2}'),
    ]


def test_one_column_needs_no_quotes(load):
    Path("one.csv").write_text("Explanation\nSmall, hard; ionic.\n")
    assert [row["explanation"] for row in load("one.csv")] == ["Small, hard; ionic."]


def test_a_late_accent_and_a_long_file(load):
    records = [{"id": n, "formula": "x" * 200} for n in range(2000)] + [{"id": "z", "formula": "Å"}]
    Path("long.json").write_bytes(
        json.dumps(records, indent=1, ensure_ascii=False).encode("cp1252")
    )
    rows = load("long.json")
    assert (len(rows), rows[-1]["formula"], rows[-1]["source"]) == (2001, "Å", "long.json:8002")


BROKEN = {
    "open.csv": ('id,explanation\n1,"It is', "open.csv, line 2: a quoted cell never ends"),
    "short.csv": ("id,explanation,label\n1,Ok.,P\n2,It i", "line 3: the file is cut off"),
    "wide.csv": ("id,explanation\n1,Small, hard.\n", "line 2: it has 3 cells"),
    "cut.json": ('[\n{"explanation": "A."},\n{"explanation": "B', "line 3: the file is cut off"),
    "unclosed.json": ('[{"explanation": "A."}', "the file is cut off"),
    "cut.jsonl": ('{"explanation": "A."}\n{"explanation": ', "line 2: the file is cut off"),
    "twice.json": ('[{"explanation": "A.", "explanation": "B."}]', "comes twice"),
    "strings.json": ('["A."]', "expected an object"),
    "listed.json": ('[{"explanation": [{"a": "A."}]}]', "is a list"),
    "ids.csv": (
        "id,explanation\n1,A.\n1,B.\n",
        "line 3: the id '1' is also that of a different row (ids.csv, line 2)",
    ),
    "roles.csv": ("formula,label,answer\nKF,P,P\n", "'label' and 'answer' could both be the label"),
    "names.csv": ("formula,a,a\nKF,1,2\n", "two columns are named 'a'"),
    "label.csv": ("formula,label\nKF,P\nKI,maybe\n", "line 3: 'maybe' is not a label"),
    "score.csv": ("formula,prediction_score\nKF,87\n", "line 2: the prediction score '87'"),
    "none.csv": ("name,why\nKF,Ionic.\n", "no explanation column"),
    "empty.csv": ("", "no rows"),
    "fake.xlsx": ("formula\nKF\n", "not an xlsx"),
    "fake.parquet": ("formula\nKF\n", "not a Parquet"),
    "fake.csv.gz": ("formula\nKF\n", "gzip"),
    "notes.pdf": ("", "reads files that end in"),
    "huge.csv": ("formula\n" + "x" * 1_000_001, "1,000,000 characters"),
    "deep.json": ('[{"formula": "KF", "x": ' + "[" * 40 + "]" * 40 + "}]", "nests deeper"),
    "deeper.json": ("[" * 100_000, "nests deeper"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_whole(refusal, name):
    Path("good.csv").write_text("formula\nNaCl\n")
    Path(name).write_text(BROKEN[name][0])
    said = refusal("good.csv", name)
    assert name in said
    assert BROKEN[name][1] in said
    assert not Path("whyscore.db").exists()


def test_absent_cut_and_swollen_files(refusal):
    assert "absent.csv: No such file" in refusal("absent.csv")
    Path("cut.csv.gz").write_bytes(gzip.compress(table().encode())[:-12])
    assert "cut off" in refusal("cut.csv.gz")
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"formula\n" * 8_000_000, 6))
    assert "unpacks to over" in refusal("bomb.csv.gz")
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 60_000_000)
    assert "unpacks to over" in refusal("bomb.xlsx")


def test_text_that_no_database_can_hold(load):
    Path("odd.json").write_text(
        '[{"explanation": "A\\u0000B \\ud83d \\ud83d\\ude00", "\\ud83d": 1}]'
    )
    assert load("odd.json")[0]["explanation"] == "A\ufffdB \ufffd 😀"


@pytest.mark.parametrize("column", ["prediction_score", "prediction", "label"])
@pytest.mark.parametrize("value", [float("inf"), -float("inf")])
def test_infinity_is_not_a_missing_value(refusal, column, value):
    row = {"formula": "KF", "explanation": "It is ionic.", column: value}
    assert f"'{value}' is not a" in refusal(write([row]))
