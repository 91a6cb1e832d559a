"""whyscore and other tools, side by side on one fake server.

    python scripts/bench_peers.py whyscore sdk --concurrency 256 --calls 10000
    python scripts/bench_peers.py whyscore lm-deluge curator sdk aiohttp --kill

Start-up is left out by subtracting a run of a few calls. The peers are installed, once, into
environments of their own under --peers.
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
from measure import Usage, explanations, run, score, spread

PEERS = {"lm-deluge": "lm-deluge==0.0.168", "curator": "bespokelabs-curator==0.1.31"}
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
FORMS = {"CPU ms a call": ".2f", "calls a second": ",.0f", "peak MB": ".0f", "server's CPU": ".0%"}
FORMS |= {"cached, CPU ms": ".2f", "paid twice": ",.0f"}


def interpreter(name: str, peers: Path) -> Path | str:
    if name not in PEERS:
        return sys.executable
    if not (python := peers / name / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", peers / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEERS[name]], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*CACHING, "sdk", "aiohttp"])
    parser.add_argument("--calls", type=int, default=30_000)
    parser.add_argument("--concurrency", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--kill", action="store_true", help="also count calls paid twice after kill -9"
    )
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"))
    options = parser.parse_args()
    figures: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in options.names}

    for name in options.names:
        interpreter(name, options.peers)
    # curator would download a vocabulary that litellm already ships.
    shipped = options.peers.glob("curator/lib/*/site-packages/litellm/*/tokenizers")
    env = QUIET | {"TIKTOKEN_CACHE_DIR": str(next(shipped, Path()).resolve())}

    with tempfile.TemporaryDirectory() as scratch, spawn(latency=0.2) as server:
        tiny, full, third = (Path(scratch) / f"{name}.jsonl" for name in ("tiny", "full", "third"))
        total = explanations(full, options.calls)
        calls, host = total - explanations(tiny, 1), psutil.Process(server.pid)

        def attempt(
            name: str, path: Path, folder: str, again: bool = False, kill_at: int | None = None
        ) -> Usage:
            if (
                name == "whyscore"
            ):  # Under a new name, it reads the cache and writes every row anew.
                flags = "--concurrency", options.concurrency, "--run", "again" if again else "first"
                command = score(path, Path(folder) / "bench.db", server.url, *flags)
            else:
                script = Path(__file__).with_name("contenders.py")
                command = [
                    interpreter(name, options.peers),
                    script,
                    name,
                    server.url,
                    path,
                    folder,
                    options.concurrency,
                ]
            return run(
                command, lambda _: bool(kill_at) and server.stats()["served"] >= kill_at, env
            )

        for name in options.names:  # so that no repeat pays for compiling
            attempt(name, tiny, tempfile.mkdtemp(dir=scratch))
        for _ in range(options.repeats):
            for name, found in figures.items():
                small, large = tempfile.mkdtemp(dir=scratch), tempfile.mkdtemp(dir=scratch)
                start = attempt(name, tiny, small)
                server.reset()
                before, usage = sum(host.cpu_times()[:2]), attempt(name, full, large)
                assert total <= server.stats()["served"] <= total + 10, server.stats()["served"]
                found["CPU ms a call"].append((usage.cpu - start.cpu) / calls * 1000)
                found["calls a second"].append(calls / (usage.seconds - start.seconds))
                found["peak MB"].append(usage.megabytes)
                found["server's CPU"].append(
                    (sum(host.cpu_times()[:2]) - before) / (usage.seconds - start.seconds)
                )
                if name in CACHING:
                    cached = (
                        attempt(name, full, large, True).cpu - attempt(name, tiny, small, True).cpu
                    )
                    found["cached, CPU ms"].append(cached / calls * 1000)
                print(
                    name, {key: round(values[-1], 2) for key, values in found.items()}, flush=True
                )
        for name in options.names if options.kill else ():
            needed, folder = explanations(third, options.calls // 3), tempfile.mkdtemp(dir=scratch)
            server.reset()
            attempt(name, third, folder, kill_at=int(needed * 0.7))
            attempt(name, third, folder)
            figures[name]["paid twice"].append(server.stats()["served"] - needed)

    print(
        f"\n{total:,} calls, concurrency {options.concurrency}: medians and ranges of "
        f"{options.repeats}"
    )
    print(f"| | {' | '.join(FORMS)} |")
    for name, found in figures.items():
        print(
            f"| {name} | "
            f"{' | '.join(spread(found[k], f) if found[k] else '' for k, f in FORMS.items())} |"
        )
    for name in options.names[1:]:
        cpu, rate = (
            median(figures[options.names[0]][k]) / median(figures[name][k]) for k in list(FORMS)[:2]
        )
        print(
            f"{options.names[0]} against {name}: {cpu:.2f} of the CPU, {rate:.2f} times the calls "
            "a second"
        )


if __name__ == "__main__":
    main()
