"""A run over HTTP: upload, progress, results, restarts and consent."""

import json
import signal
import threading

import pytest

from fake_openai import faults
from harness import explained, explanation, until
from serving import Site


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
    # Items that have begun go first. With more calls in flight, the whole long run could begin.
    site = Site(study, "--concurrency", 32)
    both_began = threading.Event()
    server.script = lambda call: both_began.wait(600) and None
    site.upload(explained(200), name="long")
    site.upload(explained(20, start=200), name="short")
    both_began.set()
    assert site.ended("short")["scored"] == 20
    payers = "SELECT name FROM calls JOIN runs ON runs.id = run_id ORDER BY calls.id"
    order = [row["name"] for row in study.sql(payers)]
    last = max(n for n, run in enumerate(order) if run == "short")
    assert 80 < order[:last].count("long") < 640  # of 1,600, beside the short run's 160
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
