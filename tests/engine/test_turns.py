"""Runs that would make the same calls take turns, and others run side by side."""

import signal
import threading

from harness import explained, until, write
from services import says


def test_two_runs_that_start_together_pay_once(study, server, db):
    study.db, server.vary, server.latency = db, True, 0.05
    study.cli("score", write(explained(3)), *study.flags, "--offline")
    processes = [study.fork("score", "set.jsonl", "--run", name, *study.flags) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert (len(server.paid), study.rows("a")) == (24, study.rows("b"))


def test_only_a_run_with_the_same_calls_waits_and_a_kill_ends_the_wait(study, server):
    def start(name, rows):
        return study.fork("score", write(rows, f"{name}.jsonl"), *study.flags)

    stuck = threading.Event()
    server.latency = lambda call: 0 if stuck.is_set() else (stuck.set() or 600)
    first = start("first", explained(1, claims=1))
    until(stuck.is_set)
    renamed = [row | {"id": "other"} for row in explained(1, claims=1)]
    second, third = start("second", renamed), start("third", renamed)
    for waiting in (second, third):
        says(waiting, "waiting for the run 'first'")
    assert study.score(explained(1, claims=1, start=1)).status()["scored"] == 1
    third.send_signal(signal.SIGINT)
    assert (third.wait(), len(server.paid)) == (130, 4)
    first.kill()
    assert (second.wait(), len(server.paid)) == (0, 8)
