"""What the benchmarks share: a measured child process, and inputs for it."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fake_openai import explanation_for

MODEL = "gpt-6-luna"
WHYSCORE = [sys.executable, "-m", "whyscore"]


class Usage(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def run(
    command: list[object],
    kill_when: Callable[[int], bool] = lambda pid: False,
    env: dict[str, str] | None = None,
    every: float = 0.05,
) -> Usage:
    """`kill_when` gets the process's id now and then. Peak memory is read from Linux's /proc."""
    started, peak, killed = time.perf_counter(), 0.0, False
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "WHYSCORE_"))}
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, env=clean | (env or {})
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        if not killed and (killed := kill_when(process.pid)):
            os.kill(process.pid, 9)
        time.sleep(every)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode and not killed:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Usage(time.perf_counter() - started, ended[2].ru_utime + ended[2].ru_stime, peak)


def score(
    path: object, db: Path, url: str, *flags: object, program: list = WHYSCORE
) -> list[object]:
    settings = "--db", db, "--model", MODEL, "--base-url", url, "--yes"
    return [*program, "score", path, *settings, *flags]


def explanations(path: Path, calls: int) -> int:
    """Write explanations that take at least this many calls. Gives how many they take."""
    total = 0
    with path.open("w") as file:
        for n in range(calls):
            if total >= calls:
                break
            text = explanation_for(MODEL, f"Explain: Na{n}Cl")
            file.write(json.dumps({"explanation": text}) + "\n")
            total += 4 * text.count("### Reason")
    return total


def spread(values: list[float], form: str) -> str:
    middle, low, high = (format(of(values), form) for of in (median, min, max))
    return middle if low == high else f"{middle} ({low} to {high})"
