import json

import pytest

from fake_openai import Answer, Plan, faults
from harness import explained, until, write
from shared_data import shared
from whyscore.providers.openai.wire import reply_from

BATCH = "--batch", "--poll-seconds", 0.01


def test_explanations_take_three_rounds_at_half_price(study, server):
    assert study.cli("score", write(explained(5)), *study.flags, *BATCH).code == 0
    assert [len(batch.rows) for batch in server.batches] == [10, 10, 10, 10]  # two in round two
    assert all(call.batch for call in server.paid)
    study.assert_right("set", claims=10)
    batch_cost, batch_rows = study.value("SELECT cost_usd FROM run_costs"), study.rows("set")

    study.score("set.jsonl", run="live")
    assert len(server.paid) == 40
    study.db += "-live"
    assert study.score("set.jsonl").status()["cost_usd"] == pytest.approx(2 * batch_cost)
    assert study.rows("set") == batch_rows


def test_every_mishap_at_once_gives_the_rows_of_a_live_run(study, server):
    plans = [
        Plan(end="expired", shuffle=True),
        Plan(lose_reply=True, missing=2),
        Plan(end="cancelled"),
        Plan(hold=True),
        Plan(lose_reply=faults.status(500)),
    ]
    server.batch_plan = lambda batch: (
        plans[batch.number] if batch.number < 5 else Plan(shuffle=True)
    )
    rows = [{"formula": f"Na{n}Cl", "prediction": "P"} for n in range(6)]
    process = study.fork("score", write(rows), *study.flags, *BATCH)
    until(lambda: len(server.batches) > 3 and server.batches[3].polls)
    process.kill()
    process.wait()
    shown = study.status("set")["batches"]
    assert [batch["status"] for batch in shown[:3]] == ["expired", "completed", "cancelled"]
    assert not shown[3]["collected"]

    server.release()
    assert study.cli("resume", *BATCH).code == 0
    assert server.stats()["repeated"] == 0
    assert study.value("SELECT calls FROM run_costs") == len(server.paid)
    batch_rows = study.rows("set")
    study.db += "-live"
    study.score("set.jsonl")
    assert batch_rows == study.rows("set")


def test_a_kill_before_the_create_reply_submits_nothing_twice(study, server):
    server.batch_plan = lambda batch: (
        Plan(lose_reply=faults.hang()) if batch.number == 0 else Plan()
    )
    process = study.fork("score", write(explained(3)), *study.flags, *BATCH)
    until(lambda: server.batches)
    process.kill()
    process.wait()
    assert study.cli("resume", "--poll-seconds", 0.01).code == 0
    assert len(server.batches) == 1
    assert [call.batch for call in server.paid] == [True] * 6 + [False] * 18


def test_batches_shrink_to_the_providers_limits(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.providers.openai.batch.MOST_ROWS", 15)
    server.max_batch_rows, server.max_queued_tokens = 15, 500
    assert study.cli("score", write(explained(10)), *study.flags, *BATCH).code == 0
    assert any(batch.status == "failed" for batch in server.batches)
    assert len(server.paid) == 80


def test_a_lasting_failure_is_not_submitted_again(study, server):
    def script(call):
        if "Na0Cl has property 1" in call.prompt:
            return faults.context_too_long()
        return Answer("") if "Na1Cl has property 1" in call.prompt else None

    server.script = script
    assert study.cli("score", write(explained(3)), *study.flags, *BATCH).code == 3
    assert len(server.requests) == 4 * 4 + 2
    server.script = None
    assert study.cli("resume", "--retry-failed", *BATCH).code == 0
    assert len(server.requests) == 6 * 4 + 2


def test_a_large_run_tries_a_few_items_first(study, server):
    server.script = faults.no_logprobs()
    result = study.cli("score", write(explained(300)), *study.flags, *BATCH, "--yes")
    assert (result.code, "no logprobs" in result.err) == (1, True)
    assert len(server.paid) <= 16 * 8


def test_a_server_without_batches_can_be_resumed_live(study, server):
    server.batch_script = lambda method, path: faults.status(404)
    result = study.cli("score", write(explained(1)), *study.flags, *BATCH)
    assert (result.code, "without --batch" in result.err) == (1, True)
    assert study.cli("resume").code == 0


def test_rows_that_never_come_back_stop_the_run(study, server):
    server.script = faults.status(500)
    assert study.cli("score", write(explained(1)), *study.flags, *BATCH).code == 1
    assert len(server.batches) == 4


def test_a_real_batch_output_parses():
    lines = shared("batch/ratings_output.jsonl").read_text().splitlines()
    replies = [reply_from(json.loads(line)["response"]["body"]) for line in lines]
    assert all(len(reply.tokens[0].top) == 5 and reply.input_tokens for reply in replies)
    assert (replies[0].text, replies[0].tokens[0].top[1]) == ("4", ("5", -1.3189955949783325))
