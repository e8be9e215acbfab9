"""Runs each operator's `infer()` over a graph, and completes the values that follow from constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import dtypes
from mo.ir.graph import Graph
from mo.ir.info import MOST_SYMBOLIC, Info
from mo.ir.node import ABSENT, Node, UnknownRankError
from mo.ir.operand_types import check_operand_types
from mo.ir.schemas import result_dtypes
from mo.ir.tensor import SMALL, Array, ArrayTensor, DeclinedError, Deferred, Tensor
from mo.symbolic import Dim, Expr, Facts, Real, bounds, unknown_integer, unknown_size
from mo.symbolic.expr import Kind, Knowledge
from mo.symbolic.real import InexactError

MOST_WORK = 1 << 30  # bytes computed on the way to one constant
_MOST_FOR_UNKNOWN_SHAPE = 1 << 20  # input elements evaluated just to learn an output's shape
_MOST_UNKNOWN_INTEGERS = 16  # elements; a longer vector is data, and no list of sizes
_MOST_ATOMS = 256  # of one dimension; the shifted windows of a Swin at any image size take about 60
_MOST_HALF_ERROR = 2.0**-8  # what rounding to float16 does to numbers up to 16
_MOST_TERMS = 32  # of one sum, which is copied, and stored as text, for every tensor that it grows through
_MOST_CLAMPS = 4  # minima and maxima side by side; bounding a sum tries the cases of each


def infer_graph(graph: Graph) -> None:
    """Infer every value afresh from the declared inputs. Stored shapes are never trusted."""
    with Facts.scope(nested=False) as graph.model.facts:
        _infer_scope(graph, graph.fresh_input_infos(), tolerant=False)


def infer_body(body: Graph, inputs: Callable[[], Sequence[Info]] = list) -> list[Info]:
    """Infer a body and return its outputs. Symbols that `inputs()` creates are the body's own.

    A body may never run, so a contradiction in it is no error: the node's outputs are just unknown.
    """
    with Facts.scope(nested=True) as facts:
        infos = inputs()
        if len(infos) != len(body.inputs):
            raise ModelError(f"its body takes {len(body.inputs)} inputs, but is given {len(infos)}")
        _infer_scope(body, infos, tolerant=True)
        body.positive |= facts.positive
    return [value.info for value in body.outputs]


def _infer_scope(graph: Graph, inputs: Sequence[Info], tolerant: bool) -> None:
    for entry, info in zip(graph.inputs, inputs, strict=True):
        entry.value.info = _with_unknown_elements(info)
    graph.cannot_run = False
    order, start = graph.sorted_nodes(), Knowledge.epoch
    for node in order:
        if Knowledge.epoch != start:
            for value in node.dependencies():
                value.info = value.info.resolved()
        try:
            check_operand_types(node)
            infos = infer_node(node)
        except ModelError:
            if not tolerant:
                raise
            infos = _never_runs(node)
        for value, info in zip(node.outputs, infos, strict=True):
            value.info = info
    if Knowledge.epoch != start:
        for scope in graph.scopes():
            for value in [entry.value for entry in scope.inputs] + [v for node in scope for v in node.outputs]:
                value.info = value.info.resolved()


def infer_in_scope(node: Node) -> list[Info]:
    """As `infer_node`, but a contradiction in a body is no error, since the body may never have to run."""
    try:
        return infer_node(node)
    except ModelError:
        if node.graph.parent is None:
            raise
        return _never_runs(node)


def _never_runs(node: Node) -> list[Info]:
    node.graph.cannot_run = True
    return [Info(dtype) for dtype in result_dtypes(node)]


def infer_node(node: Node) -> list[Info]:
    """What is known of a node's outputs, from what is known of its inputs. Stores nothing."""
    try:
        try:
            result = node.op.infer(node)
        except UnknownRankError:
            return [Info(dtype) for dtype in result_dtypes(node)]
        infos = [result] if isinstance(result, Info) else list(result)
        if len(infos) < len(node.outputs):
            raise ModelError(f"it has {len(node.outputs)} outputs, but can give only {len(infos)}")
        infos = _with_values(node, infos[: len(node.outputs)])
        return [_with_unknown_elements(_manageable(info)) for info in infos]
    except ModelError as error:
        shapes = ", ".join(str(value.info) for value in node.inputs if value is not ABSENT)
        raise ModelError(f"{node}: {error}" + (f" (inputs: {shapes})" if shapes else "")) from error


def _manageable(info: Info) -> Info:
    """An expression may double at every node, so one that has grown too long gives way to a new symbol."""
    if info.symbolic is not None:
        dims = (item.numerator if isinstance(item, Real) else item for item in info.symbolic.flat)
        return info.without_value() if any(map(_is_unwieldy, dims)) else info
    if info.shape is None or not any(map(_is_unwieldy, info.shape)):
        return info
    return Info(info.dtype, [unknown_size(int(max(bounds(d)[0], 0))) if _is_unwieldy(d) else d for d in info.shape])


def _is_unwieldy(dim: Dim) -> bool:
    if type(dim) is not Expr or dim.weight <= _MOST_CLAMPS:
        return False
    clamps = sum(atom.kind in (Kind.MIN, Kind.MAX) for atom in set(dim.atoms()))
    return dim.weight > _MOST_ATOMS or len(dim.terms) > _MOST_TERMS or clamps > _MOST_CLAMPS


def _with_unknown_elements(info: Info) -> Info:
    """Small integer tensors that only the data decides get a symbol for each element, which then flows on."""
    if info.dtype in dtypes.INDICES and info.const is None and info.symbolic is None:
        size = _static_size(info)
        if size is not None and size <= _MOST_UNKNOWN_INTEGERS and len(info.shape or ()) <= 1:
            symbols = [unknown_integer(*dtypes.integer_range(info.dtype)) for _ in range(size)]
            return Info.of_elements(info.dtype, symbols if info.shape else symbols[0])
    return info


def _static_size(info: Info) -> int | None:
    return None if (shape := info.static_shape) is None else math.prod(shape)


def _with_values(node: Node, infos: list[Info]) -> list[Info]:
    symbolic = False
    for value in node.dependencies() if node.bodies else node.inputs:
        if value.info.const is None and value is not ABSENT:
            if value.info.symbolic is None:
                return infos
            symbolic = True
    if all(info.const is not None or info.symbolic is not None for info in infos) or node.op.is_random(node):
        return infos
    if any(type(info) is not Info for info in infos) or node.op.stays(node):
        return infos
    sizes = [_static_size(info) for info in infos]
    if symbolic:
        return _with_symbolic_values(node, infos) if all(n is not None and n <= MOST_SYMBOLIC for n in sizes) else infos
    operands = [tensor for value in node.dependencies() if (tensor := value.const) is not None]
    largest = max((tensor.size for tensor in operands), default=0)
    if None in sizes or any(info.dtype in (dtypes.UNKNOWN, dtypes.STRING) for info in infos):
        affordable = max(largest, *(size or 0 for size in sizes)) <= _MOST_FOR_UNKNOWN_SHAPE
        return _with_computed_values(node, infos) if affordable else infos
    if largest <= SMALL and all(size is not None and size <= SMALL for size in sizes):
        return _with_computed_values(node, infos)
    return [_with_deferred_value(node, infos, index, operands) for index in range(len(infos))]


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def _with_symbolic_values(node: Node, infos: list[Info]) -> list[Info]:
    try:
        result = node.op.evaluate_symbolic(node)
    except InexactError:
        return infos
    if result is None:
        return infos
    arrays, moved = [np.asarray(array, object) for array in _listed(result)], bool(node.op.moves)
    return [
        info if not moved and _may_overflow(array, info.dtype) else Info.of_elements(info.dtype, array)
        for info, array in zip(infos, arrays, strict=False)
    ]


def _may_overflow(elements: Array, dtype: int) -> bool:
    if dtype not in dtypes.INTEGERS:
        return dtype not in (dtypes.BOOL, dtypes.FLOAT, dtypes.DOUBLE)
    least, most = dtypes.integer_range(dtype)
    for item in elements.flat:
        if isinstance(item, Expr) and not (dtype in dtypes.INDICES and is_size_arithmetic(item)):
            low, high = bounds(item)
            if low < least or high > most:
                return True
    return False


def is_size_arithmetic(dim: Expr) -> bool:
    """Whether it is made of sizes and modest constants alone, which are taken not to overflow."""
    modest = abs(dim.offset) < 1 << 30 and all(abs(factor) < 1 << 30 for _, factor in dim.terms)
    return modest and all(symbol.is_size for symbol in dim.symbols)


def _rounds_to_half(node: Node, info: Info) -> bool:
    """onnxruntime keeps float32 between float16 nodes, so it sees digits of an angle that a constant would lose."""
    return info.dtype == dtypes.FLOAT16 and not node.op.moves and any(v.dtype == info.dtype for v in node.inputs)


def _compute(node: Node, infos: list[Info], operands: list[Tensor | None]) -> list[Array]:
    with np.errstate(all="ignore"):
        result = node.op.evaluate(node, *(None if tensor is None else tensor.array() for tensor in operands))
        if result is None:
            raise DeclinedError
        pairs = list(zip(_listed(result), infos, strict=False))
        arrays = [np.asarray(array, dtypes.to_numpy(info.dtype) if info.dtype else None) for array, info in pairs]
        if _rounds_to_half(node, infos[0]) and np.any(np.abs(pairs[0][0] - arrays[0]) > _MOST_HALF_ERROR):
            raise DeclinedError
    for array, info in zip(arrays, infos, strict=True):
        if _static_size(info) is not None and array.shape != info.shape:
            raise AssertionError(f"{node} was inferred as {info}, but evaluates to {array.shape}")
    return arrays


def _with_computed_values(node: Node, infos: list[Info]) -> list[Info]:
    try:
        arrays = _compute(node, infos, [value.const for value in node.inputs])
    except DeclinedError:
        return infos
    return [Info.constant(ArrayTensor(array)) for array in arrays]


def _with_deferred_value(node: Node, infos: list[Info], index: int, operands: list[Tensor]) -> Info:
    info = infos[index]
    shape = info.static_shape or ()
    may_decline = _rounds_to_half(node, info)
    tensor = None if may_decline else node.op.defer(node, shape, *operands)
    if tensor is None:
        compute = partial(_compute, node, infos, [value.const for value in node.inputs])
        certain = node.op.always_evaluates and not may_decline
        tensor = Deferred(info.dtype, shape, lambda: compute()[index], operands, certain=certain)
    return Info.constant(tensor) if tensor.work <= MOST_WORK else info
