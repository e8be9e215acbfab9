"""The axes along which a node treats each index alike and apart from the others. A batch can lie along these."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mo.ir import Axes, Node, Rank
from mo.ir.axes import Operand
from mo.ops.elementwise import Elementwise
from mo.ops.reduce import Reduce
from mo.symbolic import Dim, surely_equal


@dataclass(frozen=True)
class Lane:
    """Index i of these axes of the outputs depends only on index i of these axes of the inputs, by position.

    An input's axis is negative if that input broadcasts, and may then lie before its first. Inputs that are not
    listed are the same for every index.
    """

    inputs: Mapping[int, int]
    outputs: Sequence[int]
    sizes: int | None = None  # an input that spells out the output's shape

    def size(self, node: Node) -> Dim:
        return node.output.shape[self.outputs[0]]


_Finder = Callable[[Node], Iterator[Lane]]
_finders: dict[str, _Finder] = {}

# Operators with a batch on axis 0 of their outputs, and of these inputs.
_BATCH_FIRST = {
    **dict.fromkeys(("Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "GroupNormalization", "LRN"), (0,)),
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"), (0,)),
    **dict.fromkeys(("InstanceNormalization", "DepthToSpace", "SpaceToDepth", "Col2Im", "STFT"), (0,)),
    "GridSample": (0, 1),
    "DeformConv": (0, 2, 4),
}


def lanes_of(node: Node) -> list[Lane]:
    """Empty for an operator of which nothing is known."""
    lanes = []
    for lane in _finders.get(node.kind, _declared)(node):
        inputs = {at: axis for at, axis in lane.inputs.items() if node.input(at)}
        if all(axis < 0 or surely_equal(node.inputs[at].shape[axis], lane.size(node)) for at, axis in inputs.items()):
            lanes.append(Lane(inputs, lane.outputs, lane.sizes))
    return lanes


def _finds(*kinds: str) -> Callable[[_Finder], _Finder]:
    def register(finder: _Finder) -> _Finder:
        _finders.update(dict.fromkeys(kinds, finder))
        return finder

    return register


def _numbers(node: Node, operand: Operand, axes: Axes) -> list[Any] | None:
    held = node[operand] if isinstance(operand, str) and operand not in axes.spelled else axes.spelled.get(operand)
    if held is None and isinstance(operand, int):
        held = node.inputs[operand].array
    return None if held is None else np.ravel(held).tolist()


def named_axes(node: Node, axes: Axes) -> list[int] | None:
    """The axes that the node works along, from the front; None if they are computed."""
    named = [] if axes.names is None else _numbers(node, axes.names, axes)
    return None if named is None else [axis % node.inputs[axes.data[0]].rank for axis in named]


def _declared(node: Node) -> Iterator[Lane]:
    """The axes that an operator's declaration leaves untouched."""
    # A declaration promises only that axes can be permuted, which also holds for a sum over all of them.
    is_ours = isinstance(node.op, Elementwise) or type(node.op).__module__.startswith("mo.ops.")
    axes = node.op.axes(node) if is_ours and node.op.standard and not node.op.is_random(node) else None
    if axes is None or axes.vectors or axes.pads or (named := named_axes(node, axes)) is None:
        return
    if isinstance(node.op, Reduce) and not named and not node["noop_with_empty_axes"]:
        return
    rank = max(node.inputs[at].rank for at in axes.data)
    for axis in sorted(set(range(rank)).difference(named, *axes.closed)):
        dropped = sum(other < axis for other in named) if axes.rank is Rank.DROPPED else 0
        inputs = dict.fromkeys(axes.data, axis - rank if axes.broadcasts else axis)
        yield Lane(inputs, [axis - dropped] * len(node.outputs))


@_finds(*_BATCH_FIRST)
def _batch_first(node: Node) -> Iterator[Lane]:
    if len(node.outputs) == 1:  # MaxPool's indices count across the batch
        yield Lane(dict.fromkeys(_BATCH_FIRST[node.kind], 0), [0])


@_finds("Dropout")
def _dropout(node: Node) -> Iterator[Lane]:
    return (Lane({0: axis}, [axis] * len(node.outputs)) for axis in range(node.output.rank))


@_finds("Transpose")
def _transpose(node: Node) -> Iterator[Lane]:
    perm = node.attrs.get("perm") or range(node.output.rank)[::-1]
    return (Lane({0: source}, [axis]) for axis, source in enumerate(perm))


@_finds("Expand")
def _expand(node: Node) -> Iterator[Lane]:
    rank = node.output.rank
    return (Lane({0: axis - rank}, [axis], sizes=1) for axis in range(rank))


@_finds("Tile")
def _tile(node: Node) -> Iterator[Lane]:
    return (Lane({0: axis}, [axis]) for axis, count in enumerate(node.inputs[1].dims or ()) if count == 1)


@_finds("Pad")
def _pad(node: Node) -> Iterator[Lane]:
    rank, pads, given = node.output.rank, node.inputs[1].dims, node.input(3)
    axes = range(rank) if given is None else given.ints
    if pads is not None and axes is not None:
        padded = {axis % rank for at, axis in enumerate(axes) if (pads[at], pads[at + len(axes)]) != (0, 0)}
        yield from (Lane({0: axis}, [axis]) for axis in range(rank) if axis not in padded)


@_finds("Resize")
def _resize(node: Node) -> Iterator[Lane]:
    """Axis 0 alone, since onnxruntime interpolates along certain axes only."""
    scales, sizes = (value if value and value.info.shape != (0,) else None for value in map(node.input, (2, 3)))
    if axes := node.attrs.get("axes"):
        if all(axis % node.output.rank for axis in axes):
            yield Lane({0: 0}, [0])
    elif node.attrs.get("coordinate_transformation_mode") != "tf_crop_and_resize":
        if sizes is not None and node.attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch":
            yield Lane({0: 0}, [0], sizes=3)
        elif scales is not None and (factors := scales.array) is not None and factors[0] == 1:
            yield Lane({0: 0}, [0])


@_finds("Gather")
def _gather(node: Node) -> Iterator[Lane]:
    data, indices = (value.rank for value in node.inputs)
    at = node["axis"] % data
    yield from (Lane({0: axis}, [axis if axis < at else axis + indices - 1]) for axis in range(data) if axis != at)
    yield from (Lane({1: axis}, [at + axis]) for axis in range(indices))


@_finds("GatherND")
def _gather_nd(node: Node) -> Iterator[Lane]:
    (data, indices), shared = node.inputs, node["batch_dims"]
    for axis in range(indices.rank - 1):
        yield Lane({0: axis, 1: axis} if axis < shared else {1: axis}, [axis])
    if isinstance(depth := indices.shape[-1], int):
        yield from (Lane({0: axis}, [axis - data.rank + node.output.rank]) for axis in range(shared + depth, data.rank))


@_finds("ScatterND")
def _scatter_nd(node: Node) -> Iterator[Lane]:
    data, indices, updates = node.inputs
    if isinstance(depth := indices.shape[-1], int):
        yield from (Lane({0: axis, 2: axis - data.rank + updates.rank}, [axis]) for axis in range(depth, data.rank))


@_finds("MatMul")
def _matmul(node: Node) -> Iterator[Lane]:
    (left, right), rank = (value.rank for value in node.inputs), node.output.rank
    stacked = max(left, right, 2) - 2
    for axis in range(stacked):
        yield Lane({at: axis - stacked - 2 for at, own in enumerate((left, right)) if own > 1}, [axis])
    if left > 1:
        yield Lane({0: left - 2}, [stacked])
    if right > 1:
        yield Lane({1: right - 1}, [rank - 1])


@_finds("MatMulInteger", "QLinearMatMul")
def _quantized_matmul(node: Node) -> Iterator[Lane]:
    weights, own = (1, (2,)) if node.kind == "MatMulInteger" else (3, (1, 2, 6, 7))
    if node.inputs[weights].rank == 2 and all(set(value.shape) <= {1} for at in own if (value := node.input(at))):
        yield from (Lane({0: axis}, [axis]) for axis in range(node.inputs[0].rank - 1))


@_finds("Gemm")
def _gemm(node: Node) -> Iterator[Lane]:
    yield Lane({0: int(bool(node["transA"])), 2: -2}, [0])
    yield Lane({1: int(not node["transB"]), 2: -1}, [1])


@_finds("Einsum")
def _einsum(node: Node) -> Iterator[Lane]:
    terms, _, result = node["equation"].replace(" ", "").replace("...", ".").partition("->")

    def labels(term: str, rank: int) -> list[str]:
        before, _, after = term.partition(".")
        return [*before, *map(str, range(len(before) + len(after) - rank, 0)), *after]

    operands = [labels(term, value.rank) for term, value in zip(terms.split(","), node.inputs, strict=True)]
    for axis, label in enumerate(labels(result, node.output.rank) if result else ()):
        if all(own.count(label) <= 1 for own in operands):
            yield Lane({at: own.index(label) - len(own) for at, own in enumerate(operands) if label in own}, [axis])


@_finds("Attention")
def _attention(node: Node) -> Iterator[Lane]:
    mask = {3: -4} if node.input(3) and node.inputs[3].rank == 4 else {}
    yield Lane({**dict.fromkeys((0, 1, 2, 4, 5, 6), 0), **mask}, [0] * len(node.outputs))


@_finds("RotaryEmbedding")
def _rotary_embedding(node: Node) -> Iterator[Lane]:
    yield Lane(dict.fromkeys((0, 3) if node.input(3) else (0, 1, 2), 0), [0])


@_finds("RNN", "GRU", "LSTM")
def _recurrent(node: Node) -> Iterator[Lane]:
    axis = 0 if node.attrs.get("layout") else 1
    yield Lane({0: axis, 4: 0, 5: axis, 6: axis}, [2 * axis, axis, axis][: len(node.outputs)])
