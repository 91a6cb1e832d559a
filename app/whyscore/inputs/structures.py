"""From CIF text to a formula and a description, in worker processes with a time limit."""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec import json

from whyscore.errors import UsageError, require

_MOST_WORKERS = 8  # each holds about half a gigabyte


class Described(NamedTuple):
    formula: str | None
    description: str | None
    error: str | None


def structure_key(cif: str) -> str:
    return hashlib.sha256(cif.encode()).hexdigest()[:32]


def describe_all(cifs: Iterable[str], seconds: float) -> Iterator[Described]:
    """In order. Workers are programs of their own, so a caller's script needs no main guard."""
    require("cif")
    workers: dict[int, _Worker] = {}

    def describe(cif: str) -> Described:
        return workers.setdefault(threading.get_ident(), _Worker()).describe(cif, seconds)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS)) as threads:
        try:
            yield from threads.map(describe, cifs)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in list(workers.values()):
                worker.kill()
    for worker in workers.values():
        worker.close()


class _Worker:
    _process: "subprocess.Popen[bytes] | None" = None

    def describe(self, cif: str, seconds: float) -> Described:
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        timer = threading.Timer(seconds, self.kill)
        timer.start()
        try:
            process.stdin.write(json.encode(cif) + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline()
        except OSError:
            answer = b""
        late = timer.finished.is_set()
        timer.cancel()
        timer.join()
        if not answer or process.poll() is not None:
            self.close()
        if answer:
            return json.decode(answer, type=Described)
        cause = f"took over {seconds:g} s (--cif-timeout)" if late else "crashed its worker"
        return Described(None, None, f"Describing it {cause}.")

    def _start(self) -> "subprocess.Popen[bytes]":
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "whyscore.inputs.structure_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        assert process.stdout
        # Its imports take seconds, which are not the structure's fault.
        if (greeting := process.stdout.readline().strip()) != b"ready":
            raise UsageError(
                f"pymatgen or robocrys did not load: {greeting.decode(errors='replace')}"
            )
        return process

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if process := self._process:
            process.kill()
            process.communicate()
            self._process = None
