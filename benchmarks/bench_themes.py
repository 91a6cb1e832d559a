"""`whyscore themes` on many distinct rules: its time, its memory, and the planted topics.

PYTHONPATH=tests python benchmarks/bench_themes.py --rules 300000
"""

import argparse
import sqlite3
import tempfile
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

import paraphrases
import whyscore
from fake_openai import spawn
from measure import MODEL, WHYSCORE, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=300_000)
    topics = paraphrases.many(parser.parse_args().rules)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "themes.db"
        with spawn() as server:
            whyscore.score(
                [{"explanation": "Ionic."}], db=path, model=MODEL, base_url=server.url, quiet=True
            )
        # The rules are put in directly, as more claims of the one item.
        db = sqlite3.connect(path)
        with db:
            numbers = range(10_000, 10_000 + len(topics))
            db.executemany(
                "INSERT INTO claims VALUES (?, 1, ?, 'pending', NULL, NULL, NULL, '')",
                [(n, n) for n in numbers],
            )
            db.executemany(
                "INSERT INTO rules VALUES (?, 1, 0, ?)", zip(numbers, topics, strict=True)
            )
        for name in ("First", "Cached"):
            usage = run([*WHYSCORE, "themes", "--db", path], every=0.5)
            print(f"{name}: {usage.seconds:.0f} s, peak {usage.megabytes:,.0f} MB")
        members = db.execute("SELECT text, theme_id FROM rules JOIN theme_members USING (claim_id)")
        pairs = [(topics[rule], theme) for rule, theme in members if rule in topics]
    planted, found = zip(*pairs, strict=True)
    print(f"{len(found):,} of {len(topics):,} rules are in {len(set(found))} themes")
    print(f"Adjusted Rand index: {adjusted_rand_score(planted, found):.2f}")


if __name__ == "__main__":
    main()
