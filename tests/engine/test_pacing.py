"""That limits are read and kept. How fully they are used is in test_limit_use.py."""

import random
import time
from collections import deque
from unittest import mock

import pytest

from fake_openai import faults
from harness import explained, write
from whyscore.engine.limits.learned_rate import LearnedRate
from whyscore.engine.limits.meter import local_bucket
from whyscore.engine.limits.model_queue import AdaptiveLimit
from whyscore.engine.limits.pacing import Pacer, TokenCounting


@pytest.mark.parametrize("style", ["openai", "azure"])
def test_limits_are_learned_from_headers(study, server, style):
    server.rpm, server.tpm, server.limit_headers = 6000, 1_200_000, style
    with mock.patch(
        "whyscore.engine.limits.dispatcher.local_bucket", wraps=local_bucket
    ) as buckets:
        study.score(write(explained(4)))
    study.assert_right("set", claims=8)
    rates = dict(call.args for call in buckets.call_args_list)
    assert rates == pytest.approx({"requests": 100 * 0.975, "tokens": 20_000 * 0.975})


@pytest.mark.parametrize("unit", ["requests", "tokens"])
@pytest.mark.parametrize(
    ("period", "per_minute"),
    [("10", 600), ("60", 100), ("1", 6000), *((odd, 100) for odd in ("0", "-1", "", "nan", "x"))],
)
def test_azures_limit_is_for_its_renewal_period(unit, period, per_minute):
    pacer, limit = Pacer(None, None, local_bucket), {f"x-ratelimit-limit-{unit}": "100"}
    pacer.read_limits(limit | {f"x-ratelimit-renewalperiod-{unit}": period})
    assert getattr(pacer, unit).per_minute == per_minute
    pacer.read_limits(limit)  # as an error might, with fewer headers
    assert getattr(pacer, unit).per_minute == per_minute


def test_a_run_finishes_under_a_limit_that_headers_garble(study, server):
    server.rpm, server.limit_headers = 3000, "nonsense"
    study.score(write(explained(15)))
    study.assert_right("set", claims=30)


def test_flags_are_ceilings(study, server):
    server.rpm = 600_000
    started = time.time()
    study.score(explained(8), rpm=1800)
    assert server.requests[-1].time - started > 60 / 30


def test_a_prompt_above_a_seconds_allowance_passes_and_one_above_the_limit_fails(study, server):
    rows = [{"explanation": "Long. " * 1500}, {"explanation": "Longer. " * 12_000}]
    assert study.score(rows[:1], tpm=120_000).status()["scored"] == 1
    assert study.score(rows[1:], tpm=20_000).status()["failures"] == {
        "extract: request too large": 1
    }


def test_a_server_with_one_slot_is_not_flooded(study, server):
    """A queue of 100 would take 20 seconds, and the most that counts as prompt is 15."""
    server.slots = 1
    real = AdaptiveLimit.answered

    def answered(limit, step, seconds, in_flight):
        real(limit, step, 0.2 * in_flight, in_flight)

    with mock.patch.object(AdaptiveLimit, "answered", answered):
        study.score(write(explained(16, claims=20)), recipe="question")
    assert len(server.requests) == 640
    assert server.peak_in_flight < 100


def test_a_full_context_lowers_the_number_in_flight(study, server):
    full = faults.context_full()
    server.latency = 0.005
    server.script = lambda call: full if server.in_flight > 2 else None
    study.score(write(explained(20)))
    study.assert_right("set", claims=40)
    assert server.stats()["faulted"] < 40  # of 160 calls


def test_after_an_overload_concurrency_returns_slowly():
    limit = AdaptiveLimit(ceiling=512, timeout=120)
    limit.value = 512
    for _ in range(3):  # calls that failed together count once
        limit.overloaded(sent_at=1e-9, in_flight=4)
    values = []
    for _ in range(600):
        values.append(limit.value)
        limit.answered("check", 0.01, in_flight=int(limit.value))
    assert values[0] == 2
    assert values[30] < 3
    assert values[-1] == 512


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
    charges, used = TokenCounting(), 0
    for prompt, cap in [(100, 256), (80, 16), (70, 256)] * 10:
        charge = rule((round(prompt * scale), cap))
        charges.observe(prompt, cap, used + charge, used)
        used += charge
    for prompt, cap in ((100, 256), (1000, 16)):
        assert charges.of(prompt, cap) == pytest.approx(rule((prompt * scale, cap)), rel=0.01)


def test_what_a_bucket_still_holds_is_not_taken_for_a_charge():
    charges, rng = TokenCounting(), random.Random(0)
    for n in range(300):
        prompt, cap = [(100, 256), (80, 16)][n % 2]
        left_over = rng.randrange(150) if n % 3 else 0
        charges.observe(prompt, cap, max(prompt, cap) + left_over, 400)
    assert (charges.of(100, 256), charges.of(80, 16)) == (256, 80)


def test_one_difference_that_equals_the_cap_does_not_change_the_rule():
    charges = TokenCounting()
    charges.observe(100, 256, used=400, used_before=144)
    assert charges.of(100, 256) == 356


def test_speed_returns_slowly_only_after_slow_down():
    sent = [n / 100 for n in range(100)]
    rates = {}
    for slow_down in (False, True):
        throttle = LearnedRate()
        for _ in range(5):
            throttle.rejected(1, 1, slow_down=slow_down)
        throttle.lower(sent, now=1)
        rates[slow_down] = [throttle.rate(1 + age) for age in (0, 3, 100)]
    assert rates[False] == [90, pytest.approx(8190), float("inf")]
    assert rates[True] == [50, pytest.approx(76, abs=1), float("inf")]
