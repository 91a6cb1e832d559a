"""Real processes, really killed."""

import asyncio
import fcntl
import os
import resource
import signal
import sqlite3
import subprocess
import termios
from contextlib import closing
from pathlib import Path

import pytest

import whyscore
from fake_openai import faults
from harness import MODEL, explained, until, write
from services import Hold, kill_at, says
from serving import Site


def test_kills_lose_at_most_the_calls_in_flight(study, server):
    server.latency = 0.01
    command = "score", write(explained(40)), "--concurrency", 8, *study.flags
    lost = 0
    for calls in (1, 30, 90, 100):
        kill_at(study, calls, *command)
        before, lost = lost, len(server.paid) - study.value("SELECT count(*) FROM call_log")
        assert lost - before <= 8
    assert study.cli(*command).code == 0
    assert 320 <= len(server.paid) <= 320 + lost
    after_kills = study.rows("set")
    study.db += "-clean"
    study.score("set.jsonl")
    assert after_kills == study.rows("set")


def test_a_kill_loses_no_reply_that_waits_for_its_commit(study, server):
    hold = Hold(server, 20)
    process = study.fork("score", write(explained(40)), "--concurrency", 8, *study.flags)
    with closing(sqlite3.connect(study.db)) as other:
        with hold:
            other.execute("BEGIN IMMEDIATE")  # so that no reply can be committed
        says(process, "Waiting for another client")
        server.wait_idle()
        process.kill()
        process.wait()
    assert len(server.paid) > stored(study)
    assert study.cli("resume").code == 0
    assert len(server.paid) == stored(study) == study.status()[0]["calls"] == 320
    study.assert_right("set", claims=80)
    assert not list(Path().glob("*.replies"))


def test_faults_and_kills_change_no_row(study, server):
    server.script = faults.flaky(0.2, seed=1)
    command = "score", write(explained(40)), *study.flags
    for calls in (40, 100):
        kill_at(study, calls, *command)
    assert study.cli("resume").code == 0
    assert len(server.requests) > 1.15 * 320
    study.assert_right("set", claims=80)
    after_faults = study.rows("set")
    server.script, study.db = None, study.db + "-clean"
    study.score("set.jsonl")
    assert after_faults == study.rows("set")


def stored(study):
    return study.value("SELECT count(*) FROM call_log")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_commits_what_is_in_flight(study, server, number):
    hold = Hold(server, 20)
    process = study.start("score", write(explained(40)), "--concurrency", 8, *study.flags)
    with hold:
        process.send_signal(number)
        says(process, "Finishing the calls in flight")
        process.send_signal(signal.SIGHUP)  # a terminal that closes abandons nothing
    out, err = process.communicate()
    assert process.returncode == 130
    assert "whyscore resume set" in out
    assert "Traceback" not in err
    assert stored(study) == len(server.paid) <= 28


def test_a_closed_terminal_commits_what_is_in_flight(study, server):
    keyboard, screen = os.openpty()
    hold = Hold(server, 20)
    process = study.start(
        *("score", write(explained(40)), *study.flags),
        stdout=screen,
        stderr=screen,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
    )
    os.close(screen)
    server.latency = 0.3  # so that the hangup finds calls in flight
    with hold:
        os.close(keyboard)
    assert process.wait() == 130
    assert stored(study) == len(server.paid)


def test_under_nohup_and_with_no_reader_the_run_goes_on(study, server):
    hold = Hold(server, 5)
    process = study.start(
        *("score", write(explained(4)), *study.flags),
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    process.stdout.close()
    with hold:
        process.send_signal(signal.SIGHUP)
    assert process.wait() == 0
    assert stored(study) == len(server.paid) == 32


def test_a_hangup_ends_the_server_and_commits_what_is_in_flight(study, server):
    hold = Hold(server, 20)
    with closing(Site(study, forked=False)) as site:
        site.upload(explained(40))
        with hold:
            site.process.send_signal(signal.SIGHUP)
            site.process.send_signal(signal.SIGHUP)
        assert site.process.wait() == 130
    assert stored(study) == len(server.paid)
    assert "Traceback" not in "".join(site.log)


def test_a_second_signal_abandons_a_call_that_hangs(study, server):
    server.script = faults.hang()
    process = study.start("score", write(explained(1)), *study.flags)
    until(lambda: server.requests)
    process.send_signal(signal.SIGINT)
    says(process, "Interrupt again")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_second_signal_ends_a_server_or_a_worker(study, server, request, command):
    server.script = faults.hang()
    if command == "worker":
        study.db = request.getfixturevalue("postgres").new_database()
        study.cli("score", write(explained(1)), *study.flags, "--queue")
        process = study.start("worker")
    else:
        with closing(Site(study, forked=False)) as site:
            site.upload(explained(1))
        process = site.process
    until(lambda: server.requests)
    process.send_signal(signal.SIGINT)
    if command == "worker":
        says(process, "Interrupt again")
    else:
        until(lambda: "Interrupt again" in "".join(site.log))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


async def test_cancelling_ascore_commits_what_is_in_flight(study, server):
    hold = Hold(server, 10)
    task = asyncio.create_task(
        whyscore.ascore(explained(100), model=MODEL, base_url=server.url, concurrency=8)
    )
    await asyncio.to_thread(hold.__enter__)
    task.cancel()
    await asyncio.sleep(0)
    hold.__exit__()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert study.value("SELECT count(*) FROM call_log") == len(server.requests) < 800


def test_one_process_for_each_run(study, server):
    server.script = lambda call: faults.hang() if "Na0Cl" in call.prompt else None
    first = study.fork("score", write(explained(3)), *study.flags)
    until(lambda: len(server.paid) == 16)

    second = study.cli("resume", "set")
    assert second.code == 2
    assert "Another process is working on the run 'set'" in second.err
    assert study.status("set")["state"] == "running"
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
