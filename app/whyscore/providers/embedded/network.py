"""The forward pass: many rows' new tokens laid end to end, with no padding."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from whyscore.providers.embedded.layers import convert
from whyscore.providers.embedded.rounding import FINE_TOKENS

# Families that mix tokens only through plain attention. Each is tested against transformers.
FAMILIES = ("granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3")


@dataclass
class KVCache:
    """One row's keys and values: (layer, key or value, 1, head, position, dimension)."""

    states: Tensor
    tokens: list[int] = field(default_factory=list)  # those that it holds, or will after this pass
    is_scored: bool = False  # whether its logprobs are read


@dataclass
class Piece:
    """The tokens that one row adds in one pass."""

    cache: KVCache
    start: int
    tokens: list[int]
    predicts: bool  # whether the next token is wanted, which it is not within a prompt
    # Another row's cache, to copy the positions before `start` from. This pass may be filling it.
    donor: KVCache | None = None


class Network:
    """A transformers model that runs with whyscore's own attention and key-value caches."""

    def __init__(
        self, model: Any, dtype: torch.dtype, device: torch.device, check: Callable[[], None]
    ) -> None:
        convert(model, dtype, device, check)
        model.set_attn_implementation("whyscore")
        self.device = device
        self._model, self._check = model, check
        self._dtype = dtype if dtype.is_floating_point else torch.float32  # of keys and values
        config = model.config
        self._layers, self._heads = config.num_hidden_layers, config.num_key_value_heads
        self._width = model.model.layers[0].self_attn.head_dim
        self.bytes_per_token = 2 * self._layers * self._heads * self._width * self._dtype.itemsize

    def memory(self, tokens: int) -> KVCache:
        shape = (self._layers, 2, 1, self._heads, tokens, self._width)
        return KVCache(torch.empty(shape, dtype=self._dtype, device=self.device))

    def forward(self, pieces: list[Piece]) -> Tensor:
        """Give a row of float32 logits for each piece that predicts."""
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        fine: list[int] = []
        for piece in pieces:
            fine += range(len(tokens), len(tokens) + len(piece.tokens) * piece.cache.is_scored)
            tokens += piece.tokens
            positions += range(piece.start, piece.start + len(piece.tokens))
            if piece.predicts:
                wanted.append(len(tokens) - 1)
        FINE_TOKENS.set(fine)
        logits: Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self.device),
            position_ids=torch.tensor([positions], device=self.device),
            logits_to_keep=torch.tensor(wanted or [0], device=self.device),
            use_cache=False,
            pieces=pieces,
            check=self._check,
        ).logits
        return logits[0, : len(wanted)].cpu()


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pieces: list[Piece],
    check: Callable[[], None],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Compute one layer's attention, in which each piece sees only its own row."""
    check()
    lengths = [len(piece.tokens) for piece in pieces]
    queries = query.split(lengths, dim=2)  # type: ignore[no-untyped-call]
    additions = torch.stack([key, value]).split(lengths, dim=3)  # type: ignore[no-untyped-call]
    outputs = []
    for piece, asking, added in zip(pieces, queries, additions, strict=True):
        start, end = piece.start, piece.start + len(piece.tokens)
        states = piece.cache.states[module.layer_idx]
        if piece.donor:
            states[..., :start, :] = piece.donor.states[module.layer_idx, ..., :start, :]
        states[..., start:end, :] = added
        first = max(0, start + 1 - sliding_window) if sliding_window else 0
        # Stored in bfloat16, but a processor attends several times as fast in float32.
        keys, values = states[..., first:end, :].float()
        seen = torch.ones(end - start, end - first, dtype=torch.bool, device=query.device)
        seen.tril_(start - first)
        if sliding_window:
            seen.triu_(start - first + 1 - sliding_window)
        outputs.append(
            scaled_dot_product_attention(asking, keys, values, seen, scale=scaling, enable_gqa=True)
        )
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register("whyscore", _attend)
