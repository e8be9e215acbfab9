"""Turns shape arithmetic into Formula nodes, and lets rules ask for a shape by its dimensions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import TypeAlias

from mo.ir import Builder, Graph, Value, dtypes
from mo.ops.formula import Formula, Reduction
from mo.passes.common.shape_operands import constant_target, reshape_targets
from mo.symbolic import Dim, Expr, Symbol, product, symbols_of
from mo.symbolic.expr import Kind

Witnesses: TypeAlias = Mapping[Symbol, tuple[Value, int]]  # a tensor and axis that have each size

OLDEST_OPSET = 10  # before it, integer tensors have too few operators


def note_witnesses(witnesses: MutableMapping[Symbol, tuple[Value, int]], values: Iterable[Value]) -> None:
    for value in values:
        for axis, dim in enumerate(value.info.shape or ()):
            if type(dim) is Expr and isinstance(symbol := dim.atom, Symbol) and symbol not in witnesses:
                witnesses[symbol] = value, axis


def _is_arithmetic(dim: Dim) -> bool:
    """Truth values are left to the nodes that compute them, which do it in fewer steps."""
    if isinstance(dim, int):
        return True
    return all(atom.kind is not Kind.NON_NEGATIVE and all(map(_is_arithmetic, atom.args)) for atom in dim.atoms())


def is_expressible(elements: Sequence[Dim], witnesses: Witnesses) -> bool:
    return all(symbol in witnesses for dim in elements for symbol in symbols_of(dim)) and all(
        map(_is_arithmetic, elements)
    )


def formula_node(
    build: Builder,
    elements: Sequence[Dim],
    dtype: int,
    shape: Sequence[Dim],
    witnesses: Witnesses,
    reductions: Sequence[tuple[Dim, Reduction]] = (),
) -> Value:
    symbols = sorted({symbol for dim in elements for symbol in symbols_of(dim)}, key=lambda symbol: symbol.serial)
    inputs = list(dict.fromkeys(witnesses[symbol][0] for symbol in symbols))
    sources = [(symbol, inputs.index(witnesses[symbol][0]), witnesses[symbol][1]) for symbol in symbols]
    attrs = {"elements": elements, "dtype": dtype, "shape": shape, "sources": sources, "reductions": reductions}
    return build.node(Formula, inputs, attrs).output


def _in_reach(graph: Graph, near: Iterable[Value]) -> Iterator[Value]:
    if graph.parent is not None:
        yield from _in_reach(graph.parent, ())
    yield from (entry.value for entry in graph.inputs)
    for value in near:
        yield from value.producer.inputs if value.producer and isinstance(value.producer.op, Formula) else [value]


def formula(build: Builder, dims: Sequence[Dim], *near: Value) -> Value | None:
    """An int64 vector of these dimensions. `near` are tensors, or formulas, that have their opaque sizes."""
    if all(isinstance(dim, int) for dim in dims):
        return build.constant([dim for dim in dims if isinstance(dim, int)], dtypes.INT64)
    witnesses: dict[Symbol, tuple[Value, int]] = {}
    note_witnesses(witnesses, _in_reach(build.graph, near))
    if build.opset < OLDEST_OPSET or not is_expressible(dims, witnesses):
        return None
    return formula_node(build, list(dims), dtypes.INT64, [len(dims)], witnesses)


def reshape_for_free(build: Builder, x: Value, dims: Sequence[Dim]) -> Value | None:
    """`x` in another shape, if one node without a computed operand can give it."""
    before, after = x.shape, tuple(dims)
    if before == after:
        return x
    if (added := extra_ones(after, before)) is not None:
        return build.Unsqueeze(x, added)
    if (dropped := extra_ones(before, after)) is not None:
        return build.Squeeze(x, dropped)
    if target := constant_target(before, after, build.opset):
        return _reshaped(build, x, build.constant(target.entries, dtypes.INT64), target.allowzero, after)  # type: ignore[arg-type]
    for axis in range(len(before) + 1 if len(after) == 2 else 0):
        if (product(before[:axis]), product(before[axis:])) == after:
            return build.Flatten(x, axis=axis)
    return None


def reshape(build: Builder, x: Value, dims: Sequence[Dim], *near: Value) -> Value | None:
    """`x` in another shape with as many elements, also where a size is 0. None if the opset cannot say that."""
    if result := reshape_for_free(build, x, dims):
        return result
    for target in reshape_targets(x.shape, tuple(dims), build.opset):
        if operand := formula(build, target.entries, x, *near):
            return _reshaped(build, x, operand, target.allowzero, tuple(dims))
    return None


def _reshaped(build: Builder, x: Value, operand: Value, allowzero: bool, shape: tuple[Dim, ...]) -> Value:
    result = build.Reshape(x, operand, allowzero=1 if allowzero else None)
    # The caller knows a -1 in plainer terms than a quotient, where facts make the division exact.
    result.info = type(result.info)(x.dtype, shape).refined(result.info)
    return result


def extra_ones(longer: Sequence[Dim], shorter: Sequence[Dim]) -> list[int] | None:
    """The axes of size 1 that set one shape apart from the other, if nothing else does."""
    extra, left = [], list(shorter)
    for axis, dim in enumerate(longer):
        if left and dim == left[0]:
            left.pop(0)
        elif dim == 1:
            extra.append(axis)
        else:
            return None
    return None if left else extra
