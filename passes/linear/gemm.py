"""What Gemm can do by itself: add a term and transpose its factors."""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Value, Values, dtypes
from mo.ir.tensor import transposed
from mo.ops.matmul import Gemm
from mo.ops.movement import permutation
from mo.ops.reshape import Reshaping
from mo.passes.linear.affine import affine_of, stored
from mo.passes.linear.layers import is_quantized
from mo.rewriting.rule import Rewrite, Stage, rule


def _multiplies_matrices(node: Node) -> bool:
    if node.kind not in ("MatMul", "Gemm") or node.output.dtype not in dtypes.FLOATS:
        return False
    return node.inputs[0].rank == node.inputs[1].rank == 2 and not is_quantized(node)


def _as_gemm(node: Node) -> bool:
    """Whether it is a Gemm or may become one. Some quantizers take weights from a MatMul only, so a file's stays."""
    stays = node.kind == "MatMul" and node.inputs[1].const is not None and node.graph.model.source_format == "ONNX"
    return not stays and _multiplies_matrices(node)


@rule("Add", "Sub", stage=Stage.WEIGHTS)
def sum_into_gemm(node: Node, build: Rewrite) -> Values:
    """a @ b + c = gemm(a, b, c)"""
    for position, value in enumerate(node.inputs):
        product, term = value.made_only_for("MatMul", "Gemm"), node.inputs[1 - position]
        if product is None or product.input(2) or term is value or not _as_gemm(product) or is_quantized(node):
            continue
        if node.output.shape == value.shape:
            signs = [-1.0 if node.kind == "Sub" and at else 1.0 for at in (position, 1 - position)]
            alpha = signs[0] * product.attrs.get("alpha", 1.0)
            factors = {"alpha": None if alpha == 1 else alpha, "beta": None if signs[1] == 1 else signs[1]}
            return build.Gemm(*product.inputs[:2], term, **product.attrs | factors)
    return None


@rule("MatMul", "Gemm", stage=Stage.WEIGHTS)
def transpose_into_gemm(node: Node, build: Rewrite) -> Values:
    """transpose(a) @ b = gemm(a, b, transA=1), and the same for b"""
    for position, flag in enumerate(("transA", "transB")):
        transpose = node.inputs[position].made_by("Transpose")
        if transpose and permutation(transpose) == (1, 0) and _as_gemm(node) and not is_quantized(transpose):
            inputs = [transpose.inputs[0] if at == position else value for at, value in enumerate(node.inputs)]
            return build.Gemm(*inputs, **node.attrs | {flag: not node.attrs.get(flag)})
    return None


@rule("Add", stage=Stage.WEIGHTS)
def bias_into_convolution(node: Node, build: Rewrite) -> Values:
    """conv(x, W) + b = conv(x, W, b), where W is dequantized or computed"""
    x, affine = affine_of(node) or (node.output, None)
    conv = x.made_only_for("Conv", "ConvTranspose")
    if affine is None or conv is None or conv.input(2) or stored(conv.inputs[1]) or not affine.axes <= {1 - x.rank}:
        return None
    if not isinstance(channels := x.shape[1], int):
        return None
    bias = build.constant(np.broadcast_to(affine.shift.ravel(), channels), x.dtype)
    return build.like(conv, [*conv.inputs[:2], bias]).output


@rule("Conv", "ConvTranspose", "Gemm", "LayerNormalization", stage=Stage.WEIGHTS)
def zero_bias(node: Node, build: Rewrite) -> Values:
    """W x + 0 = W x"""
    bias = node.input(2)
    if bias is None or not stored(bias) or bias.scalar != 0 or is_quantized(node):
        return None
    return build.like(node, node.inputs[:2]).outputs


@rule("Gemm", "MatMul", stage=Stage.WEIGHTS)
def unflatten_gemm(node: Node, build: Rewrite) -> Values:
    """reshape(gemm(reshape(x), W, b)) = x @ W + b, where the reshapes only join and restore the leading axes"""
    before, after = node.inputs[0].producer, node.output.only_user
    if before is None or after is None or not (isinstance(before.op, Reshaping) and isinstance(after.op, Reshaping)):
        return None
    x, weights, bias = before.inputs[0], node.inputs[1], node.input(2)
    attrs = {**Gemm.defaults, **node.attrs}
    if not _multiplies_matrices(node) or attrs["transA"] or attrs["alpha"] != 1:
        return None
    if bias and (attrs["beta"] != 1 or bias.rank > 1):
        return None
    if x.shape[-1:] != node.inputs[0].shape[1:] or after.output.shape != (*x.shape[:-1], node.output.shape[1]):
        return None
    if attrs["transB"]:
        if (const := stored(weights)) is None or not weights.only_user:
            return None
        weights = build.constant(transposed(const, (1, 0)))
    product: Value = build.MatMul(x, weights)
    build.replace(after.output, build.Add(product, bias) if bias else product)
    return None
