"""Slices, and Gathers that are slices."""

from __future__ import annotations

from itertools import pairwise

from mo.ir import Node, Value, Values
from mo.ops.common import replaced, same_shape
from mo.ops.formula import Formula
from mo.ops.slice import FAR, TO_END, Span, span
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.slicing import Cut, cuts_of, single_index, sliced
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, surely_at_least, surely_equal

_MOST_READERS = 64  # of a Slice, which are scanned for each of them


def _computes_bounds(node: Node) -> bool:
    return node.inputs[1].const is None or node.inputs[2].const is None


@rule("Slice", exact=True)
def full_slice(node: Node, build: Rewrite) -> Values:
    """x[:] = x"""
    return node.inputs[0] if cuts_of(node) == {} else None


@rule("Slice", exact=True)
def constant_slice_bounds(node: Node, build: Rewrite) -> Values:
    """x[size - 3 : size] = x[-3:], where that is the same at every size."""
    if not _computes_bounds(node) or (cuts := cuts_of(node)) is None:
        return None
    x = node.inputs[0]
    plain = {axis: _plainest(x.shape[axis], cut, taken) for axis, (cut, taken) in cuts.items()}
    for side, operand in enumerate(node.inputs[1:3]):
        if operand.const is None and all(isinstance(cut[side], int) for cut in plain.values()):
            return sliced(build, x, plain, *node.inputs[1:3])
    return None


def _plainest(size: Dim, cut: Cut, taken: Span) -> Cut:
    """The cut with a number for each bound for which one takes the same."""

    def takes_the_same(other: Cut) -> bool:
        found = span(size, *other)
        return surely_equal(found.length, taken.length) and surely_equal(found.start, taken.start)

    if numbers := Cut.of(taken):
        return numbers
    if not isinstance(cut.start, int):
        starts = (cut._replace(start=start) for start in (taken.start, cut.start - size) if isinstance(start, int))
        cut = next(filter(takes_the_same, starts), cut)
    if not isinstance(cut.end, int) and cut.step > 0:
        ends = (cut._replace(end=end) for end in (TO_END, cut.end - size) if isinstance(end, int))
        cut = next(filter(takes_the_same, ends), cut)
    return cut


@rule("Slice", exact=True)
def merge_slices(node: Node, build: Rewrite) -> Values:
    """x[a:b][c:d] = x[a+c : min(b, a+d)], and slices of different axes are one."""
    inner = node.inputs[0].made_by("Slice")
    if inner is None or ((_computes_bounds(node) or _computes_bounds(inner)) and not inner.output.only_user):
        return None
    # Unless the inner one goes, nothing is gained, and runtimes no longer find the rotation in x[:r][:r/2].
    readers = inner.output.uses
    if len(readers) > _MOST_READERS or any(reader.kind not in ("Slice", Formula.kind) for reader, _ in readers):
        return None
    first, second = cuts_of(inner), cuts_of(node)
    if first is None or second is None:
        return None
    cuts = {axis: cut for axis, (cut, _) in {**first, **second}.items()}
    for axis in first.keys() & second.keys():
        (before, outer_span), (after, inner_span) = first[axis], second[axis]
        start = outer_span.start + inner_span.start * outer_span.step
        both = Cut.of(Span(start, inner_span.length, before.step * after.step)) or _composed(before, after)
        if both is None:
            return None
        cuts[axis] = both
    return sliced(build, inner.inputs[0], cuts, *inner.inputs[1:3], *node.inputs[1:3])


def _composed(first: Cut, second: Cut) -> Cut | None:
    """Two forward cuts of an axis of any size."""
    (start, end, step), (skipped, stop, stride) = first, second
    if not (isinstance(start, int) and isinstance(end, int) and isinstance(skipped, int) and isinstance(stop, int)):
        return None
    if not (0 <= start < FAR and 0 <= skipped < FAR and 0 < step < FAR and 0 < stride < FAR):
        return None
    if 0 <= stop < FAR and end >= 0:
        end = min(end, start + stop * step)
    elif -FAR < stop < 0 and step == 1 and (end >= FAR or -FAR < end < 0):
        end = stop + min(end, 0)
    elif stop < FAR:
        return None
    return Cut(start + skipped * step, end, step * stride)


@rule("Gather", exact=True)
def gather_range(node: Node, build: Rewrite) -> Values:
    """gather(x, [a, a + s, ..., b]) = x[a : b+1 : s]"""
    x, indices = node.inputs
    if indices.const is None or indices.rank != 1 or not (numbers := indices.ints) or x.const is not None:
        return None
    axis, first, last = node["axis"] % x.rank, numbers[0], numbers[-1]
    step, *others = {later - earlier for earlier, later in pairwise(numbers)} or {1}
    if others or step <= 0 or first < 0 <= last:
        return None
    return sliced(build, x, {axis: Cut(first, Cut.at(last).end, step)})


@rule("Gather", exact=True)
def gather_only_element(node: Node, build: Rewrite) -> Values:
    """gather(x, 0) = squeeze(x), along an axis of size 1."""
    x, axis = node.inputs[0], node["axis"]
    return build.Squeeze(x, [axis % x.rank]) if single_index(node) is not None and x.shape[axis] == 1 else None


@rule(*RESHAPES, exact=True)
def squeezed_slice(node: Node, build: Rewrite) -> Values:
    """squeeze(x[i : i+1]) = x[i]"""
    inner = node.inputs[0].made_only_for("Slice")
    if inner is None or len(cuts := cuts_of(inner) or {}) != 1:
        return None
    x, [(axis, (cut, _))] = inner.inputs[0], cuts.items()
    if not isinstance(index := cut.start, int) or cut.step < 0 or not _drops(axis, inner.output, node):
        return None
    # Slice moves a start that lies before the front to the front, where Gather fails.
    return build.Gather(x, index, axis=axis) if index >= -1 or surely_at_least(x.shape[axis], -index) else None


def _drops(axis: int, x: Value, reshape: Node) -> bool:
    if reshape.kind == "Squeeze" and len(reshape.inputs) > 1 and reshape.inputs[1].ints in ([axis], [axis - x.rank]):
        return True
    return x.shape[axis] == 1 and same_shape(replaced(x.shape, axis), reshape.output.shape)


@rule(*RESHAPES, exact=True)
def unsqueezed_gather(node: Node, build: Rewrite) -> Values:
    """unsqueeze(x[i]) = x[i : i+1]"""
    inner = node.inputs[0].made_only_for("Gather")
    if inner is None or (index := single_index(inner)) is None:
        return None
    x = inner.inputs[0]
    axis = inner["axis"] % x.rank
    if not same_shape(replaced(x.shape, axis, 1), node.output.shape):
        return None
    return sliced(build, x, {axis: Cut.at(index)})
