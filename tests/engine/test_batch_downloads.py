"""An ended batch whose output cannot be fetched whole."""

import json
import shlex

import pytest

import whyscore
from fake_openai import Answer, Fault, Plan, faults
from harness import explained, run_cli, write

BATCH = "--batch", "--poll-seconds", 0.01
ROWS = 6  # in the first batch of three items, whose calls are 24 in all


def lines(content):
    return content.splitlines(keepends=True)


def counts(completed, failed=0):
    return {"request_counts": {"total": ROWS, "completed": completed, "failed": failed}}


DAMAGE = {
    "cut in a line": lambda content: content[: len(content) // 2 + 9],
    "cut after a line": lambda content: b"".join(lines(content)[:4]),
    "empty": lambda content: b"",
    "a proxy's page": lambda content: faults.html().body.encode(),
    "an error object": lambda content: b'{"error": {"message": "Try again."}}',
    "an unreadable row": lambda content: b"\xff" + content[1:],
    "one row many times": lambda content: lines(content)[0] * ROWS,
    "another batch's rows": lambda content: content.replace(b'"custom_id":"', b'"custom_id":"00'),
}


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr("whyscore.engine.batch.rounds._PAUSE", 0)


def score(study, server, first):
    server.batch_plan = lambda batch: Plan() if batch.number else first
    return study.cli("score", write(explained(3)), *study.flags, *BATCH, "--max-cost", 1)


def assert_paid_once(study, server):
    study.assert_right("set", claims=6)
    assert (len(server.paid), server.stats()["repeated"]) == (24, 0)
    assert study.value("SELECT cost_usd FROM run_costs") == pytest.approx(server.stats()["bill"])
    assert study.value("SELECT held_usd FROM runs") == pytest.approx(0, abs=1e-12)


def assert_bill_is_covered(study, server):
    held = study.value("SELECT held_usd FROM runs")
    cost = study.value("SELECT cost_usd FROM run_costs")
    assert cost < server.stats()["bill"] <= cost + held


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_download_stops_the_run_and_is_never_bought_again(study, server, damage):
    result = score(study, server, Plan(damage=DAMAGE[damage], damaged=5))
    assert (result.code, "incomplete" in result.err, len(server.batches)) == (1, True, 1)
    assert not study.status("set")["batches"][0]["collected"]
    assert study.cli("resume").code == 0  # Its third download is whole.
    assert_paid_once(study, server)


@pytest.mark.parametrize(
    "misreported",
    [counts(0), counts(4), counts(2**63, -5), counts(None, None), {"request_counts": None}],
    ids=str,
)
def test_wrong_counts_neither_hide_a_cut_nor_hold_up_a_whole_file(study, server, misreported):
    plan = Plan(damage=DAMAGE["cut after a line"], damaged=1, misreported=misreported)
    assert score(study, server, plan).code == 0
    assert_paid_once(study, server)


def test_rows_that_the_counts_deny_stay_set_aside(study, server):
    result = score(study, server, Plan(damage=DAMAGE["cut after a line"], misreported=counts(4)))
    assert (result.code, "says nothing of 2 requests" in result.err) == (0, True)
    assert_bill_is_covered(study, server)


@pytest.mark.parametrize("status", ["completed", "failed", "expired"])
def test_answers_without_a_file_stop_the_run(study, server, status):
    result = score(study, server, Plan(misreported={"output_file_id": None, "status": status}))
    assert (result.code, "--give-up-batch batch_000000" in result.err) == (1, True)
    assert len(server.batches) == 1


@pytest.mark.parametrize("status", [200, 500, 504, 0])
def test_a_row_that_was_answered_and_lost_stays_set_aside(study, server, status):
    lost = [Fault(status, {"choices": "none"}, after=Answer())] * 2
    server.script = lambda call: lost.pop() if lost else None
    assert score(study, server, Plan()).code == 0
    assert_bill_is_covered(study, server)


def test_a_row_of_any_shape_is_survived(study, server):
    responses = [[], {"status_code": "200"}, {"status_code": 10**30, "body": 1}, {"body": {}}]

    def damage(content):
        rows = list(map(json.loads, lines(content)))
        for row, response in zip(rows, responses, strict=False):
            row |= {"response": response, "error": {"code": ["x"]}}
        return "\n".join(map(json.dumps, rows)).encode()

    assert score(study, server, Plan(damage=damage)).code == 0
    assert_bill_is_covered(study, server)


def test_rows_that_were_never_run_are_free(study, server):
    assert score(study, server, Plan(end="expired")).code == 0
    assert_paid_once(study, server)


@pytest.mark.parametrize("gone", ["/content", "/batches/batch_000000"])
def test_a_batch_that_is_gone_can_be_given_up(study, server, gone):
    def script(method, path):
        if path.endswith(gone):
            server.batches[0].poll(server.run_row, lambda content: "file-gone")
            return faults.status(404)
        return None

    server.batch_script = script
    for result in (score(study, server, Plan()), study.cli("resume")):
        assert (result.code, "30 days" in result.err, "project" in result.err) == (1, True, True)
    assert len(server.paid) == ROWS
    wrong = study.cli("resume", "--give-up-batch", "batch_9")
    assert (wrong.code, "batch_000000" in wrong.err) == (2, True)

    said = study.status("set")["stop_message"]
    command = shlex.split(said.rpartition(": whyscore ")[2])
    assert run_cli(*command, "--dry-run").code == 0
    assert study.value("SELECT closed FROM batches") == 0
    assert run_cli(*command).code == run_cli(*command).code == 0
    study.assert_right("set", claims=6)
    assert study.status("set")["batches"][0]["status"] == "given up"
    assert_bill_is_covered(study, server)


def test_giving_up_from_python_keeps_the_replies_that_came(study, server):
    assert score(study, server, Plan(damage=DAMAGE["cut after a line"])).code == 1
    with pytest.raises(whyscore.StoppedError, match="2 of its 6 rows"):
        study.score(run="set")
    assert study.score(run="set", give_up_batch="batch_000000").status()["scored"] == 3
    assert server.stats()["repeated"] == 2
    assert_bill_is_covered(study, server)


def test_one_lost_batch_does_not_keep_the_others_waiting(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.providers.openai.batch.MOST_ROWS", 2)
    assert score(study, server, Plan(damage=DAMAGE["empty"])).code == 1
    assert study.value("SELECT calls FROM run_costs") == 4


def test_a_batch_that_may_have_been_made_can_be_given_up(study, server):
    """The reply to `create` is lost, and the listing that would tell is not to be had."""
    server.batch_script = lambda method, path: faults.status(404) if method == "GET" else None
    result = score(study, server, Plan(lose_reply=True))
    name = study.value("SELECT tag FROM batches")
    assert (result.code, f"--give-up-batch {name}" in result.err) == (1, True)
    assert study.cli("resume", "--give-up-batch", name).code == 0
    assert study.value("SELECT held_usd FROM runs") > 0


def test_a_batch_that_was_refused_holds_up_nothing(study, server):
    server.batch_script = lambda method, path: faults.no_credit() if "batches" in path else None
    result = score(study, server, Plan())
    assert (result.code, "give" in result.err) == (1, False)
    assert study.cli("resume").code == 0
    assert_paid_once(study, server)


def test_workers_are_not_given_a_run_with_an_open_batch(study, server, postgres):
    study.db = postgres.new_database()
    assert score(study, server, Plan(damage=DAMAGE["empty"])).code == 1
    result = study.cli("resume", "--queue")
    assert (result.code, "batch_000000" in result.err) == (2, True)
    assert study.cli("resume", "--queue", "--give-up-batch", "batch_000000").code == 0
