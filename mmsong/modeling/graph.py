"""Builds small ONNX graphs in memory, for ONNX Runtime to run.

The `onnx` package takes 0.4 s to import, a sixth of a whole `mmsong melody`, so the few messages of onnx.proto that a
graph needs are encoded here. Each `_field` has that file's number for it.
"""

import struct
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mmsong import runtime

Value = str | np.ndarray | np.generic
"""The name of an input or of a node's output, or a constant. An empty name leaves an optional input out."""

_IR_VERSION, _OPSETS = 8, {"": 17, "com.microsoft": 1}
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "float16": 10}
_LARGEST_INLINE = 2**15
"""In bytes. A larger constant is handed over as an array, which saves two copies of it."""


class Graph:
    """A graph under construction. Operators have ONNX's names, or `com.microsoft.NAME` for ONNX Runtime's own."""

    def __init__(self) -> None:
        self._fields, self._names = [_field(2, "mmsong")], map("v{}".format, count())
        self._weights: dict[str, np.ndarray] = {}

    def input(self, name: str, dtype: DTypeLike = np.float32) -> str:
        """Declare an input of any shape, and return its name."""
        self._fields.append(_field(11, _declared(name, dtype)))
        return name

    def add(self, operator: str, *inputs: Value, also: Sequence[str] = (), **attributes: float | list[int]) -> str:
        """Add a node, and return the name of its first output. `also` names its other outputs."""
        (domain, _, kind), output = operator.rpartition("."), next(self._names)
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        node = _field(1, *names) + _field(2, output, *also) + _field(4, kind) + _field(7, domain)
        self._fields.append(_field(1, node + _field(5, *map(_attribute, attributes, attributes.values()))))
        return output

    def cast(self, x: str, dtype: DTypeLike) -> str:
        """Add a node that converts `x` to a type, and return the name of the result."""
        return self.add("Cast", x, to=_TYPES[np.dtype(dtype).name])

    def output(self, name: str, dtype: DTypeLike) -> str:
        """Declare an output of any shape, besides those that a session is given, and return its name."""
        self._fields.append(_field(12, _declared(name, dtype)))
        return name

    def to_bytes(self, outputs: Sequence[str]) -> bytes:
        """Serialise the model, with these fp32 outputs first and without its large constants."""
        graph = _field(12, *(_declared(name, np.float32) for name in outputs)) + b"".join(self._fields)
        opsets = (_field(1, domain) + _field(2, version) for domain, version in _OPSETS.items())
        return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, *opsets)

    def session(self, outputs: Sequence[str], threads: int = 1, *, arena: bool = False, spin: bool = True) -> Any:
        """Load the graph into ONNX Runtime, which copies its constants. See `runtime.session`."""
        return runtime.session(self.to_bytes(outputs), threads, self._weights, as_written=True, arena=arena, spin=spin)

    def _constant(self, array: np.ndarray) -> str:
        name = next(self._names)
        if array.nbytes > _LARGEST_INLINE:
            self._weights[name] = np.ascontiguousarray(array)
            data = _field(13, _field(1, "location") + _field(2, name)) + _field(14, 1)
        else:
            data = _field(9, array.tobytes())
        tensor = _field(1, *array.shape) + _field(2, _TYPES[array.dtype.name]) + _field(8, name) + data
        self._fields.append(_field(5, tensor))
        return name


def bind(method: Callable[..., None], name: str, array: np.ndarray) -> None:
    """Give a binding's `bind_input` or `bind_output` the memory of a contiguous array, which must outlive its runs."""
    method(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)


def _declared(name: str, dtype: DTypeLike) -> bytes:
    """Encode a `ValueInfoProto`."""
    return _field(1, name) + _field(2, _field(1, _field(1, _TYPES[np.dtype(dtype).name])))


def _attribute(name: str, value: float | list[int]) -> bytes:
    """Encode an `AttributeProto` of integers, a float or an integer."""
    if isinstance(value, list):
        return _field(1, name) + _field(8, *value) + _field(20, 7)
    number, kind = (2, 1) if isinstance(value, float) else (3, 2)
    return _field(1, name) + _field(number, value) + _field(20, kind)


def _field(number: int, *values: float | str | bytes) -> bytes:
    """Encode a protobuf field, once for each value."""
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value % 2**64)
        elif isinstance(value, float):
            encoded += _varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
