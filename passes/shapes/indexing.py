"""Comparisons and gathers whose operands only count positions."""

from __future__ import annotations

from mo.ir import Info, Node, Shape, Value, Values, dtypes
from mo.passes.common.affine_indices import Ramp, broadcast_operands, ramp_of
from mo.passes.common.formulas import formula, reshape
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, divide_exactly, product, surely_at_least, surely_equal, surely_nonzero

# The least that left - right is where the comparison holds, and the sign that it is taken with.
_COMPARISONS = {"GreaterOrEqual": (0, 1), "Greater": (1, 1), "LessOrEqual": (0, -1), "Less": (1, -1)}


@rule(*_COMPARISONS, exact=True)
def decided_comparison(node: Node, build: Rewrite) -> Values:
    """range(n) >= 0 is all true, and so is any comparison that the ends of its ranges decide."""
    if node.output.dims is not None or (operands := broadcast_operands(node)) is None:
        return None
    least, sign = _COMPARISONS[node.kind]
    gap = operands[0].plus(operands[1].scaled(-1)).scaled(sign)
    holds = gap.is_at_least(least)
    if not holds and not gap.scaled(-1).is_at_least(1 - least):
        return None
    shape = formula(build, node.output.shape, *node.inputs)
    return shape and build.Expand(build.constant(holds, dtypes.BOOL), shape)


@rule("Add", "Sub", exact=True)
def shifted_range(node: Node, build: Rewrite) -> Values:
    """range(a, b) + k = range(a + k, b + k)"""
    if node.output.dtype != dtypes.INT64 or not any(value.made_only_for("Range") for value in node.inputs):
        return None
    ramp = ramp_of(node.output)
    # onnxruntime takes a Gather of a Range for a Slice, which is wrong where the Range starts below 0.
    if ramp is None or ramp.steps != (1,) or not surely_at_least(ramp.offset, 0):
        return None
    near = [operand for value in node.inputs for operand in (value, *(value.producer.inputs if value.producer else ()))]
    ends = [formula(build, [end], *near) for end in (ramp.offset, ramp.offset + ramp.shape[0])]
    return None if None in ends else build.Range(*(build.Squeeze(end, [0]) for end in ends), 1)


def _corner(
    build: Rewrite, node: Node, data: Value, starts: dict[int, Dim], shape: Shape, inside: bool
) -> Value | None:
    """The box of `shape` that begins at `starts`, as the node's output.

    Slice clamps what the gather would have refused. `inside` says that the box fits whenever the source runs;
    otherwise it may stick out while it is empty, and the last Reshape has to restore its sizes.
    """
    cut = [axis for axis, start in starts.items() if start != 0 or not surely_equal(shape[axis], data.shape[axis])]
    if cut:
        first = formula(build, [starts[axis] for axis in cut], *node.inputs)
        last = formula(build, [starts[axis] + shape[axis] for axis in cut], *node.inputs)
        if first is None or last is None:
            return None
        data = build.Slice(data, first, last, cut)
        if inside:
            data.info = Info(data.dtype, shape)
    return reshape(build, data, node.output.shape, *node.inputs)


def _plain(ramp: Ramp | None) -> Ramp | None:
    """The ramp, if it starts at or after 0 and repeats along no axis."""
    if ramp is None or not surely_at_least(ramp.offset, 0):
        return None
    return ramp if ramp.sloped_axes == [axis for axis, size in enumerate(ramp.shape) if size != 1] else None


@rule("Gather", exact=True)
def gather_of_positions(node: Node, build: Rewrite) -> Values:
    """gather(x, range(a, b)) = x[a:b], and gather(flatten(x), i * width + j) = x[:rows, :columns]"""
    data, indices = node.inputs
    ramp = _plain(ramp_of(indices)) if indices.const is None and indices.only_user else None
    if ramp is None or not ramp.sloped_axes or ramp.steps[ramp.sloped_axes[-1]] != 1:
        return None
    axis, counts = node["axis"] % data.rank, [ramp.shape[axis] for axis in ramp.sloped_axes]
    before, after = data.shape[:axis], data.shape[axis + 1 :]
    if len(counts) == 1:
        inside = ramp.offset == 0 or surely_nonzero(counts[0])
        return _corner(build, node, data, {axis: ramp.offset}, (*before, *counts, *after), inside)
    width = ramp.steps[ramp.sloped_axes[0]]
    # All rows are read, so a column past the width would run past the end in the last one.
    if len(counts) > 2 or ramp.offset != 0 or divide_exactly(data.shape[axis], width) != counts[0]:
        return None
    rows = reshape(build, data, (*before, counts[0], width, *after), indices)
    return rows and _corner(build, node, rows, {axis + 1: 0}, (*before, *counts, *after), surely_nonzero(counts[0]))


@rule("GatherND", exact=True)
def gather_of_coordinates(node: Node, build: Rewrite) -> Values:
    """gather_nd(x, stack(i, j)) = x[:rows, :columns], where i and j count along axes of their own."""
    data, indices = node.inputs
    stack = indices.made_only_for("Concat")
    if stack is None or node["batch_dims"] or stack["axis"] % indices.rank != indices.rank - 1:
        return None
    ramps = [ramp for value in stack.inputs if value.shape[-1] == 1 and (ramp := ramp_of(value))]
    if len(ramps) < len(stack.inputs) or any(ramp.shape[:-1] != indices.shape[:-1] for ramp in ramps):
        return None
    counted = [axis for ramp in ramps for axis in ramp.sloped_axes]
    if counted != [axis for axis, size in enumerate(indices.shape[:-1]) if size != 1]:
        return None
    if any(ramp.offset != 0 or [step for step in ramp.steps if step != 0] not in ([], [1]) for ramp in ramps):
        return None
    counts = [ramp.shape[ramp.sloped_axes[0]] if ramp.sloped_axes else 1 for ramp in ramps]
    shape = (*counts, *data.shape[len(counts) :])
    return _corner(build, node, data, dict.fromkeys(range(len(counts)), 0), shape, surely_nonzero(product(shape)))
