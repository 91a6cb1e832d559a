"""Every failure has one of three outcomes: retry, fail the row, or stop the run."""

import pytest

import whyscore
from fake_openai import Answer, Fault, faults
from harness import MODEL, explained, write


def once(fault):
    left = [fault]
    return lambda call: left.pop() if left else None


def bad_rows(call):
    return faults.status(400) if "lattice" in call.prompt else None


def on(step, fault):
    return lambda call: fault if call.step == step else None


@pytest.mark.parametrize(
    "fault",
    [
        faults.dropped(),
        faults.status(408),
        faults.status(409),
        faults.status(500),
        faults.html(),
        faults.html(502),
        faults.broken_json(),
        faults.error_in_200(),
        Fault(200, {"choices": []}),
        faults.overloaded(),
        faults.slow_down(0.05),
        faults.rate_limit(0.05, "ms"),
        faults.rate_limit(form="none"),
        faults.daily_limit(0),
        faults.in_flight_budget(),
        faults.in_flight_budget(None),
        faults.gemini_quota("Minute"),
        faults.context_full(),
    ],
)
def test_passing_faults_are_retried(study, server, fault):
    server.script = once(fault)
    study.score(write(explained(1, claims=1)))
    study.assert_right("set", claims=1)
    assert len(server.paid) == 4 < len(server.requests)


def test_a_call_that_hangs_is_sent_again(study, server):
    server.script = once(faults.hang())
    study.score(write(explained(1, claims=1)), timeout=1)
    study.assert_right("set", claims=1)
    assert server.requests[0].prompt == server.paid[0].prompt


@pytest.mark.parametrize("form", ["seconds", "ms", "date", "epoch"])
def test_all_calls_wait_for_retry_after(study, server, form):
    """With one slot, no other call can be on its way when the 429 is sent."""
    server.script = lambda call: faults.rate_limit(1, form) if len(server.requests) == 10 else None
    study.score(explained(5), concurrency=1)
    assert server.requests[10].time > server.requests[9].time + 0.99
    assert len(server.paid) == 40


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        *(
            (faults.context_too_long(kind), "context too long")
            for kind in ("openai", "vllm", "llama.cpp")
        ),
        *((faults.content_filter(status), "content filter") for status in (200, 400, 403)),
        (faults.error_in_200(400, "maximum context length is 4096 tokens"), "context too long"),
        (faults.passed_on(faults.context_too_long()), "context too long"),
        (faults.request_too_large(), "request too large"),
        (faults.status(400), "bad request"),
        (Answer(refusal="I cannot."), "refusal"),
        (Answer(None), "empty text"),
        (Answer("If it", finish_reason="length"), "cut off"),
    ],
)
def test_lasting_faults_fail_one_row(study, server, fault, reason):
    server.script = lambda call: fault if "Na1Cl has property 2" in call.prompt else None
    result = study.cli("score", write(explained(3)), *study.flags)
    assert result.code == 3
    assert f"1 failed: extract: {reason}" in result.out
    assert study.sql(
        "SELECT item_id, position, p_true FROM claim_scores WHERE status <> 'scored'"
    ) == [{"item_id": "i1", "position": 2, "p_true": None}]
    assert study.cli("resume").code == 3
    assert len(server.requests) == 21

    server.script = None
    assert study.cli("resume", "--retry-failed").code == 0
    assert len(server.requests) == 25
    study.assert_right("set", claims=6)
    assert study.value("SELECT calls FROM run_costs") == len(server.paid)


def test_retry_failed_asks_once_more_and_no_more(study, server):
    server.script = on("negate", Answer(""))
    study.score(write(explained(1, claims=1)))
    assert study.cli("resume", "--retry-failed").code == 3
    assert [
        row["attempt"] for row in study.sql("SELECT attempt FROM call_log WHERE step = 'negate'")
    ] == [0, 1]


def test_a_request_that_always_errs_fails_alone(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.engine.calls.live.backoff", lambda tries, error: 0.02)
    server.script = lambda call: (
        faults.status(500) if "Na0Cl has property 1" in call.prompt else None
    )
    assert study.score(explained(5)).status()["failures"] == {"extract: server error": 1}
    assert sum(call.status == 500 for call in server.requests) < 40


def assert_stops_and_resumes(study, advice, items, claims, most_requests):
    rows = write(explained(items, claims))
    result = study.cli("score", rows, "--concurrency", 4, *study.flags)
    assert (result.code, advice in result.err) == (1, True), result.err
    assert len(study.server.requests) <= most_requests
    status = study.status("set")
    assert (status["state"], status["pending"]) == ("stopped", items)
    assert advice in status["stop_message"]

    study.server.script = None
    assert study.cli(*result.suggested("Resume with")).code == 0
    study.assert_right("set", claims=items * claims)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (faults.bad_key(), "refused the API key"),
        *((faults.no_credit(code), "no credit") for code in (*faults.BILLING_CODES, 402)),
        (faults.unknown_model(), "does not serve the model"),
        (faults.retired_model(), "does not serve the model"),
        (faults.daily_limit(), "daily limit"),
        (faults.daily_limit(None), "daily limit"),
        (faults.gemini_quota("Day"), "daily limit"),
        (faults.budget_spent(), "budget at"),
    ],
)
def test_a_fault_of_the_account_stops_the_run_at_once(study, server, fault, advice):
    server.script = fault
    assert_stops_and_resumes(study, advice, items=12, claims=1, most_requests=8)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (faults.no_logprobs(), "gives no logprobs"),
        (faults.logprobs_unknown_field(), "gives no logprobs"),
        (bad_rows, "failed alike: bad request"),
        (on("negate", Answer("")), "failed alike: empty text"),
        (on("check", Answer(tokens={"The": 1.0})), "failed alike: answer is neither label"),
    ],
)
def test_a_step_that_keeps_failing_stops_the_run_early(study, server, fault, advice):
    server.script = fault
    assert_stops_and_resumes(study, advice, items=30, claims=4, most_requests=100)


@pytest.mark.parametrize(
    "fault",
    [
        faults.no_logprobs(),
        faults.logprobs_unknown_field(),
        faults.unrecognized("top_logprobs"),
        faults.too_many_top_logprobs(0),
        faults.passed_on(faults.error(400, "logprobs is not supported")),
        faults.error(500, "top_logprobs: unsupported"),
    ],
)
def test_the_printed_like_command_mends_a_judge_without_logprobs(study, server, fault):
    server.script = lambda call: fault if "logprobs" in call.body else None
    result = study.cli("score", write(explained(3)), *study.flags)
    assert study.cli(*result.suggested("--judge sample")).code == 0
    assert study.value("SELECT sum(sampled) FROM claim_scores WHERE run = 'set-2'") == 6
    assert sum(call.step == "extract" for call in server.paid) == 6


@pytest.mark.parametrize(
    ("message", "answered", "mode"),
    [
        ("API key expired. Please renew the API key.", 0, ()),
        ("This organization was flagged, and is disabled.", 3, ("--keep-going",)),
        ("Your organization must be verified.", 0, ("--batch", "--poll-seconds", 0.01)),
    ],
)
def test_a_400_that_every_request_gets_fails_no_row(study, server, message, answered, mode):
    server.script = lambda call: (
        faults.error(400, message) if len(server.paid) >= answered else None
    )
    result = study.cli("score", write(explained(2, claims=1)), *study.flags, *mode)
    assert (result.code, message in result.err, study.status("set")["pending"]) == (1, True, 2)
    server.script = None
    assert study.cli("resume").code == 0
    study.assert_right("set", claims=2)


def test_a_lone_refusal_fails_its_row_once_a_probe_is_answered_and_paid_for(study, server):
    server.script = bad_rows
    status = study.score(explained(1, claims=1), max_cost=1).status()
    assert (status["failures"], status["calls"]) == ({"extract: bad request": 1}, 1)
    assert status["cost_usd"] == pytest.approx(server.stats()["bill"])


def test_a_mistyped_model_is_mended_in_the_same_run(study, server):
    server.script = lambda call: faults.unknown_model() if call.model != MODEL else None
    assert (
        study.cli("score", write(explained(2)), "--model", "lunna", "--base-url", server.url).code
        == 1
    )
    assert study.cli("score", "set.jsonl", "--model", MODEL).code == 0
    study.assert_right("set", claims=4)


def test_keep_going(study, server):
    server.script = bad_rows
    assert study.score(explained(30), keep_going=True).status()["failed"] == 30


@pytest.mark.parametrize("kind", ["unreachable", "dropped", "503"])
def test_a_long_outage_leaves_rows_pending(study, server, kind):
    def script(call):
        if len(server.paid) > 30:
            return faults.overloaded() if kind == "503" else faults.dropped()

    if kind == "unreachable":
        server.stop()
    server.script = script
    with pytest.raises(whyscore.StoppedError, match="has worked for 2 seconds"):
        study.score(write(explained(40)), concurrency=4, patience=2)
    assert sum(call.status == 503 for call in server.requests) < 60
    assert study.value("SELECT count(*) FROM explanation_scores WHERE status = 'failed'") == 0
    server.stop()
    server.script = None
    server.start()
    study.score(run="set")
    study.assert_right("set", claims=80)


def test_a_short_outage_is_waited_out(study, server):
    server.script = lambda call: faults.overloaded() if 20 < len(server.requests) < 40 else None
    study.score(write(explained(20)), concurrency=4)
    study.assert_right("set", claims=40)


@pytest.mark.parametrize(
    ("model", "fault", "sent"),
    [
        ("other", faults.too_many_top_logprobs(5), {"top_logprobs": 5}),
        ("other", faults.max_tokens_refused(), {"max_completion_tokens": 16}),
        (MODEL, faults.max_completion_tokens_refused(), {"max_tokens": 16}),
        (MODEL, faults.unrecognized("reasoning_effort"), {"top_logprobs": 5}),
    ],
)
def test_a_refused_parameter_is_adapted(study, server, model, fault, sent):
    server.script = fault
    assert study.score(write(explained(3)), model=model, top_logprobs=20).status()["scored"] == 3
    assert sent.items() <= server.paid[-1].body.items()
    server.reset()
    study.score(like="set", run="again")
    assert not server.requests


def test_a_parameter_that_cannot_be_adapted_names_its_flag(study, server):
    server.script = faults.error(400, "Only the default is supported.", param="temperature")
    result = study.cli("score", write(explained(1)), "--temperature", 0, *study.flags)
    assert (result.code, result.suggested("--like")[5:7]) == (1, ["--temperature", "1"])


def test_profiles(study, server):
    study.score(explained(1, claims=1), top_logprobs=20)
    body = server.paid[-1].body
    assert (body["reasoning_effort"], body["top_logprobs"], body["max_completion_tokens"]) == (
        "none",
        5,
        16,
    )
    result = study.cli(
        "score", write(explained(1)), "--model", "gpt-4o-2024-08-06", "--base-url", server.url
    )
    assert (result.code, "2027-01-14" in result.err) == (0, True)
    assert "reasoning_effort" not in server.paid[-1].body
