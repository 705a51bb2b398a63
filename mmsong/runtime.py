"""Opens sessions of ONNX Runtime on the CPU, with its telemetry off. Nothing else in mmsong imports it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def session(
    model: bytes,
    threads: int = 1,
    weights: Mapping[str, np.ndarray] | None = None,
    *,
    as_written: bool = False,
    arena: bool = True,
    spin: bool = True,
) -> Any:
    """Load a serialised model, whose external tensors are `weights`. Its threads sleep between runs.

    A graph that is run `as_written` is not optimised, which loads sooner. An `arena` keeps the memory of its largest
    run, which is too much for each of many small sessions. Without `spin`, threads also sleep within a run.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # The official builds report to Microsoft from their import on.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For a program that has imported it already.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    options.enable_mem_pattern = False  # A pattern serves one shape of input, and ours vary.
    options.enable_cpu_mem_arena = arena
    if as_written:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if weights:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
