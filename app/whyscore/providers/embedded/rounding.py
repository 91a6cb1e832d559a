"""A layer with 8-bit weights, for x86 processors that cannot multiply bfloat16.

Each row of a matrix has one scale, and so has each token, so that no request affects another.
A few of a token's numbers are far larger than the rest, which 8 bits would then lose. So both sides
are first turned by one rotation, which spreads those over their neighbours and keeps the product.
"""

import math
import warnings
from contextvars import ContextVar
from functools import cache

import torch
from torch import Tensor, nn

_TURNED_TOGETHER = 128
# Without VNNI, the processor adds two products in 16 bits. At 127 that overflows too often.
_LARGEST_WEIGHT = 120
_ROWS_AT_ONCE = 256  # when rounding a matrix, since fresh memory is slow to touch
# The tokens of this pass that lead to a belief. What rounding left of them is multiplied too.
FINE_TOKENS: ContextVar[list[int]] = ContextVar("fine tokens")


@cache
def _rotation(size: int) -> Tensor:
    """Give Hadamard's matrix, for a size that is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1, 1], [1, -1]]) / math.sqrt(2), _rotation(size // 2))


def _scaled(x: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Turn each row, and stretch it to reach `largest`. Gives also what undoes the stretch."""
    size = math.gcd(x.shape[-1], _TURNED_TOGETHER)
    x = (x.reshape(-1, size).float() @ _rotation(size)).view(x.shape)
    scale = x.abs().amax(-1, keepdim=True).clamp_min_(1e-20) / largest
    return x.div_(scale), scale


class RoundedLinear(nn.Module):
    """Multiplies in 8 bits with torch's FBGEMM, and answers in float32."""

    def __init__(self, layer: nn.Linear, is_inner: bool = False) -> None:
        super().__init__()
        self.is_inner = is_inner
        self.bias = None if layer.bias is None else layer.bias.detach().float()
        weight = layer.weight.detach()
        whole, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            turned, scales[rows] = _scaled(weight[rows], _LARGEST_WEIGHT)
            whole[rows] = turned.round_()
        torch.backends.quantized.engine = "fbgemm"
        zeros = torch.zeros(len(weight), dtype=torch.int64)
        with warnings.catch_warnings(action="ignore"):  # that torch means to drop these operators
            matrix = torch._make_per_channel_quantized_tensor(whole, scales[:, 0], zeros, 0)
            self.matrix = torch.ops.quantized.linear_prepack(matrix, None)

    def forward(self, x: Tensor) -> Tensor:
        x, scale = _scaled(x, 127)
        # The output layer is given the last tokens alone, and has its own way to be exact.
        fine = FINE_TOKENS.get([]) if self.is_inner else []
        rest = (x[..., fine, :] - x[..., fine, :].round()) * 254
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        both: Tensor = multiply(torch.cat([x.round_(), rest], -2), 1.0, 128, self.matrix)
        y, more = both[..., : x.shape[-2], :], both[..., x.shape[-2] :, :]
        y = y.index_add_(-2, torch.tensor(fine, dtype=torch.int64), more, alpha=1 / 254) * scale
        return y if self.bias is None else y + self.bias


def can_round() -> bool:
    """Only some builds of torch have the operators, so they are used only if they pass a trial."""
    layer, x = nn.Linear(4, 3, bias=False), torch.arange(8.0).reshape(2, 4)
    layer.weight.data = torch.arange(12.0).reshape(3, 4)
    try:
        return torch.allclose(RoundedLinear(layer)(x), layer(x), rtol=0.1)
    except (AttributeError, RuntimeError, TypeError):
        return False
