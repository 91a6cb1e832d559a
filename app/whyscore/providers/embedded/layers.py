"""Layers that keep weights in their stored precision, and pass float32 from one to the next."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from whyscore.providers.embedded.hardware import cpu_has_bfloat16
from whyscore.providers.embedded.rounding import RoundedLinear

# Logits that are computed again in float32. That halves the error in a belief.
_EXACT_LOGITS = 64
# Weights widened to float32 at a time on a processor. With few tokens, most of the work is to read
# them, so they should fit in each core's own cache. With many, large products are faster.
_SMALL_BLOCK, _LARGE_BLOCK = 2**17, 2**20
_FEW_TOKENS = 16


def _pack(weight: Tensor) -> Tensor:
    """Lay out a matrix for the processor, which saves a quarter of a call's time."""
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    return packed


def _multiply_packed(x: Tensor, matrix: Tensor) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, matrix, None, "none", [], "")
    return product


def can_pack() -> bool:
    """The two operators above are private to torch, so they are used only if they pass a trial."""
    x = torch.arange(12, dtype=torch.bfloat16).reshape(3, 4)
    try:
        return torch.equal(_multiply_packed(x[:2], _pack(x)), functional.linear(x[:2], x))
    except (AttributeError, RuntimeError, TypeError):
        return False


def _multiply_widened(x: Tensor, matrix: Tensor) -> Tensor:
    """Widening is exact, so float32 arithmetic needs no more memory than the checkpoint."""
    width = x.shape[-1]
    few = x.numel() <= _FEW_TOKENS * width
    size = _SMALL_BLOCK * torch.get_num_threads() if few else _LARGE_BLOCK
    blocks = matrix.split(max(1, size // width))  # type: ignore[no-untyped-call]
    wide = x.new_empty(blocks[0].shape)  # One for all blocks, as fresh memory is slow to touch.
    return torch.cat([functional.linear(x, wide[: len(b)].copy_(b)) for b in blocks], dim=-1)


class Linear(nn.Module):
    """Multiplies in `dtype`, and answers in float32."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.dtype = dtype
        on_cpu = device.type == "cpu"
        self.widens = on_cpu and not (dtype == torch.bfloat16 and cpu_has_bfloat16())
        self.packed = on_cpu and not self.widens and can_pack()
        self.bias = None if layer.bias is None else layer.bias.detach().to(device, torch.float32)
        weight = layer.weight.detach()
        self.matrix = _pack(weight) if self.packed else weight.to(device, copy=True)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype)
        if self.packed:
            y = _multiply_packed(x, self.matrix)
        elif self.widens:
            y = _multiply_widened(x.float(), self.matrix)
        else:
            y = functional.linear(x, self.matrix.to(self.dtype))
        result: Tensor = y.float()
        return result if self.bias is None else result + self.bias


def _converted(
    layer: nn.Linear, dtype: torch.dtype, device: torch.device, *, is_inner: bool = True
) -> Linear | RoundedLinear:
    return RoundedLinear(layer, is_inner) if dtype == torch.int8 else Linear(layer, dtype, device)


class Head(nn.Module):
    """The output layer. Its logits are rounded coarsely, so the largest are redone in float32."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.rough = _converted(layer, dtype, device, is_inner=False)
        self.vectors = layer.weight.detach()

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.rough(x)
        best = logits.topk(min(_EXACT_LOGITS, logits.shape[-1])).indices
        exact = (self.vectors[best].float() @ x.unsqueeze(-1)).squeeze(-1)
        if self.rough.bias is not None:
            exact += self.rough.bias[best]
        return logits.scatter_(-1, best, exact)


def convert(
    model: Any, dtype: torch.dtype, device: torch.device, check: Callable[[], None]
) -> None:
    """Move a model to the device, one layer at a time, so that it is never held twice."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    for layer in {id(layer.weight): layer for layer in (embedding, head)}.values():
        layer.weight.data = layer.weight.data.to(device, copy=True)
    embedding.register_forward_hook(lambda _module, _tokens, vectors: vectors.float())
    model.set_output_embeddings(Head(head, dtype, device))
    for name in [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)]:
        check()
        model.set_submodule(name, _converted(model.get_submodule(name), dtype, device))
    for parameter in model.parameters():
        if parameter is not embedding.weight:
            parameter.data = parameter.data.to(device, torch.float32, copy=True)
    model.to(device)
