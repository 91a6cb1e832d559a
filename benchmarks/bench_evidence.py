"""The time and memory of `whyscore evidence` on structures, beside Robocrystallographer's time.

    python benchmarks/bench_evidence.py ../shared/data/structures

It starts from an empty database, and takes about a quarter of an hour on two cores.
"""

import argparse
import csv
import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from whyscore.inputs import structures

SITES = "EXISTS (SELECT 1 FROM sites WHERE id = c.id AND {})"
SYMMETRY = ["cubic", "centrosymmetric", "n_sites > 10"]
NEIGHBOURS = [SITES.format("geometry = 'octahedral' AND shares_faces")]


def many_conditions(n):
    """Give joined conditions with thresholds. A third are about one kind of compound."""
    rng = random.Random(0)
    kinds = [
        lambda: SITES.format(
            f"coordination >= {rng.randint(4, 12)} AND bond_spread > {rng.random() / 4:.3f}"
        ),
        lambda: SITES.format(
            f"is_cation AND distortion > {rng.uniform(2, 14):.2f} AND shares_edges"
        ),
        lambda: f"EXISTS (FROM bonds WHERE id = c.id AND vs_usual > {rng.uniform(1, 1.15):.4f})",
        lambda: f"space_group > {rng.randint(2, 220)} AND packing > {rng.uniform(0.3, 0.7):.3f}",
        lambda: (
            f"(SELECT max(melting_point) FROM elements WHERE id = c.id) > {rng.randint(900, 3300)}"
        ),
    ]
    found = (rng.choice(kinds)() for _ in range(n))
    return [
        f"CASE WHEN n_atoms > {rng.randint(2, 20)} THEN {sql} END" if k % 3 == 0 else sql
        for k, sql in enumerate(found)
    ]


def run(db, reference, conditions):
    """Give the seconds on the clock, those of all processors, and the peak memory in GB."""
    with (rules := db.with_name("rules.csv")).open("w", newline="") as file:
        rows = ([f"Rule {n}", sql, "easier"] for n, sql in enumerate(conditions))
        csv.writer(file).writerows([["rule", "condition", "direction"], *rows])
    command = ["-m", "whyscore", "evidence", "--db", db, "--rules", rules, "--reference", reference]
    start, peak, used = time.monotonic(), 0, {}
    process = psutil.Popen([sys.executable, *command, "--quiet"], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            used |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    return time.monotonic() - start, sum(used.values()), peak / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--described", type=int, default=60, help="structures, for the peer")
    given = parser.parse_args()
    lines = [line for path in sorted(given.folder.glob("*.gz")) for line in gzip.open(path)]  # noqa: SIM115
    random.Random(0).shuffle(lines)

    def timed(title, db, reference, conditions):
        clock, used, memory = run(db, reference, conditions)
        print(f"{title}: {clock:.0f} s, {used:.0f} s of processors, {memory:.2f} GB", flush=True)
        return used

    with tempfile.TemporaryDirectory() as folder:
        whole, part = Path(folder, "whole.db"), Path(folder, "part.db")
        (tenth := Path(folder, "tenth.jsonl")).write_bytes(b"".join(lines[::10]))
        used = timed("Symmetry, from cold", whole, given.folder, SYMMETRY)
        used += timed("Then neighbours", whole, given.folder, NEIGHBOURS)
        timed("The same again", whole, given.folder, NEIGHBOURS)
        timed("1,000 conditions", whole, given.folder, many_conditions(1000))
        few = timed("A tenth: symmetry", part, tenth, SYMMETRY)
        few += timed("A tenth: neighbours", part, tenth, NEIGHBOURS)
    structures._tools()
    start = time.process_time()
    for line in lines[: given.described]:
        structures._describe(json.loads(line)["cif"])
    theirs, ours = (time.process_time() - start) / given.described, used / len(lines)
    print(
        f"A structure: {1000 * ours:.0f} ms against {1000 * theirs:.0f}, or 1/{theirs / ours:.0f}"
    )
    print(f"Ten times the structures take {used / few:.1f} times as long")


if __name__ == "__main__":
    main()
