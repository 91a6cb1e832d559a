"""Continuous batching: requests join and leave the batch between forward passes.

A row is one request in the batch. Rows whose prompts begin alike compute that part only once.
"""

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


@dataclass
class _Pending:
    """A row, and the future that receives its reply."""

    row: Generation
    result: Future[Reply]


@dataclass
class Batcher:
    """Chooses the tokens for each forward pass, and answers the requests that are finished."""

    network: Network
    prompter: Prompter
    label: str
    end_tokens: Collection[int]
    context: int  # tokens that one row may hold
    capacity: int  # tokens that all rows together may hold, unless there is only one

    def __post_init__(self) -> None:
        self._waiting: deque[_Pending] = deque()
        self._running: list[tuple[_Pending, KVCache]] = []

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
        self._waiting.append(_Pending(row, result))

    def step(self) -> int:
        """Make one pass through the model, deliver the finished replies, and count its tokens."""
        self._running = [
            (pending, cache) for pending, cache in self._running if not pending.result.done()
        ]
        plan = list(self._plan())
        if plan:
            predicting = [(pending, piece) for pending, piece in plan if piece.predicts]
            predictions = self.network.forward([piece for _, piece in plan])
            for (pending, piece), logits in zip(predicting, predictions, strict=True):
                try:
                    self._advance(pending, piece.cache, logits)
                except Failed as failure:
                    settle(pending.result, failure)
        return sum(len(piece.tokens) for _, piece in plan)

    def _plan(self) -> Iterator[tuple[_Pending, Piece]]:
        """Give the next token of every row that is writing, then as much of the prompts as fits."""
        room = _PASS_TOKENS[self.network.device.type]
        reading = [
            pair for pair in self._running if len(pair[1].tokens) < pair[0].row.prompt_length
        ]
        writing = [
            pair for pair in self._running if len(pair[1].tokens) >= pair[0].row.prompt_length
        ]
        for pending, cache in writing:
            room -= 1
            yield pending, Piece(cache, len(cache.tokens), pending.row.tokens[-1:], predicts=True)
        while room > 0:
            if reading:
                (pending, cache), donor = reading.pop(0), None
            elif admitted := self._admit():
                pending, cache, donor = admitted
            else:
                return
            start = len(cache.tokens)
            tokens = pending.row.tokens[start : start + room]
            cache.tokens += tokens
            room -= len(tokens)
            last = len(cache.tokens) == pending.row.prompt_length
            yield pending, Piece(cache, start, tokens, predicts=last, donor=donor)

    def _admit(self) -> tuple[_Pending, KVCache, KVCache | None] | None:
        """Start the next row, from the longest prefix that another has computed."""
        while self._waiting and self._waiting[0].result.done():
            self._waiting.popleft()
        if not self._waiting:
            return None
        row = self._waiting[0].row
        held = sum(pending.row.limit for pending, _ in self._running)
        if held and held + row.limit > self.capacity:
            return None
        donor = None
        for _, other in self._running:
            # The last token is always computed, for its logits.
            if (shared := _shared_length(other.tokens, row.tokens[:-1])) > row.reused:
                donor, row.reused = other, shared
        pending, cache = self._waiting.popleft(), self.network.memory(row.limit)
        cache.tokens = row.tokens[: row.reused]
        cache.is_scored = row.request.top_logprobs is not None
        self._running.append((pending, cache))
        return pending, cache, donor

    def _advance(self, pending: _Pending, cache: KVCache, logits: Tensor) -> None:
        row = pending.row
        row.extend(logits)
        cache.tokens = row.tokens[:-1]
        if row.finish_reason:
            settle(pending.result, row.reply(self.label))


def settle(result: Future[Reply], outcome: Reply | Exception) -> None:
    """Answer a request, unless it was cancelled or given up meanwhile."""
    with suppress(InvalidStateError):
        if isinstance(outcome, Exception):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)


def _shared_length(a: list[int], b: list[int]) -> int:
    return sum(takewhile(bool, (x == y for x, y in zip(a, b, strict=False))))
