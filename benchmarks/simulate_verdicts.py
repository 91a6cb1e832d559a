"""How often conditions that cannot matter get a verdict on real data, and planted ones do.

    python benchmarks/simulate_verdicts.py ../shared/data/structures --db structures.db

A meaningless condition is a random set of space groups, of elements or of ratios, or a random set
of items. Each kind is tested among as many real effects, so false discoveries are harder to curb.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np

from whyscore.properties.conditions import Catalog
from whyscore.properties.reading import read_compounds
from whyscore.properties.stored import Reference
from whyscore.properties.tables import REFERENCE, Part
from whyscore.properties.workbench import Workbench
from whyscore.settings.fields import load_settings
from whyscore.store.database import Database
from whyscore.studies.evidence import placebos
from whyscore.studies.evidence.effects import weigh
from whyscore.studies.evidence.sample import Sample

VERDICTS = ("higher", "lower", "depends")


def meaningless(kind, rng):
    """Each holds for 2% to 40% of the traits."""
    chosen = f"hash({{}}, {rng.getrandbits(40)}) % 1000 < {int(20 * 20 ** rng.random())}"
    if kind == "elements":
        return f"EXISTS (FROM elements WHERE id = c.id AND {chosen.format('element')} // 3)"
    return chosen.format(kind)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--db", default="structures.db", help="keeps what is measured")
    parser.add_argument("--conditions", type=int, default=300)
    given = parser.parse_args()
    compounds, rng = read_compounds([given.reference], load_settings(), None), random.Random(0)
    catalog, kinds = Catalog(compounds, True), ["elements", "ratio", "id"]
    kinds += ["space_group"] * bool(compounds[0].structure)
    with Workbench(catalog, Database(given.db).open(create=True), 60) as bench:
        bench.build({REFERENCE: Part(compounds, {"formula", "symmetry"})})
        sample = Sample(compounds, bench.folder / REFERENCE, catalog, Reference())
        real = [f"n_elements < 3 OR hash(id, {n}) % 50 = 0" for n in range(given.conditions)]
        for kind in kinds:
            conditions = [meaningless(kind, rng) for _ in range(given.conditions)]
            values = bench.values(REFERENCE, conditions + real)
            found = [[*weigh(sample, catalog, values, values).values()][: len(conditions)]]
            each = Counter(
                c.within for e in found[0] for c in e.comparisons if c.finding in VERDICTS
            )
            placebos.SEED += 1
            found.append([*weigh(sample, catalog, values, values).values()][: len(conditions)])
            placebos.SEED -= 1
            verdicts = sum(effect.finding in VERDICTS for effect in found[0])
            changed = sum(a.finding != b.finding for a, b in zip(*found, strict=True))
            print(f"{kind}: {verdicts} of {len(conditions)} get a verdict: {dict(each)}.")
            print(f"    With other placebos, {changed} change.", flush=True)
        made, noise = sample.made, np.random.default_rng(0)
        for kind in (kind for kind in kinds if kind != "ratio"):
            for points in (5, 10, 20):
                tally = Counter()
                for sql, chosen in bench.values(
                    REFERENCE, [meaningless(kind, rng) for _ in range(30)]
                ).items():
                    raised = noise.random(len(made)) < points / 100 / (1 - np.nanmean(made))
                    sample.made = np.where(chosen.mask(chosen.true) & raised, 1.0, made)
                    tally[weigh(sample, catalog, [sql], {sql: chosen})[sql].finding] += 1
                print(f"{kind}, raised by about {points} points: {dict(tally)}", flush=True)


if __name__ == "__main__":
    main()
