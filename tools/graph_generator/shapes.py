"""The shape arithmetic that exporters write."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graph_generator.arithmetic import condition
from graph_generator.draft import Draft, Tensor, move


def size_of(g: Draft, x: Tensor, axis: int) -> Any:
    """A vector of one element."""
    axis %= x.rank
    if x.shape[axis] and g.chance(0.5):
        return g.constant(np.int64([x.shape[axis]]))
    way = g.choose("scalar", "scalar", "vector", "slice", "range" if g.opset >= 15 else "slice")
    if way == "range":
        return g.Shape(x, start=axis, end=axis + 1)
    if way == "slice":
        return g.Slice(g.Shape(x), [axis], [axis + 1], [0])
    return g.Gather(g.Shape(x), [axis]) if way == "vector" else g.Unsqueeze(g.Gather(g.Shape(x), np.int64(axis)), [0])


def computed(g: Draft, x: Tensor, axis: int) -> Any:
    """Some function of a size, which may be negative."""
    size = size_of(g, x, axis)
    for _ in range(g.choose(0, 1, 1, 2, 3)):
        kind = g.choose("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Where", "scale", "Cast")
        other = g.constant(np.int64([g.choose(1, 2, 2, 3, -2)]))
        if kind in ("Neg", "Abs"):
            size = g.node(kind, [size])
        elif kind == "Where":
            size = g.Where(g.commuted(g.choose("Equal", "Less"), size, other), size_of(g, x, g.axis(x.rank)), size)
        elif kind == "scale":
            scaled = g.node(g.choose("Mul", "Div"), [g.Cast(size, to=TensorProto.FLOAT), g.choose(0.5, 2.0, 3.0, 0.7)])
            size = g.Cast(g.choose(g.Floor, g.Ceil, g.Identity)(scaled), to=TensorProto.INT64)
        elif kind == "Cast":
            size = g.Cast(g.Cast(size, to=g.choose(TensorProto.INT32, TensorProto.BOOL)), to=TensorProto.INT64)
        elif kind in ("Div", "Mod"):
            size = g.node(kind, [size, other], **({"fmod": 1} if kind == "Mod" and g.chance(0.3) else {}))
        else:
            size = g.commuted(kind, size, g.choose(other, size_of(g, x, g.axis(x.rank))))
    return size


def reshaped(g: Draft, x: Tensor, sizes: list[Any]) -> Any:
    """`sizes` are numbers and vectors of one element."""
    if all(isinstance(size, int) for size in sizes):
        return g.Reshape(x, sizes)
    target = g.Concat(*([size] if isinstance(size, int) else size for size in sizes), axis=0)
    return g.Reshape(x, target, **({"allowzero": 1} if g.opset >= 14 and -1 not in sizes and g.chance(0.3) else {}))


@move(6)
def computed_reshapes(g: Draft) -> Any:
    x = g.any_tensor()
    sizes, axis = [size_of(g, x, axis) for axis in range(x.rank)], g.rng.randrange(x.rank)
    way = g.choose("merge", "merge", "split", "swap", "unit", "same")
    if way == "merge" and axis:
        sizes[axis - 1 : axis + 1] = [g.Mul(sizes[axis - 1], sizes[axis])]
    elif way == "split":
        sizes[axis : axis + 1] = g.rng.sample([g.Div(sizes[axis], 2), 2], 2)
    elif way == "swap":
        g.rng.shuffle(sizes)
    elif way == "unit":
        sizes.insert(axis, 1)
    if g.chance(0.3):
        sizes[g.rng.randrange(len(sizes))] = -1
    y = reshaped(g, x, sizes)
    if g.chance(0.6):
        return y
    g.pool.append(y)
    g.evaluate()
    g.grow(g.choose(1, 2))
    return g.Reshape(g.pool[-1], g.Shape(x))


@move(3)
def computed_slices(g: Draft) -> Any:
    x = g.any_tensor()
    axis = g.axis(x.rank)
    size = size_of(g, x, axis)
    bound = g.choose(computed(g, x, axis), g.Div(size, 2), g.Sub(size, g.choose(1, 2)))
    other = g.choose(computed(g, g.choose(x, g.any_tensor()), 0), g.Sub(size, 3))
    if g.chance(0.2):
        return g.Slice(x, bound, g.choose([-(2**63) + 1], other), [axis], [-1])
    halves = [(g.choose([0], [0], other), bound), (bound, g.choose([2**63 - 1], size))]
    return [g.Slice(x, *ends, [axis]) for ends in g.choose(halves[:1], halves[1:], halves)]


@move(3)
def computed_expands(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    small = g.ReduceSum(x, g.axes(x.rank)) if g.chance(0.7) else g.weight(g.choose([], [1], [x.shape[-1] or 1]), x)
    target = g.Concat(*(g.mostly(size_of(g, x, axis), [1], [-1]) for axis in range(x.rank)), axis=0)
    if g.chance(0.5):  # PyTorch's expand, where -1 keeps a size
        ones = g.ConstantOfShape(g.Shape(target), value=numpy_helper.from_array(np.int64([1])))
        target = g.Where(g.Equal(target, g.Mul(ones, -1)), ones, target)
    large = g.Expand(small, target)
    return g.commuted(g.choose("Add", "Mul"), large, g.choose(x, x, small)) if g.chance(0.7) else large


@move(2)
def fills(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    shape = g.Shape(x) if g.chance(0.6) else g.Concat(computed(g, x, 0), size_of(g, x, -1), axis=0)
    fill = g.ConstantOfShape(shape, value=numpy_helper.from_array(np.array([g.choose(0, 1, 2)]).astype(x.dtype)))
    return g.commuted(g.choose("Add", "Mul"), x, fill) if g.chance(0.5) else fill


def positions(g: Draft, x: Tensor, axis: int) -> Any:
    limit = g.Squeeze(g.mostly(size_of, computed, computed)(g, x, axis), [0])
    return g.Range(np.int64(g.mostly(0, 1, -1)), limit, np.int64(g.mostly(1, 2)))


@move(3)
def ranges(g: Draft) -> Any:
    x = g.pick()
    axis = g.axis(x.rank)
    ramp = positions(g, x, axis)
    if g.chance(0.3):
        ramp = g.node(g.choose("Add", "Sub"), [ramp, g.choose(1, size_of(g, x, axis))])
    way = g.choose("gather", "compare", "grid", "plain")
    if way == "gather":
        return g.Gather(x, g.Unsqueeze(ramp, [0]) if g.chance(0.3) else ramp, axis=axis)
    if way == "compare":
        return condition(g, ramp)
    if way == "grid":
        return g.commuted(g.choose("Less", "GreaterOrEqual"), g.Unsqueeze(positions(g, x, 0), [1]), ramp)
    return g.Cast(ramp, to=helper.np_dtype_to_tensor_dtype(x.dtype))


@move()
def flat_gathers(g: Draft) -> Any:
    """How a mask is indexed by batch and position."""
    x = g.pick((2,), kinds="fib")
    rows, columns = g.Unsqueeze(positions(g, x, 0), [1]), g.Unsqueeze(positions(g, x, 1), [0])
    if g.chance(0.5):
        return g.Gather(g.Reshape(x, [-1]), g.Add(g.Mul(rows, size_of(g, x, g.mostly(1, 0))), columns))
    shape = g.Shape(g.Add(rows, columns))
    pairs = [g.Unsqueeze(g.Expand(part, shape), [-1]) for part in g.mostly((rows, columns), (columns, rows))]
    return g.GatherND(x, g.Concat(*pairs, axis=-1))


@move(2)
def sizes_as_data(g: Draft) -> Any:
    x = g.pick()
    if g.chance(0.3):
        return g.choose(g.Size, g.Shape, lambda y: g.ReduceProd(g.Shape(y)))(x)
    size = computed(g, x, g.axis(x.rank))
    if g.chance(0.4):
        return g.Concat(size, computed(g, x, g.axis(x.rank)), *g.choose([], [[7]], [g.Shape(x)]), axis=0)
    return g.Mul(x, g.Cast(size, to=helper.np_dtype_to_tensor_dtype(x.dtype)))


@move()
def computed_pads_and_tiles(g: Draft) -> Any:
    x = g.pick()
    if g.chance(0.3):
        return g.Tile(x, g.Concat(computed(g, x, -1), *[[1]] * (x.rank - 1), axis=0))
    window = g.choose(2, 4)
    missing = g.Mod(g.Sub(window, g.Mod(size_of(g, x, -1), window)), window)
    return g.Pad(x, g.Concat([0] * (2 * x.rank - 1), missing, axis=0))


@move(0.5)
def data_dependent_sizes(g: Draft) -> Any:
    x = g.pick()
    return g.GatherND(x, g.Transpose(g.NonZero(g.Greater(x, 0.0))))
