"""Int8 layers for inference on a CPU, on ONNX Runtime's kernels for x86 and ARM.

Weights have a scale for each output, and inputs a scale for each row. The products are exact, so a row's result does
not depend on the other rows or on the number of threads.

A few features of a language model's states are far larger than the rest, which would then round to nothing. So its
layers are *rotated*: a Hadamard matrix mixes each block of inputs, and the weights undo that.
"""

import logging
import math
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mmsong.modeling.graph import Graph
from mmsong.modeling.threads import thread_count

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=nn.Module)

SMALLEST = 2**15
"""The fewest weights that a layer is quantised for. Below it, quantising the input costs more time than is saved."""
BLOCK = 32
"""How many inputs a rotation mixes."""

_WEIGHTS_A_THREAD, _MOST_THREADS = 2**18, 4
"""A lone layer has threads of its own, which must be worth waking and few in all."""
_ROWS_AT_ONCE = 2048
_STEP, _ZERO = np.float32(1 / 127), np.uint8(128)


class Int8Weight(NamedTuple):
    """A quantised matrix: integers (inputs, outputs), and each output's scale."""

    integers: np.ndarray
    scales: np.ndarray


@cache
def weight_limit() -> int:
    """Return the largest weight that this machine multiplies exactly, or 0 if its int8 kernel is missing or wrong.

    It is 127, but 64 on x86 without VNNI, where each pair of products is summed in 16 bits.
    """
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (70, 64))
    signs[0] = 1
    try:
        for limit in (127, 64):
            graph, weight = Graph(), Int8Weight((limit * signs.T).astype(np.int8), np.ones(len(signs), np.float32))
            run = graph.session([int8_product(graph, graph.input("x"), weight)]).run
            if all(np.allclose(run(None, {"x": x})[0], limit * x @ signs.T, atol=0.1) for x in (signs[:1], signs)):
                return limit
        cause = "its results are wrong"
    except Exception as error:  # ONNX Runtime's errors have no other base class.
        cause = str(error)
    logger.warning("ONNX Runtime's int8 kernel does not work here (%s), so writing is slower", cause)
    return 0


def has_int8() -> bool:
    """Tell whether int8 layers work on this machine."""
    return weight_limit() > 0


def quantize_weight(weight: Tensor, *, rotated: bool = False) -> Int8Weight:
    """Quantise a matrix (outputs, inputs) for this machine. Only a few thousand rows are in fp32 at a time."""
    integers, scales = torch.empty(weight.shape[::-1], dtype=torch.int8), torch.empty(len(weight))
    for start in range(0, len(weight), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        columns = weight.detach()[rows].float().T
        if rotated:
            rotation = torch.from_numpy(_rotation(len(columns)))
            columns = (rotation @ columns.unflatten(0, (-1, len(rotation)))).flatten(0, 1)
        scales[rows] = torch.maximum(columns.amax(0), -columns.amin(0)).clamp_(min=1e-30) / weight_limit()
        integers[:, rows] = (columns / scales[rows]).round_()
    return Int8Weight(integers.numpy(), scales.numpy())


def int8_product(graph: Graph, x: str, weight: Int8Weight, *, rotated: bool = False) -> str:
    """Add the nodes that quantise `x` and multiply it by a matrix. Return the name of the fp32 result."""
    if rotated:
        rotation = _rotation(len(weight.integers))
        blocks = graph.add("Reshape", x, np.array([-1, len(rotation)], np.int64))
        x = graph.add("Reshape", graph.add("MatMul", blocks, rotation), graph.add("Shape", x))
    # A row of zeros rounds to any bytes at all, which its scale of 0 then cancels.
    largest = graph.add("ReduceMax", graph.add("Abs", x), axes=[-1])
    rows = graph.add("QuantizeLinear", graph.add("Div", x, largest), _STEP, _ZERO)
    product = graph.add("com.microsoft.MatMulIntegerToFloat", rows, weight.integers, _STEP, weight.scales, _ZERO)
    return graph.add("Mul", product, largest)


class Int8Linear(nn.Module):
    """A linear layer with int8 weights and inputs. By default, its size and torch's setting give it its `threads`."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None = None, *, rotated: bool = False, threads: int | None = None
    ) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        graph = Graph()
        y = int8_product(graph, graph.input("x"), quantize_weight(weight, rotated=rotated), rotated=rotated)
        self._outputs = [y if bias is None else graph.add("Add", y, bias.detach().numpy())]
        threads = threads or min(thread_count(), _MOST_THREADS, max(1, weight.numel() // _WEIGHTS_A_THREAD))
        self._run = graph.session(self._outputs, threads).run

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._run(self._outputs, {"x": x.numpy(force=x.requires_grad)})[0])


def is_transposed(layer: nn.Module) -> bool:
    """Tell whether a layer is GPT-2's `Conv1D`, a linear one whose weight is (inputs, outputs)."""
    return type(layer).__name__ == "Conv1D"


def can_quantize(weight: Tensor) -> bool:
    """Tell whether a matrix is large enough for int8, and is in fp32 on a CPU where that works."""
    return weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= SMALLEST and has_int8()


def quantize_int8(module: Model, *, rotated: bool = False, threads: int | None = None) -> Model:
    """Swap the `Linear` and `Conv1D` layers within a module for int8 ones, in place, where they gain by it.

    The module is then for inference only, and cannot be saved, copied or moved. Merge any LoRA first.
    """
    layer: Any
    for parent in [x for x in module.modules() if list(x.children())]:  # Each old layer is freed once it is swapped.
        for name, layer in parent.named_children():
            if ((transposed := is_transposed(layer)) or isinstance(layer, nn.Linear)) and can_quantize(layer.weight):
                weight = layer.weight.T if transposed else layer.weight
                setattr(parent, name, Int8Linear(weight, layer.bias, rotated=rotated, threads=threads))
    return module


@cache
def _rotation(inputs: int) -> np.ndarray:
    """Return the Hadamard matrix, which is its own inverse, for the largest block that divides a layer's inputs."""
    signs: np.ndarray = np.ones((1, 1))
    while len(signs) < math.gcd(inputs, BLOCK):
        signs = np.block([[signs, signs], [signs, -signs]])
    return (signs / math.sqrt(len(signs))).astype(np.float32)
