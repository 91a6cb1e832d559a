"""The study in examples/study: it opens with no key and no model, and its page is true to it."""

import gzip
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from browser import open_page
from harness import Study, run_cli, until
from serving import Site
from shared_data import ROOT

FOLDER = ROOT / "examples/study"
PACKED = FOLDER / "study.db.gz"


@pytest.fixture(autouse=True)
def _no_model(tmp_path, monkeypatch):
    # These come first: the library reads the variables once, on import, and would keep them.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "no models"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def unpacked():
    Path("output").mkdir()
    Path("output/study.db").write_bytes(gzip.decompress(PACKED.read_bytes()))
    return "--db", "output/study.db"


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_it_is_small_and_names_no_folder_of_a_machine():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 2_000_000
    content = gzip.decompress(PACKED.read_bytes())
    assert not re.findall(rb"/(?:home|Users|root|tmp|work)/\w+", content)


@pytest.mark.skipif(sys.platform == "win32", reason="the script is for bash")
def test_one_command_writes_its_report_and_opens_it(tmp_path):
    clone, opened = tmp_path / "a clone", tmp_path / "opened"
    for folder in ("scripts", "examples"):
        shutil.copytree(ROOT / folder, clone / folder)
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, clone)
    # This test's own packages stand in for the install.
    python = shlex.quote(sys.executable)
    write_program(clone / ".venv/bin/python", f'[ "$2" = pip ] || exec {python} "$@"')
    write_program(clone / ".venv/bin/whyscore", f'exec {python} -m whyscore "$@"')
    write_program(tmp_path / "browser", f'printf %s "$1" > {shlex.quote(str(opened))}')

    with subprocess.Popen(
        [clone / "scripts/study"],
        env=os.environ | {"BROWSER": str(tmp_path / "browser")},
        stderr=subprocess.PIPE,
        text=True,
    ) as script:
        try:
            until(lambda: script.poll() is not None or (opened.exists() and opened.read_text()))
            assert script.poll() is None, script.stderr.read()
            with open_page() as (page, _):
                page.goto(opened.read_text())
                page.locator("figure").first.wait_for(state="attached")
                shown = page.inner_text("main")
        finally:
            script.send_signal(signal.SIGTERM)
        said = script.stderr.read()

    assert "recorded" in said
    for text in (shown, (clone / "output/study.html").read_text("utf-8")):
        assert "SmolLM3-3B" in text
        assert "tells rules from nonsense" in text
        assert "out of date" not in text


def test_a_server_with_no_model_shows_it_and_says_why_it_cannot_score(study, unpacked, monkeypatch):
    monkeypatch.setattr(Study, "flags", unpacked)  # instead of the test server's model
    with closing(Site(study, forked=False)) as site:
        assert site.get("/api/runs/study").json()["scored"] == 119
        row = {"formula": "NaCl4", "explanation": "Its charges do not balance."}
        for refusal in (site.upload([row]), site.post("/api/score", json=row)):
            assert refusal.status_code == 400
            assert re.search("Could not download|`local` extra", refusal.text)
        assert site.get("/api/runs").json()["total"] == 2


def test_every_score_follows_from_the_stored_replies(unpacked):
    run_cli("score", *unpacked, "--like", "study", "--run", "replay", "--offline")
    scores = """SELECT item_id, position, claim, rule, negation, p_true, p_negation_true,
        consistency, c.reason, e.reason AS item_reason
        FROM claim_scores AS c JOIN explanation_scores AS e USING (run, item_id)
        WHERE run = '{}' ORDER BY item_id, position"""
    recorded, replayed = (
        run_cli("sql", *unpacked, scores.format(run)).out for run in ("study", "replay")
    )
    assert recorded.count("\n") > 100
    assert replayed == recorded
