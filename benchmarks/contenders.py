"""The method's four steps, written for each other tool as its documentation advises.

    python contenders.py NAME URL INPUT FOLDER CONCURRENCY

Each runs in its own environment, so this file imports nothing of whyscore's. The splitting is one
regular expression, and no results are written: both favour the contender.
"""

import asyncio
import json
import re
import sys
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

RECIPE = tomllib.loads(
    (Path(__file__).parents[1] / "app/whyscore/method/recipes/post.toml").read_text()
)
MODEL, UNLIMITED = "gpt-6-luna", 10**9


def messages(step: str, text: str) -> list[dict[str, str]]:
    system = [{"role": "system", "content": RECIPE[step]["system"]}] if step == "check" else []
    return [*system, {"role": "user", "content": RECIPE[step]["prompt"].replace("{}", text)}]


def options(step: str) -> dict[str, Any]:
    logprobs = {"logprobs": True, "top_logprobs": 5} if step == "check" else {}
    return {"temperature": 1, "max_completion_tokens": RECIPE[step]["max_tokens"], **logprobs}


async def chain(
    claims: list[str], concurrency: int, ask: Callable[[str, str], Awaitable[str]]
) -> None:
    waiting = iter(claims)

    async def work() -> None:
        for claim in waiting:
            rule = await ask("extract", claim)
            await ask("check", rule)
            await ask("check", await ask("negate", rule))

    await asyncio.gather(*(work() for _ in range(concurrency)))


async def bare_aiohttp(url: str, claims: list[str], folder: Path, concurrency: int) -> None:
    import aiohttp

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask(step: str, text: str) -> str:
            body = {"model": MODEL, "messages": messages(step, text), **options(step)}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                return (await reply.json())["choices"][0]["message"]["content"]

        await chain(claims, concurrency, ask)


async def plain_sdk(url: str, claims: list[str], folder: Path, concurrency: int) -> None:
    from openai import AsyncOpenAI

    async with AsyncOpenAI(base_url=url, api_key="none") as client:

        async def ask(step: str, text: str) -> str:
            reply = await client.chat.completions.create(
                model=MODEL, messages=messages(step, text), **options(step)
            )
            return reply.choices[0].message.content

        await chain(claims, concurrency, ask)


async def lm_deluge(url: str, claims: list[str], folder: Path, concurrency: int) -> None:
    from lm_deluge import Conversation, LLMClient
    from lm_deluge.cache import SqliteCache
    from lm_deluge.models import register_model

    register_model("bench", MODEL, url, "BENCH_KEY", supports_logprobs=True)
    cache = SqliteCache(str(folder / "cache.db"))

    async def ask_all(step: str, texts: list[str]) -> list[str]:
        client = LLMClient(
            "bench",
            max_requests_per_minute=UNLIMITED,
            max_tokens_per_minute=UNLIMITED,
            max_concurrent_requests=concurrency,
            cache=cache,
            temperature=1,
            max_new_tokens=RECIPE[step]["max_tokens"],
            **({"logprobs": True, "top_logprobs": 5} if step == "check" else {}),
        )
        start = (
            (lambda: Conversation().system(RECIPE[step]["system"]))
            if step == "check"
            else Conversation
        )
        prompts = [start().user(messages(step, text)[-1]["content"]) for text in texts]
        return [
            r.completion for r in await client.process_prompts_async(prompts, show_progress=False)
        ]

    rules = await ask_all("extract", claims)
    await ask_all("check", rules + await ask_all("negate", rules))


def curator(url: str, claims: list[str], folder: Path, concurrency: int) -> None:
    from bespokelabs import curator
    from datasets import Dataset

    def ask_all(step: str, texts: list[str]) -> list[str]:
        class Step(curator.LLM):
            return_completions_object = True  # for the logprobs

            def prompt(self, input: dict[str, str]) -> list[dict[str, str]]:
                return messages(input["step"], input["text"])

            def parse(self, input: dict[str, str], response: Any) -> dict[str, str]:
                return {"reply": response["choices"][0]["message"]["content"]}

        limits = {"max_requests_per_minute": UNLIMITED, "max_tokens_per_minute": UNLIMITED}
        server = {"base_url": url, "api_key": "none", "max_concurrent_requests": concurrency}
        llm = Step(
            MODEL, backend="openai", backend_params=server | limits, generation_params=options(step)
        )
        rows = Dataset.from_list([{"step": step, "text": text} for text in texts])
        return list(llm(rows, working_dir=str(folder)).dataset["reply"])

    rules = ask_all("extract", claims)
    ask_all("check", rules + ask_all("negate", rules))


if __name__ == "__main__":
    name, url, path, folder, concurrency = sys.argv[1:]
    texts = [json.loads(line)["explanation"] for line in Path(path).read_text().splitlines()]
    claims = [claim.strip() for text in texts for claim in re.split(r"### Reason.*\n", text)[1:]]
    contender = {
        "aiohttp": bare_aiohttp,
        "sdk": plain_sdk,
        "lm-deluge": lm_deluge,
        "curator": curator,
    }[name]
    if work := contender(url, claims, Path(folder), int(concurrency)):
        asyncio.run(work)
