"""Evaluates a node twice, by the standard's reference code and in onnxruntime, and trusts only what they agree on."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import onnx

from mo.ir import SMALL, Array, ArrayTensor, Info, Node, dtypes
from mo.ir.model import NEWEST_TARGET
from mo.ops.fallback.isolation import NEWEST_OPSET, isolated

MOST_ELEMENTS = 1 << 15  # in any one tensor, since much of the reference loops over them in Python
_ROUNDING = {dtypes.DOUBLE: 1e-6, dtypes.FLOAT: 5e-5, dtypes.FLOAT16: 4e-3, dtypes.BFLOAT16: 3e-2}


class _NoKernelError(Exception):
    """onnxruntime cannot load the node, so the standard alone says what it means."""


def evaluate_by_reference(node: Node, *inputs: Array | None, most_elements: int = MOST_ELEMENTS) -> list[Array] | None:
    """The node's outputs, or None if they are in doubt or would take long to compute."""
    expected = node.op.infer(node)
    infos = ([expected] if isinstance(expected, Info) else list(expected))[: len(node.outputs)]
    shapes: list[Any] = [info.static_shape for info in infos]
    sizes = [math.prod(shape or ()) for shape in shapes] + [array.size for array in inputs if array is not None]
    if all(shape is not None and 0 in shape and info.dtype for shape, info in zip(shapes, infos, strict=True)):
        return [np.empty(shape, dtypes.to_numpy(info.dtype)) for shape, info in zip(shapes, infos, strict=True)]
    # Some of onnxruntime's kernels divide by the size of empty data, which would end this process.
    if max(sizes) > most_elements or (inputs and inputs[0] is not None and not inputs[0].size):
        return None
    # The reference gives most operators their newest meaning at every opset, so it gets the newest form.
    newest = _serialized(node, inputs, [node.opset] if node.op.domain else [NEWEST_OPSET, node.opset])
    if newest is None:
        return None
    runnable = _serialized(
        node, inputs, [node.opset] if node.op.domain else [min(node.opset, NEWEST_TARGET), NEWEST_TARGET]
    )
    results = (_remembered if max(sizes) <= SMALL else _agreed)(newest, runnable)
    if results is None or any(shape not in (None, x.shape) for shape, x in zip(shapes, results, strict=True)):
        return None
    return results


def _serialized(node: Node, inputs: Sequence[Array | None], opsets: list[int]) -> bytes | None:
    model = isolated(node, [Info() if x is None else Info.constant(ArrayTensor(x)) for x in inputs], opsets)
    return None if model is None else bytes(model.SerializeToString())


def _agreed(for_reference: bytes, for_onnxruntime: bytes | None) -> list[Array] | None:
    if (standard := _run_reference(for_reference)) is None:
        return None
    # onnxruntime cannot hand over the types that numpy lacks.
    exotic = [at for at, array in enumerate(standard) if dtypes.of(array.dtype) >= dtypes.BFLOAT16]
    try:
        actual = _run_onnxruntime(for_onnxruntime, exotic)
    except _NoKernelError:
        return standard
    return standard if actual is not None and all(map(_agree, standard, actual)) else None


_remembered = lru_cache(256)(_agreed)  # every inference of the graph asks for the small ones again


@cache
def _reference() -> Any:
    from onnx.reference import ReferenceEvaluator

    warnings.filterwarnings("ignore", module=r"onnx\.reference")  # about operands that only this module gives it
    return ReferenceEvaluator


@cache
def _onnxruntime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as the library loads
    return import_module("onnxruntime")


def _run_reference(serialized: bytes) -> list[Array] | None:
    model = onnx.ModelProto.FromString(serialized)
    try:
        with np.errstate(all="ignore"):
            results: Any = _reference()(model).run(None, {})
    except Exception:  # it reports what it lacks, and bad input, with errors of every class
        return None
    if len(results) != len(model.graph.output) or not all(isinstance(x, np.ndarray | np.generic) for x in results):
        return None
    return [np.asarray(x, object) if x.dtype.kind == "U" else np.asarray(x) for x in results]


def _run_onnxruntime(serialized: bytes | None, as_float: list[int]) -> list[Array] | None:
    if serialized is None:
        raise _NoKernelError
    onnxruntime = _onnxruntime()
    model = onnx.ModelProto.FromString(serialized)
    for end in (model.graph.output[at] for at in as_float):
        model.graph.node.append(onnx.helper.make_node("Cast", [end.name], [f"{end.name}_float"], to=dtypes.FLOAT))
        end.name += "_float"
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise _NoKernelError from error
    try:
        return list(session.run(None, {}))
    except Exception:
        return None


def _agree(standard: Array, actual: Array) -> bool:
    if standard.shape != actual.shape:
        return False
    if standard.dtype.kind in "Obiuc":
        return bool(np.array_equal(standard, actual))
    rounding = _ROUNDING.get(dtypes.of(standard.dtype), 0)
    wanted = standard.astype(np.float64)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return bool(np.allclose(actual, wanted, rounding, rounding * largest / 4, equal_nan=True))
