"""Continuous batching: rows join and leave between passes, and share their prompts' prefixes."""

from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from torch import Tensor

from whyscore.method.calls import Failed, Reply, Request
from whyscore.providers.embedded.network import KVCache, Network, Piece
from whyscore.providers.embedded.prompts import Prompter
from whyscore.providers.embedded.rows import Generation

# Tokens in one pass. A longer prompt takes several, which bounds the working memory.
_PASS_TOKENS = {"cpu": 256, "mps": 512, "cuda": 2048}
# Up to here a pass waits on reading the weights, so guessed tokens ride almost free.
_FREE_TOKENS = 24
# How much of each step's latest prompt is kept for its next one.
_KEPT_TOKENS = 256


@dataclass
class _Job:
    row: Generation
    result: Future[Reply]


@dataclass
class Batcher:
    network: Network
    prompter: Prompter
    label: str
    end_tokens: Collection[int]
    context: int  # tokens that one row may hold
    capacity: int  # tokens that all rows together may hold, unless there is only one

    def __post_init__(self) -> None:
        self._waiting: deque[_Job] = deque()
        self._running: list[tuple[_Job, KVCache]] = []
        self._kept: dict[str, KVCache] = {}

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, request: Request, seed: bytes, result: Future[Reply]) -> None:
        try:
            prompt = self.prompter.encode(request)
        except (TypeError, UnicodeError) as error:
            return settle(result, Failed("bad request", f"The text is not valid Unicode: {error}"))
        if len(prompt) >= self.context:
            detail = f"The prompt has {len(prompt):,} tokens, and {self.context:,} fit."
            return settle(result, Failed("context too long", detail))
        limit = min(len(prompt) + request.max_tokens, self.context)
        row = Generation(request, seed, prompt, limit, self.end_tokens, self.prompter.decode)
        self._waiting.append(_Job(row, result))

    def step(self) -> None:
        """One pass through the model, and the replies that it completes."""
        self._running = [(job, memory) for job, memory in self._running if not job.result.done()]
        plan = list(self._plan())
        if plan:
            logits = self.network.forward([piece for _, piece in plan])
            for (job, piece), predictions in zip(plan, logits, strict=True):
                try:
                    self._advance(job, piece, predictions)
                except Failed as failure:
                    settle(job.result, failure)

    def _plan(self) -> Iterator[tuple[_Job, Piece]]:
        """The next token of every row that is writing, then as much of the prompts as fits."""
        room = _PASS_TOKENS[self.network.device.type]
        reading = [
            pair for pair in self._running if len(pair[1].tokens) < pair[0].row.prompt_length
        ]
        writing = [
            pair for pair in self._running if len(pair[1].tokens) >= pair[0].row.prompt_length
        ]
        spare = max(_FREE_TOKENS - len(writing), 0)
        for job, memory in writing:
            guess = job.row.guess(spare)
            spare -= len(guess)
            room -= 1 + len(guess)
            tokens = [job.row.tokens[-1], *guess]
            yield job, Piece(memory, len(memory.tokens), tokens, logits=len(tokens))
        while room > 0:
            if reading:
                (job, memory), donor = reading.pop(0), None
            elif admitted := self._admit():
                job, memory, donor = admitted
            else:
                return
            start = len(memory.tokens)
            tokens = job.row.tokens[start : start + room]
            memory.tokens += tokens
            room -= len(tokens)
            last = len(memory.tokens) == job.row.prompt_length
            yield job, Piece(memory, start, tokens, logits=int(last), donor=donor)

    def _admit(self) -> tuple[_Job, KVCache, KVCache | None] | None:
        """Start the next row, from the longest prefix that another has computed."""
        while self._waiting and self._waiting[0].result.done():
            self._waiting.popleft()
        if not self._waiting:
            return None
        row = self._waiting[0].row
        held = sum(job.row.limit for job, _ in self._running)
        if held and held + row.limit > self.capacity:
            return None
        donor = None
        for other in [*self._kept.values(), *(memory for _, memory in self._running)]:
            # The last token is always computed, for its logits.
            if (shared := _shared_length(other.tokens, row.tokens[:-1])) > row.reused:
                donor, row.reused = other, shared
        job, memory = self._waiting.popleft(), self.network.memory(row.limit)
        memory.tokens = row.tokens[: row.reused]
        self._running.append((job, memory))
        return job, memory, donor

    def _advance(self, job: _Job, piece: Piece, predictions: Tensor) -> None:
        """Sample as if nothing was guessed: a prediction counts while the guesses hold."""
        if not piece.logits:
            return
        row, memory = job.row, piece.memory
        guesses = piece.tokens[len(piece.tokens) - piece.logits + 1 :]
        for logits, guess in zip(predictions, [*guesses, None], strict=True):
            if row.extend(logits) != guess or row.finish_reason:
                break
        memory.tokens = row.tokens[:-1]
        if row.finish_reason:
            kept = min(row.prompt_length, _KEPT_TOKENS)
            states = memory.states[..., :kept, :].clone()
            self._kept[row.request.step] = KVCache(states, row.tokens[:kept])
            settle(job.result, row.reply(self.label))


def settle(result: Future[Reply], outcome: Reply | Exception) -> None:
    """Answer a request, unless it was cancelled or given up meanwhile."""
    with suppress(InvalidStateError):
        if isinstance(outcome, Exception):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)


def _shared_length(a: list[int], b: list[int]) -> int:
    return sum(takewhile(bool, (x == y for x, y in zip(a, b, strict=False))))
