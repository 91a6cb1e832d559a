import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from fake_openai import faults
from harness import explained, explanation, until
from serving import Site

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def test_a_run_from_upload_to_export(study, server, db):
    study.db, server.latency = db, 0.02
    site, rows = Site(study), [row | {"label": "PU"[n % 2]} for n, row in enumerate(explained(7))]
    preview = site.upload(rows, dry_run="true").json()
    assert (preview["columns"]["explanation"], preview["estimate"]["calls"]["high"]) == (
        "explanation",
        56,
    )
    misplaced = site.post("/api/runs?dry_run=true", files={"file": ("a.csv", "formula\nKF")})
    assert (misplaced.status_code, "in the body" in misplaced.text) == (422, True)
    assert (server.requests, site.get("/api/runs").json()["runs"]) == ([], [])

    assert site.upload(rows).status_code == 202
    events = [
        json.loads(line[6:]) for line in site.get("/api/runs/set/events").text.split("\n\n")[:-1]
    ]
    assert (events[-1]["state"], events[-1]["scored"]) == ("finished", 7)
    study.assert_right("set", claims=14)

    def ids(**query):
        page = site.get("/api/runs/set/items", params=query).json()
        return [row["item_id"] for row in page["items"]], page["total"], page["next_offset"]

    best = [
        r["item_id"]
        for r in study.sql("SELECT item_id FROM explanation_scores ORDER BY mean_p DESC")
    ]
    assert ids(limit=3, offset=3) == (["i3", "i4", "i5"], 7, 6)
    assert ids(sort="mean_p", order="desc") == (best, 7, None)
    assert ids(label="U", status="scored") == (["i1", "i3", "i5"], 3, None)
    assert (ids(q="OF na2cl")[0], ids(q="%")[0]) == (["i2"], [])
    assert len(site.get("/api/runs/set/item?id=i0").json()["claims"][1]["tokens"]) == 10
    assert len(site.get("/api/runs/set/export").text.splitlines()) == 15
    assert site.sql("SELECT count(*) AS n FROM claim_scores").json() == {
        "columns": ["n"],
        "rows": [[14]],
        "truncated": False,
    }
    assert 'whyscore_calls_total{run="set"} 56.0' in site.get("/metrics").text

    one = site.post("/api/score", json={"explanation": explanation("Na0Cl", 3)}).json()
    assert (one["status"], len(one["claims"]), len(server.paid)) == ("scored", 3, 60)

    # Someone else's file of the same name does not replace this one.
    assert site.upload(rows).status_code == 202
    assert site.upload(explained(1, start=9)).status_code == 400
    assert site.get("/api/runs/absent").status_code == 404


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_goes_on_after_a_restart_and_a_paused_one_does_not(study, server, number):
    server.latency = 2  # so that the first run is far from its end when it is paused
    site = Site(study, "--concurrency", 8)
    site.upload(explained(50, start=100), name="paused")
    assert site.post("/api/runs/paused/pause").json()["state"] == "paused"
    before = study.value("SELECT count(*) FROM call_log")
    assert before == len(server.requests)
    server.latency = 0.02
    site.upload(explained(50))
    until(lambda: len(server.paid) > before + 100)
    site.process.send_signal(number)
    site.process.wait()

    site = Site(study)
    assert site.ended()["scored"] == 50
    study.assert_right("set", claims=100)
    assert len(server.paid) <= before + 400 + 8 * (number == signal.SIGKILL)
    assert site.post("/api/runs/paused/resume").status_code == 200
    assert site.ended("paused")["scored"] == 50


def test_runs_share_the_limit_fairly(study, server):
    server.rpm = 6000
    site = Site(study)
    both_began = threading.Event()
    server.script = lambda call: both_began.wait(600) and None
    site.upload(explained(200), name="long")
    site.upload(explained(20, start=200), name="short")
    both_began.set()
    assert site.ended("short")["scored"] == 20
    payers = "SELECT name FROM calls JOIN runs ON runs.id = run_id ORDER BY calls.id"
    order = [row["name"] for row in study.sql(payers)]
    last = max(n for n, run in enumerate(order) if run == "short")
    assert 80 < order[:last].count("long") < 960  # beside the short run's 160
    # Two runs that each took the whole limit would have half of their calls rejected.
    assert server.stats()["rejected"] < 0.3 * len(server.requests)


def test_spending_needs_consent_and_a_stop_is_told(study, server):
    server.script = faults.no_credit()
    site = Site(study)
    refused = site.upload(explained(251))
    assert (refused.status_code, server.requests) == (409, [])
    assert site.upload(explained(251), yes="true").status_code == 202
    assert "no credit" in site.ended()["stop_message"]
    assert site.post("/api/runs/set/resume").status_code == 200
    assert site.post("/api/score", json={"explanation": "Ionic."}).status_code == 424


def test_refusals(study, server):
    site = Site(study, "--max-upload-mb", 1, "--max-cost", 1, "--allow-host", "lab.example")
    rows, big = explained(1), b"formula\n" + b"KF\n" * 400_000
    for headers in (
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert site.get("/api/runs", headers=headers).status_code == 403
    assert (
        site.get(
            "/api/runs", headers={"Host": "lab.example", "Origin": "https://lab.example"}
        ).status_code
        == 200
    )
    for field in ("base_url", "judge_base_url", "model", "recipe", "join", "db"):
        assert site.upload(rows, **{field: server.url}).status_code == 422
        assert (
            site.post("/api/score", json={"explanation": "A.", field: server.url}).status_code
            == 422
        )
    assert site.post("/api/runs", data={"file": "set.jsonl"}).status_code == 422
    assert site.upload(rows, max_cost=2).status_code == 400
    assert site.upload(big, "big.csv").status_code == 413
    request = site.build_request("POST", "/api/runs", files={"file": ("big.csv", big)})
    unannounced = site.post(
        "/api/runs",
        content=iter([request.read()]),
        headers={"Content-Type": request.headers["Content-Type"]},
    )
    assert unannounced.status_code == 413
    assert (
        site.upload(b"formula,label\nKF,maybe\n", "bad.csv")
        .json()["detail"]
        .startswith("bad.csv, line 2")
    )
    assert not server.requests
    assert site.upload(rows, "../../up.jsonl").json()["run"] == "up"


def test_another_address_needs_a_token(study, monkeypatch):
    result = study.cli("serve", "--host", "0.0.0.0", *study.flags)
    assert (result.code, "WHYSCORE_TOKEN" in result.err) == (2, True)
    monkeypatch.setenv("WHYSCORE_TOKEN", "open-sesame")
    site = Site(study)
    for path in ("/api/runs", "/metrics"):
        codes = [
            site.get(path, headers={"Authorization": f"Bearer {token}"}).status_code
            for token in ("x", "open-sesame")
        ]
        assert (site.get(path).status_code, codes) == (401, [401, 200])


def test_sql_is_confined_by_the_database(study, server, db):
    study.db = db
    # No query here may be refused for its time alone.
    site, here = Site(study, "--sql-seconds", 600), Path.cwd()
    site.upload(explained(2))
    site.ended()
    if db.startswith("postgresql"):
        forbidden = [
            "SELECT pg_read_file('PG_VERSION')",
            "SELECT pg_ls_dir('.')",
            "SELECT lo_import('PG_VERSION')",
            "SELECT pg_reload_conf()",
            "SELECT * FROM pg_authid",
            f"COPY runs TO '{here}/x.db'",
            "SELECT set_config('role', 'postgres', true)",
            "SELECT nextval('calls_id_seq')",
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'postgres'",
            "WITH gone AS (DELETE FROM items RETURNING 1) SELECT * FROM gone",
        ]
    else:
        forbidden = [
            f"ATTACH '{here}/x.db' AS x",
            f"VACUUM INTO '{here}/x.db'",
            "SELECT load_extension('x')",
            "SELECT length(randomblob(900000000) || randomblob(900000000))",
        ]
    for query in ["DELETE FROM items", "COMMIT; DELETE FROM items", *forbidden]:
        assert site.sql(query).status_code == 400, query
    assert (study.value("SELECT count(*) FROM items"), Path("x.db").exists()) == (2, False)

    result = site.sql(ENDLESS.format("i")).json()
    assert (len(result["rows"]), result["truncated"]) == (10_000, True)


def test_a_runaway_query_is_ended_and_scoring_goes_on_beside_it(study, server, db):
    study.db, server.latency = db, 0.25
    site = Site(study, "--sql-seconds", 1, "--concurrency", 4)
    site.upload(explained(250))

    def calls_during_a_runaway():
        before = len(server.paid)
        assert site.sql(ENDLESS.format("count(*)")).status_code == 400
        return len(server.paid) - before

    until(lambda: calls_during_a_runaway() > 4)  # more than were already in flight


SCHEMATHESIS = """
generation.max-examples = 8
# Trying every other method on every path would test the framework alone.
phases.coverage.unexpected-methods = []
# Only the routes named below get a run that exists. A report or an analysis takes seconds.
phases.coverage.extra-data-sources.responses = false
phases.fuzzing.extra-data-sources.responses = false

[[operations]]
include-path-regex = "(items?|labels|pause|resume|ceiling)$"
parameters = { name = "set" }

# Each valid request starts a process.
[[operations]]
include-path-regex = "sql|export"
parameters = { name = "set" }
phases.coverage.enabled = false
generation.max-examples = 2
"""


def test_schemathesis_finds_no_server_error(study):
    site = Site(study)
    site.upload(explained(1))
    site.ended()
    Path("schemathesis.toml").write_text(SCHEMATHESIS)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{site.base_url}/openapi.json",
    ]
    options = [
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--seed",
        "0",
    ]
    # Its defaults give up on a reply after 10 s, and on a machine that makes examples slowly.
    options += ["--request-timeout", "3600", "--suppress-health-check", "too_slow"]
    done = subprocess.run(
        [*command, *options, "--phases", "coverage,fuzzing"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in "".join(site.log)
