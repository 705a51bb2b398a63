"""Quantised layers for inference on a CPU, where memory bandwidth limits decoding."""

from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Model = TypeVar("Model", bound=nn.Module)

SMALLEST = 2**15
"""The fewest weights that a layer is quantised for. Below it, quantising the input costs more time than is saved."""

_ZERO = 128


class Int8Linear(nn.Module):
    """A linear layer with int8 weights and inputs, with a scale for each output and for each row of input.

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
    """A linear layer with fp16 weights and fp32 sums, for a language model's head.

    A few features of GPT-2's last state are hundreds of times the rest, and int8 there adds 14% to its loss.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), bias)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self.packed)


def _largest(rows: Tensor) -> Tensor:
    """Return each row's scale. A row of zeros rounds to any bytes at all, which its scale of 0 then cancels."""
    return rows.abs().amax(-1, keepdim=True)


def has_int8() -> bool:
    """Tell whether torch has oneDNN, and the CPU has VNNI, without which sums of int8 products overflow."""
    able = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(able.get("avx512_vnni") or able.get("avx_vnni"))


def has_fp16() -> bool:
    """Tell whether torch's quantised engine is FBGEMM's, which has the fp16 kernel. Windows builds can lack it."""
    return "fbgemm" in torch.backends.quantized.supported_engines and torch.backends.quantized.engine in (
        "x86",
        "fbgemm",
    )


@torch.no_grad()
def quantize_int8(module: Model) -> Model:
    """Swap the large fp32 `Linear` and `Conv1D` layers within a module for int8 ones, in place; `lm_head` for fp16.

    The module is then for inference only, and cannot be saved, copied or moved. Merge any LoRA first. Nothing changes
    on another device or without `has_int8`, and `lm_head` stays in fp32 without `has_fp16`.
    """
    layer: Any
    for parent in list(module.modules()) if has_int8() else ():
        for name, layer in parent.named_children():
            transposed = type(layer).__name__ == "Conv1D"  # GPT-2's linear layer, named so as not to import it.
            if (transposed or isinstance(layer, nn.Linear)) and (name != "lm_head" or has_fp16()):
                weight = layer.weight.T if transposed else layer.weight
                if weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= SMALLEST:
                    setattr(parent, name, (HalfLinear if name == "lm_head" else Int8Linear)(weight, layer.bias))
    return module
