"""How fully a limit is used, and with how few rejections, on a simulated clock."""

import pytest

from limit_use import share_allowed, share_used
from simulated_queue import Simulation
from whyscore.providers.base import Transient

RAMP = 10
WORK = {
    "plain": {},
    "charged the larger": {"charge": max},
    "slow replies": {"latency": 1.5},
    "with explanations": {"explain": True},
}
LOW = [(30_000, 500, 130), (90_000, 3500, 70)]  # tokens and requests a minute, and seconds


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(("tpm", "rpm", "seconds"), LOW)
def test_a_low_limit_is_used_against_a_leaky_bucket(tpm, rpm, seconds, work):
    run = Simulation(rpm, tpm, "bucket", **WORK[work]).run(seconds)
    assert 0.95 < share_used(run.between(RAMP), tpm) < 1
    assert len(run.rejected) <= 1


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(("tpm", "rpm", "seconds"), LOW)
def test_whole_calls_fill_a_strict_window(tpm, rpm, seconds, work):
    run = Simulation(rpm, tpm, "window", **WORK[work]).run(seconds)
    calls = run.between(RAMP)
    # At 30,000 an explanation is two seconds' tokens, and only hindsight finds its best neighbours.
    points = 0.06 if (tpm, work) == (30_000, "with explanations") else 0.05
    assert share_allowed(calls, tpm) - points < share_used(calls, tpm) < 1
    assert len(run.rejected) <= 2
    assert set(range(5)) <= set(run.finished)  # no call is passed over for long


@pytest.mark.parametrize(("tpm", "rpm", "seconds"), LOW)
def test_a_machine_that_oversleeps_makes_up_for_it(tpm, rpm, seconds):
    run = Simulation(rpm, tpm, "bucket", lateness=0.05).run(seconds)
    assert share_used(run.between(RAMP), tpm) > 0.95
    assert not run.rejected


def test_calls_that_arrive_unevenly_get_a_wider_margin():
    run = Simulation(500, 30_000, "window", jitter=0.1).run(200)
    assert len(run.rejected) < len(run.served) * 0.02
    assert share_used(run.between(RAMP), 30_000) > 0.75


@pytest.mark.parametrize("policing", ["window", "bucket"])
def test_high_limits_are_used_with_no_rejection(policing):
    run = Simulation(tpm=1_200_000, policing=policing, items=60).run(12)
    assert share_used(run.between(4), 1_200_000) > 0.965
    assert not run.rejected
    run = Simulation(rpm=6000, policing=policing).run(12)
    assert len(run.between(4, 12)) > 800 * 0.97
    assert not run.rejected


def test_azures_ten_seconds_are_not_taken_for_a_minute():
    run = Simulation(rpm=600, policing="window", headers="azure").run(20)
    assert len(run.between(10)) >= 95
    assert not run.rejected


def test_three_requests_a_minute():
    run = Simulation(rpm=3, policing="window").run(130)
    assert (len(run.served), run.rejected) == (7, [])


@pytest.mark.parametrize("limits", [{"rpm": 3000, "headers": "none"}, {"rpm": 6000, "others": 0.5}])
def test_a_limit_that_headers_do_not_give_is_found_by_trial(limits):
    run = Simulation(**limits, policing="window").run(30)
    assert len(run.between(RAMP)) > 50 * 20 * 0.85
    assert 0 < len(run.rejected) < len(run.served) * 0.1


def refusing(start, kind="rate limit", wait=None):
    return lambda now: Transient(kind, "", wait=wait) if start <= now < start + 2 else None


@pytest.mark.parametrize("wait", [None, 0.05, 1])
@pytest.mark.parametrize("start", [0, 0.3, 5])
def test_speed_returns_after_two_seconds_of_429s(start, wait):
    run = Simulation(rpm=1200, trouble=refusing(start, wait=wait)).run(start + 10)
    assert len(run.between(start + 5)) > 20 * 5 * 0.9


@pytest.mark.parametrize("wait", [None, 0.05, 1])
def test_two_seconds_of_slow_down_count_as_one_complaint(wait):
    run = Simulation(rpm=1200, trouble=refusing(0, "slow down", wait)).run(17)
    assert len(run.served) > 6 * 15


@pytest.mark.parametrize("start", [0, 3, 20.4, 21])
def test_passing_429s_do_not_make_a_bucket_count_as_strict_for_long(start):
    run = Simulation(500, 30_000, trouble=refusing(start, wait=1)).run(start + 60)
    assert share_used(run.between(start + 15), 30_000) > 0.95


def test_the_measures_on_calls_whose_share_is_known():
    calls = [(2.0 * second, 300) for second in range(10)]
    assert share_used(calls, 30_000) == pytest.approx(0.3)
    assert share_allowed(calls, 30_000) == pytest.approx(0.6)
    assert share_allowed([*calls, *[(0, 100)] * 10], 30_000) == pytest.approx(0.8)
