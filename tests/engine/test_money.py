import os
import pty

import pytest

import whyscore
from fake_openai import Answer, Plan, faults
from harness import MODEL, explained, until, write

DEAR = "gpt-4o"  # $2.50 and $10.00 for a million tokens


def billed(server):
    return sum(
        (call.usage["prompt_tokens"] * 2.5 + call.usage["completion_tokens"] * 10)
        / (2e6 if call.batch else 1e6)
        for call in server.paid
    )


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
    server.latency = 0.1
    server.script = lambda call: Answer(
        usage={"completion_tokens": call.cap, "prompt_tokens": len(call.prompt)}
    )
    command = (
        "score",
        write(explained(100)),
        "--model",
        DEAR,
        "--base-url",
        server.url,
        "--max-cost",
        0.3,
    )
    for _ in range(3):
        study.kill_after(10, *command)
    assert study.cli(*command).code == 1
    assert 0.1 < billed(server) <= 0.3


def test_a_submitted_batch_counts_against_the_ceiling(study, server):
    server.batch_plan = Plan(hold=True)
    process = study.start(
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
    with pytest.raises(whyscore.UsageError, match="--price mine=IN,OUT"):
        study.score(write(explained(2)), model="mine", max_cost=1)
    assert study.score("set.jsonl", model="mine", limit=1).status()["cost_usd"] is None
    assert study.value("SELECT cost_usd FROM run_costs") is None
    status = study.score("set.jsonl", model="mine", max_cost=1, price="2.5,10").status()
    assert status["cost_usd"] == pytest.approx(billed(server))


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
    with pytest.raises(whyscore.UsageError, match="--yes"):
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
    [explained(1000, claims=1), [{"formula": f"K{n}F"} for n in range(300)]],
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
