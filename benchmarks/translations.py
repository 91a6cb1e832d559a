"""How many of a capable model's rules get tested, and how many of its false claims are caught.

    python benchmarks/translations.py ../shared/data

A test server replays translations.jsonl. Its replies are model-written, by models that were shown
whyscore's requests and nothing else. Requests that it lacks go to --missing, a file for each task.
"""

import argparse
import hashlib
import json
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import whyscore
from fake_openai import Answer, FakeOpenAI
from whyscore.studies.evidence.translating import PROMPTS

REPLIES = Path(__file__).with_name("translations.jsonl")
# By the first words of each.
TASKS = {PROMPTS[name][:40]: name for name in ("reading", "comparing")} | {
    text[:40]: f"{name} {n}"
    for name in ("rule", "claim")
    for n, text in enumerate(PROMPTS[name], 1)
}


class Replay:
    """A script for the test server."""

    def __init__(self, reasons):
        self.reasons, self.missing = reasons, defaultdict(dict)
        rows = map(json.loads, REPLIES.read_text().splitlines())
        self.replies = {(row["task"], row["key"]): row["reply"] for row in rows}

    def __call__(self, call):
        system = call.body["messages"][0]["content"]
        if task := next((name for words, name in TASKS.items() if words in system), None):
            key = hashlib.sha256(call.prompt.encode()).hexdigest()[:12]
            if (task, key) not in self.replies:
                self.missing[task, system][key] = call.prompt
            return Answer(json.dumps(self.replies.get((task, key), {})))
        if call.step == "extract":
            return Answer(next(r["rule"] for r in self.reasons if r["claim"] in call.prompt))
        if call.step == "negate":
            return Answer(next(r["negation"] for r in self.reasons if r["rule"] in call.prompt))
        return None

    def write_missing(self, folder):
        for (task, system), prompts in self.missing.items():
            messages = "".join(f"\n=== {key}\n{prompts[key]}\n" for key in sorted(prompts))
            folder.mkdir(exist_ok=True)
            (folder / f"{task}.txt".replace(" ", "_")).write_text(f"{system}\n{messages}")


def cases(data):
    lines = (data / "cases/structure_reasons.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def run_cases(data, server, reference, **settings):
    """Score the cases with their own rules, and test them. Gives the run and the script."""
    lines = (data / "descriptions/robocrys.jsonl").read_text().splitlines()
    described = {row["material_id"]: row for row in map(json.loads, lines)}
    rows = [
        {name: case[name] for name in ("id", "formula", "prediction", "explanation")}
        | {
            name: described[case["id"]][name]
            for name in ("description", "cif", "energy_above_hull")
        }
        for case in cases(data)
    ]
    server.script = replay = Replay([each for case in cases(data) for each in case["reasons"]])
    usual = {"run": "reasons", "model": "gpt-6-luna", "base_url": server.url}
    run = whyscore.score(rows, **usual | settings)
    with suppress(whyscore.StoppedError):  # if no reply is recorded yet
        run.evidence(reference=reference, yes=True, patience=1, retry_failed=True)
    return run, replay


def tally(data, run):
    """Count the claims by their label, and by what whyscore found."""
    labels = {
        (c["id"], n): r["premise"] for c in cases(data) for n, r in enumerate(c["reasons"], 1)
    }
    return Counter(
        (labels[row["item_id"], row["position"]], row["premise"])
        for row in run.rows("claim_evidence")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--db", default="translations.db")
    parser.add_argument("--missing", type=Path, default=Path("missing"))
    given = parser.parse_args()
    with FakeOpenAI() as server:
        run, replay = run_cases(
            given.data, server, given.data / "structures", db=given.db, provider="replay"
        )
    replay.write_missing(given.missing)
    print("Rules:", Counter(row["verdict"] or row["reason"] for row in run.rows("rule_evidence")))
    print("Claims, by label and finding:", sorted(tally(given.data, run).items(), key=str))


if __name__ == "__main__":
    main()
