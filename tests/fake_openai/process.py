"""The server in a process of its own, so that it takes no CPU time from what is measured."""

import argparse
import gc
import json
import subprocess
import sys
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import fake_openai.faults as faults
from fake_openai.calls import Json
from fake_openai.recording import recorded
from fake_openai.server import FakeOpenAI


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="fake_openai",
        description="A fake OpenAI server on loopback. Prints its base URL.",
        argument_default=argparse.SUPPRESS,
    )
    for name in ("port", "rpm", "tpm", "slots", "max-batch-rows", "max-queued-tokens"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--latency", type=float, help="seconds for each completion")
    parser.add_argument("--policing", choices=["window", "fixed", "bucket"])
    parser.add_argument("--charge", choices=["sum", "max"])
    parser.add_argument("--limit-headers", choices=["openai", "none", "nonsense"])
    parser.add_argument("--others", type=float, help="share of the limits that others use")
    parser.add_argument("--vary", action="store_true", help="make every text reply differ")
    scripts = parser.add_mutually_exclusive_group()
    scripts.add_argument("--flaky", type=float, help="share of calls hit by passing faults")
    scripts.add_argument("--recorded", type=Path, help="serve this file of recorded claims")
    parser.add_argument("--seed", type=int, default=0, help="for --flaky")
    parser.add_argument("--until-eof", action="store_true", help="exit when standard input ends")
    options = vars(parser.parse_args())
    seed, until_eof = options.pop("seed"), options.pop("until_eof", False)
    if "flaky" in options:
        options["script"] = faults.flaky(options.pop("flaky"), seed)
    if "recorded" in options:
        options["script"] = recorded(options.pop("recorded"))
    gc.freeze()
    with FakeOpenAI(keep_calls=False, **options) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        if until_eof:
            sys.stdin.read()
        else:
            threading.Event().wait()


@dataclass(frozen=True)
class Spawned:
    url: str
    pid: int

    def stats(self) -> Json:
        return self._send("/stats", None)

    def reset(self) -> None:
        self._send("/reset", b"")

    def _send(self, path: str, data: bytes | None) -> Json:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url.removesuffix("/v1") + path, data, timeout=600) as reply:
            return dict(json.load(reply))


@contextmanager
def spawn(**options: object) -> Iterator[Spawned]:
    """Start the server with these command-line options. It never outlives this process."""
    command = [sys.executable, str(Path(__file__).parent), "--until-eof"]
    for name, value in options.items():
        if value is not None and value is not False:
            flag = "--" + name.replace("_", "-")
            command.append(flag if value is True else f"{flag}={value}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            if not (url := process.stdout.readline().decode().strip()):
                raise RuntimeError(f"the fake server exited with status {process.wait()}")
            yield Spawned(url, process.pid)
        finally:
            process.terminate()
