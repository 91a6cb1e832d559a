"""How quickly the server answers for a page of results, while it scores another run.

    PYTHONPATH=tests python benchmarks/bench_pages.py FOLDER/full.db

The database comes from bench_full.py. The other run's rows stay in it.
"""

import argparse
import json
import random
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx2

from fake_openai import spawn
from measure import MODEL, WHYSCORE


def pages(rng: random.Random) -> dict[str, dict[str, object]]:
    sort = {
        "sort": rng.choice(["mean_p", "min_p", "formula", "prediction_score"]),
        "order": rng.choice(["asc", "desc"]),
    }
    return {
        "any page": {"offset": rng.randrange(78_000)},
        "sorted": sort | {"offset": 50 * rng.randrange(10)},
        "filtered and sorted": sort | {"prediction": rng.choice("PU"), "label": rng.choice("PU")},
        "a common word": {"q": rng.choice(["symmetry", "Fe2", "La1"])},
        "a word that no text has": {"q": "unobtainium"},
    }


@contextmanager
def serving(db: Path, provider: str) -> Iterator[httpx2.Client]:
    flags = "--db", db, "--model", MODEL, "--base-url", provider, "--port=0", "--log-format=json"
    with subprocess.Popen([*WHYSCORE, "serve", *flags], stderr=subprocess.PIPE) as server:
        try:
            url = next(event["url"] for event in map(json.loads, server.stderr) if "url" in event)
            yield httpx2.Client(base_url=f"{url}/api", trust_env=False, timeout=60)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db", type=Path)
    parser.add_argument("--rpm", type=int, default=30_000, help="of the run; OpenAI's top tier")
    options = parser.parse_args()
    name, rng, times = uuid.uuid4().hex[:8], random.Random(0), defaultdict(list)
    rows = "formula,prediction\n" + "".join(f"K{n}{name},P\n" for n in range(10_000))

    with spawn(latency=0.2, rpm=options.rpm) as fake, serving(options.db, fake.url) as site:
        upload = {"file": (f"{name}.csv", rows.encode())}
        site.post("/runs", files=upload, data={"yes": "true"}).raise_for_status()
        time.sleep(5)
        before, began = fake.stats()["served"], time.perf_counter()
        for _ in range(40):
            for kind, query in pages(rng).items():
                started = time.perf_counter()
                site.get("/runs/predictions/items", params=query).raise_for_status()
                times[kind].append((time.perf_counter() - started) * 1000)
        rate = (fake.stats()["served"] - before) / (time.perf_counter() - began)
        assert site.get(f"/runs/{name}").json()["state"] == "running"
        site.post(f"/runs/{name}/pause")
    for kind, found in times.items():
        slow = quantiles(found, n=20)[-1]
        print(f"{kind:<26}median {median(found):4.0f} ms, 95th percentile {slow:4.0f} ms")
    print(f"Meanwhile it scored at {rate:.0f} calls a second.")


if __name__ == "__main__":
    main()
