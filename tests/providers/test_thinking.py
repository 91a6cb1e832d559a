"""A model that thinks past its output cap has its thinking turned off, or the run stops."""

import pytest

from fake_openai import Answer, belief_for, faults, rule_for
from fake_openai.completions import ParsedAnswer
from fake_openai.servers import SWITCHES, THOUGHT, cut_thought, parsed_thought, thinker
from harness import explained, write

QWEN = "Qwen/Qwen3-8B"
TOLD = "its thinking is turned off with"


def score(study, rows, *flags):
    where = "--model", QWEN, "--base-url", study.server.url
    return study.cli("score", write(explained(rows)), *where, *flags)


def assert_right(study, claims):
    rows = study.rows("set")["claim_scores"]
    assert [row["status"] for row in rows] == ["scored"] * claims
    for row in rows:
        assert row["rule"] == rule_for(QWEN, row["claim"])
        assert row["p_true"] == pytest.approx(belief_for(QWEN, row["rule"]))
    assert study.value("SELECT count(*) FROM calls") == len(study.server.paid)
    assert study.value("SELECT sum(calls) FROM run_costs") == len(study.server.paid)


@pytest.mark.parametrize(
    ("kind", "thought"),
    [
        ("llama.cpp", cut_thought()),
        ("llama.cpp", parsed_thought()),
        ("llama.cpp", cut_thought("")),
        ("llama.cpp", ParsedAnswer("", fields={"reasoning_content": THOUGHT})),
        ("llama.cpp", cut_thought("", "The task is about a lattice.\n\nIts ions are")),
        ("llama.cpp", cut_thought("[THINK]", "A lattice.\n\nIts ions")),
        ("ollama", parsed_thought("reasoning")),
        ("ollama", cut_thought("<|channel|>analysis<|message|>")),
        ("ollama", Answer(None, finish_reason="length")),
        ("deepseek", cut_thought("◁think▷")),
        ("openrouter", parsed_thought("reasoning")),
    ],
)
def test_the_switch_is_found_and_no_row_fails(study, server, kind, thought):
    server.script = thinker(kind, thought)
    result = score(study, 4)
    assert (result.code, result.err.count(TOLD)) == (0, 1), result.err
    assert_right(study, claims=8)
    assert sum(SWITCHES[kind](call.body) for call in server.paid) == 32 < len(server.paid)

    server.reset()
    assert study.cli("score", "--like", "set", "--run", "again", "--offline").code == 0
    assert study.rows("again") == study.rows("set")


def test_a_model_whose_thought_fits_a_rule_and_not_a_verdict(study, server):
    def script(call):
        if SWITCHES["deepseek"](call.body):
            return None
        if call.step == "check":
            return cut_thought("", "True, or is it? The statement says")
        return Answer(f"A lattice.</think>{rule_for(QWEN, call.prompt)}")

    server.script = script
    assert score(study, 2).code == 0
    assert_right(study, claims=4)


def brief_thinker(kind):
    """Its thoughts fit in the cap, and change its answers."""

    def script(call):
        if SWITCHES[kind](call.body):
            return None
        if call.step == "check":
            return ParsedAnswer(tokens={"True": 0.5, "False": 0.5}, fields={"reasoning": THOUGHT})
        return Answer(f"<think>A lattice.</think>If it is {len(call.prompt)} wide, then it forms.")

    return script


@pytest.mark.parametrize("mode", [(), ("--batch", "--poll-seconds", 0.01)])
def test_no_answer_with_thinking_is_used_while_a_switch_remains(study, server, mode):
    server.script = brief_thinker("ollama")
    assert score(study, 2, *mode).code == 0
    assert_right(study, claims=4)
    assert study.cli("score", "--like", "set", "--run", "again", "--offline").code == 0
    assert study.rows("again") == study.rows("set")


def test_unfinished_items_are_asked_again_once_the_server_has_stopped_thinking(study, server):
    server.script = lambda call: cut_thought() if call.step == "check" else brief_thinker("none")
    assert score(study, 1).code == 1
    server.script = None
    assert study.cli("resume").code == 0
    assert_right(study, claims=2)


def test_a_run_scored_with_thinking_does_not_go_on_without_it_unasked(study, server):
    server.script = brief_thinker("none")
    assert score(study, 1).code == 0
    server.script = brief_thinker("ollama")
    for result in (score(study, 2), study.cli("resume")):
        assert (result.code, "--accept-served-model" in result.err) == (1, True)
        assert study.value("SELECT count(rule) FROM claim_scores") == 2
    assert study.cli("resume", "--accept-served-model").code == 0


def test_a_refused_switch_is_passed_over(study, server):
    def script(call):
        for name in ("chat_template_kwargs", "reasoning_effort"):
            if name in call.body:
                return faults.unrecognized(name)
        return thinker("deepseek", parsed_thought())

    server.script = script
    assert score(study, 3).code == 0
    assert_right(study, claims=6)


@pytest.mark.parametrize("thought", [cut_thought(), cut_thought(""), parsed_thought()])
def test_with_no_switch_that_works_the_run_stops_early_and_can_resume(study, server, thought):
    server.script = thinker("none", thought)
    result = score(study, 30, "--concurrency", 2)
    assert (result.code, "--extra-body" in result.err, TOLD in result.err) == (1, True, False)
    assert len(server.paid) <= 12
    assert study.cli("status", "set", "--json").json["pending"] == 30

    server.script = None
    assert study.cli("resume").code == 0
    assert_right(study, claims=60)


def test_cut_off_thoughts_count_under_the_ceiling(study, server):
    usage = {"completion_tokens": 256}
    thought = Answer(f"<think>{THOUGHT}", finish_reason="length", usage=usage)
    server.script = thinker("openrouter", thought)
    result = score(study, 5, "--price", "0,1000", "--max-cost", 0.6)
    assert (result.code, len(server.paid)) == (1, 2), result.err
    assert study.value("SELECT cost_usd FROM run_costs") == pytest.approx(0.512)

    assert study.cli("resume", "--max-cost", 100).code == 0
    assert_right(study, claims=10)


def test_one_endless_thought_among_answers_fails_only_its_row(study, server):
    def script(call):
        if "Na2Cl has property 2" in call.prompt:
            return cut_thought()
        if call.step == "extract":
            return ParsedAnswer(fields={"reasoning": THOUGHT})

    server.script = script
    result = score(study, 3, "--concurrency", 1)
    assert (result.code, "1 failed: extract: cut off" in result.out) == (3, True), result


def test_an_answer_that_runs_on_is_not_asked_again(study, server):
    def script(call):
        if call.step == "check":
            return Answer("True. It is so because", {"True": 0.9, "False": 0.1}, "length")
        return Answer(f"{rule_for(QWEN, call.prompt)}\n\nThis is because", finish_reason="length")

    server.script = script
    result = score(study, 2)
    assert (result.code, TOLD in result.err, len(server.requests)) == (0, False, 16)


def test_thinking_that_the_user_asked_for_is_left_on(study, server):
    server.script = thinker("llama.cpp", cut_thought())
    result = score(study, 2, "--reasoning-effort", "high")
    assert (result.code, "--reasoning-effort" in result.err) == (1, True)
    assert not any("chat_template_kwargs" in call.body for call in server.requests)


def test_extra_fields_are_merged_with_the_switch(study, server):
    server.script = thinker("llama.cpp", cut_thought())
    assert score(study, 1, "--extra-body", '{"chat_template_kwargs": {"a": 1}}').code == 0
    assert {call.body["chat_template_kwargs"]["a"] for call in server.requests} == {1}


@pytest.mark.parametrize("mode", [(), ("--batch", "--poll-seconds", 0.01)])
def test_extra_fields_are_sent(study, server, mode):
    server.script = lambda call: None if call.body.get("think") is False else cut_thought()
    assert score(study, 1, "--extra-body", '{"think": false}', *mode).code == 0
    assert [call.batch for call in server.paid] == [bool(mode)] * 8


def test_a_refused_extra_field_stops_the_run(study, server):
    server.script = faults.unrecognized("top_k")
    result = score(study, 1, "--extra-body", '{"top_k": 5}')
    assert (result.code, "refused the extra field top_k" in result.err) == (1, True)
    assert study.cli(*result.suggested("--like")).code == 0


def test_an_untagged_thought_in_a_batch_is_not_taken_for_a_rule(study, server):
    server.script = cut_thought("")
    result = score(study, 1, "--batch", "--poll-seconds", 0.01)
    assert (result.code, "extract: cut off" in result.out) == (3, True), result
