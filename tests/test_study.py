"""A whole study, on one file of the real prediction set."""

import re
import shlex
import shutil
from pathlib import Path

from harness import MODEL, run_cli
from shared_data import needs, shared

COMMANDS = """\
score predictions.json --run study --sample 20 --matched --max-cost 1
score --like study --opposite --run opposite --max-cost 1
controls --sample 50
evidence --reference predictions.json
score --like study --run second --draw 1 --max-cost 1
compare study second
report --run study --output study.html --plots figures
export study.db --run study
report --db study.db --output again.html
score --db study.db --like study --run replay --offline"""


def test_from_a_prediction_set_to_a_reviewers_file(server, monkeypatch):
    needs("spglib")
    shutil.copy(shared("predictions/batch01.json"), "predictions.json")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("WHYSCORE_MODEL", MODEL)
    for line in COMMANDS.splitlines():
        paid = len(server.requests)
        result = run_cli(*shlex.split(line))
        assert result.code == 0, (line, result.err)
        assert "--db" not in line or len(server.requests) == paid

    assert "replay: finished. 80 items: 80 scored." in result.out
    report = Path("study.html").read_text("utf-8")
    ours, theirs = (
        set(re.findall(r"<h3>(.*?)</h3><p>(.*?)</p>", text))
        for text in (report, Path("again.html").read_text("utf-8"))
    )
    assert len(ours) >= 7
    assert [question for question, _ in ours - theirs] == ["Does it hold up in another run?"]
    assert "It is not clear whether this judge tells rules from placebos" in report
    assert all(words in report for words in ("20 made with 20 not yet", "minus that in study"))
