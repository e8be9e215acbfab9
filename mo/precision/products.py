"""Products of an activation and a matrix of weights, in 8 and in 4 bits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import networkx as nx
import numpy as np
from onnx import TensorProto

from mo.ir import Array, ArrayTensor, Builder, Node, Tensor, Value, dtypes
from mo.ir.tensor import transposed
from mo.precision.conditioning import Conditioning, balancing_gains, estimated_sizes, floored, mixed_channels
from mo.precision.layers import Replacement, on_grid, weights_of
from mo.precision.rounding import (
    BLOCK,
    TINY,
    Grid,
    feedback_shares,
    int4_blocks,
    int4_scale_type,
    int4_with_feedback,
    int8_codes,
    int8_scales,
    paired_peaks,
)
from mo.precision.spool import Spool, largest, packed, row_blocks

_MOST_CORRELATED = 8192  # channels; their correlations take 0.5 GB, a few times over
_IN_INT8 = 4  # the accuracy level that onnxruntime gives the standard form
_UNIT_GRID = Grid(np.float32(1 / 127), np.uint8(128))


def is_product(node: Node) -> bool:
    if node.kind not in ("MatMul", "Gemm") or node.attrs.get("transA"):
        return False
    weights = weights_of(node)
    return 1 in weights and len(weights[1].shape) == 2


def channels_of(node: Node) -> int:
    return weights_of(node)[1].shape[bool(node.attrs.get("transB"))]


def _matrix_key(node: Node) -> tuple[Value, bool]:
    return node.inputs[1], bool(node.attrs.get("transB"))


@dataclass
class Family:
    """Products that share inputs or weights, and therefore one conditioning."""

    nodes: list[Node]
    matrices: dict[tuple[Value, bool], Tensor]  # each with a row for each channel
    sizes: Array | None  # of the inputs' channels
    conditioning: Conditioning

    @property
    def channels(self) -> int:
        return next(iter(self.matrices.values())).shape[0]

    def matrix(self, node: Node) -> Tensor:
        return self.matrices[_matrix_key(node)]


def families(nodes: Sequence[Node], measured: Mapping[Value, Array], *, mix: bool) -> Iterator[Family]:
    """`measured` has the channels' sizes for the inputs that calibration saw."""
    sharing: nx.utils.UnionFind[object] = nx.utils.UnionFind()
    for node in nodes:
        sharing.union(node.inputs[0], _matrix_key(node))
    groups: dict[object, list[Node]] = {}
    for node in nodes:
        groups.setdefault(sharing[node.inputs[0]], []).append(node)
    for members in groups.values():
        matrices = {_matrix_key(node): _matrix(node) for node in members}
        channels = channels_of(members[0])
        inputs = list(dict.fromkeys(node.inputs[0] for node in members))
        found = (measured[x] if x in measured else estimated_sizes(x, channels) for x in inputs)
        known = [sizes for sizes in found if sizes is not None]
        sizes = np.max(known, 0) if known else None
        gains = None if sizes is None else balancing_gains(sizes, list(matrices.values()))
        mixed = mixed_channels(channels) if mix and all(x.info.shape is not None for x in inputs) else 0
        yield Family(members, matrices, sizes, Conditioning(gains, mixed))


def _matrix(node: Node) -> Tensor:
    weight = weights_of(node)[1]
    return transposed(weight, (1, 0)) if node.attrs.get("transB") else weight


def _conditioned_rows(matrix: Tensor, conditioning: Conditioning) -> Iterator[tuple[slice, Array]]:
    return ((place, conditioning.of_weights(place, rows)) for place, rows in row_blocks(matrix, BLOCK))


def int8_products(family: Family, grids: Mapping[Value, Grid], spool: Spool) -> Iterator[tuple[Node, Replacement]]:
    """An input that has no grid gets a scale for each of its rows, as the model runs."""
    weights = {matrix: _int8_matrix(matrix, family.conditioning, spool) for matrix in family.matrices.values()}
    for node in family.nodes:
        product = partial(_int8_product, family.conditioning, weights[family.matrix(node)], grids.get(node.inputs[0]))
        yield node, partial(_around, product)


def _int8_matrix(matrix: Tensor, conditioning: Conditioning, spool: Spool) -> list[Tensor]:
    peaks = np.zeros(matrix.shape[1], np.float32)
    for _, rows in _conditioned_rows(matrix, conditioning):
        peaks = np.maximum(peaks, paired_peaks(rows))
    scales = int8_scales(peaks)
    codes = (int8_codes(rows, scales) for _, rows in _conditioned_rows(matrix, conditioning))
    zeros = np.zeros(len(scales), np.int8)
    return [spool.store(dtypes.INT8, matrix.shape, codes), ArrayTensor(scales), ArrayTensor(zeros)]


def _int8_product(
    conditioning: Conditioning, weights: list[Tensor], grid: Grid | None, build: Builder, x: Value
) -> Value:
    rows = conditioning.build(build, build.cast(x, dtypes.FLOAT), weights[0].shape[0])
    if grid is None:
        peaks = build.Max(build.ReduceMax(build.Abs(rows), [-1]), TINY)
        rounded = on_grid(build, build.Div(rows, peaks), _UNIT_GRID)
        return build.Mul(build.MatMul(rounded, build.DequantizeLinear(*weights, axis=1)), peaks)
    rounded, shape = on_grid(build, rows, grid), x.info.shape or ()
    if len(shape) == 2 or all(isinstance(size, int) for size in shape):
        # onnxruntime would join this product and its bias in a float Gemm, but for the scales between them.
        codes, scales, _ = weights
        return build.Mul(build.MatMul(rounded, build.DequantizeLinear(codes, np.float32(1), np.int8(0))), scales)
    return build.MatMul(rounded, build.DequantizeLinear(*weights, axis=1))


def int4_products(
    family: Family, seen: Mapping[Value, list[Tensor]], for_onnxruntime: bool, spool: Spool
) -> Iterator[tuple[Node, Replacement]]:
    """`seen` has rows of the inputs that calibration saw."""
    shares = _feedback(family, seen)
    weights = {matrix: _int4_matrix(matrix, family, shares, spool) for matrix in family.matrices.values()}
    if for_onnxruntime:
        weights = {matrix: _by_column(parts, spool) for matrix, parts in weights.items()}
    for node in family.nodes:
        product = _onnxruntime_product if for_onnxruntime else _int4_product
        yield node, partial(_around, partial(product, family, weights[family.matrix(node)]))


def _feedback(family: Family, seen: Mapping[Value, list[Tensor]]) -> Array | None:
    parts = [part for x in dict.fromkeys(node.inputs[0] for node in family.nodes) for part in seen.get(x, ())]
    if not parts or family.channels > _MOST_CORRELATED:
        return None
    rows = family.conditioning.of_rows(np.concatenate([part.array() for part in parts])).astype(np.float64)
    return feedback_shares(rows.T @ rows, len(rows))


def _int4_matrix(matrix: Tensor, family: Family, shares: Array | None, spool: Spool) -> list[Tensor]:
    importance = np.ones(family.channels, np.float32)
    if family.sizes is not None and family.conditioning.gains is not None:
        sizes = floored(family.sizes) * family.conditioning.gains.array()
        importance = np.square(sizes / sizes.max()).astype(np.float32)
    scale_type, pieces = int4_scale_type(matrix.derived(largest)), _conditioned_rows(matrix, family.conditioning)
    scales, zeros = [], []

    def rounded() -> Iterator[Sequence[Array]]:
        if shares is not None:
            yield from int4_with_feedback(np.concatenate([rows for _, rows in pieces]), importance, shares, scale_type)
            return
        for place, rows in pieces:
            blocks, *grid = int4_blocks(_in_blocks(rows), _in_blocks(importance[place, None]), scale_type)
            yield blocks.reshape(-1, rows.shape[1])[: len(rows)], *grid

    def codes() -> Iterator[Array]:
        for part, part_scales, part_zeros in rounded():
            scales.append(part_scales)
            zeros.append(part_zeros)
            yield part

    stored_codes = spool.store(TensorProto.UINT4, matrix.shape, codes())
    stored_scales = spool.whole(np.concatenate(scales))
    return [stored_codes, stored_scales, spool.store(TensorProto.UINT4, stored_scales.shape, [np.concatenate(zeros)])]


def _in_blocks(rows: Array) -> Array:
    return np.pad(rows, ((0, -len(rows) % BLOCK), (0, 0))).reshape(-1, BLOCK, rows.shape[1])


def _int4_product(family: Family, weights: list[Tensor], build: Builder, x: Value) -> Value:
    codes, scales, zeros = map(build.constant, weights)
    if build.graph.parent is not None:
        # onnxruntime refuses to load the model unless they are the body's own constants. These Casts fold to such.
        codes, zeros = (build.Cast(build.Cast(part, to=dtypes.UINT8), to=part.dtype) for part in (codes, zeros))
    matrix = build.DequantizeLinear(codes, build.cast(scales, x.dtype), zeros, axis=0, block_size=BLOCK)
    return build.MatMul(family.conditioning.build(build, x, family.channels), matrix)


def _by_column(weights: list[Tensor], spool: Spool) -> list[Tensor]:
    """Codes, scales and zero points as MatMulNBits takes them: transposed, and in whole bytes."""

    def in_bytes(part: Tensor, multiple: int) -> Array:
        return packed(np.pad(part.array().view(np.uint8).T, ((0, 0), (0, -part.shape[0] % multiple))))

    codes, scales, zeros = weights
    parts = in_bytes(codes, BLOCK).reshape(codes.shape[1], -1, BLOCK // 2), scales.array().T, in_bytes(zeros, 2)
    return [spool.whole(part) for part in parts]


def _onnxruntime_product(family: Family, weights: list[Tensor], build: Builder, x: Value) -> Value:
    """What onnxruntime makes of the standard form as it loads it, except where layers share a weight."""
    codes, scales, zeros = map(build.constant, weights)
    inputs = [family.conditioning.build(build, x, family.channels), codes, build.cast(scales, x.dtype), zeros]
    sizes = {"K": family.channels, "N": weights[0].shape[0], "bits": 4, "block_size": BLOCK}
    return build.node("com.microsoft.MatMulNBits", inputs, sizes | {"accuracy_level": _IN_INT8}).output


def _around(product: Callable[[Builder, Value], Value], node: Node, build: Builder) -> dict[Value, Value]:
    """The product, and what a Gemm does besides. Runtimes quantize MatMul alone."""
    result = build.cast(product(build, node.inputs[0]), node.output.dtype)
    if (alpha := node.attrs.get("alpha", 1)) != 1:
        result = build.Mul(result, alpha)
    if (bias := node.input(2)) and (beta := node["beta"]):
        result = build.Add(result, bias if beta == 1 else build.Mul(bias, beta))
    assert result.producer is not None
    result.producer.name = node.name
    return {node.output: result}
