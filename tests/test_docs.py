"""The manual is true: its examples run and print what it shows, and its links lead somewhere."""

import doctest
import gzip
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import MODEL, run_cli
from make_reference import PAGES
from print_findings import findings
from shared_data import ROOT, needs, shared
from whyscore.cli import whyscore

MANUAL = sorted((ROOT / "docs").glob("*.md"))
RECORDED = ROOT / "examples/study"
DOCS = [ROOT / "README.md", *MANUAL, RECORDED / "README.md"]
ON_RECORDED = ("study.md", "results.md")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page, language, prompt=""):
    lines = "".join(blocks(page, language)).replace("\\\n", "").splitlines()
    typed = [line.removeprefix(prompt) for line in lines if line.startswith(f"{prompt}whyscore ")]
    return [shlex.split(line, comments=True)[1:] for line in typed]


def plain(output):
    """Without what a page may lay out in its own way, and without prices, which change."""
    return " ".join(re.sub(r"\$[\d.,]*\d", "$", output).replace("─", "").split())


def assert_prints(text):
    shown = re.findall(r"^\$ whyscore (.*)\n((?:[^$].*\n|\n)*?)(?=^\$ |\Z)", text, re.MULTILINE)
    assert len(shown) == len(re.findall(r"^\$ ", text, re.MULTILINE)) > 0
    for command, output in shown:
        result = run_cli(*shlex.split(command))
        assert result.code == (3 if "1 failed" in output else 0), (command, result.err)
        pattern = ".*".join(re.escape(plain(part)) for part in output.split("..."))
        assert re.fullmatch(pattern, plain(result.err + result.out)), (command, result)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def examples(server, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("WHYSCORE_MODEL", MODEL)
    monkeypatch.setenv("WHYSCORE_POLL_SECONDS", "0.01")


@pytest.fixture
def recorded():
    Path("whyscore.db").write_bytes(gzip.decompress((RECORDED / "study.db.gz").read_bytes()))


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


@pytest.mark.parametrize(
    "page", [page for page in DOCS if blocks(page, "console")], ids=lambda page: page.name
)
def test_commands_print_what_is_shown(request, page):
    request.getfixturevalue("recorded" if page.name in ON_RECORDED else "examples")
    text = "".join(blocks(page, "console"))
    if "whyscore intervene" in text:
        needs("spglib")
    if "predictions.json" in text:
        shutil.copy(shared("predictions/batch01.json"), "predictions.json")
    assert_prints(text)


def test_the_readmes_findings_are_those_of_the_recorded_study():
    assert (printed := findings()).count("\n- ") == 2
    assert printed in DOCS[0].read_text("utf-8")


def test_python_gives_what_is_shown(examples, recorded):
    text = "\n".join(blocks(ROOT / "docs/results.md", "pycon"))
    session = doctest.DocTestParser().get_doctest(text, {}, "results.md", None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(session)
    assert result.attempted > 5
    assert result.failed == 0


def test_other_examples_use_real_flags():
    shown = [
        words
        for page in DOCS
        for words in commands(page, "bash") + commands(page, "shellsession", "$ ")
    ]
    assert len(shown) > 10
    for name, *words in shown:
        known = {flag for parameter in whyscore.commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known


def test_queries_run_on_both_databases(examples, db, study):
    study.db = db
    study.score(Path("examples/predictions.csv"))
    queries = blocks(ROOT / "docs/results.md", "sql")
    assert len(queries) > 3
    for query in queries:
        result = study.cli("sql", query)
        assert result.code == 0, (query, result.err)


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in DOCS
        for link in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', page.read_text("utf-8"))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
    assert {page.name for page in MANUAL} <= {
        Path(link).name for page, link in links if page == DOCS[0]
    }


def test_links_to_headings_lead_somewhere():
    links = [
        (page.parent / (file or page.name), anchor)
        for page in DOCS
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 20
    assert [(file.name, anchor) for file, anchor in links if anchor not in anchors(file)] == []


def test_the_architecture_names_real_files():
    named = re.findall(r"`([\w/]+/\w+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 20
    assert [name for name in named if not (ROOT / "app/whyscore" / name).exists()] == []
