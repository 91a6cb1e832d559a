"""How well the embedded model maps the rules of mapping_rules.csv to conditions.

    python benchmarks/mapping.py held_out --cache answers.jsonl

The rules are model-written and model-labelled. Prompts may be tuned only on the half `tuning`.
mapping_further_rules.csv, for --rules, has more rules and near misses, all of them tuned on.
A mapping is right if its condition, holds and direction all are.
"""

import argparse
import asyncio
import csv
import json
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from statsmodels.stats.proportion import proportion_confint

from whyscore.method.calls import Reply, Token
from whyscore.properties.named import ready
from whyscore.providers.embedded.checkpoint import provider_name
from whyscore.providers.embedded.provider import EmbeddedProvider
from whyscore.studies.evidence.entries import Statement
from whyscore.studies.evidence.task import MAPPING


class Model:
    """The task's `ask`, with each answer kept in a file so that a run can be resumed."""

    def __init__(self, name: str, cache: Path | None) -> None:
        self.provider = EmbeddedProvider(name, provider_name(name), _say)
        self.name, self.cache, self.calls = name, cache, 0
        lines = cache.read_text().splitlines() if cache and cache.exists() else []
        self.answers = {tuple(key): top for *key, top in map(json.loads, lines)}

    async def ask(self, request, read):
        self.calls += 1
        if (key := (self.name, request.system, request.prompt)) not in self.answers:
            reply, _ = await self.provider.send(request, 0)
            self.answers[key] = reply.tokens[0].top if reply.tokens else reply.text
            if self.cache:
                with self.cache.open("a") as file:
                    print(json.dumps([*key, self.answers[key]]), file=file)
        answer = self.answers[key]
        return (
            Reply(answer) if isinstance(answer, str) else Reply("", tokens=[Token("", 0, answer)])
        )


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _share(count: int, total: int) -> str:
    if not total:
        return "none"
    low, high = proportion_confint(count, total, method="wilson")
    return f"{count} of {total}, {count / total:.1%} (95% interval {low:.0%} to {high:.0%})"


async def measure(rows: list[dict[str, str]], model: Model) -> None:
    rows = sorted(rows, key=lambda row: row["condition"])  # so that prompts share their start
    given = (Statement(row["rule"], ready()[1], True, "", choices=[]) for row in rows)
    steps = SimpleNamespace(ask=model.ask)
    results = await asyncio.gather(*(MAPPING.work(each, steps) for each in given))
    tally: Counter[str] = Counter()
    for row, result in zip(rows, results, strict=True):
        fits, mapped = bool(row["condition"]), not result.reason
        right = mapped and (
            (result.condition, str(int(result.holds)), result.direction)
            == (row["condition"], row["holds"], row["direction"])
        )
        tally.update(fits=fits, mapped=mapped, right=right)
        if not right and (fits or mapped):
            print("Wrong:" if mapped else "Missed:", row["rule"], result)
    print("Precision:", _share(tally["right"], tally["mapped"]))
    print("Coverage (mapped rightly, of those that fit):", _share(tally["right"], tally["fits"]))
    print(f"Calls: {model.calls / len(rows):.1f} a rule")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", help="tuning or held_out")
    parser.add_argument("--rules", type=Path, default=Path(__file__).with_name("mapping_rules.csv"))
    parser.add_argument("--model", default="local")
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    with given.rules.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["half"] == given.half]
    if not rows:
        parser.error(f"no rule is in the half {given.half}")
    model = Model(given.model, given.cache)
    try:
        await measure(rows, model)
    finally:
        await model.provider.aclose()


if __name__ == "__main__":
    asyncio.run(main())
