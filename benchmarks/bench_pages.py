"""How quickly the server answers for a page of results, while it scores another run.

    PYTHONPATH=tests python benchmarks/bench_pages.py FOLDER/full.db

The database comes from bench_full.py or made_up_run.py. The other run's rows stay in it.
The search index is built afresh first, to measure what it costs.
"""

import argparse
import json
import os
import random
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx2

from fake_openai import spawn
from measure import MODEL, WHYSCORE
from whyscore.runs.results import Results

RUN = "/runs/predictions"


def pages(rng: random.Random) -> dict[str, dict[str, object]]:
    sort = {
        "sort": rng.choice(["mean_p", "min_p", "formula", "prediction_score"]),
        "order": rng.choice(["asc", "desc"]),
    }
    return {
        "any page": {"offset": rng.randrange(78_000)},
        "sorted": sort | {"offset": 50 * rng.randrange(10)},
        "filtered and sorted": sort | {"prediction": rng.choice("PU"), "label": rng.choice("PU")},
        "a theme": {"theme": rng.randint(1, 8)},
        "a condition": {"condition": "charge_balanced"},
        "a formula or an element": {"q": rng.choice(["TiO2 ", "Co", "EuNbO3", "Fe-O"])},
        "common words": {"q": rng.choice(["symmetry", "lattice", "ionic radii", "com"])},
        "common words, sorted": sort | {"q": rng.choice(["symmetry", "lattice"])},
        "a phrase": {"q": '"ionic radii"'},
        "a word that no text has": {"q": "unobtainium"},
    }


def requests(rng: random.Random, ids: list[str]) -> dict[str, tuple[str, dict[str, object]]]:
    return {
        "the list of runs": ("/runs", {}),
        "a run's state": (RUN, {}),
        "its last findings": (f"{RUN}/findings", {"last": "true"}),
        "one explanation": (f"{RUN}/item", {"id": rng.choice(ids)}),
        **{kind: (f"{RUN}/items", query) for kind, query in pages(rng).items()},
        "rules to label": (f"{RUN}/labels", {"rater": "ana", "seed": rng.randrange(99)}),
    }


def measure_index(db: Path) -> None:
    results = Results(str(db))
    results.index.path.unlink(missing_ok=True)
    began = time.process_time()
    results.filters("predictions", "unobtainium")
    seconds, size = time.process_time() - began, results.index.path.stat().st_size
    # Scoring takes a call for each explanation, and four for each claim.
    query = "SELECT sum(1 + 4 * n_claims) FROM explanation_scores WHERE run = 'predictions'"
    with results.query(query) as table:
        ((calls,),) = table.rows
    print(f"Index: {size / 1e6:.0f} MB and {seconds:.1f} s of CPU")
    print(f"For each of {calls:,} calls: {size / calls:.0f} bytes, {1000 * seconds / calls:.3f} ms")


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
    measure_index(options.db)
    name, rng, times = uuid.uuid4().hex[:8], random.Random(0), defaultdict(list)
    rows = "formula,prediction\n" + "".join(f"K{n}{name},P\n" for n in range(30_000))

    with spawn(latency=0.2, rpm=options.rpm) as fake, serving(options.db, fake.url) as site:
        upload = {"file": (f"{name}.csv", rows.encode())}
        site.post("/runs", files=upload, data={"yes": "true"}).raise_for_status()
        time.sleep(5)
        ids = [item["item_id"] for item in site.get(f"{RUN}/items").json()["items"]]
        began = time.perf_counter()
        with ThreadPoolExecutor(1) as thread:
            whole = thread.submit(site.get, f"{RUN}/findings", timeout=600)
            while site.get(f"{RUN}/findings", params={"last": "true"}).is_error:
                time.sleep(0.25)  # as the page does
            print(f"The first finding: {time.perf_counter() - began:.1f} s")
            while not site.get(f"{RUN}/findings", params={"last": "true"}).json()["is_whole"]:
                time.sleep(1)
            print(f"All findings and figures: {time.perf_counter() - began:.1f} s")
            whole.result().raise_for_status()
        print(f"With the estimates: {time.perf_counter() - began:.1f} s")
        before, began = fake.stats()["served"], time.perf_counter()
        for _ in range(40):
            for kind, (route, query) in requests(rng, ids).items():
                started = time.perf_counter()
                site.get(route, params=query).raise_for_status()
                times[kind].append((time.perf_counter() - started) * 1000)
        rate = (fake.stats()["served"] - before) / (time.perf_counter() - began)
        assert site.get(f"/runs/{name}").json()["state"] == "running"
        site.post(f"/runs/{name}/pause")
    for kind, found in times.items():
        slow = quantiles(found, n=20)[-1]
        print(f"{kind:<26}median {median(found):4.0f} ms, 95th percentile {slow:4.0f} ms")
    print(
        f"Meanwhile it scored at {rate:.0f} calls a second, at a load of {os.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    main()
