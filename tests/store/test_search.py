"""What a search finds, and that its index follows the database without being part of it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_openai import Answer, FakeOpenAI
from harness import Study, explained, write
from whyscore.runs.results import Results
from whyscore.store.database import Database

ROWS = [
    ("words", "KF", "Unlike TiO2, it is a common compound with no Co or Fe₂O₃ in its coating."),
    ("inside", "LiTiO2", "The Goldschmidt tolerance factor is near one."),
    ("rutile", "O2Ti", "Its octahedra share edges. The factor of safety is high."),
    ("gas", "CO", "It is a molecule, as Mössbauer would say."),
    ("spinel", "CoAl2O4", "A Jahn–Teller distortion is absent."),
    ("mp-54", "Co", "It is a metal. 这是钙钛矿结构。"),
    ("hematite", "Fe₂O₃", "It is dense, like Al$_2$O$_3$."),
    ("niobate", "Eu1Nb1O3", "It has a perovskite's frame, like mp-54."),
]


def found(results, search, run="set", **more):
    view = {"offset": 0, "limit": 50, "sort": "input", "descending": False} | more
    page = results.browse(run, search=search, **view)
    assert page.total == len(page.items)
    return [row["item_id"] for row in page.items]


def score_rows(study):
    def script(call):
        if call.step == "extract" and "dense" in call.prompt:
            return Answer("If a compound is ferrimagnetic, then it can be made.")

    study.server.script = script
    keys = "id", "formula", "explanation"
    study.score([dict(zip(keys, row, strict=True)) for row in ROWS], run="set")
    return Results(study.db)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with FakeOpenAI() as server:
        return score_rows(Study(server, tmp_path_factory.mktemp("search") / "a.db"))


EXPECTED = {
    "TiO2 ": ["rutile", "words", "inside"],
    "Co": ["mp-54", "spinel"],
    "In": [],
    "Ti factor": ["inside", "rutile"],
    '"tolerance factor"': ["inside"],
    "“factor tolerance”": [],
    '"is a" metal': ["mp-54"],
    '"coating if"': [],  # One ends the explanation, and the other begins its rule.
    "Fe2O3": ["hematite", "words"],
    "EuNbO3": ["niobate"],
    "Jahn-Teller": ["spinel"],
    "Goldschmidt factor": ["inside"],
    "Fe₂O₃": ["hematite", "words"],
    "eunbo3": ["niobate"],
    "NbEuO3 perovskite": ["niobate"],
    "Ti-O": ["inside", "rutile"],
    "Al2O3": ["hematite"],
    "jahn–teller distort": ["spinel"],
    "mossbauer": ["gas"],
    "钙钛矿": ["mp-54"],
    "mp-54": ["mp-54", "niobate"],
    "ferrimagnetic": ["hematite"],  # only in a rule
    "unobtainium": [],
    'metal" OR "dense': [],
    "%": [],
}


@pytest.mark.parametrize("search", EXPECTED)
def test_it_finds_what_is_there_with_formulas_first(results, search):
    assert found(results, search) == EXPECTED[search]


def test_the_same_from_postgresql(server, postgres):
    results = score_rows(Study(server, postgres.new_database()))
    assert {search: found(results, search) for search in EXPECTED} == EXPECTED
    assert found(results, "TiO2", sort="formula") == ["words", "inside", "rutile"]


def test_a_search_is_filtered_sorted_and_paged(results):
    assert found(results, "TiO2", sort="formula", descending=True) == ["rutile", "inside", "words"]
    assert found(results, "TiO2", status="failed") == []
    page = results.browse("set", search="O", offset=1, limit=2, sort="input", descending=False)
    assert (page.items[0]["item_id"], page.total, page.next_offset) == ("rutile", 6, 3)


@pytest.mark.parametrize("offset", [0, 1, 3])
def test_many_matches_are_sorted_as_few_are(results, monkeypatch, offset):
    view = {"search": "Co", "offset": offset, "limit": 1, "sort": "formula", "descending": False}
    few = results.browse("set", **view)
    monkeypatch.setattr("whyscore.store.browsing._MANY", 3)
    assert results.browse("set", **view) == few


@settings(max_examples=60)
@given(st.text("aCoO2\"'*^-:(){}._§·½ﷺ́ⅣßΣ钙 \n", max_size=8))
def test_no_text_is_read_as_a_query(results, text):
    assert set(found(results, text)) <= {row[0] for row in ROWS}


def test_it_follows_imports_scoring_and_removal(study):
    rows, ask = explained(3, claims=1), ["--offline", *study.flags]
    study.cli("score", write(rows), *ask)
    results = Results(study.db)
    assert (found(results, "Na1Cl"), found(results, "new compound")) == (["i1"], [])
    study.score(write(rows), retry_failed=True)
    assert len(found(results, "new compound")) == 3

    rows[2] |= {"formula": "KBr", "explanation": "It is hygroscopic."}
    study.score(write(rows[1:]), prune=True)
    assert [found(results, text) for text in ("lattice point", "BrK", "Na2Cl")] == [
        ["i1"],
        ["i2"],
        [],
    ]
    study.score(explained(1, start=7), run="other")
    assert (found(results, "Na7Cl"), found(results, "Na7Cl", "other")) == ([], ["i7"])


def test_the_index_is_no_part_of_the_database_and_may_be_lost(study, monkeypatch):
    study.score(write(explained(2, claims=1)))
    before, index = Path(study.db).read_bytes(), Path(f"{study.db}-search")
    results = Results(study.db)
    for damage in (lambda: None, index.unlink, lambda: index.write_text("Not SQLite. " * 99)):
        damage()
        assert found(results, "Na1Cl") == ["i1"]
    assert Path(study.db).read_bytes() == before

    study.cli("export", "copy.db")
    monkeypatch.setattr(os, "access", lambda *_: False)  # as root, chmod would stop nothing
    assert found(Results("copy.db"), "Na1Cl") == ["i1"]
    assert not Path("copy.db-search").exists()


def test_a_database_of_the_first_format(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((Path(__file__).parent / "formats/0001.sql").read_text("utf-8"))
    assert "007" in found(Results(Database(tmp_path / "old.db").open()), "fits", "old")
