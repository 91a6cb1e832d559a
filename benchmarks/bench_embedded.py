"""The embedded model against other ways to run the same weights.

    python scripts/make_gguf.py q8.gguf HuggingFaceTB/SmolLM3-3B
    PYTHONPATH=tests python benchmarks/bench_embedded.py --gguf q8.gguf

The calls are the first ones of each step in the recorded study, which scripts/study unpacks.
Decoding is greedy, and loading is not timed. Checks are compared with a plain float32 pass, which
needs 13 GB for the default model.

For a processor with AVX2 alone, give --llama-server one that was built for that, and set
ATEN_CPU_CAPABILITY=avx2, and ONEDNN_MAX_CPU_ISA, MKL_ENABLE_INSTRUCTIONS and
FBGEMM_ENABLE_INSTRUCTIONS to AVX2.
"""

import argparse
import gc
import math
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import embedded_peers
import whyscore
from embedded_peers import Job, Listed, Peer
from whyscore.method.calls import Reply, Request, Token
from whyscore.method.replies.beliefs import read_belief
from whyscore.providers.embedded import full_name, provider_name
from whyscore.providers.embedded.batching import Batcher
from whyscore.providers.embedded.loading import load
from whyscore.providers.embedded.prompts import Prompter

STUDY = Path(__file__).parents[1] / "output" / "study.db"
# The calls of three explanations with three claims each.
WRITING = {"explain": 3, "extract": 9, "negate": 9}
CHECKS = {"check": 18}
LABELS = ("True", "False")
BATCHING = {"continuous": embedded_peers.continuous, "padded": embedded_peers.padded}


@dataclass
class Result:
    writing_seconds: float
    check_seconds: float
    tokens: list[int]  # the length of each reply that was written
    checks: list[Listed]

    @property
    def seconds(self) -> float:
        return self.writing_seconds + self.check_seconds


def requests_of(study: Path, counts: dict[str, int]) -> list[Request]:
    query = "SELECT system_prompt, prompt FROM call_log WHERE step = '{}' ORDER BY call_id LIMIT {}"
    return [
        Request(step, prompt, system or None, 0.0, 1, embedded_peers.LISTED, "Answer:")
        if step == "check"
        else Request(step, prompt, system or None, 0.0, 256, first_paragraph=step != "explain")
        for step, count in counts.items()
        for system, prompt in whyscore.sql(query.format(step, count), db=study).fillna("").values
    ]


def run_ours(loaded: Batcher, writing: list[Request], checks: list[Request]) -> Result:
    def answer(requests: list[Request]) -> tuple[float, list[Reply]]:
        batcher = replace(loaded)  # with nothing left over from earlier calls
        results: list[Future[Reply]] = [Future() for _ in requests]
        started = time.perf_counter()
        for request, result in zip(requests, results, strict=True):
            batcher.add(request, b"", result)
        while batcher.busy:
            batcher.step()
        return time.perf_counter() - started, [result.result() for result in results]

    answer([Request("check", "Warm up.", max_tokens=2)])
    (first, written), (second, checked) = answer(writing), answer(checks)
    lengths = [reply.output_tokens for reply in written]
    return Result(first, second, lengths, [reply.tokens[0].top for reply in checked])


def run_peer(peer: Peer, writing: list[Job], checks: list[Job]) -> Result:
    peer([Job("check", checks[0].prompt[:8], 2)])
    started = time.perf_counter()
    peer(writing)
    middle = time.perf_counter()
    listed = peer(checks)
    lengths = [job.tokens for job in writing]
    return Result(middle - started, time.perf_counter() - middle, lengths, listed)


def distance(listed: Listed, exact: Listed) -> float:
    """Between the beliefs, or between the probabilities of the token where only one is listed."""
    if len(listed) == 1:
        ((token, logprob),) = listed
        return abs(math.exp(logprob) - math.exp(dict(exact)[token]))
    a, b = (Reply(top[0][0], tokens=[Token(*top[0], top)]) for top in (listed, exact))
    return abs(read_belief(a, LABELS).p - read_belief(b, LABELS).p)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, default=STUDY)
    parser.add_argument("--model", default="local")
    parser.add_argument("--gguf", type=Path, nargs="*", default=[], help="files for llama.cpp")
    parser.add_argument("--llama-server", default="llama-server")
    parser.add_argument("--transformers", nargs="*", choices=BATCHING, default=list(BATCHING))
    options = parser.parse_args()
    model = full_name(options.model)
    name, provider = model.removeprefix("local:"), provider_name(model)
    writing, checks = requests_of(options.study, WRITING), requests_of(options.study, CHECKS)
    prompter = Prompter(AutoTokenizer.from_pretrained(name))

    def ours() -> Result:
        gc.collect()
        return run_ours(load(model, provider, lambda _: None, lambda: None), writing, checks)

    def plain(dtype: str) -> torch.nn.Module:
        gc.collect()
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype)

    def jobs(requests: list[Request], lengths: Iterable[int]) -> list[Job]:
        pairs = zip(requests, lengths, strict=False)
        return [Job(r.step, prompter.encode(r), n, prompter.decode) for r, n in pairs]

    def show(label: str, result: Result) -> None:
        distances = list(map(distance, result.checks, exact))
        print(
            f"{label:<36}{result.writing_seconds:7.1f} s{result.check_seconds:7.1f} s"
            f"{sum(result.tokens):8}{result.seconds / first.seconds:7.2f}"
            f"{max(distances):13.4f}{sum(distances) / len(distances):9.4f}",
            flush=True,
        )

    exact = embedded_peers.one_pass(plain("float32"))(jobs(checks, repeat(1)))
    print(f"{'':<38}writing   checks  tokens  ratio  off float32  on average")
    dtype = provider.rpartition(":")[2]
    show(f"whyscore, {dtype}", first := ours())
    work = jobs(writing, first.tokens), jobs(checks, repeat(1))
    for weights in options.gguf:
        with embedded_peers.llama_cpp(options.llama_server, weights, len(writing)) as peer:
            show(f"llama.cpp, {weights.name}", run_peer(peer, *work))
    dtype = dtype.replace("int8", "float32")  # the faster type for transformers
    for way in options.transformers:
        show(f"transformers, {way}, {dtype}", run_peer(BATCHING[way](plain(dtype)), *work))


if __name__ == "__main__":
    with torch.inference_mode():
        main()
