"""Computes in float16 wherever that is safe.

Layers with weights start it, and the nodes after them follow. A value is *wide* if float16 may lack its range or
its digits: a power, a long sum, a position. What makes or reads a wide value stays in float32, and its result is
wide too, up to a node that brings it back into range.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

import numpy as np

from mo.ir import ABSENT, SMALL, Builder, Graph, Info, Node, Tensor, Value, dtypes
from mo.ir.schemas import signature
from mo.ir.tensor import SparseTensor
from mo.precision.fp16_weights import FEWEST, halved, misfit
from mo.precision.layers import WEIGHTED, Plan, SharingBuilder, is_dequantized, weights_of, with_inputs

LARGEST_SEEN = float(np.finfo(np.float16).max) / 2  # leaves room for inputs that were not tried

_WIDENING = frozenset(
    "Pow Exp Sinh Cosh Tan Reciprocal CumSum Det Range DFT STFT "  # noqa: SIM905
    "ReduceMean ReduceSum ReduceSumSquare ReduceProd ReduceL1 ReduceL2".split()
)
_BYTES = (dtypes.BOOL, dtypes.INT8, dtypes.UINT8)
_BOUNDED = frozenset({"Sigmoid", "HardSigmoid", "Tanh", "Erf", "Sin", "Cos", "Softmax", "Sign"})
_NARROWING = _BOUNDED | {"Log", "LogSoftmax", "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}
_NARROWING |= {"InstanceNormalization", "GroupNormalization", "LpNormalization", "Attention"}
# These take coordinates or scales, or mean something else in another type.
_NEED_DIGITS = frozenset({"GridSample", "AffineGrid", "RoiAlign", "MaxRoiPool", "DeformConv", "OneHot", "Multinomial"})
_NEED_DIGITS |= {"QuantizeLinear", "DequantizeLinear", "BitCast", "EyeLike"}
# onnx has no schema for these. All their float operands have one type.
_OF_ONNXRUNTIME = frozenset({"Attention", "MultiHeadAttention", "GroupQueryAttention", "RotaryEmbedding"})
_OF_ONNXRUNTIME |= {"Gelu", "BiasGelu", "FastGelu", "QuickGelu", "FusedMatMul"}


def half_nodes(graph: Graph, kept: Container[Node], seen_wide: Iterable[Value]) -> dict[Node, list[int]]:
    """The nodes to compute in float16, in order, each with the positions of the inputs that change type."""
    wide, half, chosen = _wide_values(graph, seen_wide), set[Value](), {}
    for node in graph.walk():
        if node in kept or not wide.isdisjoint(_operands(node)) or not (positions := _half_inputs(node)):
            continue
        if _is_layer(node) or any(node.inputs[at] in half for at in positions):
            chosen[node] = positions
            half.update(_half_outputs(node))
    return chosen


def _wide_values(graph: Graph, seen: Iterable[Value]) -> set[Value]:
    wide, nodes, count = set(seen), list(graph.walk()), -1
    wide.update(value for value in graph.constants() if _is_float(value) and value.const and misfit(value.const))
    while count < len(wide):  # a body's outputs come back as its inputs
        count = len(wide)
        for node in nodes:
            reads_wide = not wide.isdisjoint([*node.inputs, *(x for body in node.bodies for x in body.outputs)])
            if _widens(node) or (reads_wide and not _narrows(node, wide)):
                carried = (entry.value for body in node.bodies for entry in body.inputs)
                wide.update(filter(_is_float, (*node.outputs, *carried)))
    return wide


def _is_float(value: Value) -> bool:
    return value.dtype == dtypes.FLOAT


def _is_layer(node: Node) -> bool:
    return node.kind in WEIGHTED and (node.kind != "Gather" or bool(weights_of(node)))


def _widens(node: Node) -> bool:
    if node.kind in ("Cast", "CastLike"):  # float16 counts only to 2048
        return node.inputs[0].dtype not in dtypes.FLOATS and node.inputs[0].dtype not in _BYTES
    if node.kind == "Pow" or (node.kind == "Mul" and node.inputs[0] is node.inputs[1]):
        return not node.inputs[0].made_by(*_BOUNDED)
    return node.kind in _WIDENING


def _narrows(node: Node, wide: Container[Value]) -> bool:
    if node.kind in _NARROWING or node.op.name in _OF_ONNXRUNTIME or weights_of(node):
        return True
    if node.kind == "Div":
        return node.inputs[1] in wide and node.inputs[0].const is None
    if node.kind == "Mul":  # by a statistic, as in a normalization
        x, factor = node.inputs[:: 1 if node.inputs[1] in wide else -1]
        is_statistic = factor.const is None and factor.info.shape != x.info.shape
        return is_statistic and x.const is None and x.info.shape == node.output.info.shape and x not in wide
    return False


def _half_groups(node: Node) -> tuple[list[str], list[str]] | None:
    """The type variable of each input and output, or "" where float16 is not allowed."""
    if node.op.domain == "com.microsoft" and node.op.name in _OF_ONNXRUNTIME:
        return ["T"] * len(node.inputs), ["T"] * len(node.outputs)
    if node.op.domain or (known := signature("", node.op.name, node.graph.model.opset)) is None or not known.inputs:
        return None
    inputs = [known.input(at) for at in range(len(node.inputs))]
    groups = [parameter.group if dtypes.FLOAT16 in parameter.dtypes else "" for parameter in inputs]
    if node.kind == "Resize":  # whose region holds coordinates
        groups[1:] = [""] * len(groups[1:])
    return groups, [known.output(at).group for at in range(len(node.outputs))]


def _half_inputs(node: Node) -> list[int]:
    """Empty if the node cannot compute in float16."""
    if node.bodies or node.graph.cannot_run or node.kind in _NEED_DIGITS or node.op.is_random(node):
        return []
    if any(type(value.info) is not Info or not value.dtype for value in _operands(node)):
        return []
    if any(map(is_dequantized, filter(_is_float, node.inputs))) or (groups := _half_groups(node)) is None:
        return []
    return [at for at, group in enumerate(groups[0]) if group and _is_float(node.inputs[at])]


def _operands(node: Node) -> list[Value]:
    return [value for value in (*node.inputs, *node.outputs) if value is not ABSENT and value.name != ""]


def _half_outputs(node: Node) -> list[Value]:
    groups = _half_groups(node)
    assert groups is not None
    changed = {groups[0][at] for at in _half_inputs(node)}
    return [
        value for value, group in zip(node.outputs, groups[1], strict=True) if group in changed and _is_float(value)
    ]


def _as_half(build: Builder, value: Value) -> Value:
    if (widened := value.made_by("Cast")) and widened.inputs[0].dtype == dtypes.FLOAT16:
        return widened.inputs[0]
    if value.producer is None and value.const and not isinstance(value.const, SparseTensor):
        half = build.constant(value.const.derived(halved))
        half.name = half.name or value.name
        return half
    return build.Cast(value, to=dtypes.FLOAT16)


def to_float16(graph: Graph, chosen: dict[Node, list[int]], kept: Container[Node]) -> None:
    """Each chosen node gets Casts around it, and two that meet cancel."""
    constants: dict[Tensor, Value] = {}
    builders = {scope: SharingBuilder(scope, constants) for scope in graph.scopes()}
    for node, positions in chosen.items():
        build, outputs = builders[node.graph], _half_outputs(node)
        for at in positions:
            node.graph.set_input(node, at, _as_half(build, node.inputs[at]))
        for value in outputs:
            value.info = Info(dtypes.FLOAT16, value.info.shape)
            node.graph.replace(value, build.Cast(value, to=dtypes.FLOAT))
    for node in list(graph.walk()):
        for at in _stored_weights(node) if node not in kept else ():
            build = builders[node.graph]
            node.graph.set_input(node, at, build.Cast(_as_half(build, node.inputs[at]), to=dtypes.FLOAT))
    graph.remove_unused()


def _stored_weights(node: Node) -> list[int]:
    """Where a float32 node can read float16 weights: it is a layer, or prepares a weight, as for a tied embedding."""
    positions = range(len(node.inputs)) if node.output.const else weights_of(node, FEWEST)
    stored = {at: x.const for at in positions if (x := node.inputs[at]).producer is None and _is_float(x)}
    fewest = SMALL if node.output.const else FEWEST
    return [at for at, tensor in stored.items() if tensor and tensor.size >= fewest and not misfit(tensor)]


def halve_interface(graph: Graph) -> None:
    """Make the float32 inputs and outputs float16."""
    build = Builder(graph)
    for entry in graph.inputs:
        if _is_float(x := entry.value) and entry.default is None:
            narrowers = [node for node in x.users if node.kind == "Cast" and node["to"] == dtypes.FLOAT16]
            entry.declared.type.tensor_type.elem_type, x.info = dtypes.FLOAT16, Info(dtypes.FLOAT16, x.info.shape)
            graph.replace(x, build.Cast(x, to=dtypes.FLOAT))
            for node in narrowers:
                graph.replace(node.output, x)
    for at, (value, declared) in enumerate(zip(graph.outputs, graph.declared_outputs, strict=True)):
        if _is_float(value):
            graph.set_input(graph.sink, at, _as_half(build, value))
            declared.type.tensor_type.elem_type = dtypes.FLOAT16
    graph.remove_unused()


def rounding_plan(chosen: Iterable[Node]) -> Plan:
    """For ranking: each layer that has weights, with its operands rounded to float16."""
    return {node: _rounded for node in chosen if weights_of(node, FEWEST)}


def _rounded(node: Node, build: Builder) -> dict[Value, Value]:
    rounded = {at: build.Cast(_as_half(build, node.inputs[at]), to=dtypes.FLOAT) for at in _half_inputs(node)}
    return with_inputs(node, build, rounded)
