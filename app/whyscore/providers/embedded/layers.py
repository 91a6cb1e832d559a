"""Layers that keep weights in their stored precision, and pass float32 from one to the next."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from whyscore.providers.embedded.hardware import cpu_has_bfloat16

# Logits that are computed again in float32. The rest hold next to no probability.
_EXACT_LOGITS = 64
# Weights widened to float32 at a time on a processor: few enough to stay in its cache.
_BLOCK = 2**20


class Linear(nn.Module):
    """Multiplies in `dtype`, and answers in float32."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.dtype = dtype
        self.on_cpu = device.type == "cpu"
        self.packed = self.on_cpu and dtype == torch.bfloat16 and cpu_has_bfloat16()
        self.bias = None if layer.bias is None else layer.bias.detach().to(device, torch.float32)
        weight = layer.weight.detach()
        # Left to itself, oneDNN reorders the whole matrix at every call.
        self.matrix: Tensor = (
            torch.ops.mkldnn._reorder_linear_weight(weight, 16)
            if self.packed
            else weight.to(device, copy=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype)
        if self.packed:
            y = torch.ops.mkldnn._linear_pointwise(x, self.matrix, None, "none", [], "")
        elif self.on_cpu:
            # Widening is exact, so float32 arithmetic needs no more memory than the checkpoint.
            blocks = self.matrix.split(max(1, _BLOCK // x.shape[-1]))  # type: ignore[no-untyped-call]
            x = x.float()
            y = torch.cat([functional.linear(x, block.float()) for block in blocks], dim=-1)
        else:
            y = functional.linear(x, self.matrix.to(self.dtype))
        result: Tensor = y.float()
        return result if self.bias is None else result + self.bias


class Head(nn.Module):
    """The output layer. bfloat16 rounds logits coarsely, so the largest are redone in float32."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.rough = Linear(layer, dtype, device)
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
        model.set_submodule(name, Linear(model.get_submodule(name), dtype, device))
    for parameter in model.parameters():
        if parameter is not embedding.weight:
            parameter.data = parameter.data.to(device, torch.float32, copy=True)
    model.to(device)
