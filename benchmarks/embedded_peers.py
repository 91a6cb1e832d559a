"""Other ways to run the embedded model's weights, for bench_embedded.py.

Each gets the prompts as tokens, and is told how many tokens to write for each, so all do the same
work. Each gives the tokens that it lists for the first place of every reply.
"""

import json
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from more_itertools import map_reduce
from transformers import ContinuousBatchingConfig, GenerationConfig, StoppingCriteriaList

from services import free_port

LISTED = 5
# Token and logprob, likeliest first.
Listed = list[tuple[str, float]]


@dataclass
class Job:
    step: str
    prompt: list[int]
    tokens: int  # to write
    decode: Callable[[list[int]], str] = str


Peer = Callable[[list[Job]], list[Listed]]


def _top(job: Job, logits: torch.Tensor) -> Listed:
    values, tokens = logits.double().log_softmax(-1).topk(LISTED)
    return [(job.decode([t]), v) for t, v in zip(tokens.tolist(), values.tolist(), strict=True)]


def one_pass(model: Any) -> Peer:
    """Each prompt alone, with no cache and no padding. It writes nothing."""
    return lambda jobs: [
        _top(job, model(torch.tensor([job.prompt]), logits_to_keep=1).logits[0, -1]) for job in jobs
    ]


def padded(model: Any) -> Peer:
    """transformers' `generate`, with one padded batch for each step, so that lengths are alike."""

    def batch(jobs: list[Job]) -> list[Listed]:
        width, pad = max(len(job.prompt) for job in jobs), model.generation_config.eos_token_id
        mask = torch.tensor([[0] * (width - len(j.prompt)) + [1] * len(j.prompt) for j in jobs])
        ends = torch.tensor([width + job.tokens for job in jobs])
        output = model.generate(
            torch.tensor([[pad] * (width - len(job.prompt)) + job.prompt for job in jobs]),
            attention_mask=mask,
            max_new_tokens=max(job.tokens for job in jobs),
            do_sample=False,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
            stopping_criteria=StoppingCriteriaList([lambda ids, *_, **__: ids.shape[1] >= ends]),
        )
        return list(map(_top, jobs, output.logits[0]))

    def answer(jobs: list[Job]) -> list[Listed]:
        by_step = map_reduce(jobs, lambda job: job.step)
        return [listed for same in by_step.values() for listed in batch(same)]

    return answer


def continuous(model: Any) -> Peer:
    """transformers' continuous batching, which shares prefixes. It lists the chosen token alone."""

    def answer(jobs: list[Job]) -> list[Listed]:
        sizes = ContinuousBatchingConfig(
            page_size=16, num_blocks=1024, max_batch_tokens=256, return_logprobs=True
        )
        with model.continuous_batching_context_manager(
            generation_config=GenerationConfig(do_sample=False, eos_token_id=-1),
            continuous_batching_config=sizes,
            block=True,
        ) as manager:
            ids = [manager.add_request(job.prompt, max_new_tokens=job.tokens) for job in jobs]
            done = {result.request_id: result for result in (manager.get_result() for _ in ids)}
        return [
            [(job.decode(done[each].generated_tokens[:1]), done[each].logprobs[0])]
            for job, each in zip(jobs, ids, strict=True)
        ]

    return answer


@contextmanager
def llama_cpp(program: str, weights: Path, slots: int) -> Iterator[Peer]:
    """llama.cpp's server. A slot keeps its last prompt, and reuses the start that the next shares.

    So the steps with a long system prompt go in turn through one slot, and the others side by side.
    """
    port, threads = free_port(), torch.get_num_threads()
    flags = f"--host 127.0.0.1 --port {port} -np {slots} -c 16384 --kv-unified -t {threads}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def complete(job: Job, slot: int) -> Listed:
        body = {"prompt": job.prompt, "n_predict": job.tokens, "id_slot": slot}
        body |= {"temperature": 0, "ignore_eos": True, "n_probs": LISTED * (job.step == "check")}
        with direct.open(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode()) as reply:
            places = json.load(reply).get("completion_probabilities") or [{"top_logprobs": []}]
        return [(job.decode([each["id"]]), each["logprob"]) for each in places[0]["top_logprobs"]]

    def answer(jobs: list[Job]) -> list[Listed]:
        in_turn = [job for job in jobs if job.step in ("negate", "check")]
        lines = [[job] for job in jobs if job not in in_turn] + [in_turn]
        with ThreadPoolExecutor(len(lines)) as pool:
            done = pool.map(lambda n: [complete(job, n) for job in lines[n]], range(len(lines)))
            return [listed for line in done for listed in line]

    def is_ready() -> bool:
        with suppress(OSError):
            return bool(direct.open(f"http://127.0.0.1:{port}/health").status == 200)
        return False

    command = [program, "-m", weights, *flags.split(), "--cache-ram", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready():
                if server.poll() is not None:
                    raise SystemExit(f"{program} could not serve {weights}.")
                time.sleep(0.5)
            yield answer
        finally:
            server.terminate()
