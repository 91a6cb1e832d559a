"""Text is read in the encoding that it plainly has, or in the one that --encoding names."""

import gzip
from pathlib import Path

import pytest

from whyscore.inputs.files import read_file
from whyscore.studies.calibration.label_files import read_statements

HEADER = "formula,explanation\n"
ENGLISH = "NaCl,The lattice is stable and its charges balance well in the rock salt structure.\n"
CHINESE = "电荷平衡，晶格能高，所以该化合物可以合成。"
KOREAN = "전하가 균형을 이루어 격자가 안정하다."
CZECH = "Sloučenina je stabilní, protože náboje jsou vyvážené a mřížka je pevná."
OTHERS = {"gbk": "At 900 ℃.", "cp932": "安定", "cp1251": "соль", "mac_roman": "Bonds of 2.78 Å."}
WESTERN = [
    "Å",
    "Bonds of 2.78 Å.",
    "At 900 °C, or 90°±2°.",
    "It’s “stable” – “Ångström”…",
    "Néel order, Müller, 5\xa0µm",
    "Die Größe ist äußerst günstig.",
    "A formação é créée « à côté ».",
    "CuSO4·½H2O in a 2×2×1 cell of 40 Å³",
]


def last_text(text, encoding, rows_before, given=None):
    Path("a.csv").write_bytes(f'{HEADER}{ENGLISH * rows_before}KF,"{text}"\n'.encode(encoding))
    *_, last = read_file(Path("a.csv"), lambda cells: "formula" in cells, print, given)
    return last.cells["explanation"]


def test_a_named_encoding_is_used(study):
    assert {name: last_text(text, name, 30, given=name) for name, text in OTHERS.items()} == OTHERS


@pytest.mark.parametrize("rows_before", [0, 4000])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-le", "utf-32"])
def test_western_text_needs_no_flag(study, encoding, rows_before):
    assert [last_text(text, encoding, rows_before) for text in WESTERN] == WESTERN


@pytest.mark.parametrize(
    ("text", "encoding"), [(CHINESE, "gbk"), (KOREAN, "cp949"), (CZECH, "cp1250")]
)
def test_a_file_in_chinese_korean_or_czech_needs_no_flag(load, text, encoding):
    Path("a.csv.gz").write_bytes(gzip.compress(f'{HEADER}KF,"{text}"\n'.encode(encoding)))
    assert load("a.csv.gz")[0]["explanation"] == text
    assert "a.csv.gz: read as" in load.said


def test_the_flag_reaches_files_joins_python_and_statements(study, load, refusal):
    Path("a.csv").write_bytes("id,explanation\n1,It melts at 900 ℃.\n".encode("gbk"))
    Path("b.csv").write_text('"id",note\n1,Å\n', "utf-8-sig")
    assert "--encoding" in refusal("a.csv", "--encoding", "utf-8")
    for name in ("klingon", "base64", "rot13"):
        assert f"{name!r} is not an encoding" in refusal("a.csv", "--encoding", name)
    (row,) = load("a.csv", "--join", "b.csv", "--encoding", "GBK")
    assert (row["explanation"], row["extra"]) == ("It melts at 900 ℃.", '{"note":"Å"}')
    assert "b.csv: it is utf-8-sig text" in load.said
    run = study.score("a.csv", encoding="gbk")
    assert run.rows("explanations")[0]["explanation"] == "It melts at 900 ℃."
    Path("s.csv").write_bytes("statement,label\nα is first.,true\n".encode("cp949"))
    assert read_statements(Path("s.csv"), {}, "cp949").labels == [("α is first.", "unnamed", True)]
