"""Operators that draw random numbers. They are neither folded nor merged, with a seed or without."""

from __future__ import annotations

from mo.errors import ModelError
from mo.ir import Builder, Form, Info, Infos, Node, Op, Values, dtypes
from mo.ops.operands import element_type, shape_of_rank


class Random(Op, register=False):
    def is_random(self, node: Node) -> bool:
        return True


class _OfShape(Random, register=False):
    defaults = {"dtype": dtypes.FLOAT}

    def infer(self, node: Node) -> Infos:
        if min(node["shape"], default=0) < 0:
            raise ModelError("a size is negative")
        return Info(element_type(node, "dtype"), node["shape"])


class _Like(Random, register=False):
    def infer(self, node: Node) -> Infos:
        return Info(element_type(node, "dtype", node.inputs[0].dtype), node.inputs[0].info.shape)


class RandomNormal(_OfShape):
    pass


class RandomUniform(_OfShape):
    pass


class RandomNormalLike(_Like):
    pass


class RandomUniformLike(_Like):
    pass


class Bernoulli(_Like):
    def encode(self, node: Node, opset: int) -> Form | None:
        # onnxruntime runs it as a RandomUniformLike, for which it has no kernel from opset 22.
        return None if node.opset < 22 <= opset else super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        if not x.dtype:
            return None
        draw = build.node(RandomUniformLike, [x], {"seed": node.attrs.get("seed")})
        draw.name, draw.opset = node.name, node.opset
        return build.Cast(build.Less(draw.output, x), to=node.attrs.get("dtype", x.dtype))


class Multinomial(Random):
    defaults = {"dtype": dtypes.INT32, "sample_size": 1}

    def infer(self, node: Node) -> Infos:
        return Info(element_type(node, "dtype"), [shape_of_rank(node.inputs[0], 2)[0], node["sample_size"]])
