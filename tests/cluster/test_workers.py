"""Workers as real processes, on real PostgreSQL and Redis."""

import signal

import pytest

from fake_openai import faults
from harness import explained, until, write
from services import Hold, Postgres, Redis, says


@pytest.fixture
def cluster(study, postgres):
    study.db = postgres.new_database()
    return study


def workers(study, count, *flags, forked=True):
    start = study.fork if forked else study.start
    started = [start("worker", "--heartbeat", 2, "--concurrency", 16, *flags) for _ in range(count)]
    for worker in started:
        assert any("Taking jobs" in line for line in worker.stderr)
    return started


def ended(study):
    return until(lambda: (now := study.status("set"))["state"] != "queued" and now, every=0.3)


def test_three_workers_share_one_limit_and_survive_a_kill(cluster, server):
    server.rpm, server.latency = 3000, 0.05
    with Redis() as redis:
        victim, *others = workers(cluster, 3, "--redis-url", redis.url)
        hold = Hold(server, 150)
        assert (
            "whyscore worker"
            in cluster.cli("score", write(explained(60)), *cluster.flags, "--queue").out
        )
        with hold:
            victim.kill()
        assert ended(cluster)["scored"] == 60
        cluster.assert_right("set", claims=120)
        assert len(server.paid) <= 480 + 16
        assert server.stats()["rejected"] < 0.1 * len(server.paid)
        for worker, number in zip(others, (signal.SIGTERM, signal.SIGHUP), strict=True):
            worker.send_signal(number)
        assert [worker.wait() for worker in others] == [0, 0]


def test_without_redis_workers_divide_the_limit(cluster, server):
    server.rpm, server.policing = 1200, "bucket"
    workers(cluster, 2, "--heartbeat", 60)
    cluster.cli("score", write(explained(16, claims=1)), *cluster.flags, "--queue")
    assert ended(cluster)["scored"] == 16
    assert server.stats()["rejected"] == 0


def test_two_queued_runs_of_the_same_items_pay_once(cluster, server):
    server.latency = 0.05
    for name in ("first", "set"):
        cluster.cli(
            "score", write(explained(8, claims=1), f"{name}.jsonl"), *cluster.flags, "--queue"
        )
    workers(cluster, 2, "--heartbeat", 60, "--concurrency", 8)
    assert ended(cluster)["scored"] == 8
    until(lambda: cluster.status("first")["scored"] == 8, every=0.3)
    assert len(server.paid) == 32


def handed_out(study):
    """How often the queue has given a job to a worker."""
    return study.value("SELECT count(*) FROM pgqueuer_log WHERE status = 'picked'")


def test_a_missed_heartbeat_pays_for_nothing_twice(cluster, server):
    cluster.db += "?connect_timeout=10&application_name=a+b&keepalives_idle=30&gssencmode=disable"
    (slow,) = workers(cluster, 1, "--heartbeat", 600)
    hold = Hold(server, 5)
    assert cluster.cli("score", write(explained(8)), *cluster.flags, "--queue").code == 0
    with hold:
        until(lambda: handed_out(cluster) == 2, every=0.1)
        # By this worker's measure, the first has missed its heartbeat within a second.
        workers(cluster, 1, "--heartbeat", 1)
        until(lambda: handed_out(cluster) >= 4, every=0.1)
    assert ended(cluster)["scored"] == 8
    until(lambda: cluster.value("SELECT count(*) FROM pgqueuer") == 0, every=0.1)
    assert (len(server.paid), slow.poll()) == (64, None)


def test_a_frozen_worker_loses_its_jobs_and_sends_no_more(cluster, server):
    (frozen,) = workers(cluster, 1, "--heartbeat", 1, "--concurrency", 2)
    hold = Hold(server, 5)
    cluster.cli("score", write(explained(8)), *cluster.flags, "--queue")
    with hold:
        frozen.send_signal(signal.SIGSTOP)
    workers(cluster, 1, "--heartbeat", 1)
    assert ended(cluster)["scored"] == 8
    frozen.send_signal(signal.SIGCONT)
    says(frozen, "Made ")
    cluster.assert_right("set", claims=16)
    assert len(server.paid) <= 64 + 2


def test_workers_outlast_an_outage_longer_than_their_patience(study, server):
    with Postgres() as postgres:
        study.db = postgres.new_database()
        busy, leaving = workers(study, 2, "--patience", 0, forked=False)
        hold = Hold(server, 20)
        study.cli("score", write(explained(12)), *study.flags, "--queue")
        with hold:
            postgres.stop()
        for worker in (busy, leaving):
            says(worker, "Waiting for PostgreSQL: ")
        leaving.terminate()
        assert "Traceback" not in leaving.stderr.read()
        assert leaving.wait() == 0
        late = study.cli("worker")
        assert (late.code, "Could not use the database" in late.err) == (2, True)

        postgres.start()
        assert ended(study)["scored"] == 12
        busy.terminate()
        assert "Traceback" not in busy.stderr.read()
        assert busy.wait() == 0


def test_the_budget_and_a_stopping_fault_hold_for_all(cluster, server):
    server.latency = 0.02
    workers(cluster, 2, "--heartbeat", 60)  # so that no slow worker is taken for dead
    flags = "--model", "gpt-4o", "--base-url", server.url, "--queue"
    cluster.cli("score", write(explained(100)), *flags, "--max-cost", 0.1)
    assert "--max-cost" in ended(cluster)["stop_message"]
    until(lambda: cluster.value("SELECT held_usd FROM runs") < 1e-9, every=0.1)
    assert 0.05 <= cluster.value("SELECT cost_usd FROM run_costs") <= 0.1

    left = [faults.no_credit()]  # so only one worker meets it
    server.script, server.latency = lambda call: left.pop() if left else None, 0.2
    cluster.cli("resume", "--queue", "--max-cost", 10)
    assert "no credit" in ended(cluster)["stop_message"]
    until(lambda: cluster.value("SELECT count(*) FROM pgqueuer") == 0, every=0.1)
    assert cluster.status("set")["pending"]

    server.latency = 0
    cluster.cli("resume", "--queue")
    assert ended(cluster)["scored"] == 100
    assert server.stats()["repeated"] == 0


def test_an_item_that_keeps_crashing_workers_is_failed(cluster, server):
    alive = []

    def script(call):
        if "Na1Cl has property 1" in call.prompt:
            alive[-1].kill()
            return faults.dropped()
        return None

    def supervise():
        if not alive or alive[-1].poll() is not None:
            alive.append(cluster.fork("worker", "--heartbeat", 1))
        return cluster.status("set")["state"] == "finished"

    server.script = script
    cluster.cli("score", write(explained(4)), *cluster.flags, "--queue")
    until(supervise, every=0.3)
    assert cluster.sql(
        "SELECT item_id, reason FROM explanation_scores WHERE status <> 'scored'"
    ) == [{"item_id": "i1", "reason": "it keeps crashing workers"}]


def test_workers_wait_for_redis_and_for_postgresql(study, server):
    server.rpm, server.latency = 3000, 0.05
    with Postgres() as postgres, Redis() as redis:
        study.db = postgres.new_database()
        (worker,) = workers(study, 1, "--redis-url", redis.url)
        study.cli("score", write(explained(40)), *study.flags, "--queue")
        until(lambda: len(server.paid) > 50)
        redis.stop()
        assert any("Waiting for Redis" in line for line in worker.stderr)
        redis.start()

        until(lambda: len(server.paid) > 150)
        committed = study.value("SELECT count(*) FROM call_log")
        postgres.stop()
        assert any("PostgreSQL" in line for line in worker.stderr)
        postgres.start()
        assert study.value("SELECT count(*) FROM call_log") >= committed
        assert ended(study)["scored"] == 40
        study.assert_right("set", claims=80)
        assert len(server.paid) == study.value("SELECT calls FROM run_costs") == 320
