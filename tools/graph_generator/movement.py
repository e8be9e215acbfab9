"""Transposes, reshapes to constants, slices, concatenations, gathers and pads."""

from __future__ import annotations

from typing import Any

import numpy as np

from graph_generator.arithmetic import activation, affine
from graph_generator.draft import Draft, Tensor, move

_END = 2**63 - 1


def permutation(g: Draft, rank: int) -> list[int]:
    g.require(rank)
    if rank > 2 and g.chance(0.5):
        return g.choose(
            [0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)], [*range(rank - 2), rank - 1, rank - 2]
        )
    return g.rng.sample(range(rank), rank)


def sliced(g: Draft, x: Tensor, axes: list[int]) -> Any:
    steps = [g.choose(1, 1, 1, 1, 2, -1, -2) for _ in axes]
    starts = [g.choose(0, 0, 1, 2, -1, -2, -_END) if step > 0 else g.choose(-1, -2, 1, _END) for step in steps]
    ends = [g.choose(_END, _END, 2**31 - 1, 1, 2, 4, -1) if step > 0 else g.choose(-_END, 0, -3) for step in steps]
    return g.Slice(x, starts, ends, axes, *[steps] * (set(steps) != {1} or (g.opset > 9 and g.chance(0.5))))


def padded(g: Draft, x: Tensor, first_axis: int = 0) -> Any:
    pads = [g.mostly(g.choose(0, 1, 1, 2), -1) * (axis >= first_axis) for _ in range(2) for axis in range(x.rank)]
    mode = g.choose("constant", "constant", "constant", "reflect", "edge")
    return g.Pad(x, g.mostly(pads, [0] * len(pads)), *g.choose([], [], [0.0], [1.5]), mode=mode)


@move(5)
def transposes(g: Draft) -> Any:
    x = g.any_tensor()
    return g.Transpose(x, **g.mostly({"perm": permutation(g, x.rank)}, {}))


@move(4)
def between_transposes(g: Draft) -> Any:
    x = g.pick((2, 3, 4, 4))
    perm = permutation(g, x.rank)
    g.pool += [g.Transpose(y, perm=perm) for y in g.choose([x], [x], [g.partner(x), x])]
    g.evaluate()
    g.grow(g.choose(1, 1, 2, 3))
    return g.Transpose(g.pool[-1], perm=np.argsort(perm).tolist())


@move(4)
def reshapes(g: Draft) -> Any:
    x = g.any_tensor()
    target = [size or 0 for size in x.shape]
    axis = g.rng.randrange(x.rank)
    if g.chance(0.5) and (size := target[axis]):
        factor = g.choose(*(n for n in range(1, size + 1) if size % n == 0))
        target[axis:] = [factor, size // factor, *(later or -1 for later in target[axis + 1 :])]
    else:
        target[axis:] = [-1, *(later or -1 for later in target[axis + g.choose(1, 2, 2, 3) :])]
    return g.Reshape(x, target)


@move(4)
def unit_axes(g: Draft) -> Any:
    x = g.pick(range(6), kinds="fib")
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if ones and g.chance(0.6):
        return g.Squeeze(x, *g.mostly([g.rng.sample(ones, g.rng.randint(1, len(ones)))], []))
    if g.chance(0.25):
        return g.Flatten(x, axis=g.rng.randint(0, x.rank))
    count = g.choose(1, 1, 2)
    return g.Unsqueeze(x, g.rng.sample(range(x.rank + count), count))


@move(3)
def slices(g: Draft) -> Any:
    x = g.any_tensor()
    axes = g.axes(x.rank)
    x = sliced(g, x, axes)
    return sliced(g, x, g.choose(axes, g.axes(x.rank))) if g.chance(0.4) else x


@move(4)
def pieces(g: Draft) -> Any:
    """Cut along an axis in one of the ways there are, and perhaps join again."""
    x = g.pick(kinds="fi")
    axis = g.axis(x.rank)
    size = x.shape[axis] or 3
    g.require(size > 1)
    cuts = [0, *sorted(g.rng.sample(range(1, size), g.rng.randint(1, min(size - 1, 2)))), size]
    way = g.choose("Split", "Slice", "Slice", "Gather", "even")
    if way == "Split":
        parts = g.Split(x, np.diff(cuts).tolist(), axis=axis, outputs=len(cuts) - 1)
    elif way == "even":
        parts = g.Split(x, axis=axis, outputs=2, **({"num_outputs": 2} if g.opset >= 18 else {}))
    elif way == "Slice":
        stops = [*(g.mostly(cut, cut + 1) for cut in cuts[1:-1]), g.choose(size, _END)]
        parts = [g.Slice(x, [start], [stop], [axis]) for start, stop in zip(cuts, stops, strict=False)]
    else:
        form = g.choose(np.int64, lambda at: [at])
        parts = [g.Gather(x, form(g.mostly(at, at - size, 0)), axis=axis) for at in range(min(size, 4))]
    if g.chance(0.5):
        parts = [part if g.chance(0.1) else g.choose(activation, affine)(g, part) for part in parts]
    elif g.chance(0.4):
        parts = [g.Tanh(part) for part in parts]
    if g.chance(0.4):
        return parts
    if parts[0].rank < x.rank:
        parts = [g.Unsqueeze(part, [axis]) for part in parts]
    return g.Concat(*g.choose(parts, parts, parts[::-1], parts[1:], [*parts, x]), axis=g.mostly(axis, 0))


@move(3)
def concatenations(g: Draft) -> Any:
    x = g.any_tensor()
    axis = g.axis(x.rank)
    parts = [x, *(g.partner(x) for _ in range(g.choose(0, 1, 1, 2)))]
    shape = x.shape
    shape[axis] = g.choose(0, 1, 2)
    if None not in shape:
        parts += [g.weight(shape, x) for _ in range(g.choose(0, 1, 2))]
    g.rng.shuffle(parts)
    joined = g.Concat(*parts, axis=axis)
    return g.Concat(joined, x, axis=axis) if g.chance(0.2) else sliced(g, joined, [axis]) if g.chance(0.3) else joined


@move(2)
def gathers(g: Draft) -> Any:
    x = g.any_tensor()
    axis = g.axis(x.rank)
    size = x.shape[axis] or 2
    scattered = g.arrays.integers(-size, size, g.choose((), (1,), (2,), (2, 2)))
    indices = g.choose(scattered, scattered, np.arange(size), np.arange(size)[::-1], g.arrays.permutation(size))
    if g.chance(0.2):
        shape = [g.choose(1, size or 1) for size in x.shape]
        return g.GatherElements(x, g.constant(g.arrays.integers(-size, size, shape)), axis=axis)
    return g.Gather(x, g.constant(np.asarray(indices, g.choose(np.int64, np.int32))), axis=axis)


@move()
def pads(g: Draft) -> Any:
    x = padded(g, g.pick())
    return g.choose(padded, lambda g, y: sliced(g, y, g.axes(y.rank)))(g, x) if g.chance(0.4) else x


@move(2)
def repeats(g: Draft) -> Any:
    x = g.any_tensor()
    if g.chance(0.3):
        return g.Tile(x, [g.choose(1, 1, 2) for _ in x.shape])
    return g.Expand(x, [*g.choose([], [], [1], [2]), *(g.choose(1, 3 if n == 1 else n or 1) for n in x.shape)])


@move(2)
def pieces_of_a_concatenation(g: Draft) -> Any:
    x = g.any_tensor()
    axis = g.axis(x.rank)
    size, joined = x.shape[axis] or 3, g.Concat(x, g.partner(x), g.partner(x), axis=axis)
    start = g.choose(0, size, size, 2 * size, size - 1, -size)
    if g.chance(0.3):
        return g.Gather(joined, np.int64(start), axis=axis)
    if g.chance(0.3):
        return g.Split(joined, g.choose([size, 2 * size], [size] * 3)[:2], axis=axis, outputs=2)
    return g.Slice(joined, [start], [g.choose(start + size or _END, start + 1 or _END, _END)], [axis])


@move(2)
def unbinding(g: Draft) -> Any:
    """Parts that are split again, squeezed or all reshaped alike, as queries, keys and values are."""
    x = g.pick((2, 3, 4), static=[axis := g.choose(-1, -1, 1)])
    size, way = x.shape[axis], g.choose("squeeze", "slice", "reshape", "nest", "gather")
    if way == "gather":
        return [g.Tanh(g.Gather(x, np.int64(at), axis=axis)) for at in range(size)[: g.mostly(8, 2)]]
    if way == "slice":
        at = g.choose(0, 1, -1, -2)
        return g.Squeeze(g.Slice(x, [at], [at + 1 or _END], [axis]), [axis])
    count = size if way == "squeeze" else 2
    parts = g.Split(x, [size // count] * count, axis=axis, outputs=count)
    if way == "squeeze":
        return [g.Squeeze(part, [axis]) for part in parts]
    if way == "nest":
        return [parts[0], *g.Split(parts[1], [1, size // 2 - 1], axis=g.mostly(axis, 0), outputs=2)]
    return [g.Reshape(part, [*[0] * (axis % x.rank), *g.mostly([-1, 1], [1, -1])]) for part in parts]


@move()
def stacked_pads(g: Draft) -> Any:
    x = g.pick()
    axis, before, after = g.rng.randrange(x.rank), g.choose(0, 1, 2), g.choose(0, 1, 2)
    amounts = [amount * (at == axis) for amount in (before, after) for at in range(x.rank)]
    y = g.Pad(x, amounts, mode=g.choose("constant", "constant", "edge", "reflect"))
    return padded(g, y) if g.chance(0.5) else g.Slice(y, [g.mostly(before, 0, 1)], [-after or _END], [axis])


@move()
def gathers_by_input(g: Draft) -> Any:
    x = g.pick((2, 3), static=[0, -1])
    indices = g.new_input(x.shape if None not in x.shape else ["N"], g.choose(np.int32, np.int64))
    indices = g.Cast(g.Mod(indices, x.shape[0]), to=7)
    if indices.rank == 1:
        return g.Gather(x, indices)
    own = np.arange(plane := int(np.prod(x.shape[1:]))).reshape(x.shape[1:])
    if g.chance(0.5):
        places = g.Add(g.Mul(indices, g.mostly(plane, 1)), g.constant(g.mostly(own, own[::-1].copy())))
        return g.Gather(g.Reshape(x, [-1]), places)
    grid = g.mostly(*(np.moveaxis(np.indices(x.shape), 0, -1)[..., ::order, 1:].copy() for order in (1, -1)))
    return g.GatherND(x, g.Concat(g.Unsqueeze(indices, [-1]), g.constant(grid), axis=-1))
