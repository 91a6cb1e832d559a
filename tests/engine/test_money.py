import os
import pty
import re
from dataclasses import replace

import pytest

import whyscore
from fake_openai import Answer, Plan, faults
from fake_openai.counters import PRICES
from harness import MODEL, explained, until, write
from services import kill_at

DEAR = "gpt-4o"  # $2.50 and $10.00 for a million tokens


def billed(server):
    return server.stats()["bill"]


def counted(study):
    return study.value("SELECT held_usd + (SELECT coalesce(sum(cost_usd), 0) FROM costs) FROM runs")


def dearest(call):
    return Answer(usage={"completion_tokens": call.cap, "prompt_tokens": len(call.prompt)})


@pytest.mark.parametrize("mode", [[], ["--batch", "--poll-seconds", 0.01]])
def test_five_cents(study, server, mode):
    server.latency = 0.02
    rows = [{"formula": f"Na{n}Cl", "prediction": "P"} for n in range(100)]
    result = study.cli(
        "score", write(rows), "--model", DEAR, "--base-url", server.url, "--max-cost", 0.05, *mode
    )
    assert (result.code, "--max-cost" in result.err) == (1, True)
    assert 0.025 <= billed(server) <= 0.05
    assert study.value("SELECT cost_usd FROM run_costs") == pytest.approx(billed(server))
    assert study.value("SELECT held_usd FROM runs") == pytest.approx(0, abs=1e-9)

    assert study.cli("resume", *mode).code == 1
    assert billed(server) <= 0.05
    assert study.cli("resume", "--max-cost", 0.1, *mode).code == 1
    assert 0.05 < billed(server) <= 0.1


def test_the_ceiling_holds_across_kills_when_every_reply_fills_its_cap(study, server):
    server.latency, server.script = 0.1, dearest
    flags = "--model", DEAR, "--base-url", server.url, "--max-cost", 0.3
    command = "score", write(explained(100)), *flags
    for _ in range(3):
        kill_at(study, 10, *command)
    assert study.cli(*command).code == 1
    assert 0.1 < billed(server) <= 0.3


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("whyscore.engine.calls.live.backoff", lambda tries, error: 0)


LOST = {
    **{str(code): faults.status(code) for code in (408, 500, 502, 504, 520, 524)},
    "a proxy's 504": faults.html(504),
    "a proxy's 503": faults.html(503),
    "dropped": faults.dropped(),
    "a 429 inside a 200": faults.error_in_200(429),
    "a 400 inside a 200": faults.error_in_200(400),
}


@pytest.mark.usefixtures("no_backoff")
@pytest.mark.parametrize("fault", LOST)
def test_an_answer_that_is_lost_on_its_way_counts_against_the_ceiling(study, server, fault):
    def script(call):
        answer = dearest(call)
        return replace(LOST[fault], after=answer) if len(server.requests) == 1 else answer

    server.script = script
    with pytest.raises(whyscore.StoppedError, match=r"set aside \$.* may have been billed"):
        study.score(explained(5), model=DEAR, max_cost=0.012)
    assert study.value("SELECT cost_usd FROM run_costs") < billed(server) <= counted(study) <= 0.012


@pytest.mark.usefixtures("no_backoff")
def test_answers_lost_before_there_was_a_ceiling_count_too(study, server):
    server.script = lambda call: (
        replace(faults.status(504), after=Answer()) if len(server.requests) == 2 else None
    )
    study.score(explained(1))
    assert study.value("SELECT cost_usd FROM run_costs") < billed(server) <= counted(study)


@pytest.mark.usefixtures("no_backoff")
def test_an_outage_of_honest_503s_costs_nothing(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.engine.limits.outages.OutageDetector.probe_gap", 0)
    server.script = lambda call: faults.overloaded() if 4 < len(server.requests) < 60 else None
    # Fifty calls at their most would be five times the ceiling.
    status = study.score(explained(2), model=DEAR, max_cost=0.02).status()
    assert (status["scored"], counted(study)) == (2, pytest.approx(billed(server)))


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": -(10**9)},
        {"completion_tokens": -(10**9)},
        {"prompt_tokens": 2**63},
        {"completion_tokens": 2**31},
        {"prompt_tokens": 10**6},
        {"prompt_tokens_details": {"cached_tokens": -(10**9)}},
        {"prompt_tokens_details": {"cache_write_tokens": 10**9}},
    ],
    ids=str,
)
def test_impossible_usage_is_not_believed(study, server, usage, batch):
    server.script = Answer(misreported=usage)
    mode = ["--batch", "--poll-seconds", 0.01] if batch else []
    command = "score", write(explained(1, claims=1)), *study.flags, "--max-cost", 1, *mode
    result = study.cli(*command, "--json")
    assert (result.code, result.err.count("cannot be true")) == (0, 1)
    assert billed(server) / 2 < result.json["cost_usd"] < billed(server) * 2
    assert billed(server) <= counted(study)


def test_a_server_that_ignores_the_cap_is_allowed_for(study, server):
    server.script = Answer(usage={"completion_tokens": 3000})  # $0.03 a call
    with pytest.raises(whyscore.StoppedError, match="max_cost"):
        study.score(explained(9), model=DEAR, max_cost=0.2, concurrency=1)
    assert 0.15 < billed(server) <= 0.2
    assert counted(study) == pytest.approx(billed(server))


def hidden_thinking(call):
    """As Gemini reports it. It is $0.03 to $0.06 a call."""
    read, written = 100, 3000 + 300 * (len(call.prompt) % 11)
    return Answer(
        usage={"prompt_tokens": read, "completion_tokens": written},
        misreported={"completion_tokens": 10},
    )


@pytest.mark.parametrize("mode", [[], ["--batch", "--poll-seconds", 0.01]])
def test_thinking_outside_the_count_is_paid_for_within_the_ceiling(
    study, server, monkeypatch, mode
):
    monkeypatch.setitem(PRICES, "thinker", PRICES[DEAR])
    server.script, server.latency = hidden_thinking, 0.01
    flags = "--model", "thinker", "--base-url", server.url, "--price", "2.5,10", "--max-cost", 0.5
    assert study.cli("score", write(explained(20)), *flags, *mode).code == 1
    assert study.cli("resume", *mode).code == 1
    assert 0.25 < billed(server) <= 0.5
    assert study.value("SELECT cost_usd FROM run_costs") == pytest.approx(billed(server))


def test_a_reply_is_priced_by_its_service_tier_or_its_own_word(study, server):
    server.script = Answer(service_tier="priority")
    assert study.score(explained(1)).status()["cost_usd"] == pytest.approx(2 * billed(server))
    server.script = Answer(usage={"cost": 0.01})
    assert study.score(explained(1, start=1)).status()["cost_usd"] == pytest.approx(0.08)


def test_batches_near_the_ceiling_stop_early_and_name_a_ceiling_that_suffices(study, server):
    flags = "--batch", "--poll-seconds", 0.01
    stopped = study.cli("score", write(explained(10)), *study.flags, *flags, "--max-cost", 0.0004)
    assert (stopped.code, len(server.batches)) == (1, 3)
    enough = re.findall(r"resume with --max-cost ([\d.]+\d)", stopped.err)[-1]
    rest = 20 - len(server.paid)
    study.cli("resume", *flags, "--max-cost", enough)
    assert sum("if-then" in str(row) for row in server.batches[3].rows) == rest > 0


def test_decisions_are_refused_in_batches(study, server):
    command = "score", write(explained(1)), *study.flags, "--judge", "decisions"
    result = study.cli(*command, "--batch")
    assert (result.code, "Batch API does not take" in result.err) == (2, True)
    assert study.cli(*command, "--max-cost", 0).code == 1
    result = study.cli("resume", "--batch")
    assert (result.code, "Batch API does not take" in result.err) == (2, True)
    assert (server.requests, server.files) == ([], {})
    status = study.cli("resume", "--max-cost", 1, "--json").json
    assert (status["scored"], status["cost_usd"]) == (1, pytest.approx(billed(server)))
    assert counted(study) == pytest.approx(billed(server))


def test_a_submitted_batch_counts_against_the_ceiling(study, server):
    server.batch_plan = Plan(hold=True)
    process = study.fork(
        "score",
        write(explained(100)),
        "--model",
        DEAR,
        "--base-url",
        server.url,
        "--max-cost",
        0.05,
        "--batch",
        "--poll-seconds",
        0.01,
    )
    until(lambda: server.batches and server.batches[0].polls > 3)
    process.kill()
    assert len(server.batches) == 1
    assert len(server.batches[0].rows) * 256 * 5 / 1e6 <= 0.05


def test_a_ceiling_needs_a_price(study, server):
    with pytest.raises(whyscore.UsageError, match="price='mine=IN,OUT"):
        study.score(write(explained(2)), model="mine", max_cost=1)
    assert study.score("set.jsonl", model="mine", limit=1).status()["cost_usd"] is None
    assert study.value("SELECT cost_usd FROM run_costs") is None
    status = study.score("set.jsonl", model="mine", max_cost=1, price="2.5,10").status()
    used = server.stats()
    assert status["cost_usd"] * 1e6 == pytest.approx(
        used["prompt_tokens"] * 2.5 + used["completion_tokens"] * 10
    )


def test_cached_input_is_priced_as_such(study, server):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 0,
        "prompt_tokens_details": {"cached_tokens": 600},
    }
    server.script = Answer(usage=usage)
    assert study.score(explained(1, claims=1)).status()["cost_usd"] == pytest.approx(
        4 * (40 + 6) / 1e6
    )


def test_a_large_run_needs_agreement(study, server, tmp_path):
    server.script = faults.no_credit()
    command = "score", write(explained(251)), *study.flags
    result = study.cli(*command)
    assert (result.code, "2,008 new calls" in result.err, "--yes" in result.err) == (2, True, True)
    with pytest.raises(whyscore.UsageError, match="yes=True"):
        study.score("set.jsonl")
    assert not server.requests
    assert os.listdir(tmp_path) == ["set.jsonl"]  # noqa: PTH208
    assert study.cli(*command, "--limit", 250).code == 1
    assert study.cli(*command, "--yes").code == 1
    assert study.cli(*command, "--max-cost", 5).code == 1


@pytest.mark.parametrize(("answer", "code"), [("y", 1), ("", 2)])
def test_a_terminal_is_asked(study, server, answer, code):
    server.script = faults.no_credit()
    ours, theirs = pty.openpty()
    process = study.start("score", write(explained(251)), *study.flags, stdin=theirs, stderr=theirs)
    said = b""
    while b"Go ahead? [y/N]" not in said:
        said += os.read(ours, 1000)
    assert not server.requests
    os.write(ours, f"{answer}\n".encode())
    assert (process.wait(), bool(server.requests)) == (code, code == 1)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "rows",
    [explained(200, claims=1), [{"formula": f"K{n}F"} for n in range(60)]],
    ids=["explained", "bare"],
)
def test_the_dry_run_brackets_the_real_run(study, server, tmp_path, rows):
    estimate = study.cli("score", write(rows), *study.flags, "--dry-run", "--json").json
    assert not server.requests
    assert os.listdir(tmp_path) == ["set.jsonl"]  # noqa: PTH208
    real = study.score("set.jsonl", yes=True).status()
    for name in ("calls", "cost_usd", "input_tokens", "output_tokens"):
        assert (
            estimate[name]["low"]
            <= real[name]
            <= estimate[name]["high"]
            <= 3 * estimate[name]["low"]
        )
    assert estimate["batch_cost_usd"]["high"] == pytest.approx(estimate["cost_usd"]["high"] / 2)

    again = whyscore.estimate("set.jsonl", run="again", model=MODEL, base_url=server.url)
    assert (again["cached_calls"], again["calls"]["high"]) == (real["calls"], 0)


def test_a_low_ceiling_buys_whole_items(study, server):
    whole = study.score(write(explained(60))).status()["cost_usd"]
    result = study.cli("score", "--like", "set", "--draw", 1, "--max-cost", whole / 4, "--json")
    assert (result.code, 11 <= result.json["scored"] <= 15) == (1, True), result.out
