"""The tensors of a `torch.save` file that also holds objects of packages which are not installed, or not trusted.

Every class and function that the pickle names gets an inert stand-in, torch's own too, so nothing is imported or run.
"""

import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Self

import torch
from torch import Tensor

_TYPES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _Inert(dict[Any, Any]):
    """Keeps the arguments and items that it is given, and ignores the rest."""

    arguments: tuple[Any, ...]
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    __init__ = __call__ = __setstate__ = append = extend = add = _ignore


class InertUnpickler(pickle.Unpickler):
    """Reads plain data as it is, and gives a stand-in for anything else."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> type:
        return type(name, (_Inert,), {})

    def persistent_load(self, reference: Any) -> str:
        _, kind, key, *_ = reference
        self.types[key] = _TYPES[kind.__name__]
        return key


def read_tensors(path: Path, section: str | None = None) -> dict[str, Tensor]:
    """Return the tensors, by name, in a saved dict or in one `section` of it. Both of torch's formats are read."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            top = archive.namelist()[0].partition("/")[0]
            reader = InertUnpickler(archive.open(f"{top}/data.pkl"))
            return _tensors(reader.load(), section, reader.types, lambda key: archive.read(f"{top}/data/{key}"))
    with path.open("rb") as file:
        for _ in ("magic number", "version", "system"):
            InertUnpickler(file).load()
        reader, data = InertUnpickler(file), {}
        saved = reader.load()
        for key in InertUnpickler(file).load():
            data[key] = file.read(int.from_bytes(file.read(8), "little") * reader.types[key].itemsize)
    return _tensors(saved, section, reader.types, data.__getitem__)


def _tensors(saved: Any, section: str | None, types: dict[str, Any], read: Callable[[str], bytes]) -> dict[str, Tensor]:
    tensors = {}
    for name, value in (saved[section] if section else saved).items():
        if type(value).__name__ == "_rebuild_tensor_v2":
            key, offset, shape, strides, *_ = value.arguments
            tensors[name] = torch.frombuffer(bytearray(read(key)), dtype=types[key]).as_strided(shape, strides, offset)
    if not tensors:
        raise ValueError("it holds no tensors")
    return tensors
