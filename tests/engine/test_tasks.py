"""Tasks other than scoring: `calibrate`, and one that is defined here."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import whyscore
from fake_openai import Answer, belief_for, rule_for
from harness import MODEL, explained, until, write
from whyscore.engine.cluster.queue import QueueJob
from whyscore.errors import require
from whyscore.method.together import together
from whyscore.runs.tasks import run_task
from whyscore.runs.unit_task import UnitTask
from whyscore.settings.fields import load_settings
from whyscore.store import runs, units
from whyscore.store.database import Database
from whyscore.studies.base.result import as_data
from whyscore.studies.base.study import Study
from whyscore.studies.calibration.work import calibrate
from whyscore.studies.registry import STUDIES

FACTS = [{"statement": f"Fact {n} holds.", "label": n % 2 == 1} for n in range(40)]
BELIEFS = pytest.approx([belief_for(MODEL, fact["statement"]) for fact in FACTS])


def settings(study, **flags):
    return load_settings(db=study.db, quiet=True, poll_seconds=0.01, **flags)


def calibrated(study, **flags):
    path = Path(write(FACTS, "facts.jsonl"))
    return as_data(calibrate(path, settings(study, **flags), fit=False))


def finding(study):
    found = study.sql("SELECT result FROM findings WHERE kind = 'calibration' AND run_id = 1")
    return found and json.loads(found[0]["result"])


def test_calibrate_by_batch(study, server):
    result = calibrated(study, model=MODEL, base_url=server.url, batch=True)
    assert [row["p_true"] for row in result["statements"]] == BELIEFS
    assert study.value("SELECT count(*) FROM call_log WHERE batch = 1") == len(server.paid) == 40
    (listed,) = study.status()
    assert (listed["run"], listed["state"], listed["scored"]) == ("calibrate-facts", "finished", 40)
    assert "none" in study.cli("resume").err


@pytest.mark.parametrize("name", [[], ["calibrate-facts"]])
def test_a_calibration_stops_at_its_own_ceiling_and_resume_finishes_it(study, server, name):
    study.score(write(explained(1)), price="10,10", max_cost=5)
    paid = len(server.paid)
    with pytest.raises(whyscore.StoppedError, match="--max-cost"):
        calibrated(study, price="10,10", max_cost=0.006)
    (run,) = study.status()
    (line,) = run["tasks"]
    assert (run["state"], run["max_cost"], run["calls"]) == ("finished", 5, paid)
    assert (line["name"], line["state"]) == ("calibrate-facts", "stopped")
    assert 0 < line["scored"] == 40 - line["pending"] < 40
    assert 0 < line["cost_usd"] <= 0.006
    assert "calibrate-facts: stopped" in study.cli("status").out
    assert "resume calibrate-facts" in study.cli("resume", "set").out
    assert not finding(study)

    assert study.cli("resume", *name, "--max-cost", 1).code == 0
    assert (finding(study)["n"], finding(study)["file"]) == (40, "facts.jsonl")
    assert len(server.paid) == paid + 40
    assert study.cli("resume", "--json").json["run"] == "set"


def test_a_stopped_calibration_counts_statements_and_says_how_to_go_on(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.runs.progress_display._LINE_SECONDS", 0.001)
    command = "calibrate", write(FACTS, "facts.jsonl"), *study.flags, "--price", "10,10"
    stopped = study.cli(*command, "--max-cost", 0.006)
    assert stopped.code == 1
    assert "/40 statements, " in stopped.err
    assert f"Done so far: {len(server.paid)} of 40 statements. Run it again" in stopped.err
    finished = study.cli(*command, "--max-cost", 1)
    assert (finished.code, len(server.paid)) == (0, 40)
    assert "Done so far" not in finished.err


def test_each_judge_has_its_own_account_and_a_run_cannot_take_one(study, server):
    study.score(write(explained(1)))
    calibrated(study)
    other = calibrated(study, model="other", base_url=server.url)
    assert [row["p_true"] for row in other["statements"]] != BELIEFS
    assert [row["p_true"] for row in calibrated(study)["statements"]] == BELIEFS
    assert [run["run"] for run in study.status()] == ["set", "calibrate-facts-2"]
    assert finding(study)["judge_model"] == MODEL
    assert study.cli("score", "set.jsonl", "--run", "calibrate-facts").code == 2


def test_a_calibration_may_run_while_its_run_is_scoring(study):
    study.score(write(explained(1)))
    with Database(study.db).open().lock("set"):
        assert calibrated(study, limit=4)["n"] == 4


FIGURE = {"value": 0.75, "low": 0.5, "high": 1.0, "n": 2}
ASSESSED = {
    **{"n": 2, "n_true": 1, "reason": None, "auroc": 0.75, "brier": 0.75, "calibration_error": 0.1},
    "intervals": {"auroc": FIGURE, "brier": FIGURE},
    "reliability": [{"from": 0.5, "n": 2, "belief": 0.55, "true": 0.5}],
}
OLD_CALIBRATION = ASSESSED | {
    **{"judge_model": "m", "one_sided": 0, "unscored": {}},
    "map": {"slope": 1.0, "intercept": 0.0, "raw": ASSESSED, "cross_validated": ASSESSED},
}


def test_the_migration_adopts_the_runs_that_calibrate_made(study):
    with closing(sqlite3.connect(study.db)) as old, old:
        old.executescript((Path(__file__).parents[1] / "store/formats/0001.sql").read_text("utf-8"))
        for name, stop in (("done", None), ("cut", "No money."), ("alone", None)):
            old.execute(
                """INSERT INTO runs (name, created_at, design, judge_model, terms, stop_message)
                SELECT ?, created_at, design, judge_model, terms, ? FROM runs WHERE id = 1""",
                (f"calibrate-{name}", stop),
            )
        for file, run in (("done", "old"), ("alone", "calibrate-alone")):
            old.execute(
                "INSERT INTO findings SELECT id, 'calibration', ? FROM runs WHERE name = ?",
                (json.dumps(OLD_CALIBRATION | {"file": f"{file}.csv"}), run),
            )
    run, alone = study.status()
    assert [(t["name"], t["state"]) for t in run["tasks"]] == [("calibrate-done", "finished")]
    assert (alone["run"], alone["state"]) == ("calibrate-alone", "finished")
    assert study.cli("report", "--run", "old", "--output", "report.html").code == 0
    assert "done.csv (1 true), m has AUROC 0.750" in Path("report.html").read_text("utf-8")
    assert calibrated(study, run="old", base_url=study.server.url)["calibrations"][0]["n"] == 2


class Pair(msgspec.Struct):
    first: str
    second: str


async def _rules_of(pair, steps):
    """It has no check step."""
    found = await together(steps.extract(pair.first), steps.extract(pair.second))
    return [rule.text for rule in found]


PAIRS = UnitTask("pairs", Pair, _rules_of)


class Pairs(Study):
    name = "pairs"

    @classmethod
    def task(cls):
        return PAIRS


def pairs(count, start=0):
    claims = "The cation {} is large.", "The anion {} is small."
    return {f"p{n}": Pair(*(c.format(n) for c in claims)) for n in range(start, start + count)}


@pytest.fixture
def scored(study, server, monkeypatch):
    monkeypatch.setitem(STUDIES, PAIRS.name, Pairs)
    study.score(write(explained(1)), price="10,10")
    return study


def assert_right(study, wanted):
    with Database(study.db).read() as connection:
        run = runs.get_run(connection, "set")
        found = units.results(connection, run.id, "pairs", Pair, list[str])
    assert {key: row.result for key, row in found.items()} == {
        key: [rule_for(MODEL, pair.first), rule_for(MODEL, pair.second)]
        for key, pair in wanted.items()
    }


def test_a_new_task_is_estimated_approved_cached_and_replaced(scored, server):
    before = len(server.paid)
    assert run_task(PAIRS, pairs(5), settings(scored, dry_run=True)).expected_calls == 10
    with pytest.raises(whyscore.UsageError, match="--yes"):
        run_task(PAIRS, pairs(1001), settings(scored))
    assert (len(server.paid), scored.status("set")["tasks"]) == (before, [])

    assert run_task(PAIRS, pairs(5), settings(scored)).calls == before + 10
    changed = pairs(4, start=2) | {"p2": pairs(1)["p0"]}
    estimate = run_task(PAIRS, changed, settings(scored, dry_run=True))
    assert (estimate.items, estimate.expected_calls, estimate.cached_calls) == (2, 2, 2)
    assert run_task(PAIRS, changed, settings(scored)).calls == before + 12
    assert_right(scored, changed)


def test_a_new_task_stops_offline_and_at_the_ceiling_and_resumes_by_batch(scored, server):
    before = len(server.paid)
    with pytest.raises(whyscore.StoppedError, match="--offline"):
        run_task(PAIRS, pairs(30), settings(scored, offline=True))
    assert "pairs: paused, 30 pending." in scored.cli("status").out
    ceiling = scored.status("set")["cost_usd"] + 0.02
    assert scored.cli("resume", "--max-cost", ceiling).code == 1
    now = scored.status("set")
    assert (now["state"], now["pending"], now["tasks"][0]["state"]) == ("stopped", 0, "stopped")
    assert now["cost_usd"] <= ceiling

    left = before + 60 - len(server.paid)
    assert 0 < left == scored.cli("resume", "--dry-run", "--json").json["expected_calls"] < 60
    assert scored.cli("resume", "--max-cost", 5, "--batch", "--poll-seconds", 0.01).code == 0
    assert scored.value("SELECT requests FROM batches") == left
    assert_right(scored, pairs(30))


def test_a_new_task_retries_its_failed_units(scored, server):
    server.script = lambda call: Answer("") if "anion 1" in call.prompt else None
    (line,) = run_task(PAIRS, pairs(3), settings(scored)).tasks
    assert (line.state, line.scored, line.failed) == ("finished", 2, 1)
    server.script, paid = None, len(server.paid)
    run_task(PAIRS, pairs(3), settings(scored, retry_failed=True))
    assert len(server.paid) == paid + 1
    assert_right(scored, pairs(3))


def test_a_machine_that_lacks_an_extra_stops_the_run_and_fails_no_unit(scored, monkeypatch):
    async def needs_chemistry(pair, steps):
        require("chemistry")

    monkeypatch.setattr("whyscore.errors.find_spec", lambda name: None)
    monkeypatch.setattr(PAIRS, "work", needs_chemistry)
    with pytest.raises(whyscore.StoppedError, match="`chemistry` extra"):
        run_task(PAIRS, pairs(2), settings(scored, offline=True))  # so with no estimate first
    (line,) = scored.status("set")["tasks"]
    assert (line["state"], line["pending"]) == ("stopped", 2)


def test_workers_do_any_task(study, server, postgres, monkeypatch):
    monkeypatch.setitem(STUDIES, PAIRS.name, Pairs)
    study.db = postgres.new_database()
    study.score(write(explained(1)))
    assert calibrated(study, queue=True) is None
    queued = run_task(PAIRS, pairs(6), settings(study, queue=True))
    assert [(line.task, line.state) for line in queued.tasks] == [
        ("pairs", "queued"),
        ("calibrate", "queued"),
    ]
    with pytest.raises(whyscore.UsageError, match="Workers"):
        run_task(UnitTask("other", Pair, _rules_of), pairs(1), settings(study))

    here = Path(__file__).parent
    worker = f"""import sys; sys.path += {[str(here), str(here.parent)]}
import test_tasks as t; t.STUDIES["pairs"] = t.Pairs; t.whyscore.cli.main()"""
    monkeypatch.setattr("harness.WHYSCORE", [sys.executable, "-c", worker])
    study.start("worker")
    until(
        lambda: {line["state"] for line in study.status("set")["tasks"]} == {"finished"}, every=0.3
    )
    assert_right(study, pairs(6))
    assert finding(study)["n"] == 40
    assert [row["p_true"] for row in calibrated(study, queue=True)["statements"]] == BELIEFS


def test_a_job_that_an_earlier_version_queued_is_for_scoring():
    job = msgspec.json.decode(b'{"run_id":1,"ticket":"t","items":[1,2]}', type=QueueJob)
    assert job.task == "score"
