"""RotaryEmbedding, which turns pairs of a head's elements by an angle for each position."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Node, Value, Values
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.common import same_shape
from mo.ops.slice import Slice
from mo.passes.common.formulas import formula, reshape
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.scalar_arithmetic import number, operands
from mo.passes.common.slicing import Piece, piece_of
from mo.rewriting.rule import Rewrite, Stage, rule

_DEEPEST = 10  # nodes between a table and where it is doubled
_LARGEST_TABLE = 1 << 24  # elements; a table is read whole


class Joined(NamedTuple):
    """Two tensors, one after the other along the last axis or with their elements taking turns."""

    first: Value
    second: Value
    interleaved: bool


def _joined(value: Value) -> Joined | None:
    merge = value.made_by("Reshape")
    concat = (merge.inputs[0] if merge else value).made_by("Concat")
    if not concat or len(concat.inputs) != 2 or concat["axis"] % concat.output.rank != concat.output.rank - 1:
        return None
    first, second = concat.inputs
    if first.shape != second.shape:
        return None
    if not merge:
        return Joined(first, second, False)
    sources = [node.inputs[0] for part in concat.inputs if (node := part.made_by(*RESHAPES))]
    if len(sources) < 2 or any((*source.shape, 1) != first.shape for source in sources):
        return None
    return Joined(sources[0], sources[1], True) if value.shape[:-1] == first.shape[:-2] else None


def _paired(first: Value, second: Value, interleaved: bool) -> Value | None:
    """The tensor whose pairs have these first and second elements."""
    piece = piece_of(first)
    if not piece or not isinstance(size := piece.whole.shape[-1], int) or size % 2 or not size:
        return None
    x, half = piece.whole, size // 2
    step = 2 if interleaved and half > 1 else 1
    wanted = [Piece(x, x.rank - 1, start, half, step) for start in (0, 1 if interleaved else half)]
    return x if [piece, piece_of(second)] == wanted else None


def _per_pair(build: Rewrite, table: Value, interleaved: bool, depth: int = _DEEPEST) -> Value | None:
    """A table with one entry for each pair, if this one provably has the same entry for both of its elements."""
    if (const := table.const) is not None:
        array = table.array if const.size <= _LARGEST_TABLE else None
        if array is None:
            return None
        first, second = (array[..., 0::2], array[..., 1::2]) if interleaved else np.split(array, 2, -1)
        return build.constant(first.copy()) if np.array_equal(first, second) else None
    joined, node = _joined(table), table.producer
    if joined:
        return joined.first if joined.first is joined.second and joined.interleaved == interleaved else None
    if node is None or not depth or not node.inputs:
        return None
    source = node.inputs[0]
    if node.kind == "Mul":
        source = next((x for x, factor in node.both_orders() if number(factor, x) is not None), table)
    elif node.kind == "Gather":
        source = table if node["axis"] % source.rank == source.rank - 1 else source
    elif node.kind not in ("Cos", "Sin", "Cast", "Slice", *RESHAPES):
        return None
    if source is table or source.shape[-1:] != table.shape[-1:] or (node.kind == "Slice" and _slices_last(node)):
        return None
    if not (half := _per_pair(build, source, interleaved, depth - 1)):
        return None
    if node.kind in RESHAPES:
        return reshape(build, half, (*table.shape[:-1], half.shape[-1]), *node.inputs)
    return build.like(node, [half if operand is source else operand for operand in node.inputs]).output


def _slices_last(node: Node) -> bool:
    axes = node.op.sliced_axes(node) if isinstance(node.op, Slice) else None
    return axes is None or node.output.rank - 1 in axes


def _rotary(build: Rewrite, x: Value, cos: Value, sin: Value, interleaved: bool) -> Value | None:
    """The tables broadcast against `x`, whose heads come before or after its positions."""
    if x.rank != 4 or max(cos.rank, sin.rank) > 4 or x.dtype not in SINGLE_AND_HALF:
        build.decline("it turns a tensor that is not float32 or float16 with four axes")
        return None
    shapes = [(*[1] * (4 - table.rank), *table.shape) for table in (cos, sin)]
    heads = next((axis for axis in (1, 2) if all(shape[axis] == 1 for shape in shapes)), None)
    if heads is None or (heads == 2 and not isinstance(x.shape[2], int)):
        build.decline("its angles differ from head to head, or the number of heads is dynamic")
        return None
    wanted, tables = (x.shape[0], x.shape[3 - heads], x.shape[3] // 2), []
    for table, shape in zip((cos, sin), shapes, strict=True):
        own = (shape[0], shape[3 - heads], shape[3])
        if not (flat := reshape(build, table, own, x)):
            return None
        if not same_shape(own, wanted):  # onnxruntime does not broadcast the tables
            if not (target := formula(build, wanted, x)):
                return None
            flat = build.Expand(flat, target)
        tables.append(flat)
    if heads == 1:
        return build.RotaryEmbedding(x, *tables, interleaved=interleaved or None)
    merged = reshape(build, x, (*x.shape[:2], x.shape[2] * x.shape[3]))
    y = merged and build.RotaryEmbedding(merged, *tables, interleaved=interleaved or None, num_heads=x.shape[2])
    return y and reshape(build, y, x.shape, x)


@rule("Add", stage=Stage.FUSE)
def fuse_rotary_sum(node: Node, build: Rewrite) -> Values:
    """x * cos + concat(-x2, x1) * sin = rotary_embedding(x, cos, sin), where the tables repeat for x1 and x2."""
    for straight, crossed in node.both_orders():
        for turned, sin in operands(crossed, "Mul"):
            joined = _joined(turned)
            negation = joined and joined.first.made_by("Neg")
            x = joined and negation and _paired(joined.second, negation.inputs[0], joined.interleaved)
            cos = next((table for data, table in operands(straight, "Mul") if data is x), None)
            if joined and x and cos and same_shape(x.shape, node.output.shape):
                if not (cos.shape[-1:] == sin.shape[-1:] == x.shape[-1:] and build.can_make("RotaryEmbedding")):
                    return None
                half_cos, half_sin = (_per_pair(build, table, joined.interleaved) for table in (cos, sin))
                if not (half_cos and half_sin):
                    build.decline("its tables do not provably give both elements of a pair the same angle")
                    return None
                return _rotary(build, x, half_cos, half_sin, joined.interleaved)
    return None


@rule("Concat", "Reshape", stage=Stage.FUSE)
def fuse_rotary_pairs(node: Node, build: Rewrite) -> Values:
    """concat(x1 * cos - x2 * sin, x1 * sin + x2 * cos) = rotary_embedding(x, cos, sin)"""
    joined = _joined(node.output)
    real, imaginary = (joined.first.made_by("Sub"), joined.second.made_by("Add")) if joined else (None, None)
    if not (joined and real and imaginary):
        return None
    products = {frozenset(pair) for term in imaginary.inputs for pair in operands(term, "Mul")}
    for first, cos in operands(real.inputs[0], "Mul"):
        for second, sin in operands(real.inputs[1], "Mul"):
            x = _paired(first, second, joined.interleaved)
            crosses = products == {frozenset((first, sin)), frozenset((second, cos))}
            if x and crosses and same_shape(x.shape, node.output.shape):
                return _rotary(build, x, cos, sin, joined.interleaved)
    return None


@rule("Concat", stage=Stage.FUSE, exact=True)
def fuse_partial_rotary(node: Node, build: Rewrite) -> Values:
    """concat(rotary_embedding(x[..., :r]), x[..., r:]) = rotary_embedding(x, r)"""
    rotary = node.inputs[0].made_only_for("RotaryEmbedding")
    if not rotary or len(node.inputs) != 2 or rotary["rotary_embedding_dim"] or node.output.rank != 4:
        return None
    turned, rest = piece_of(rotary.inputs[0]), piece_of(node.inputs[1])
    if not turned or node["axis"] % 4 != 3 or not isinstance(size := turned.whole.shape[-1], int) or size % 2:
        return None
    x, width = turned.whole, turned.length
    if isinstance(width, int) and (turned, rest) == (Piece(x, 3, 0, width), Piece(x, 3, width, size - width)):
        return build.like(rotary, [x, *rotary.inputs[1:]], rotary_embedding_dim=width).output
    return None
