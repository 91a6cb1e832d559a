"""The manual is true: `sh`, `python` and `sql` blocks run, and `bash` blocks use real flags."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import MODEL, run_cli
from make_reference import PAGES
from shared_data import ROOT
from whyscore.cli import whyscore

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("whyscore ")]


@pytest.fixture
def examples(server, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("WHYSCORE_MODEL", MODEL)
    monkeypatch.setenv("WHYSCORE_POLL_SECONDS", "0.01")


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert (ROOT / "docs" / page).read_text("utf-8") == PAGES[page](), (
        "run scripts/make_reference.py"
    )


@pytest.mark.parametrize(
    "page", [page for page in DOCS if blocks(page, "sh")], ids=lambda page: page.name
)
def test_examples_run(examples, page):
    for words in commands(page, "sh"):
        result = run_cli(*words)
        assert result.code == 0, (words, result.err)
    for code in blocks(page, "python"):
        exec(code, {})


def test_other_examples_use_real_flags():
    shown = [words for page in DOCS for words in commands(page, "bash")]
    assert len(shown) > 10
    for name, *words in shown:
        known = {flag for parameter in whyscore.commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known


def test_queries_run_on_both_databases(examples, db, study):
    study.db = db
    study.score(Path("examples/predictions.csv"))
    queries = [*blocks(ROOT / "docs/sql.md", "sql"), Path("examples/matched_pairs.sql").read_text()]
    assert len(queries) > 8
    for query in queries:
        result = study.cli("sql", query)
        assert result.code == 0, (query, result.err)


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in DOCS
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
    assert {page.name for page in DOCS[1:]} <= {
        Path(link).name for page, link in links if page == DOCS[0]
    }


def test_the_architecture_names_real_files():
    named = re.findall(r"`([\w/]+/\w+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 20
    assert [name for name in named if not (ROOT / "app/whyscore" / name).exists()] == []
