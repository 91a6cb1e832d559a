"""The full prediction set against the fake server, with kills along the way.

    python scripts/bench_full.py ../shared/data/predictions FOLDER

It takes about 25 minutes, and leaves FOLDER/full.db, of 2 GB, for bench_pages.py.
"""

import argparse
import json
import math
import sqlite3
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

import psutil

from fake_openai import belief_for, explanation_for, negation_for, rule_for, spawn
from measure import MODEL, WHYSCORE, run, score
from whyscore.method.recipe import load_recipe

KILLS = (0.3, 0.6, 0.9)
EXPLAIN = load_recipe("post").explain


def said(formula: str, prediction: str) -> str:
    prompt = EXPLAIN.prompt_p if prediction == "P" else EXPLAIN.prompt_u
    return explanation_for(
        MODEL, prompt.replace("structural information", "composition").format(formula)
    )


def wrong_rows(db: sqlite3.Connection, inputs: Counter) -> int:
    """Items that are missing, or differ anywhere from what the server said."""
    query = """SELECT e.item_id, e.formula, e.prediction, e.label, e.explanation, e.mean_p,
        claim, rule, negation, p_true, p_negation_true
        FROM explanation_scores AS e JOIN claim_scores USING (run, item_id)
        ORDER BY e.item_id, position"""
    right: Counter = Counter()
    for (_, formula, prediction, label, text, mean), rows in groupby(
        db.execute(query), lambda row: row[:6]
    ):
        found, beliefs = [row[6:] for row in rows], []
        claims = [reason.partition("\n")[2] for reason in said(formula, prediction).split("\n\n")]
        good = text == said(formula, prediction) and [row[0] for row in found] == claims
        for claim, rule, negation, *scores in found:
            expected = belief_for(MODEL, rule), belief_for(MODEL, negation)
            good &= rule == rule_for(MODEL, claim) and negation == negation_for(MODEL, rule)
            good &= all(map(math.isclose, scores, expected))
            beliefs.append(expected[0])
        right[formula, prediction, label] += good and math.isclose(
            mean, sum(beliefs) / len(beliefs)
        )
    return (inputs - right).total() + (right - inputs).total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir()
    full, tenth = options.folder / "full.db", options.folder / "tenth.json"
    rows = [
        r
        for path in sorted(options.predictions.iterdir())
        for r in json.loads(path.read_bytes())["results"]
    ]
    tenth.write_text(json.dumps(rows[: len(rows) // 10]))
    inputs = Counter((row["target"], row["prediction"], row["answer"]) for row in rows)
    needed = sum(1 + 4 * said(*asked).count("### Reason") for asked in {key[:2] for key in inputs})

    with spawn(latency=0.2) as server:
        small = run(score(tenth, tenth.with_suffix(".db"), server.url, "--quiet"), every=0.5)
        print(f"A tenth of the set: {small.megabytes:.0f} MB at the peak", flush=True)
        server.reset()
        legs, samples = [], []
        for share in (*KILLS, math.inf):
            started, before, first = time.perf_counter(), server.stats()["received"], []
            samples.append([])

            def watch(pid: int, share=share, started=started, before=before, first=first) -> bool:
                stats = server.stats()
                if stats["received"] > before:
                    first.append(time.perf_counter() - started)
                    samples[-1].append((stats["served"], sum(psutil.Process(pid).cpu_times()[:2])))
                return stats["served"] >= share * needed

            legs.append(
                run(score(options.predictions, full, server.url, "--quiet"), watch, every=0.25)
            )
            print(
                f"First call after {first[0]:.1f} s; {legs[-1].megabytes:.0f} MB at the peak",
                flush=True,
            )
            time.sleep(1)
        paid = server.stats()["served"]

    seconds = sum(leg.seconds for leg in legs)
    print(
        f"{needed:,} calls in {seconds / 60:.1f} min; {paid - needed:,} paid twice in {len(KILLS)} "
        "kills"
    )
    for name, points in (
        ("first", [s for s in samples[0] if s[0] < needed / 10]),
        ("last", samples[-1]),
    ):
        cpu = (points[-1][1] - points[0][1]) / (points[-1][0] - points[0][0])
        print(f"CPU a call in the {name} tenth: {cpu * 1000:.2f} ms")
    print(f"Database: {full.stat().st_size / needed:,.0f} bytes a call")

    db = sqlite3.connect(full)
    item, formula = db.execute("SELECT item_id, formula FROM items ORDER BY id DESC").fetchone()
    commands = [["status"], ["show", item], ["show", formula]]
    commands += [
        ["sql", f"SELECT * FROM {view}_scores WHERE item_id = '{item}'"]
        for view in ("explanation", "claim", "token")
    ]
    for command in commands:
        print(
            f"{run([*WHYSCORE, *command, '--db', full], every=0.005).seconds:.2f} s: "
            f"{' '.join(command)}"
        )
    print(f"Wrong or missing items: {wrong_rows(db, inputs)} of {inputs.total():,}")


if __name__ == "__main__":
    main()
