"""Operators that keep the elements in order and change only the shape."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    Array,
    Arrays,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Lane,
    Lanes,
    Node,
    Op,
    Rank,
    Shape,
    Tensor,
    UnknownRankError,
    Values,
    checked_axes,
    dtypes,
)
from mo.ops.common import unknown_shape, vector_length
from mo.symbolic import Dim, bounds, product, require_at_least, require_equal, resolve, surely_different


class Identity(Op):
    def infer(self, node: Node) -> Infos:
        return node.inputs[0].info

    def axes(self, node: Node) -> Axes | None:
        return Axes()


class Dropout(Op):
    promoted = {"ratio": (1, 12)}

    def is_random(self, node: Node) -> bool:
        training, ratio = node.input(2), node.input(1)
        return training is not None and training.scalar != 0 and (ratio is None or ratio.scalar != 0)

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        mask = Info(dtypes.BOOL if node.opset >= 10 else x.dtype, x.info.shape)
        return [x.info.without_value() if self.is_random(node) else x.info, mask]

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        # onnxruntime leaves the mask of the old versions unset.
        return [x, np.ones(x.shape, bool)] if node.opset >= 12 else None

    def axis_map(self, node: Node) -> Lanes:
        return (Lane({0: axis}, [axis] * len(node.outputs)) for axis in range(node.output.rank))


class Reshaping(Op, register=False):
    """A member says only what the new shape is."""

    moves = (0,)
    always_evaluates = True

    def shape(self, node: Node) -> Shape:
        raise NotImplementedError

    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, self.shape(node))

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        shape: Any = self.shape(node)
        return np.reshape(x, shape)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        return inputs[0].reshaped(shape)


class Reshape(Reshaping):
    defaults = {"allowzero": 0}

    def shape(self, node: Node) -> Shape:
        x, target = node.inputs
        length, entries, before = vector_length(target), target.dims, x.info.shape
        if entries is None:
            return tuple(unknown_shape(length))
        if entries.count(-1) > 1:
            raise ModelError("the target has more than one -1")
        dims = [self._size(node, entry, axis) for axis, entry in enumerate(entries)]
        open_axes = [axis for axis, dim in enumerate(dims) if dim is None]
        others = product(dim for dim in dims if dim is not None)
        if before is not None and not open_axes:
            require_equal(product(before), others, "the numbers of elements before and after")
        elif before is not None and entries[open_axes[0]] == -1 == -len(open_axes):
            dims[open_axes[0]] = self._remaining(node, before, others)
        elif before is not None and len(open_axes) == 1 and symbolic.surely_nonzero(others):
            dims[open_axes[0]] = product(before) // others
        return tuple(symbolic.unknown_size() if dim is None else resolve(dim) for dim in dims)

    def _size(self, node: Node, entry: Dim, axis: int) -> Dim | None:
        """What an entry of the target stands for; None if that takes the other entries, or cannot be told."""
        before = node.inputs[0].info.shape
        require_at_least(entry, -1, "an entry of the target")
        if bounds(entry)[0] < 0:
            return None
        if node["allowzero"] or symbolic.surely_nonzero(entry):
            return entry
        if entry == 0:
            if before is not None and axis >= len(before):
                raise ModelError(f"the 0 at position {axis} of the target has no size to copy")
            return None if before is None else before[axis]
        # The contract's assumption: a computed 0 means size 0, so the size that it would copy is 0 too.
        if before is not None and (axis >= len(before) or symbolic.surely_nonzero(before[axis])):
            require_at_least(entry, 1, "an entry of the target")
        return entry

    def _remaining(self, node: Node, before: Shape, others: Dim) -> Dim | None:
        if not node["allowzero"]:
            require_at_least(others, 1, "beside a -1, the product of the other sizes")
        total, others = product(map(resolve, before)), resolve(others)
        if node["allowzero"] and not symbolic.surely_nonzero(others):
            # The standard forbids a 0 beside a -1 here. onnxruntime then divides what is left without the zeros.
            quotient = symbolic.divide_exactly(total, others)
            return quotient if isinstance(quotient, int) and _zeros_match(before, node.inputs[1].dims or []) else None
        size = total // others
        require_equal(size * others, total, "the numbers of elements before and after")
        return size

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 14:
            return super().encode(node, opset)
        entries, before = node.inputs[1].dims, node.inputs[0].info.shape or ()
        if node["allowzero"] and not (entries is not None and zeros_copy_zeros(before, entries)):
            return None
        return Form(self.name, node.inputs, {})

    def lower(self, node: Node, build: Builder) -> Values:
        """Without `allowzero`, an empty result is made from its shape alone."""
        if not node["allowzero"] or build.opset >= 14:
            return None
        x, target = node.inputs
        # Expand has no trouble with zeros, so reshape to ones in their place, from one element if need be.
        flat = build.Reshape(x, [-1])
        is_zero = build.Cast(build.Equal(target, [0]), to=dtypes.INT64)
        if x.dtype not in dtypes.FLOATS | dtypes.INDICES or min(bounds(d)[0] for d in target.dims or [-1]) < 0:
            return None
        nonzero = build.Add(target, is_zero)
        missing = build.Sub(build.ReduceProd(nonzero), build.Shape(flat))
        filled = build.Reshape(build.Pad(flat, build.Concat([0], missing, axis=0)), nonzero)
        return build.Expand(filled, target)


def _zeros_match(before: Shape, entries: list[Dim]) -> bool:
    """Whether the sizes that may be 0 are the same on both sides."""
    risky = [[dim for dim in dims if not symbolic.surely_nonzero(dim)] for dims in (before, entries)]
    return sorted(map(id, risky[0])) == sorted(map(id, risky[1]))


def zeros_copy_zeros(before: Shape, entries: list[Dim]) -> bool:
    """Whether a target means the same with and without `allowzero`."""
    return all(
        symbolic.surely_nonzero(entry)
        or (axis < len(before) and (before[axis] == 0 or symbolic.divide_exactly(before[axis], entry) is not None))
        for axis, entry in enumerate(entries)
    )


class Flatten(Reshaping):
    defaults = {"axis": 1}

    def shape(self, node: Node) -> Shape:
        shape, axis = node.inputs[0].info.shape, node["axis"]
        if shape is None:
            return 1 if axis == 0 else symbolic.unknown_size(), symbolic.unknown_size()
        if not -len(shape) <= axis <= len(shape):
            raise ModelError(f"axis {axis} is out of range for rank {len(shape)}")
        return product(shape[:axis]), product(shape[axis:])


class Squeeze(Reshaping):
    promoted = {"axes": (1, 13)}

    def squeezed_axes(self, node: Node) -> list[int] | None:
        shape, given = node.inputs[0].shape, node.input(1)
        axes = None if given is None else given.ints
        if given is not None and axes != []:
            return None if axes is None else sorted({axis for one in axes for axis in checked_axes([one], len(shape))})
        # With an empty list onnxruntime squeezes every 1, and the standard none.
        if not all(surely_different(dim, 1) or (dim == 1 and given is None) for dim in shape):
            raise UnknownRankError
        return [axis for axis, dim in enumerate(shape) if dim == 1]

    def shape(self, node: Node) -> Shape:
        shape, axes = node.inputs[0].shape, self.squeezed_axes(node)
        if axes is None:
            return tuple(unknown_shape(len(shape) - vector_length(node.inputs[1])))
        for axis in axes:
            require_equal(shape[axis], 1, "a squeezed size and 1")
        return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=1, rank=Rank.DROPPED) if node.input(1) and node.inputs[1].info.shape != (0,) else None


class Unsqueeze(Reshaping):
    promoted = {"axes": (1, 13)}

    def shape(self, node: Node) -> Shape:
        x, given = node.inputs
        rank, axes = x.rank + vector_length(given), given.ints
        if axes is None:
            return tuple(unknown_shape(rank))
        inserted, dims = checked_axes(axes, rank), iter(x.shape)
        return tuple(1 if axis in inserted else next(dims) for axis in range(rank))

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=1, rank=Rank.INSERTED)
