"""One entry gives an analysis its command and its route, and the two agree."""

import json
import subprocess
import sys

import anyio

from serving import Site
from whyscore.server import subprocesses
from whyscore.store.database import Database


def test_help_lists_the_analyses_without_loading_pandas():
    program = (
        "import sys; from whyscore.cli import whyscore\n"
        "whyscore(['compare', '--help'], standalone_mode=False)\n"
        "sys.exit(bool({'pandas', 'numpy', 'sqlalchemy'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "--top N" in done.stdout) == (0, True)


def test_a_bad_parameter_is_named_as_it_was_typed(study, plant, labelled):
    plant(labelled[:1])
    for words in (["summary", "--precision", "nan"], ["themes", "--count", "-1"]):
        done = study.cli(*words)
        assert (done.code, words[1] in done.err) == (2, True)


def test_a_route_gives_the_commands_json_and_never_spends(study, server, plant, labelled):
    plant(labelled)
    site, paid = Site(study), len(server.paid)
    at = "/api/runs/planted/analyses"
    printed = json.loads(study.cli("summary", "--precision", 0.3, "--json").out)
    assert site.get(f"{at}/summary?precision=0.3").json() == printed
    assert printed["precision"] == 0.3
    for path, status, code in (
        ("calibrate", 404, "not_run"),
        ("calibrate?file=labels.csv", 400, "usage"),
        ("summary?precision=many", 400, "usage"),
        ("compare", 400, "usage"),
        ("horoscope", 404, "not_found"),
    ):
        reply = site.get(f"{at}/{path}")
        assert (reply.status_code, reply.json()["code"]) == (status, code), path
    assert len(server.paid) == paid


def test_a_query_is_not_charged_for_the_start_of_its_process(study, plant, labelled, monkeypatch):
    """Every new interpreter here sleeps for longer than a query may take."""
    plant(labelled[:1])
    *start, program = subprocesses._WORKER
    monkeypatch.setattr(subprocesses, "_WORKER", [*start, f"import time; time.sleep(3); {program}"])
    found = anyio.run(subprocesses.Subprocesses(Database(study.db), 2.5).query, "SELECT 7")
    assert json.loads(found)["rows"] == [[7]]
