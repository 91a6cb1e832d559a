"""How well the embedded judge tells a reason from a remark.

    python benchmarks/bench_screen.py [tuning|test] [RECIPE]

The passages in passages.csv are model-written and model-labelled. The prompt was chosen on the
tuning set alone.
"""

import csv
import sys
from pathlib import Path

import anyio
from scipy.stats import binomtest

from whyscore.method.calls import Read, Reply, Request
from whyscore.method.chain import REMARK_BELOW
from whyscore.method.recipe import EMBEDDED_RECIPE, load_recipe
from whyscore.method.steps import Method, Steps
from whyscore.providers import embedded


async def screen_all(passages: list[str], recipe: str) -> dict[str, float]:
    model = embedded.full_name("local")
    provider = embedded.EmbeddedProvider(model, embedded.provider_name(model), print)
    beliefs = {}

    async def ask(request: Request, read: Read) -> Reply:
        return (await provider.send(request, 0))[0]

    async def screen(passage: str) -> None:
        beliefs[passage] = (await steps.check(passage, "screen")).p

    steps = Steps(Method(recipe=load_recipe(recipe), steered=("judge_model",)), ask)
    async with anyio.create_task_group() as group:
        for passage in passages:
            group.start_soon(screen, passage)
    await provider.aclose()
    return beliefs


def main(which: str = "test", recipe: str = EMBEDDED_RECIPE) -> None:
    with Path(__file__).with_name("passages.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["set"] == which]
    is_reason = {row["passage"]: row["is_reason"] == "1" for row in rows}
    beliefs = anyio.run(screen_all, list(is_reason), recipe)
    wrong = [text for text, p in beliefs.items() if (p >= REMARK_BELOW) != is_reason[text]]
    for text in wrong:
        print(f"{'lost' if is_reason[text] else 'kept'} at {beliefs[text]:.2f}: {text}")
    right = binomtest(len(rows) - len(wrong), len(rows))
    low, high = right.proportion_ci(method="wilson")
    print(f"{right.k} of {right.n} right ({low:.0%} to {high:.0%}).")
    print(f"{sum(map(is_reason.get, wrong))} of {sum(is_reason.values())} reasons lost.")


if __name__ == "__main__":
    main(*sys.argv[1:])
