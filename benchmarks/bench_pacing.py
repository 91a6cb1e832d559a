"""How much of a provider's limit is used, with no limit flags, when it polices each second.

PYTHONPATH=tests python benchmarks/bench_pacing.py              # one process
PYTHONPATH=tests python benchmarks/bench_pacing.py --low        # an entry-level account's limits
PYTHONPATH=tests python benchmarks/bench_pacing.py --cluster    # three workers, one killed
"""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fake_openai import FakeOpenAI, spawn
from fake_openai.process import Spawned
from limit_use import share_allowed, share_used
from measure import WHYSCORE, explanations, run, score

CASES = {
    "requests bind": {"rpm": 6000, "tpm": 10**8},
    "tokens bind, sum": {"rpm": 10**6, "tpm": 1_200_000, "charge": "sum"},
    "tokens bind, larger": {"rpm": 10**6, "tpm": 1_200_000, "charge": "max"},
}
LOW = {30_000: 500, 90_000: 3500}  # from tokens a minute to requests
RAMP = 10


def report(name: str, limits: dict, server: Spawned, seconds: int) -> None:
    stats = server.stats()
    ramped = stats["seconds"][RAMP : RAMP + seconds]
    assert len(ramped) == seconds
    served, tokens = (
        sum(second[key] for second in ramped) * 60 / seconds for key in ("served", "tokens")
    )
    used = max(served / limits["rpm"], tokens / limits["tpm"])
    rejected = stats["rejected"] / stats["received"]
    print(f"{name:<36}{used:.1%} of the limit, {rejected:.2%} of calls rejected")


def alone(path: Path, policing: str, seconds: int) -> None:
    for name, limits in CASES.items():
        with spawn(latency=0.2, policing=policing, **limits) as server:
            command = score(path, path.with_name(f"{name} {policing}.db"), server.url, "--quiet")
            run(command, lambda _: len(server.stats()["seconds"]) > RAMP + seconds, every=0.5)
            report(f"{name} ({policing})", limits, server, seconds)


def low_row(path: Path, tpm: int, policing: str, seconds: int) -> str:
    with FakeOpenAI(latency=0.2, policing=policing, tpm=tpm, rpm=LOW[tpm]) as server:
        command = score(path, path.with_name(f"{tpm} {policing}.db"), server.url, "--quiet")
        run(command, lambda _: len(server.stats()["seconds"]) > RAMP + seconds, every=0.5)
    ramped = server.requests[0].time + RAMP
    calls = [(call.time, call.estimate + call.cap) for call in server.paid if call.time >= ramped]
    calls.sort()
    whole = "" if policing == "bucket" else f" (whole calls allow {share_allowed(calls, tpm):.1%})"
    name, stats = f"{tpm:,} tokens ({policing})", server.stats()
    return (
        f"{name:<36}{share_used(calls, tpm):.1%} of the limit{whole}, "
        f"{stats['rejected']} of {stats['received']} calls rejected"
    )


def low(path: Path, policings: list[str], seconds: int) -> None:
    """These need longer, and take so little CPU that they run side by side."""
    explanations(path, 20 * (RAMP + seconds))
    cases = [(tpm, policing) for tpm in LOW for policing in policings]
    with ThreadPoolExecutor(len(cases)) as threads:
        print(*threads.map(lambda case: low_row(path, *case, seconds), cases), sep="\n")


def cluster(path: Path, seconds: int) -> None:
    from services import Postgres, Redis

    for name, limits in list(CASES.items())[:2]:
        with Postgres() as postgres, Redis() as redis, spawn(latency=0.2, **limits) as server:
            url = postgres.new_database()
            run(score(path, url, server.url, "--queue", "--quiet"))
            command = [*WHYSCORE, "worker", "--db", url, "--redis-url", redis.url, "--quiet"]
            workers = [subprocess.Popen(command) for _ in range(3)]
            try:
                while (elapsed := len(server.stats()["seconds"])) <= RAMP + seconds:
                    if elapsed > RAMP + seconds / 2:
                        workers[0].kill()
                    time.sleep(0.5)
            finally:
                for worker in workers:
                    worker.kill()
                    worker.wait()
            report(f"{name} (3 workers)", limits, server, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--low", action="store_true")
    parser.add_argument(
        "--policing", nargs="+", default=["window", "bucket"], choices=["window", "fixed", "bucket"]
    )
    parser.add_argument("--seconds", type=int, default=20, help=f"measured, after {RAMP} to ramp")
    parser.add_argument("--low-seconds", type=int, default=60, help="the same, for low limits")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        explanations(path := Path(scratch) / "set.jsonl", 1000 * (RAMP + options.seconds))
        if options.cluster:
            cluster(path, options.seconds)
            return
        if not options.low:
            for policing in options.policing:
                alone(path, policing, options.seconds)
        low(path.with_name("low.jsonl"), options.policing, options.low_seconds)


if __name__ == "__main__":
    main()
