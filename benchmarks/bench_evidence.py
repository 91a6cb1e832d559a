"""Time, memory and findings of the conditions and their statistics, on the prediction set.

    python benchmarks/bench_evidence.py ../shared/data/predictions [--rows 400000]

Rows beyond the set's own are its compounds with their elements exchanged, so that they are new.
"""

import argparse
import json
import random
import re
import resource
import time
from pathlib import Path

from whyscore.studies.evidence.chemistry.catalogue import measure
from whyscore.studies.evidence.effects import Effect, weigh
from whyscore.studies.evidence.ratios import weigh_ratio
from whyscore.studies.evidence.sample import Sample

_SYMBOL = re.compile("[A-Z][a-z]?")


def _rows(folder: Path, wanted: int | None) -> list[tuple[str, str, float]]:
    own = [
        (row["target"], row["answer"], row["p(P)"])
        for path in sorted(folder.glob("batch*.json"))
        for row in json.loads(path.read_bytes())["results"]
    ]
    symbols = sorted({symbol for row in own for symbol in _SYMBOL.findall(row[0])})
    rows, rng = list(own), random.Random(0)
    while len(rows) < (wanted or 0):
        swap = dict(zip(symbols, rng.sample(symbols, len(symbols)), strict=True))
        rows += [(_SYMBOL.sub(lambda m, to=swap: to[m[0]], row[0]), *row[1:]) for row in own]
    return rows[:wanted]


def _points(effect: Effect | None) -> str:
    if effect is None:
        return "-"
    raw, by_count, adjusted, low, high, band = (
        "-" if value is None else f"{100 * value:+.1f}"
        for value in (
            effect.difference,
            effect.within_element_count,
            effect.adjusted,
            effect.low,
            effect.high,
            effect.placebo_high,
        )
    )
    return f"raw {raw}, {by_count}, {adjusted} ({low} to {high}), band {band}: {effect.finding}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int)
    given = parser.parse_args()
    formulas, labels, scores = zip(*_rows(given.folder, given.rows), strict=True)

    wall, start = time.perf_counter(), time.process_time()
    found = measure((formula, None) for formula in formulas)
    measured = time.process_time()
    sample = Sample(labels, scores, found.ratios, found.systems)
    evidence, ratio = weigh(sample, found.columns), weigh_ratio(sample)
    end = time.process_time()

    if ratio:
        evidence[f"ratio {' or '.join(ratio.commonest)}"] = ratio.evidence
        print(f"The ratio explains {ratio.variance_explained:.3f} of the score at equal label.")
    for name, each in evidence.items():
        data = each.data
        print(
            f"{name}: {data.n_with:,} of {data.n_with + data.n_without:,}, {each.n_p_with:,} made"
        )
        print(f"  data: {_points(data)}, as {data.reason}\n  predictor: {_points(each.predictor)}")
    print(
        f"{len(formulas):,} formulas, {len(found.unreadable)} unreadable. Processor time: "
        f"conditions {measured - start:.1f} s, statistics {end - measured:.1f} s. "
        f"Wall {time.perf_counter() - wall:.1f} s. "
        f"Peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB."
    )


if __name__ == "__main__":
    main()
