"""Tells rounding from a fault, by measuring what rounding errors of its own do to the source.

Dynamic quantization, float16, an ArgMax over a near tie or a chaotic decoder turn an error in the last place into
a large one. A copy of the source that errs slightly after every arithmetic node shows by how much.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node

from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable, constant_node, scopes
from mo.ir import Graph, dtypes

# Relative errors: a few units in the last place, as summing in another order gives.
_JITTER = {dtypes.FLOAT16: 1e-3, dtypes.FLOAT: 1e-6, dtypes.DOUBLE: 2e-15}
_NOISE = "mo_noise"  # begins the names that all the errors share
_FREQUENCY = f"{_NOISE}/frequency"  # an input, which makes each run err in its own way
_EXACT = frozenset(
    "Abs Clip Dropout Identity Max MaxPool Min Neg ReduceMax ReduceMin Relu TopK Where If Loop Scan".split()  # noqa: SIM905
)


def rounded_values(graph: Graph) -> dict[str, int]:
    """The names and types of the values that arithmetic on data gives. What follows from sizes is left exact."""
    return {
        value.name: value.dtype
        for node in graph.walk()
        if not node.op.moves and node.kind not in _EXACT
        for value in node.outputs
        if value.name and value.dtype in _JITTER and value.const is None and value.info.symbolic is None
    }


def is_quantized(graph: Graph) -> bool:
    return any(word in node.kind for node in graph.walk() for word in ("Quantize", "Dequantize", "QLinear", "Integer"))


def jittered(model: Runnable, values: Mapping[str, int], coarse: bool = False) -> Runnable:
    """The model with an error in each of these values. It runs on a `jittered_feed`.

    `coarse` errors are as large as float16's.
    """
    noisy, seeds = model.copy(), count(1)
    shared = [constant_node(f"{_NOISE}/{name}", np.float32(number)) for name, number in (("zero", 0), ("half", 0.5))]
    for dtype in dict.fromkeys(values.values()):
        most = np.float32(2 * _JITTER[dtypes.FLOAT16 if coarse else dtype])
        one = np.ones((), dtypes.to_numpy(dtype))
        shared += [constant_node(f"{_NOISE}/most{dtype}", most), constant_node(f"{_NOISE}/one{dtype}", one)]
    for graph in reversed(list(scopes(noisy.proto.graph))):  # bodies first, as their owners are copied
        nodes = []
        for node in graph.node:
            nodes.append(node)
            if node.op_type == "InstanceNormalization" and node.output[0] in values:
                nodes[-1:] = _with_shifted_bias(node, values[node.output[0]])
                node = nodes[-1]
            for at, name in enumerate(node.output):
                if name in values:
                    node.output[at] = exact = f"{name}/mo_exact"
                    nodes += _jitter(exact, name, values[name], next(seeds))
        graph.CopyFrom(_with_nodes(graph, nodes))
    for node in shared:
        noisy.proto.graph.node.insert(0, node)
    noisy.proto.graph.input.append(onnx.helper.make_tensor_value_info(_FREQUENCY, dtypes.FLOAT, []))
    return noisy


def _with_shifted_bias(node: onnx.NodeProto, dtype: int) -> list[onnx.NodeProto]:
    """onnxruntime adds the bias to mean / deviation, which is huge in a flat channel. A bias of 0 hides that error."""
    y, bias = node.output[0], node.input[2]
    node.output[0], node.input[2] = f"{y}/mo_shifted", f"{y}/mo_bias"
    return [
        constant_node(f"{y}/mo_shift", np.array(0.3, dtypes.to_numpy(dtype))),
        make_node("Add", [bias, f"{y}/mo_shift"], [node.input[2]]),
        node,
        make_node("Sub", [node.output[0], f"{y}/mo_shift"], [y]),
    ]


def _with_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> onnx.GraphProto:
    fields = {field.name: value for field, value in graph.ListFields()}
    return onnx.GraphProto(**{**fields, "node": nodes})


def _jitter(x: str, y: str, dtype: int, seed: int) -> list[onnx.NodeProto]:
    """y = x * (1 + noise), unless x is all whole numbers, as a mask or a count is.

    The noise has the sign of a fast sine of x, since onnxruntime lacks the random operators at some opsets.
    """
    nodes = [constant_node(offset := f"{x}/offset", np.float32(seed * 0.618 % 1))]

    def add(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(make_node(kind, inputs, [output := f"{x}/{len(nodes)}"], **attributes))
        return output

    wide = x if dtype == dtypes.FLOAT else add("Cast", x, to=dtypes.FLOAT)
    inexact = add("Cast", add("Less", add("Floor", wide), wide), to=dtypes.FLOAT)
    amplitude = add("Min", add("ReduceSum", inexact, keepdims=0), f"{_NOISE}/most{dtype}")
    wave = add("Sin", add("Mul", add("Add", wide, offset), _FREQUENCY))
    rises = add("Less", f"{_NOISE}/zero", wave)  # false for an infinite x, whose sine is NaN
    noise = add("Mul", add("Sub", add("Cast", rises, to=dtypes.FLOAT), f"{_NOISE}/half"), amplitude)
    factor = add("Add", noise if dtype == dtypes.FLOAT else add("Cast", noise, to=dtype), f"{_NOISE}/one{dtype}")
    return [*nodes, make_node("Mul", [x, factor], [y])]


def jittered_feed(feed: Arrays, rng: np.random.Generator) -> Arrays:
    """The feed with the same errors in its floats."""
    noisy = {**feed, _FREQUENCY: np.array(rng.uniform(2e4, 4e4), np.float32)}
    for name, array in feed.items():
        if isinstance(array, np.ndarray) and array.dtype.kind == "f":
            noise = rng.uniform(-1, 1, array.shape) * _JITTER[dtypes.of(array.dtype)] * np.any(np.floor(array) < array)
            noisy[name] = np.asarray(array * (1 + noise), array.dtype)
    return noisy
