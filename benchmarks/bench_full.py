"""The full prediction set against the fake server, with kills along the way.

    PYTHONPATH=tests python benchmarks/bench_full.py ../shared/data/predictions FOLDER

It takes about 25 minutes, and leaves FOLDER/full.db, of 2 GB, for bench_pages.py.
"""

import argparse
import json
import math
import sqlite3
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from fake_openai import belief_for, explanation_for, negation_for, rule_for, spawn
from measure import MODEL, WHYSCORE, Usage, run, score, spread
from whyscore.method.recipe import load_recipe

KILLS = (0.3, 0.6, 0.9)
EXPLAIN = load_recipe("post").explain
# By whether the rule is believed, and whether its negation is.
CONSISTENCY = {
    (True, False): "supported",
    (False, True): "rejected",
    (True, True): "contradictory",
    (False, False): "neither",
}


def said(formula: str, prediction: str) -> str:
    prompt = EXPLAIN.prompt_p if prediction == "P" else EXPLAIN.prompt_u
    prompt = prompt.replace("structural information", "composition")
    return explanation_for(MODEL, prompt.format(formula))


def expected_claim(position: int, reason: str) -> dict[str, object]:
    """Worked out from the server's replies and the method's formulas, without whyscore's code."""
    heading, _, claim = reason.partition("\n")
    rule = rule_for(MODEL, claim)
    negation = negation_for(MODEL, rule)
    p, q = belief_for(MODEL, rule), belief_for(MODEL, negation)
    return {
        "position": position,
        "status": "scored",
        "keyword": heading.split("**")[1],
        "claim": claim,
        "rule": rule,
        "hedged": "may be" in rule,
        "negation": negation,
        "negation_form": "same_condition",  # The server writes only valid negations.
        "negation_copies_rule": False,
        "p_true": p,
        "p_negation_true": q,
        "one_sided": False,
        "negation_one_sided": False,
        "consistency": CONSISTENCY[p >= 0.5, q >= 0.5],
        "incoherence": max(0.0, p + q - 1),
        "judge": "logprobs",
    }


def expected_item(text: str, beliefs: list[float]) -> dict[str, object]:
    n = len(beliefs)
    return {
        "status": "scored",
        "explanation": text,
        "left_out_share": 0.0,
        "n_claims": n,
        "n_scored": n,
        "mean_p": sum(beliefs) / n,
        "min_p": min(beliefs),
        "product_p": math.prod(beliefs),
        "geomean_p": math.prod(beliefs) ** (1 / n),
        "all_true_low": max(0.0, sum(beliefs) - (n - 1)),
        # The counts that `status` adds up.
        "scores": 2 * n,
        "negations": n,
        "invalid_negations": 0,
    }


def agrees(row: sqlite3.Row, expected: dict[str, object]) -> bool:
    return all(
        math.isclose(row[name], value, abs_tol=1e-12)
        if isinstance(row[name], float)
        else row[name] == value
        for name, value in expected.items()
    )


def is_right(item: sqlite3.Row, claims: list[sqlite3.Row]) -> bool:
    """Whether an item and its claims are, in every text and score, what the server said."""
    text = said(item["formula"], item["prediction"])
    expected = [expected_claim(*each) for each in enumerate(text.split("\n\n"), 1)]
    return (
        agrees(item, expected_item(text, [claim["p_true"] for claim in expected]))
        and len(claims) == len(expected)
        and all(map(agrees, claims, expected))
    )


def wrong_items(path: Path, inputs: Counter) -> int:
    """`inputs` counts each formula, prediction and label. One too many is wrong too."""
    db, right, found = sqlite3.connect(path), Counter(), Counter()
    db.row_factory = sqlite3.Row
    items = """SELECT explanation_scores.*, scores, negations, invalid_negations
        FROM explanation_scores JOIN items USING (item_id)
        LEFT JOIN explanation_counts ON explanation_id = items.id"""
    claims = "SELECT * FROM claim_scores WHERE item_id = ? ORDER BY position"
    for item in db.execute(items):
        key = item["formula"], item["prediction"], item["label"]
        found[key] += 1
        right[key] += is_right(item, db.execute(claims, [item["item_id"]]).fetchall())
    db.close()
    return (inputs - right).total() + (found - inputs).total()


@dataclass
class Leg:
    """One process's share of the run."""

    first_call: float | None = None  # seconds after its start
    # Calls served so far, and the CPU seconds that the process had used by then.
    samples: list[tuple[int, float]] = field(default_factory=list)
    usage: Usage | None = None

    def cpu_ms(self, below: float = math.inf) -> float:
        (calls, cpu), *_, (later_calls, later_cpu) = (s for s in self.samples if s[0] < below)
        return (later_cpu - cpu) / (later_calls - calls) * 1000


def run_leg(command: list[object], server, kill_at: float) -> Leg:
    leg, started, before = Leg(), time.perf_counter(), server.stats()["received"]

    def watch(pid: int) -> bool:
        stats = server.stats()
        if stats["received"] > before:
            leg.first_call = leg.first_call or time.perf_counter() - started
            leg.samples.append((stats["served"], sum(psutil.Process(pid).cpu_times()[:2])))
        return stats["served"] >= kill_at

    leg.usage = run(command, watch, every=0.25)
    print(f"First call after {leg.first_call:.1f} s; peak {leg.usage.megabytes:.0f} MB", flush=True)
    time.sleep(1)  # for the server to answer what the dead process had sent
    return leg


def time_commands(path: Path) -> None:
    last = "SELECT item_id, formula FROM items ORDER BY id DESC"
    item, formula = sqlite3.connect(path).execute(last).fetchone()
    commands = [["status"], ["show", item], ["show", formula]]
    for view in ("explanation_scores", "claim_scores", "token_scores"):
        commands.append(["sql", f"SELECT * FROM {view} WHERE item_id = '{item}'"])
    for command in commands:
        times = [run([*WHYSCORE, *command, "--db", path], every=0.005).seconds for _ in range(5)]
        print(f"{spread(times, '.2f')} s: {' '.join(command)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir()
    full, tenth = options.folder / "full.db", options.folder / "tenth.json"
    files = sorted(options.predictions.iterdir())
    rows = [row for path in files for row in json.loads(path.read_bytes())["results"]]
    tenth.write_text(json.dumps(rows[: len(rows) // 10]))
    inputs = Counter((row["target"], row["prediction"], row["answer"]) for row in rows)
    needed = sum(1 + 4 * said(*asked).count("### Reason") for asked in {key[:2] for key in inputs})

    with spawn(latency=0.2) as server:
        small = run(score(tenth, tenth.with_suffix(".db"), server.url, "--quiet"), every=0.5)
        print(f"A tenth of the set: peak {small.megabytes:.0f} MB", flush=True)
        server.reset()
        command = score(options.predictions, full, server.url, "--quiet")
        legs = [run_leg(command, server, share * needed) for share in (*KILLS, math.inf)]
        twice = server.stats()["served"] - needed

    minutes = sum(leg.usage.seconds for leg in legs) / 60
    print(f"{needed:,} calls in {minutes:.1f} min; {twice:,} paid twice in {len(KILLS)} kills")
    print(f"Peak memory: {max(leg.usage.megabytes for leg in legs):.0f} MB")
    print(f"CPU a call in the first tenth: {legs[0].cpu_ms(below=needed / 10):.2f} ms")
    print(f"CPU a call in the last tenth: {legs[-1].cpu_ms():.2f} ms")
    print(f"Database: {full.stat().st_size / needed:,.0f} bytes a call")
    time_commands(full)
    print(f"Wrong or missing items: {wrong_items(full, inputs)} of {inputs.total():,}")


if __name__ == "__main__":
    main()
