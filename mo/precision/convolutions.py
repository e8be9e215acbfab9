"""Convolutions in int8, and the nodes between them that can stay in integers. Each needs fixed ranges.

One range serves all channels, so the quiet ones are amplified to fill more of it. The filters that make and read
a channel absorb its gain, and only where the integer region ends does a Mul remain.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np

from mo.ir import Array, ArrayTensor, Builder, Node, Tensor, Value, dtypes
from mo.precision.calibration import Calibration, Channels
from mo.precision.layers import Replacement, lacks_integer_kernel, on_grid, weights_of, with_inputs
from mo.precision.rounding import Grid, int8_scales, paired_peaks, sum_keeping_codes
from mo.precision.spool import Spool

_BETWEEN = frozenset({"Add", "Concat", "MaxPool", "AveragePool", "GlobalAveragePool"})
_LARGEST_BIAS = 2.0**30  # in steps; the rest of int32 is for the products
_LEAST_GAIN = 1.5  # less is not worth a Mul
_LARGEST_GAIN = 8  # the filters that read the channel lose as much


class _Coding(NamedTuple):
    """How an activation is held in uint8."""

    gains: Array
    grid: Grid


def integer_region(nodes: Iterable[Node]) -> list[Node]:
    """Of nodes in their order, the convolutions, and those that read only what the region makes."""
    region, made = [], set[Value]()
    for node in nodes:
        is_between = _fits_between(node) and made.issuperset(node.inputs)
        if (is_between or _is_convolution(node)) and all(map(_channel_count, _ends(node))):
            region.append(node)
            made.add(_result(node))
    return region


def _fits_between(node: Node) -> bool:
    return node.kind in _BETWEEN and len(node.outputs) == 1 and not lacks_integer_kernel(node)


def _is_convolution(node: Node) -> bool:
    if node.kind != "Conv" or node.output.dtype != dtypes.FLOAT or not weights_of(node, fewest=1):
        return False
    return (bias := node.input(2)) is None or (bias.array is not None and bool(np.isfinite(bias.array).all()))


def _channel_count(value: Value) -> int:
    """0 if it is not known."""
    return count if len(shape := value.info.shape or ()) > 2 and isinstance(count := shape[1], int) else 0


def channel_counts(region: list[Node]) -> dict[Value, int]:
    return {value: _channel_count(value) for node in region for value in _ends(node)}


def _ends(node: Node) -> list[Value]:
    """The activations that a node reads, and then its result."""
    return [*(node.inputs[:1] if node.kind == "Conv" else node.inputs), _result(node)]


def _clamp_after(node: Node) -> Node | None:
    if (reader := node.output.only_user) is None or node.kind == "MaxPool":
        return None
    is_clip = reader.kind == "Clip" and [x.scalar for x in reader.inputs[1:2]] == [0] and reader.inputs[-1].const
    return reader if is_clip or reader.kind == "Relu" else None


def _result(node: Node) -> Value:
    """What is rounded after a node: a Relu or Clip comes first, so that no steps go to what it cuts off."""
    return (_clamp_after(node) or node).output


def integer_nodes(region: list[Node], calibration: Calibration, spool: Spool) -> Iterator[tuple[Node, Replacement]]:
    """For those of the region that calibration reaches."""
    channels = calibration.channels()
    region = [node for node in region if all(value in channels for value in _ends(node))]
    gains = _gains(region, channels)
    grids = calibration.grids(lambda x, rows: rows * gains.get(x, 1))
    codings = {x: _Coding(gains[x], grids[x]) for x in gains}
    for node in region:
        *inputs, result = _ends(node)
        if node.kind == "MaxPool":  # which only picks values
            codings[result] = codings[inputs[0]]
        ends = [codings[value] for value in _ends(node)]
        weights = _int8_filters(node, ends[0], ends[1], channels[inputs[0]].means, spool) if node.kind == "Conv" else {}
        yield node, partial(_integer_node, ends, weights)


def _gains(region: list[Node], channels: Mapping[Value, Channels]) -> dict[Value, Array]:
    """No gain is below 1, and none takes a channel past the loudest. So ranges stay, and so do a Clip's bounds."""
    tied, fixed = nx.utils.UnionFind(value for node in region for value in _ends(node)), set()
    for node in region:
        ends = _ends(node)
        if node.kind == "Concat" or (node.kind != "Conv" and len({(x.rank, _channel_count(x)) for x in ends}) > 1):
            fixed.update(ends)
        elif node.kind != "Conv":
            tied.union(*ends)
    gains = {}
    for values in tied.to_sets():
        room = np.min([bounds.max() / bounds for bounds in (channels[x].bounds for x in values)], 0)
        shared = np.minimum(room, _LARGEST_GAIN).astype(np.float32)
        is_useful = fixed.isdisjoint(values) and shared.max() > _LEAST_GAIN
        gains.update(dict.fromkeys(values, shared if is_useful else np.ones_like(shared)))
    return gains


def _int8_filters(node: Node, before: _Coding, after: _Coding, means: Array, spool: Spool) -> dict[int, list[Tensor]]:
    """The dequantizers' operands for the filters and the bias."""
    given, groups = weights_of(node, fewest=1)[1], node["group"]
    count, depth = given.shape[:2]

    def by_filter(per_channel: Array) -> Array:
        return np.repeat(per_channel.reshape(groups, depth, 1), count // groups, 0)

    filters = given.array().reshape(count, depth, -1) / by_filter(before.gains) * after.gains[:, None, None]
    bias = after.gains.astype(np.float64) * np.asarray(node.inputs[2].array if node.input(2) else 0)
    columns = filters.transpose(2, 1, 0).reshape(-1, count)  # integer kernels put the channels last
    is_depthwise = depth == 1 and groups == count  # its kernels add in 32 bits
    # A step is left free for `sum_keeping_codes`.
    scales = int8_scales(np.abs(columns).max(0) if is_depthwise else paired_peaks(columns)) * np.float32(127 / 126)
    scales = np.maximum(scales, np.abs(bias) / before.grid.scale / _LARGEST_BIAS).astype(np.float32)
    codes = sum_keeping_codes(filters / scales[:, None, None])
    # Rounding a filter shifts its mean output, and the bias can take that back.
    bias += ((filters - codes * scales[:, None, None]) * by_filter(means * before.gains)).sum((1, 2))
    steps = scales * before.grid.scale
    return {
        1: [spool.store(dtypes.INT8, given.shape, [codes]), ArrayTensor(scales), ArrayTensor(np.zeros(count, np.int8))],
        2: [ArrayTensor(np.rint(bias / steps).astype(np.int32)), ArrayTensor(steps)],
    }


def _integer_node(
    ends: list[_Coding], weights: dict[int, list[Tensor]], node: Node, build: Builder
) -> dict[Value, Value]:
    old, clamp, (*inputs, output) = _result(node), _clamp_after(node), ends
    operands = {at: _encoded(build, node.inputs[at], coding) for at, coding in enumerate(inputs)}
    operands |= {at: build.DequantizeLinear(*stored, axis=0) for at, stored in weights.items()}
    new = with_inputs(node, build, operands)[node.output]
    if clamp:
        new = with_inputs(clamp, build, {0: new})[old]
    new = on_grid(build, new, output.grid)
    return {old: new if output.gains.max() == 1 else build.Mul(new, _per_channel(1 / output.gains, old))}


def _encoded(build: Builder, x: Value, coding: _Coding) -> Value:
    if coding.gains.max() > 1:
        undoing = x.made_by("Mul")
        factors = undoing.inputs[1].array if undoing else None
        if undoing and factors is not None and np.array_equal(factors, _per_channel(1 / coding.gains, x)):
            x = undoing.inputs[0]
        else:
            x = build.Mul(x, _per_channel(coding.gains, x))
    return on_grid(build, x, coding.grid)


def _per_channel(factors: Array, x: Value) -> Array:
    return factors.reshape(-1, *[1] * (x.rank - 2))
