"""How many of the embedded model's negations are valid, under the recipes `outcome` and `post`.

    python benchmarks/bench_negations.py RULES.txt

The file has one rule a line. A negation passes the clause check if an NLI model finds that the
rule's condition entails its condition, and that the two outcomes contradict each other.
"""

import sys
from pathlib import Path

import anyio
from transformers import pipeline

from whyscore.method.calls import Failed, Read, Reply, Request
from whyscore.method.clauses import clauses_of
from whyscore.method.negations import negation_form
from whyscore.method.recipe import load_recipe
from whyscore.method.steps import Method, Steps
from whyscore.providers import embedded

NLI = "cross-encoder/nli-deberta-v3-small"


async def negate_all(rules: list[str], recipes: list[str]) -> dict[tuple[str, str], str]:
    model = embedded.full_name("local")
    provider = embedded.EmbeddedProvider(model, embedded.provider_name(model), print)
    negations = {}

    async def ask(request: Request, read: Read) -> Reply:
        return (await provider.send(request, 0))[0]

    async def negate(recipe: str, rule: str) -> None:
        try:
            negation = await Steps(Method(recipe=load_recipe(recipe)), ask).negate(rule)
            negations[recipe, rule] = negation.text
        except Failed as failure:
            negations[recipe, rule] = ""
            print(f"{recipe}: {failure.reason}: {failure.detail}")

    for recipe in recipes:
        async with anyio.create_task_group() as group:
            for rule in rules:
                group.start_soon(negate, recipe, rule)
    await provider.aclose()
    return negations


def main() -> None:
    rules, recipes = Path(sys.argv[1]).read_text().splitlines(), sys.argv[2:] or ["outcome", "post"]
    negations = anyio.run(negate_all, rules, recipes)
    classify = pipeline("text-classification", NLI)

    def relation(first: str, second: str) -> str:
        return classify({"text": first, "text_pair": second})["label"]

    def passes(rule: str, negation: str) -> bool:
        a, b = clauses_of(rule), clauses_of(negation)
        return bool(a and b) and (
            relation(a.condition.partition(" ")[2], b.condition.partition(" ")[2]) == "entailment"
            and relation(a.outcome, b.outcome) == "contradiction"
        )

    for recipe in recipes:
        by_clause = by_form = 0
        for rule in rules:
            negation = negations[recipe, rule]
            valid, form = passes(rule, negation), negation_form(rule, negation)
            by_clause, by_form = by_clause + valid, by_form + (form == "same_condition")
            print(f"{recipe}\t{valid}\t{form}\n  {rule}\n  {negation}")
        print(f"{recipe}: {by_clause} of {len(rules)} by the clause check, {by_form} by form")


if __name__ == "__main__":
    main()
