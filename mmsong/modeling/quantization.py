"""Smaller layers for inference on a CPU, where decoding waits on reading the weights."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

Model = TypeVar("Model", bound=nn.Module)

SMALLEST = 2**15
"""A layer with fewer weights gains less than rounding its input costs."""

_ZERO = 128


class Int8Linear(nn.Module):
    """An affine map in whole numbers, with a scale for each output and for each row of input.

    The products are exact, so a row's result does not depend on the other rows or on the number of threads.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        scales = _largest(weight) / 127
        whole = (weight / scales).round_().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)
        self.scales, self.zeros = scales[:, 0] / 127, torch.zeros(len(weight), dtype=torch.long)
        # Inputs are unsigned, as the fast kernels want, so this takes their zero point out again.
        self.offsets = -_ZERO * whole.sum(1, dtype=torch.int32) * self.scales
        self.middle = torch.full((self.in_features,), _ZERO + 0.5)
        self.bias = weight.new_zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, self.in_features)
        largest = _largest(rows)
        whole = torch.addcdiv(self.middle, rows, largest, value=127).int().byte()  # Two casts are quicker than one.
        y = torch.ops.onednn.qlinear_pointwise.default(
            whole, 1.0, 0, self.packed, self.scales, self.zeros, self.offsets, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, y, largest, out=y).view(*x.shape[:-1], self.out_features)


class HalfLinear(nn.Module):
    """An affine map with fp16 weights and fp32 sums, for a language model's head.

    A few features of GPT-2's last state are hundreds of times the rest, and int8 there adds 14% to its loss.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), bias)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self.packed)


def _largest(rows: Tensor) -> Tensor:
    """Each row's scale. A row of zeros rounds to any bytes at all, which its scale of 0 then cancels."""
    return rows.abs().amax(-1, keepdim=True)


def has_int8() -> bool:
    """Whether the CPU has VNNI. Without it, sums of int8 products overflow."""
    able = torch.cpu.get_capabilities()
    return bool(able.get("avx512_vnni") or able.get("avx_vnni"))


@torch.no_grad()
def quantize_int8(module: Model) -> Model:
    """Swap the large fp32 `Linear` and `Conv1D` layers within a module for int8 ones, in place; `lm_head` for fp16.

    The module is then for inference only, and cannot be saved, copied or moved. Merge any LoRA first. Nothing changes
    on another device, or on a CPU without `has_int8`.
    """
    for parent in list(module.modules()) if has_int8() else ():
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear | Conv1D):
                weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
                if weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= SMALLEST:
                    setattr(parent, name, (HalfLinear if name == "lm_head" else Int8Linear)(weight, layer.bias))
    return module
