"""Operators that trade an image's height and width for channels, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import Array, Arrays, Builder, Form, Info, Infos, Node, Op, Shape, Values
from mo.symbolic import Dim, require_equal, resolve


class BlockShuffle(Op, register=False):
    """A reshape to six axes, a Transpose, and a reshape to four again."""

    batched = (0,)
    defaults = {"mode": "DCR"}
    moves = (0,)
    always_evaluates = True
    perms: dict[str, tuple[int, ...]]  # by mode

    def split(self, shape: Shape, block: int, mode: str) -> Shape:
        """The six axes."""
        raise NotImplementedError

    def merged(self, node: Node, shape: Shape) -> Shape:
        raise NotImplementedError

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        if x.rank != 4 or node["blocksize"] < 1 or node["mode"] not in self.perms:
            raise ModelError("it needs an input of rank 4, a positive block size and the mode DCR or CRD")
        return Info(x.dtype, self.merged(node, x.shape))

    def evaluate(self, node: Node, x: Array) -> Arrays:
        split: Any = self.split(x.shape, node["blocksize"], node["mode"])
        merged: Any = self.merged(node, x.shape)
        return np.reshape(x.reshape(split).transpose(self.perms[node["mode"]]), merged)

    def encode(self, node: Node, opset: int) -> Form | None:
        return Form(self.name, node.inputs, {name: held for name, held in node.attrs.items() if held != "DCR"})

    def lower(self, node: Node, build: Builder) -> Values:
        x, block = node.inputs[0], node["blocksize"]
        batch, channels, height, width = (build.Gather(build.Shape(x), [axis]) for axis in range(4))
        if isinstance(self, SpaceToDepth):
            height, width = build.Div(height, [block]), build.Div(width, [block])
            split = [batch, channels, height, [block], width, [block]]
            merged = [batch, build.Mul(channels, [block**2]), height, width]
        else:
            channels = build.Div(channels, [block**2])
            depth = [[block, block], channels] if node["mode"] == "DCR" else [channels, [block, block]]
            split = [batch, *depth, height, width]
            merged = [batch, channels, build.Mul(height, [block]), build.Mul(width, [block])]
        blocks = build.Reshape(x, build.Concat(*split, axis=0), allowzero=1)
        moved = build.Transpose(blocks, perm=self.perms[node["mode"]])
        return build.Reshape(moved, build.Concat(*merged, axis=0), allowzero=1)


def _quotient(size: Dim, divisor: int, what: str) -> Dim:
    require_equal(size % divisor, 0, f"the remainder of {what} by {divisor}, and 0")
    return resolve(size // divisor)


class SpaceToDepth(BlockShuffle):
    perms = {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)}

    def split(self, shape: Shape, block: int, mode: str) -> Shape:
        batch, channels, height, width = shape
        return batch, channels, height // block, block, width // block, block

    def merged(self, node: Node, shape: Shape) -> Shape:
        (batch, channels, height, width), block = shape, node["blocksize"]
        return batch, channels * block**2, _quotient(height, block, "the height"), _quotient(width, block, "the width")


class DepthToSpace(BlockShuffle):
    perms = {"DCR": (0, 3, 4, 1, 5, 2), "CRD": (0, 1, 4, 2, 5, 3)}

    def split(self, shape: Shape, block: int, mode: str) -> Shape:
        batch, channels, height, width = shape
        depth = (block, block, channels // block**2) if mode == "DCR" else (channels // block**2, block, block)
        return batch, *depth, height, width

    def merged(self, node: Node, shape: Shape) -> Shape:
        (batch, channels, height, width), block = shape, node["blocksize"]
        return batch, _quotient(channels, block**2, "the channels"), height * block, width * block
