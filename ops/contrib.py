"""Shapes of the onnxruntime operators that published models use. They are never evaluated or lowered."""

from __future__ import annotations

from collections.abc import Callable

from mo import symbolic
from mo.errors import ModelError
from mo.ir import ABSENT, Form, Info, Infos, Node, Op, Shape, Tensor, UnknownRankError, Value, dtypes
from mo.ops.common import broadcast_shapes, replaced, require_rank
from mo.ops.conv_pool import Conv
from mo.ops.matmul import Gemm, matmul_shape
from mo.ops.operands import shape_of_rank
from mo.symbolic import Dim, product, unknown_size


class Contrib(Op, register=False):
    """onnx has no schema to check these against or to give their types, so the class does both."""

    domain = "com.microsoft"
    needs: tuple[int, ...] = (0,)  # the inputs that cannot be left out

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        for position in self.needs:
            if position >= len(form.inputs) or form.inputs[position] is ABSENT:
                raise ModelError(f"a {self.kind} node lacks its input {position}")

    def infer(self, node: Node) -> Infos:
        try:
            shapes = self.shapes(node)
        except UnknownRankError:
            shapes = []
        return [Info(self.dtype(node, at), shapes[at] if at < len(shapes) else None) for at in range(len(node.outputs))]

    def stays(self, node: Node) -> bool:
        return True

    def shapes(self, node: Node) -> list[Shape | None]:
        """Of the first outputs."""
        return [node.inputs[0].shape]

    def dtype(self, node: Node, output: int) -> int:
        return node.inputs[0].dtype


def _positive(node: Node, name: str) -> int:
    count = node[name]
    if not isinstance(count, int) or count < 1:
        raise ModelError(f"{name} must be a positive integer")
    return count


for _name in ("BiasGelu", "FastGelu", "Gelu", "QuickGelu", "RotaryEmbedding", "MoE", "QMoE"):
    type(_name, (Contrib,), {"__module__": __name__})


class SkipLayerNormalization(Contrib):
    def shapes(self, node: Node) -> list[Shape | None]:
        return [node.inputs[0].shape, None, None, node.inputs[0].shape]

    def dtype(self, node: Node, output: int) -> int:
        return dtypes.FLOAT if output in (1, 2) else node.inputs[0].dtype  # the statistics


class SkipSimplifiedLayerNormalization(SkipLayerNormalization):
    pass


class SimplifiedLayerNormalization(Contrib):
    """onnxruntime puts it in the default domain, though the standard does not have it."""

    domain = ""
    needs = (0, 1)

    def dtype(self, node: Node, output: int) -> int:
        return node.attrs.get("stash_type", dtypes.FLOAT) if output else node.inputs[1].dtype


class EmbedLayerNormalization(Contrib):
    needs = (0, 2)

    def shapes(self, node: Node) -> list[Shape | None]:
        tokens = shape_of_rank(node.inputs[0], 2)
        embedded = (*tokens, shape_of_rank(node.inputs[2], 2, "the embedding")[1])
        return [embedded, tokens[:1], embedded]

    def dtype(self, node: Node, output: int) -> int:
        return dtypes.INT32 if output == 1 else node.inputs[2].dtype


class Attention(Contrib):
    needs = (0, 1)

    def shapes(self, node: Node) -> list[Shape | None]:
        batch, length, _ = shape_of_rank(node.inputs[0], 3)
        widths = node.attrs.get("qkv_hidden_sizes")
        width = widths[-1] if widths else shape_of_rank(node.inputs[1], 2, "the weights")[1] // 3
        heads, past = _positive(node, "num_heads"), node.input(4)
        present: Shape = (2, batch, heads, length, width // heads)
        if past:
            cached = shape_of_rank(past, 5, "the past")
            present = cached if node.attrs.get("past_present_share_buffer") else replaced(cached, 3, cached[3] + length)
        return [(batch, length, width), present]


class MultiHeadAttention(Contrib):
    def shapes(self, node: Node) -> list[Shape | None]:
        query, key, value = require_rank(node.inputs[0], 3, "the query"), node.input(1), node.input(2)
        if len(query) == 5:  # packed with the key and the value
            return [(*query[:2], query[2] * query[4])]
        if key is None or value is None:
            return [query]
        values = require_rank(value, 3, "the value")
        output = (*query[:2], values[2] if len(values) == 3 else values[1] * values[3])
        if len(values) != 3 or node.input(8):  # cross-attention, or a cache that is written in place
            return [output]
        heads, past = _positive(node, "num_heads"), node.input(6)
        total = values[1] + (shape_of_rank(past, 4, "the past")[2] if past else 0)
        return [output, *((query[0], heads, total, width // heads) for width in (query[2], values[2]))]


class GroupQueryAttention(Contrib):
    needs = (0, 6)

    def shapes(self, node: Node) -> list[Shape | None]:
        batch, length, width = shape_of_rank(node.inputs[0], 3, "the query")
        heads, groups = _positive(node, "num_heads"), _positive(node, "kv_num_heads")
        head = width // (heads if node.input(1) else heads + 2 * groups)
        # The cache's length depends on whether the caller binds one buffer to both its past and its present.
        cached = unknown_size()
        presents = [
            replaced(shape_of_rank(past, 4, "the past"), 2, cached) if past else (batch, groups, cached, head)
            for past in map(node.input, (3, 4))
        ]
        return [(batch, length, width if node.input(1) else heads * head), *presents]

    def dtype(self, node: Node, output: int) -> int:
        return (node.input(3) or node.inputs[0]).dtype if output in (1, 2) else node.inputs[0].dtype


class MatMulNBits(Contrib):
    def shapes(self, node: Node) -> list[Shape | None]:
        *rows, inner = require_rank(node.inputs[0], 1)
        symbolic.require_equal(inner, _positive(node, "K"), "the inner sizes")
        return [(*rows, _positive(node, "N"))]

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, node["K"]])


class FusedMatMul(Contrib):
    needs: tuple[int, ...] = (0, 1)

    def _factor(self, node: Node, side: str) -> Value:
        shape = node.inputs["AB".index(side)].shape
        if node.attrs.get(f"transBatch{side}") and len(shape) > 2:
            shape = (*shape[1:-1], shape[0], shape[-1])
        if node.attrs.get(f"trans{side}"):
            shape = (*shape[:-2], *shape[-2:][::-1])
        return Value(info=Info(shape=shape))

    def shapes(self, node: Node) -> list[Shape | None]:
        return [matmul_shape(self._factor(node, "A"), self._factor(node, "B"))]

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, self._factor(node, "A").shape[-1]])


class DynamicQuantizeMatMul(FusedMatMul):
    pass


class MatMulIntegerToFloat(FusedMatMul):
    needs = (0, 1, 2)

    def dtype(self, node: Node, output: int) -> int:
        return node.inputs[2].dtype


class FusedGemm(Contrib):
    needs = (0, 1)
    defaults = Gemm.defaults

    def infer(self, node: Node) -> Infos:
        return Gemm().infer(node)


class FusedConv(Contrib):
    needs = (0, 1)
    defaults = Conv.defaults

    def infer(self, node: Node) -> Infos:
        return Conv().infer(node)


class QuantizeLinear(Contrib):
    def dtype(self, node: Node, output: int) -> int:
        return zero.dtype if (zero := node.input(2)) else dtypes.UINT8


class DequantizeLinear(Contrib):
    needs = (0, 1)

    def dtype(self, node: Node, output: int) -> int:
        return node.inputs[1].dtype


class QLinearAdd(Contrib):
    needs = (0, 3)

    def shapes(self, node: Node) -> list[Shape | None]:
        return [broadcast_shapes([node.inputs[0].shape, node.inputs[3].shape])]


class QLinearMul(QLinearAdd):
    pass
