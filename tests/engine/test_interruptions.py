"""Real processes, really killed."""

import asyncio
import resource
import signal
import subprocess
from pathlib import Path

import pytest

import whyscore
from fake_openai import faults
from harness import MODEL, explained, until, write


def test_kills_lose_at_most_the_calls_in_flight(study, server):
    server.latency = 0.01
    command = "score", write(explained(40)), "--concurrency", 8, *study.flags
    lost = 0
    for calls in (1, 30, 90, 100):
        study.kill_after(calls, *command)
        before, lost = lost, len(server.paid) - study.value("SELECT count(*) FROM call_log")
        assert lost - before <= 8
    assert study.cli(*command).code == 0
    assert len(server.paid) == 320 + lost
    after_kills = study.rows("set")
    study.db += "-clean"
    study.score("set.jsonl")
    assert after_kills == study.rows("set")


def test_faults_and_kills_change_no_row(study, server):
    server.script = faults.flaky(0.2, seed=1)
    command = "score", write(explained(40)), *study.flags
    for calls in (40, 100):
        study.kill_after(calls, *command)
    assert study.cli("resume").code == 0
    assert len(server.requests) > 1.15 * 320
    study.assert_right("set", claims=80)
    after_faults = study.rows("set")
    server.script, study.db = None, study.db + "-clean"
    study.score("set.jsonl")
    assert after_faults == study.rows("set")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_what_is_in_flight(study, server, number):
    server.latency = 0.3
    process = study.start("score", write(explained(200)), "--concurrency", 16, *study.flags)
    until(lambda: len(server.paid) > 20)
    process.send_signal(number)
    out, err = process.communicate()
    assert process.returncode == 130
    assert "whyscore resume set" in out
    assert "Traceback" not in err
    server.wait_idle()
    assert study.value("SELECT count(*) FROM call_log") == len(server.paid) < 1600


def test_a_second_signal_abandons_a_call_that_hangs(study, server):
    server.script = faults.hang()
    process = study.start("score", write(explained(1)), *study.flags)
    until(lambda: server.requests)
    process.send_signal(signal.SIGINT)
    until(lambda: "Interrupt again" in process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert "Traceback" not in process.stderr.read()


async def test_cancelling_ascore_commits_what_is_in_flight(study, server):
    server.latency = 0.2
    task = asyncio.create_task(
        whyscore.ascore(explained(100), model=MODEL, base_url=server.url, concurrency=8)
    )
    await asyncio.to_thread(until, lambda: server.paid)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert study.value("SELECT count(*) FROM call_log") == len(server.requests) < 800


def test_one_process_for_each_run(study, server):
    server.script = lambda call: faults.hang() if "Na0Cl" in call.prompt else None
    first = study.start("score", write(explained(3)), *study.flags)
    until(lambda: len(server.paid) == 16)

    second = study.cli("resume", "set")
    assert second.code == 2
    assert "Another process is working on the run 'set'" in second.err
    assert study.cli("status", "set", "--json").json["state"] == "running"
    assert study.cli("sql", "SELECT count(*) FROM claim_scores").code == 0
    assert study.cli("export", "copy.db").code == 0
    assert study.score(explained(1, start=5), run="other").status()["scored"] == 1

    first.kill()
    first.wait()
    server.script = None
    assert study.cli("resume").code == 0
    assert not list(Path().glob("*.lock"))


def test_a_full_disk_stops_the_run(study, server):
    study.score(write(explained(100)), limit=1)
    size = Path(study.db).stat().st_size + 200_000

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    process = study.start(
        "score", "set.jsonl", "--concurrency", 4, preexec_fn=small_disk, stderr=subprocess.STDOUT
    )
    said, _ = process.communicate()
    assert process.returncode == 1, said
    assert "Free some space" in said
    assert "Traceback" not in said
    assert len(server.paid) - study.value("SELECT count(*) FROM call_log") <= 4
    assert study.cli("resume").code == 0
    study.assert_right("set", claims=200)
