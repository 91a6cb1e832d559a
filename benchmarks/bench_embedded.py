"""The embedded model against transformers' `generate`, one call at a time, in bfloat16.

    python benchmarks/bench_embedded.py ../shared/data/method/recorded_gpt4o.json

Both answer the post's 36 calls: 9 rules, 9 negations and 18 checks. To do the same work, both
decode greedily, and stop after a first paragraph or a verdict. Loading is not timed.
The checks are also compared with one-at-a-time float32, which needs 13 GB for the default model.
"""

import argparse
import asyncio
import gc
import json
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, StoppingCriteriaList

from whyscore.method.calls import Reply, Request, Token
from whyscore.method.recipe import load_recipe
from whyscore.method.replies.beliefs import read_belief
from whyscore.method.replies.statements import statement_end
from whyscore.providers.embedded import EmbeddedProvider, full_name, provider_name
from whyscore.providers.embedded.prompts import Prompter

RECIPE = load_recipe("post")


def workload(path: Path) -> list[Request]:
    claims = json.loads(path.read_bytes())
    writing = [
        Request(step, prompt.replace("{}", claim[text]), None, 0.0, 256, first_paragraph=True)
        for step, prompt, text in (
            ("extract", RECIPE.extract.prompt, "claim"),
            ("negate", RECIPE.negate.prompt, "rule"),
        )
        for claim in claims
    ]
    statements = [claim[name] for claim in claims for name in ("rule", "negation")]
    return writing + [
        Request("check", text, RECIPE.check.system, 0.0, 16, 5) for text in statements
    ]


def one_at_a_time(
    name: str, dtype: torch.dtype, requests: list[Request]
) -> tuple[float, list[Reply]]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model, prompter = AutoModelForCausalLM.from_pretrained(name, dtype=dtype), Prompter(tokenizer)

    def answer(request: Request) -> Reply:
        prompt = torch.tensor([prompter.encode(request)])

        def is_done(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            text = prompter.decode(tokens[0, prompt.shape[1] :].tolist())
            ended = (
                statement_end(text, request.prompt)
                if request.first_paragraph
                else any(map(str.isalnum, text))
            )
            return torch.tensor([bool(ended)])

        output = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=request.max_tokens,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
            stopping_criteria=StoppingCriteriaList([is_done]),
        )
        written = output.sequences[0, prompt.shape[1] :].tolist()
        tokens = []
        for token, logits in (
            zip(written, output.logits, strict=True) if request.top_logprobs else ()
        ):
            values, ids = logits[0].double().log_softmax(-1).topk(5)
            top = [
                (prompter.decode([i]), v)
                for i, v in zip(ids.tolist(), values.tolist(), strict=True)
            ]
            tokens.append(Token(prompter.decode([token]), 0.0, top))
        return Reply(prompter.decode(written), tokens=tokens, output_tokens=len(written))

    answer(Request("check", "Warm up.", max_tokens=2))
    started = time.perf_counter()
    replies = [answer(request) for request in requests]
    return time.perf_counter() - started, replies


async def embedded(model: str, requests: list[Request]) -> tuple[float, list[Reply]]:
    provider = EmbeddedProvider(model, provider_name(model), print)
    try:
        await provider.send(Request("check", "Warm up.", max_tokens=2), 0)
        started = time.perf_counter()
        answers = await asyncio.gather(*(provider.send(request, 0) for request in requests))
        return time.perf_counter() - started, [reply for reply, _ in answers]
    finally:
        await provider.aclose()


def beliefs(replies: list[Reply]) -> list[float]:
    return [read_belief(reply, RECIPE.check.labels).p for reply in replies if reply.tokens]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--model", default="local")
    options = parser.parse_args()
    model, requests = full_name(options.model), workload(options.recorded)
    name = model.removeprefix("local:")

    results = {"whyscore": asyncio.run(embedded(model, requests))}
    gc.collect()
    results["baseline"] = one_at_a_time(name, torch.bfloat16, requests)
    gc.collect()
    exact = beliefs(one_at_a_time(name, torch.float32, [r for r in requests if r.top_logprobs])[1])
    for label, (seconds, replies) in results.items():
        worst = max(abs(a - b) for a, b in zip(beliefs(replies), exact, strict=True))
        tokens = sum(reply.output_tokens for reply in replies)
        print(f"{label:<9}{seconds:7.1f} s, {tokens} tokens written, {worst:.4f} off float32")
    print(f"{results['baseline'][0] / results['whyscore'][0]:.2f} times the baseline's speed")


if __name__ == "__main__":
    main()
