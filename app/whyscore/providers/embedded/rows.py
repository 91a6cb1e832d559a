"""One request being answered: choosing its tokens, and knowing when it has ended."""

import random
from collections.abc import Callable, Collection

import torch
from torch import Tensor

from whyscore.method.calls import Failed, Reply, Request, Token
from whyscore.method.replies.statements import statement_end


class Generation:
    """The tokens of one request so far, and the sampling of the next."""

    def __init__(
        self,
        request: Request,
        seed: bytes,
        prompt: list[int],
        limit: int,
        end_tokens: Collection[int],
        decode: Callable[[list[int]], str],
    ) -> None:
        self.request = request
        self.tokens = list(prompt)
        self.prompt_length = len(prompt)
        self.limit = limit  # of prompt and reply together
        self.reused = 0  # tokens of the prompt that another row had already computed
        self.finish_reason: str | None = None
        self._end_tokens, self._decode = end_tokens, decode
        self._random = random.Random(seed)
        self._text = request.prefill or ""
        self._listed: list[Token] = []

    def extend(self, logits: Tensor) -> None:
        """Choose the next token."""
        if not logits.max().isfinite():
            raise Failed("no usable answer", "The model's logits are not finite numbers.")
        token = self._sample(logits)
        self.tokens.append(token)
        if self.request.top_logprobs is not None:
            self._listed.append(self._describe(token, logits, self.request.top_logprobs))
        if token in self._end_tokens:
            self.finish_reason = "stop"
            return
        self._text = (self.request.prefill or "") + self._decode(self.tokens[self.prompt_length :])
        if self.request.first_paragraph and (
            end := statement_end(self._text, self.request.about or self.request.prompt)
        ):
            self._text, self.finish_reason = self._text[:end], "stop"
        elif self._listed and any(character.isalnum() for character in self._listed[-1].text):
            self.finish_reason = "stop"  # Only the first word's logprobs are read.
        elif len(self.tokens) >= self.limit:
            self.finish_reason = "length"

    def reply(self, served_model: str) -> Reply:
        return Reply(
            text=self._text,
            finish_reason=self.finish_reason,
            tokens=self._listed or None,
            served_model=served_model,
            input_tokens=self.prompt_length,
            output_tokens=len(self.tokens) - self.prompt_length,
            cached_input_tokens=self.reused,
        )

    def _sample(self, logits: Tensor) -> int:
        if self.request.temperature == 0:
            return int(logits.argmax())
        # Likeliest first, so that rounding in the long tail seldom changes what a seed draws.
        weights = ((logits - logits.max()).double() / self.request.temperature).exp()
        point = self._random.random() * float(weights.sum())
        for count in (min(64, len(weights)), len(weights)):
            best, tokens = weights.topk(count)
            index = int(torch.searchsorted(best.cumsum(0), point))
            if index < count:
                return int(tokens[index])
        return int(tokens[0])

    def _describe(self, token: int, logits: Tensor, count: int) -> Token:
        logprobs = logits.double().log_softmax(-1)
        values, tokens = logprobs.topk(min(count, len(logprobs)))
        texts = [self._decode([listed]) for listed in tokens.tolist()]
        top = list(zip(texts, values.tolist(), strict=True))
        return Token(self._decode([token]), float(logprobs[token]), top)
