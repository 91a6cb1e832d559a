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

    def extend(self, logits: Tensor) -> int:
        """Choose the next token."""
        if not logits.max().isfinite():
            raise Failed("no usable answer", "The model's logits are not finite numbers.")
        token = self._sample(logits)
        self.tokens.append(token)
        if self.request.top_logprobs is not None:
            self._listed.append(self._describe(token, logits, self.request.top_logprobs))
        if token in self._end_tokens:
            self.finish_reason = "stop"
            return token
        self._text = (self.request.prefill or "") + self._decode(self.tokens[self.prompt_length :])
        if self.request.first_paragraph and (
            end := statement_end(self._text, self.request.about or self.request.prompt)
        ):
            self._text, self.finish_reason = self._text[:end], "stop"
        elif self._listed and any(character.isalnum() for character in self._listed[-1].text):
            self.finish_reason = "stop"  # Only the first word's logprobs are read.
        elif len(self.tokens) >= self.limit:
            self.finish_reason = "length"
        return token

    def guess(self, count: int) -> list[int]:
        """Guess the next tokens, to check them in one pass, by copying from earlier in the text.

        It pays because a negation repeats much of its rule.
        """
        count = min(count, self.limit - len(self.tokens) - 1)
        if count <= 0 or self.request.top_logprobs is not None:
            return []
        tokens, longest, after = self.tokens, 0, 0
        for end in range(len(tokens) - 1, 0, -1):
            match = 0
            while match < min(end, 4) and tokens[end - 1 - match] == tokens[-1 - match]:
                match += 1
            if match > longest:
                longest, after = match, end
        # The longer the match, the further it is trusted.
        return tokens[after : after + min(count, (0, 1, 3, 5, 8)[longest])]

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
