"""Output that cannot be written, or that nobody reads."""

import os
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from harness import explained
from shared_data import unavailable
from whyscore import cli


def test_python_scores_without_a_standard_error(study, monkeypatch):
    with open(os.devnull, "w") as closed:  # noqa: PTH123
        monkeypatch.setattr("sys.stderr", closed)
    assert study.score(explained(1), quiet=False).status()["scored"] == 1


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "SELECT 1"],
        ["sql", "SELECT * FROM token_scores", "--format", "csv"],
        ["sql", "SELECT 1", "--format", "json"],
        ["show", "i0"],
        ["status", "--json"],
        ["resume"],
        ["status", "--help"],
    ],
)
def test_output_that_cannot_be_written(study, command, monkeypatch, capsys):
    if not (full := Path("/dev/full")).exists():
        unavailable("there is no /dev/full")
    study.score(explained(1))
    monkeypatch.setattr("sys.argv", ["whyscore", *command])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("whyscore.cli.scoring.pause_garbage_collection", lambda: None)
    with full.open("w") as out, redirect_stdout(out), pytest.raises(SystemExit) as ended:
        cli.main()
    assert ended.value.code == 1
    assert "Could not write to standard output: No space left" in capsys.readouterr().err


def test_a_query_whose_reader_leaves_ends_quietly(study):
    study.score(explained(1))
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    process = study.start("sql", endless, "--format", "csv")
    assert process.stdout.readline() == "i\n"
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (1, "")
