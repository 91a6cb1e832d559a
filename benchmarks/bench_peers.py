"""whyscore and other tools, side by side on one fake server.

    PYTHONPATH=tests python benchmarks/bench_peers.py whyscore lm-deluge curator sdk aiohttp --kill
    PYTHONPATH=tests python benchmarks/bench_peers.py whyscore sdk --concurrency 256 --calls 10000
    PYTHONPATH=tests python benchmarks/bench_peers.py whyscore sdk-client --calls 10000

The first name is compared with each of the others. `sdk` is a plain loop over the OpenAI SDK, and
`aiohttp` a plain loop over aiohttp. `sdk-client` is whyscore on the SDK's own aiohttp client.

Start-up is left out by subtracting a run of a few calls. lm-deluge and curator are installed, once,
into environments of their own under --peers.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil

from fake_openai import spawn
from measure import WHYSCORE, Usage, explanations, run, score, spread

PEERS = {"lm-deluge": "lm-deluge==0.0.168", "curator": "bespokelabs-curator==0.1.31"}
PROGRAMS = {
    "whyscore": WHYSCORE,
    "sdk-client": [sys.executable, Path(__file__).with_name("with_sdk_client.py")],
}
CACHING = ("whyscore", *PEERS)
QUIET = {
    "BENCH_KEY": "none",
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "0",
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "TQDM_DISABLE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}
CPU, RATE = "CPU ms a call", "calls a second"
FORMS = {
    CPU: ".2f",
    RATE: ",.0f",
    "peak MB": ".0f",
    "server's CPU": ".0%",
    "rerun, CPU ms": ".2f",
    "new name, CPU ms": ".2f",
    "paid twice, kill -9": ",.0f",
    "of those, answered": ",.0f",
    "paid twice, new row": ",.0f",
}


def interpreter(name: str, peers: Path) -> Path | str:
    if name not in PEERS:
        return sys.executable
    if not (python := peers / name / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", peers / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEERS[name]], check=True)
    return python


class Bench:
    """Runs the contenders. Each job has a folder of its own under `scratch`."""

    def __init__(self, options: argparse.Namespace, scratch: Path, server) -> None:
        self.options, self.scratch, self.server = options, scratch, server
        self.pythons = {name: interpreter(name, options.peers) for name in options.names}
        # curator would download a vocabulary that litellm already ships.
        shipped = options.peers.glob("curator/lib/*/site-packages/litellm/*/tokenizers")
        self.env = QUIET | {"TIKTOKEN_CACHE_DIR": str(next(shipped, Path()).resolve())}

    def job(self, calls: int) -> tuple[Path, int]:
        """A new folder with an input, and the calls that it takes."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return folder, explanations(folder / "input.jsonl", calls)

    def attempt(self, name: str, folder: Path, *flags: str, kill_at: float = 1e18) -> Usage:
        path, url, width = folder / "input.jsonl", self.server.url, self.options.concurrency
        if name in PROGRAMS:
            flags = "--concurrency", width, *flags
            command = score(path, folder / "bench.db", url, *flags, program=PROGRAMS[name])
        else:
            script = Path(__file__).with_name("contenders.py")
            command = [self.pythons[name], script, name, url, path, folder, width]
        return run(command, lambda _: self.served() >= kill_at, self.env)

    def served(self) -> int:
        return self.server.stats()["served"]

    def speed(self, name: str) -> dict[str, float]:
        """The figures for a job of --calls and, with --kill, for the same job once it is cached."""
        (small, few), (large, many) = self.job(1), self.job(self.options.calls)
        start, host, calls = self.attempt(name, small), psutil.Process(self.server.pid), many - few
        self.server.reset()
        before, usage = sum(host.cpu_times()[:2]), self.attempt(name, large)
        assert many <= self.served() <= many + 10, self.served()
        seconds = usage.seconds - start.seconds
        found = {
            CPU: (usage.cpu - start.cpu) / calls * 1000,
            RATE: calls / seconds,
            "peak MB": usage.megabytes,
            "server's CPU": (sum(host.cpu_times()[:2]) - before) / seconds,
        }

        def again(*flags: str) -> float:
            cpu = self.attempt(name, large, *flags).cpu - self.attempt(name, small, *flags).cpu
            return cpu / calls * 1000

        if self.options.kill and name in CACHING:
            found["rerun, CPU ms"] = again()
        if self.options.kill and name == "whyscore":
            # Under a new name it reads every reply from the cache, and writes every row again.
            found["new name, CPU ms"] = again("--run", "again")
        return found

    def waste(self, name: str) -> dict[str, float]:
        """Calls paid twice in a job a fifth as large: after a kill at 70%, and after a new row."""
        folder, needed = self.job(self.options.calls // 5)
        self.server.reset()
        self.attempt(name, folder, kill_at=needed * 0.7)
        self.attempt(name, folder)
        twice, unheard = self.served() - needed, self.server.stats()["unheard"]
        found = {"paid twice, kill -9": twice, "of those, answered": twice - unheard}
        if name in CACHING:
            added = explanations(folder / "input.jsonl", needed + 1) - needed
            self.server.reset()
            self.attempt(name, folder)
            found["paid twice, new row"] = self.served() - added
        return found


def print_table(figures: dict[str, dict[str, list[float]]]) -> None:
    print(f"| | {' | '.join(FORMS)} |")
    for name, found in figures.items():
        cells = (spread(found[key], form) if found[key] else "" for key, form in FORMS.items())
        print(f"| {name} | {' | '.join(cells)} |")
    first, *others = figures
    for name in others:
        cpu, rate = (median(figures[first][k]) / median(figures[name][k]) for k in (CPU, RATE))
        print(f"{first} against {name}: {cpu:.2f} of the CPU, {rate:.2f} times the calls a second")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=[*CACHING, "sdk-client", "sdk", "aiohttp"])
    parser.add_argument("--calls", type=int, default=30_000)
    parser.add_argument("--concurrency", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--kill", action="store_true", help="also measure kills and cached reruns")
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"))
    options = parser.parse_args()
    figures: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in options.names}

    with tempfile.TemporaryDirectory() as scratch, spawn(latency=0.2) as server:
        bench = Bench(options, Path(scratch), server)
        for name in options.names:  # so that no repeat pays for compiling
            bench.attempt(name, bench.job(1)[0])
        for _ in range(options.repeats):
            for name in options.names:
                found = bench.speed(name) | (bench.waste(name) if options.kill else {})
                print(name, {key: round(value, 2) for key, value in found.items()}, flush=True)
                for key, value in found.items():
                    figures[name][key].append(value)
    print(f"\nConcurrency {options.concurrency}: medians and ranges of {options.repeats} repeats")
    print_table(figures)


if __name__ == "__main__":
    main()
