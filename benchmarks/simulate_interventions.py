"""How often `intervene` finds what a planted predictor reads, and blames what it does not.

    python benchmarks/simulate_interventions.py ../shared/data --db structures.db

The compounds are real. A predictor scores the exported edits from their files alone, with pymatgen
and noise. The run cites what it reads, and decoys that go with that.
"""

import argparse
import csv
import gzip
import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from pymatgen.core import Composition, Structure
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import whyscore
from fake_openai import Answer, FakeOpenAI

HAS = "EXISTS (FROM elements WHERE id = c.id AND {})"


def heaviest(given):
    return max(element.Z for element in getattr(given, "composition", given))


def space_group(structure):
    return structure.get_space_group_info(0.1)[1]


# What a predictor may read, as SQL and in its own way, and a decoy for each.
FORMULAS = [
    (
        HAS.format("atomic_number > 56"),
        lambda f: heaviest(f) > 56,
        HAS.format("atomic_number > 62"),
    ),
    ("n_elements > 3", lambda f: len(f) > 3, "n_elements > 3 OR n_atoms > 24"),
    (HAS.format("element = 'O'"), lambda f: "O" in f, HAS.format("element IN ('O', 'F', 'S')")),
]
STRUCTURES = [
    ("space_group > 194", lambda s: space_group(s) > 194, "space_group > 186"),
    ("volume_per_atom > 20", lambda s: s.volume / len(s) > 20, "volume_per_atom > 22"),
    (
        HAS.format("atomic_number > 56"),
        lambda s: heaviest(s) > 56,
        HAS.format("atomic_number > 62"),
    ),
]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def simulate(name, rows, planted, parse, db, predictors):
    rules = {
        f"If it has trait {k}.{n}, then it forms.": sql
        for k, p in enumerate(planted)
        for n, sql in enumerate(p[::2])
    }
    explanation = "\n".join(f"- {rule}" for rule in rules)
    with FakeOpenAI() as server, tempfile.TemporaryDirectory() as scratch:
        server.script = lambda call: (
            Answer(call.prompt.partition("compound: ")[2]) if call.step == "extract" else None
        )
        given = [row | {"explanation": explanation} for row in rows]
        run = whyscore.score(
            given, db=db, run=name, model="fake", base_url=server.url, yes=True, quiet=True
        )
        folder = Path(scratch)
        run.evidence(
            map=write(folder / "map.jsonl", ({"rule": r, "condition": c} for r, c in rules.items()))
        )
        run.intervene(export=folder / "edits.csv")
        with (folder / "edits.csv").open(encoding="utf-8-sig", newline="") as file:
            edits = {row["id"]: parse(row) for row in csv.DictReader(file)}
        for real, _, decoy in planted:
            applies = run.to_dataframe("claim_evidence").sort_values("item_id").groupby("condition")
            both = [applies.get_group(each).applies == "true" for each in (real, decoy)]
            print(f"{decoy} correlates with its condition at {np.corrcoef(both)[0, 1]:.2f}")
        read = np.array([[reads(each) for _, reads, _ in planted] for each in edits.values()])
        rng, tally = np.random.default_rng(0), Counter()
        for n in range(predictors):
            weights = rng.permutation([1.5, -1.5 * (n % 2), 0])
            scores = expit(read @ weights - 0.5 + rng.normal(0, 0.4, len(read)))
            sheet = ({"id": key, "score": p} for key, p in zip(edits, scores, strict=True))
            effects = run.intervene(scores=write(folder / "scores.jsonl", sheet)).to_dict()[
                "effects"
            ]
            real = {planted[k][0] for k in np.flatnonzero(weights)}
            decoys = {planted[k][2] for k in np.flatnonzero(weights)}
            for each in effects:
                kind = (
                    "read"
                    if each["condition"] in real
                    else "decoys"
                    if each["condition"] in decoys
                    else "others"
                )
                tally.update({kind: 1, (kind, "used"): each["verdict"] == "used"})
        run.delete()
    said = (f"{tally[k, 'used']} of {tally[k]} {k}" for k in ("read", "decoys", "others"))
    print(f"{name}, {len(edits):,} edits. Called used: {', '.join(said)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--db", default="structures.db", help="keeps what is measured")
    parser.add_argument("--predictors", type=int, default=30)
    given, rng = parser.parse_args(), random.Random(0)
    warnings.simplefilter("ignore")
    files = sorted((given.data / "structures").glob("*.gz"))
    rows = [json.loads(line) for path in files for line in gzip.open(path)]  # noqa: SIM115
    rest = given.db, given.predictors
    formulas = [{"formula": row["formula"]} for row in rng.sample(rows, 100)]
    simulate("formulas", formulas, FORMULAS, lambda row: Composition(row["formula"]), *rest)
    # With a description of their own, they need none from Robocrystallographer.
    small = [row for row in rows if len(row["cif"]) < 1300]
    structures = [
        {"cif": row["cif"], "description": row["formula"]} for row in rng.sample(small, 50)
    ]
    simulate(
        "structures", structures, STRUCTURES, lambda r: Structure.from_str(r["cif"], "cif"), *rest
    )


if __name__ == "__main__":
    main()
