"""That limits are kept. How fully they are used is for scripts/bench_pacing.py."""

import random
from collections import deque

import pytest

from harness import explained, until, write
from whyscore.engine.charges import Charges
from whyscore.engine.concurrency import AdaptiveLimit
from whyscore.engine.throttle import Throttle


def rejected_share(server):
    return server.stats()["rejected"] / len(server.requests)


@pytest.mark.parametrize(
    "limits",
    [{"rpm": 3000}, {"tpm": 600_000}, {"tpm": 600_000, "charge": "max", "policing": "bucket"}],
)
def test_limits_are_learned_from_headers(study, server, limits):
    vars(server).update(limits)
    study.score(write(explained(20)))
    study.assert_right("set", claims=40)
    assert rejected_share(server) < 0.1


@pytest.mark.parametrize(
    "limits",
    [{"limit_headers": "none"}, {"limit_headers": "nonsense"}, {"rpm": 6000, "others": 0.5}],
)
def test_a_limit_that_headers_do_not_give_is_found_by_trial(study, server, limits):
    vars(server).update({"rpm": 3000} | limits)
    study.score(write(explained(40)))
    study.assert_right("set", claims=80)
    assert 0 < rejected_share(server) < 0.35


def test_flags_are_ceilings(study, server):
    server.rpm = 600_000
    study.score(explained(8), rpm=1800)
    times = [call.time for call in server.requests]
    assert times[-1] - times[0] > 60 / 30 * 0.9


def test_three_requests_a_minute(study, server):
    server.rpm = 3
    process = study.start("score", write(explained(3)), *study.flags)
    until(lambda: server.paid)
    until(lambda: "0/3 items" in process.stderr.readline())  # ten seconds in
    assert len(server.requests) <= 2


def test_a_prompt_above_a_seconds_allowance_passes_and_one_above_the_limit_fails(study, server):
    rows = [{"explanation": "Long. " * 1500}, {"explanation": "Longer. " * 12_000}]
    assert study.score(rows[:1], tpm=120_000).status()["scored"] == 1
    assert study.score(rows[1:], tpm=20_000).status()["failures"] == {
        "extract: request too large": 1
    }


def test_a_server_with_one_slot_is_not_flooded(study, server):
    """Its 320 claims, all sent at once, would queue for longer than the timeout."""
    server.slots, server.latency = 1, 0.01
    study.score(write(explained(16, claims=20)), timeout=3, recipe="question")
    assert len(server.requests) == 640  # so none was sent again


def test_concurrency_settles_where_replies_stay_prompt():
    limit, waits = AdaptiveLimit(ceiling=512, timeout=120), []
    queue = deque()
    for now in range(500):  # a server with one slot, and a second for each reply
        queue.extend([now] * (int(limit.value) - len(queue)))
        waits.append(now + 1 - queue[0])
        limit.answered("check", waits[-1], len(queue))
        queue.popleft()
    assert max(waits) < 120 / 2
    assert min(waits[-100:]) > 1  # so the server never waits for the client


@pytest.mark.parametrize(("rule", "scale"), [(sum, 1), (max, 1), (sum, 1.2), (max, 0.8)])
def test_the_providers_charge_is_learned(rule, scale):
    charges, used = Charges(), 0
    for prompt, cap in [(100, 256), (80, 16), (70, 256)] * 10:
        charge = rule((round(prompt * scale), cap))
        charges.observe(prompt, cap, used + charge, used)
        used += charge
    for prompt, cap in ((100, 256), (1000, 16)):
        assert charges.of(prompt, cap) == pytest.approx(rule((prompt * scale, cap)), rel=0.01)


def test_what_a_bucket_still_holds_is_not_taken_for_a_charge():
    charges, rng = Charges(), random.Random(0)
    for n in range(300):
        prompt, cap = [(100, 256), (80, 16)][n % 2]
        left_over = rng.randrange(150) if n % 3 else 0
        charges.observe(prompt, cap, max(prompt, cap) + left_over, 400)
    assert (charges.of(100, 256), charges.of(80, 16)) == (256, 80)


def test_speed_returns_slowly_only_after_slow_down():
    sent = [n / 100 for n in range(100)]
    rates = {}
    for slow_down in (False, True):
        throttle = Throttle()
        for _ in range(5):
            throttle.rejected(1, 1, slow_down=slow_down)
        throttle.lower(sent, now=1)
        rates[slow_down] = [throttle.rate(1 + age) for age in (0, 3, 100)]
    assert rates[False] == [90, pytest.approx(93, abs=1), float("inf")]
    assert rates[True] == [50, pytest.approx(76, abs=1), float("inf")]
