"""Weights that are only stored as integers: tables, and those of layers that go on computing in float."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from mo.ir import Array, ArrayTensor, Builder, Node, Tensor, Value, dtypes
from mo.precision.layers import Replacement, weights_of, with_inputs
from mo.precision.rounding import BLOCK, int4_blocks, int4_scale_type, int8_codes, int8_scales
from mo.precision.spool import Spool, largest, row_blocks

_HALF_BLOCK = BLOCK // 2


def is_lookup(node: Node) -> bool:
    return node.kind == "Gather" and node["axis"] in (0, -node.inputs[0].rank)


def int8_storage(node: Node, spool: Spool) -> Replacement:
    # A filter is one row, whatever its rank.
    whole_rows = node.kind in ("Conv", "ConvTranspose")
    stored = {at: weight.derived(_int8_rows, whole_rows, spool) for at, weight in weights_of(node).items()}
    return partial(_int8_lookup, *stored[0]) if is_lookup(node) else partial(_expanded, stored)


def _int8_rows(weight: Tensor, whole_rows: bool, spool: Spool) -> tuple[Tensor, Tensor]:
    axes = tuple(range(1, len(weight.shape))) if whole_rows else -1
    scales = []

    def codes() -> Iterator[Array]:
        for _, rows in row_blocks(weight):
            scales.append(int8_scales(np.abs(rows).max(axes, keepdims=True)))
            yield int8_codes(rows, scales[-1])

    return spool.store(dtypes.INT8, weight.shape, codes()), ArrayTensor(np.concatenate(scales))


def _scaled(build: Builder, codes: Value, scales: Value, dtype: int) -> Value:
    return build.cast(build.Mul(build.Cast(codes, to=dtypes.FLOAT), scales), dtype)


def _expanded(stored: dict[int, tuple[Tensor, Tensor]], node: Node, build: Builder) -> dict[Value, Value]:
    """Runtimes fold Cast and Mul as they load the model, but would run a DequantizeLinear each time."""
    weights = {
        at: _scaled(build, build.constant(codes), build.constant(scales), node.inputs[at].dtype)
        for at, (codes, scales) in stored.items()
    }
    return with_inputs(node, build, weights)


def _int8_lookup(codes: Tensor, scales: Tensor, node: Node, build: Builder) -> dict[Value, Value]:
    indices = node.inputs[1]
    return {node.output: _scaled(build, build.Gather(codes, indices), build.Gather(scales, indices), node.output.dtype)}


def fits_blocks(node: Node) -> bool:
    """Whether the node looks up rows that `int4_table` can store."""
    if not is_lookup(node) or node.inputs[1].info.shape is None:
        return False
    shape = weights_of(node)[0].shape
    return len(shape) == 2 and shape[1] % BLOCK == 0


def int4_table(node: Node, spool: Spool) -> Replacement:
    return partial(_int4_lookup, weights_of(node)[0].derived(_int4_rows, spool))


def _int4_rows(table: Tensor, spool: Spool) -> list[Tensor]:
    """Gather takes no 4-bit type, so a byte holds one code from each half of a block."""
    count, blocks = table.shape[0], table.shape[1] // BLOCK
    scales = np.empty((count, blocks, 1), int4_scale_type(table.derived(largest)))
    zeros = np.empty(scales.shape, np.uint8)

    def codes() -> Iterator[Array]:
        for place, rows in row_blocks(table):
            columns = np.ascontiguousarray(rows.reshape(-1, BLOCK).T)
            (rounded,), *grid = int4_blocks(columns[None], np.ones(1, np.float32), scales.dtype)
            scales[place], zeros[place] = (part.reshape(-1, blocks, 1) for part in grid)
            yield (rounded[:_HALF_BLOCK] | rounded[_HALF_BLOCK:] << 4).T

    packed = spool.store(dtypes.UINT8, (count, blocks, _HALF_BLOCK), codes())
    return [packed, spool.whole(scales), spool.whole(zeros)]


def _int4_lookup(stored: list[Tensor], node: Node, build: Builder) -> dict[Value, Value]:
    table, indices = node.inputs
    packed, scales, zeros = (build.cast(build.Gather(part, indices), dtypes.FLOAT) for part in stored)
    high = build.Floor(build.Mul(packed, 1 / 16))
    codes = build.Concat(build.Sub(packed, build.Mul(high, 16)), high, axis=-1)
    rows = build.Reshape(build.Mul(build.Sub(codes, zeros), scales), [*[0] * indices.rank, table.shape[1]])
    return {node.output: build.cast(rows, table.dtype)}
