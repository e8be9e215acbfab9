"""Nearest upsampling that is spelled as repetition, as Keras writes it."""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Values
from mo.passes.common.reshape_chains import Rearrangement
from mo.passes.fusions.moves import MOVES, REPEATS, chains_to, follow
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import Dim, product


def _take_repeats_out(moves: Rearrangement) -> list[Dim] | None:
    """How often each axis repeats each of its elements, if there is no other repetition."""
    repeats = {factor for axis in moves.before[len(moves.start) :] for factor in axis}
    del moves.before[len(moves.start) :]
    scales = []
    for axis in moves.after:
        scale: Dim = 1
        while axis and axis[-1] in repeats:
            scale *= axis.pop().size
        if axis and axis not in moves.before:
            return None
        scales.append(scale)
    moves.shape = tuple(product(factor.size for factor in axis) for axis in moves.after)
    return scales


@rule("Reshape", stage=Stage.FUSE, exact=True)
def fuse_upsampling(node: Node, build: Rewrite) -> Values:
    """repeat(repeat(x, a, rows), b, columns) = resize(x, [a, b]), with the channels first or last."""
    last = node.inputs[0].made_by(*REPEATS, "Transpose")
    if not last or node.output.rank < 4 or not (last.kind in REPEATS or last.inputs[0].made_by(*REPEATS)):
        return None
    for chain in chains_to(node.output, (*MOVES, *REPEATS)):
        moves = Rearrangement((x := chain[0].inputs[0]).shape)
        scales = _take_repeats_out(moves) if follow(moves, chain) else None
        # One axis alone is more likely a transformer's heads, which runtimes know in the form that they have.
        is_spatial = scales and scales[0] == 1 and 1 in (scales[1], scales[-1]) and scales.count(1) == 2
        if is_spatial and (image := moves.built(build, x, 1, ())):
            factors = np.array(scales, np.float32)
            return build.Resize(image, None, factors, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    return None
