"""A large run whose rows are written directly, in a minute, where scoring them takes 25.

    PYTHONPATH=tests python benchmarks/made_up_run.py ../shared/data/predictions FOLDER/full.db

The texts are the fake server's, as in bench_full.py. Themes and conditions are dealt at random.
The rows share one call, so the tables of calls and tokens are nearly empty. No list reads those.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

from more_itertools import chunked

import whyscore
from bench_full import said
from fake_openai import FakeOpenAI, negation_for, rule_for
from measure import MODEL
from whyscore.store import bulk
from whyscore.store.database import Database
from whyscore.store.schema import CLAIMS_PER_ITEM

THEMES, CONDITIONS = 8, ("charge_balanced", "tolerance_factor", "has_oxygen")
TARGETS = {
    "explanations": "item_id, n_claims, n_scored, mean_p, min_p, text",
    "claims": "id, explanation_id, position, status, text",
    "rules": "claim_id, call_id, hedged, text",
    "negations": "claim_id, call_id, copies_rule, text",
    "checks": "claim_id, subject, call_id, p, one_sided",
    "theme_members": "claim_id, theme_id, similarity",
    "premises": "claim_id, condition, holds, direction, working",
}


def add_item(rows: dict[str, list], pk: int, text: str, rng: random.Random) -> None:
    claims = [reason.partition("\n")[2] for reason in text.split("\n\n")]
    beliefs = [rng.random() for _ in claims]
    mean = sum(beliefs) / len(beliefs)
    rows["explanations"].append((pk, len(claims), len(claims), mean, min(beliefs), text))
    for position, (claim, p) in enumerate(zip(claims, beliefs, strict=True), 1):
        n, rule = pk * CLAIMS_PER_ITEM + position, rule_for(MODEL, claim)
        rows["claims"].append((n, pk, position, "scored", claim))
        rows["rules"].append((n, 1, 0, rule))
        rows["negations"].append((n, 1, 0, negation_for(MODEL, rule)))
        rows["checks"] += [(n, "rule", 1, p, 0), (n, "negation", 1, 1 - p, 0)]
        rows["theme_members"].append((n, rng.randint(1, THEMES), 0.5))
        rows["premises"].append((n, rng.choice(CONDITIONS), 1, "easier", claim[:60]))


def make(folder: Path, db: Path) -> None:
    with FakeOpenAI() as fake:  # One real item gives the run its design, source and call.
        first = [{"formula": "KF", "prediction": "P"}]
        whyscore.score(first, db=db, run="predictions", model=MODEL, base_url=fake.url, quiet=True)
    files = sorted(folder.glob("*.json"))
    given = [row for path in files for row in json.loads(path.read_bytes())["results"]]
    rng = random.Random(0)
    with Database(db).write() as connection:
        connection.exec_driver_sql("DELETE FROM items")
        themes = [(n, 1, n, f"Theme {n}") for n in range(1, THEMES + 1)]
        bulk.insert(connection, "themes (id, run_id, number, name)", themes)
        for part in chunked(enumerate(given, 1), 2000):
            items, rows = [], defaultdict(list)
            for pk, row in part:
                cells = row["target"], row["prediction"], row["answer"], rng.random()
                items.append((pk, 1, f"{pk:012x}", 1, pk, "scored", f"{pk:024x}", 0.5, *cells))
                add_item(rows, pk, said(*cells[:2]), rng)
            columns = """id, run_id, item_id, source_id, line, status, fingerprint, threshold,
                formula, prediction, label, prediction_score"""
            bulk.insert(connection, f"items ({columns})", items)
            for table, columns in TARGETS.items():
                bulk.insert(connection, f"{table} ({columns})", rows[table])
    print(f"{len(given):,} items, {db.stat().st_size / 1e6:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("db", type=Path)
    make(**vars(parser.parse_args()))
