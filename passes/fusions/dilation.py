"""TensorFlow's dilated convolution: pad, deal every d-th element into the batch, convolve, put them back, and crop."""

from __future__ import annotations

from collections.abc import Sequence

from mo.ir import Node, Value, Values
from mo.ops.conv_pool import pads_to_same, windows
from mo.ops.movement import Pad, permutation
from mo.passes.common.reshape_chains import Rearrangement
from mo.passes.common.slicing import cuts_of
from mo.passes.fusions.moves import MOVES, chains_from, chains_to, follow
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import Dim, bounds, product, surely_at_least


def _take_phases_back(moves: Rearrangement) -> tuple[list[tuple[int, Dim]], list[Dim]] | None:
    """Returns to each spatial axis what the batch got of it.

    Gives the factors that the batch had, each with the axis that it is on now, and each spatial axis's dilation.
    """
    batch, _, *spatial = moves.after
    homes = dict.fromkeys(batch, 0)
    dilations = []
    for position, axis in enumerate(spatial, 2):
        phases = next((whole[len(axis) :] for whole in moves.before if axis and whole[: len(axis)] == axis), [])
        if [factor for factor in batch if factor in phases] != phases:
            return None
        homes.update(dict.fromkeys(phases, position))
        axis += phases
        dilations.append(product(factor.size for factor in phases))
    moves.after[0] = [factor for factor in batch if not homes[factor]]
    moves.shape = tuple(product(factor.size for factor in axis) for axis in moves.after)
    return [(home, factor.size) for factor, home in homes.items()], dilations


def _dealt(conv: Node, batch: Sequence[tuple[int, Dim]]) -> Rearrangement | None:
    """From the dilated convolution's result to this one's."""
    factors = [*batch, *list(enumerate(conv.output.shape))[1:]]
    order = sorted(range(len(factors)), key=lambda at: (factors[at][0], at < len(batch)))
    shape = tuple(product(size for home, size in factors if home == axis) for axis in range(conv.output.rank))
    moves = Rearrangement(shape)
    if not moves.reshape(tuple(factors[at][1] for at in order)):
        return None
    moves.transpose([order.index(at) for at in range(len(factors))])
    return moves if moves.reshape(conv.output.shape) else None


@rule("Conv", stage=Stage.FUSE)
def fuse_dilation(node: Node, build: Rewrite) -> None:
    """batch_to_space(conv(space_to_batch(x, d)), d) = conv(x, dilations=d)"""
    spacings = (*node.attrs.get("strides", ()), *node.attrs.get("dilations", ()))
    if pads_to_same(node) or any(node.attrs.get("pads", ())) or max(spacings, default=1) > 1:
        return None
    for chain in chains_to(node.inputs[0], MOVES):
        inward = Rearrangement((x := chain[0].inputs[0]).shape)
        if not (found := follow(inward, chain) and _take_phases_back(inward)):
            continue
        batch, dilations = found
        if not all(isinstance(dilation, int) for dilation in dilations) or set(dilations) == {1}:
            continue
        for following in chains_from(node.output, MOVES):
            outward = _dealt(node, batch)
            # Each axis must come out whole, or the elements were not put back.
            if outward and follow(outward, following) and all(a in outward.before for a in outward.after if a):
                data = inward.built(build, x, 2, ())
                y = data and build.like(node, [data, *node.inputs[1:]], dilations=dilations).output
                if result := y and outward.built(build, y, 2, ()):
                    return build.replace(following[-1].output, result)
    return None


def _untransposed(value: Value) -> tuple[Value, Sequence[int]]:
    """What the value is a permutation of, and that permutation."""
    node = value.made_only_for("Transpose")
    return (node.inputs[0], permutation(node)) if node else (value, range(value.rank))


def _unpadded(build: Rewrite, data: Value) -> tuple[Value, Sequence[Dim]]:
    """The data without the zeros that a Pad put around its spatial axes, and how many stood before each axis."""
    padded, perm = _untransposed(data)
    pad = padded.made_by("Pad")
    if (
        pad
        and isinstance(pad.op, Pad)
        and pad["mode"] == "constant"
        and (not pad.input(2) or pad.inputs[2].scalar == 0)
    ):
        widths = [found[axis] for axis in perm] if (found := pad.op.widths(pad)) else []
        if widths[:2] == [(0, 0)] * 2 and all(surely_at_least(width, 0) for pair in widths for width in pair):
            x = pad.inputs[0] if padded is data else build.Transpose(pad.inputs[0], perm=perm)
            return x, [before for before, _ in widths]
    return data, [0] * data.rank


@rule("Slice", stage=Stage.WEIGHTS)
def crop_into_padding(node: Node, build: Rewrite) -> Values:
    """conv(pad(x, a + i, b + j))[i:-j] = conv(x, pads=[a, b]), also where i and j depend on the sizes."""
    result, perm = _untransposed(node.inputs[0])
    if not (conv := result.made_only_for("Conv")) or pads_to_same(conv):
        return None
    spans = {perm[axis]: span for axis, (_, span) in (cuts_of(node) or {}).items()}
    if min(spans, default=0) < 2:
        return None
    x, added = _unpadded(build, conv.inputs[0])
    befores, afters = [], []
    for axis, window in enumerate(windows(conv, conv.inputs[1].shape[2:]), 2):
        start, length, step = spans.get(axis, (0, result.shape[axis], 1))
        before = window.before + added[axis] - start
        after, most = bounds(length + window.extent - 1 - x.shape[axis] - before)
        if (step, window.stride) != (1, 1) or not surely_at_least(length, 1):
            return None
        if not isinstance(before, int) or after != most or min(before, after) < 0:
            return None
        befores.append(before)
        afters.append(int(after))
    y = build.like(conv, [x, *conv.inputs[1:]], pads=befores + afters, auto_pad=None).output
    return y if result is node.inputs[0] else build.Transpose(y, perm=perm)
