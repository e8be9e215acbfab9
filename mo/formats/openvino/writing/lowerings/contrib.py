"""onnxruntime's fused operators, as the standard ones that they stand for."""

from __future__ import annotations

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Value, Values


def _plus(build: Builder, x: Value, term: Value | None) -> Value:
    return build.Add(x, term) if term else x


@lowering("com.microsoft.Gelu com.microsoft.BiasGelu com.microsoft.FastGelu")
def gelu(node: Node, build: Builder) -> Values:
    x = _plus(build, node.inputs[0], node.input(1))
    return build.Gelu(x, approximate="tanh" if node.op.name == "FastGelu" else None)


@lowering("com.microsoft.QuickGelu")
def quick_gelu(node: Node, build: Builder) -> Values:
    return build.Swish(node.inputs[0], alpha=node.attrs.get("alpha", 1.702))


@lowering("com.microsoft.FusedMatMul")
def fused_product(node: Node, build: Builder) -> Values:
    factors = []
    for side, x in zip("AB", node.inputs, strict=True):
        order = list(range(x.rank))
        if node.attrs.get(f"transBatch{side}") and x.rank > 2:
            order = [*order[1:-1], 0, order[-1]]
        if node.attrs.get(f"trans{side}"):
            order[-2:] = order[-2:][::-1]
        factors.append(build.Transpose(x, perm=order))
    return build.Mul(build.MatMul(*factors), build.constant(node.attrs.get("alpha", 1), node.output.dtype))


@lowering("com.microsoft.FusedConv com.microsoft.FusedGemm")
def with_activation(node: Node, build: Builder) -> Values:
    own = {name: held for name, held in node.attrs.items() if not name.startswith("activation")}
    y = _plus(build, build.node(node.op.name.removeprefix("Fused"), node.inputs[:3], own).output, node.input(3))
    kind, numbers = node.attrs.get("activation", "Identity"), node.attrs.get("activation_params", ())
    if kind == "Clip":
        return build.Clip(y, *(build.constant(bound, y.dtype) for bound in numbers))
    factors = dict(zip(("alpha", "beta"), numbers, strict=False))
    factors |= {
        name: node.attrs[key] for name in ("alpha", "beta", "gamma") if (key := f"activation_{name}") in node.attrs
    }
    return build.node(kind, [y], factors).output


@lowering("SimplifiedLayerNormalization")
def simplified_normalization(node: Node, build: Builder) -> Values:
    return None if any(value.uses for value in node.outputs[1:]) else build.RMSNormalization(*node.inputs, **node.attrs)


@lowering("com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization")
def skip_normalization(node: Node, build: Builder) -> Values:
    if any(statistic.uses for statistic in node.outputs[1:3]):
        return None
    simplified, epsilon = "Simplified" in node.kind, node.attrs.get("epsilon", 1e-12)
    total = _plus(build, build.Add(*node.inputs[:2]), node.input(3 if simplified else 4))
    if simplified:
        y = build.RMSNormalization(total, node.inputs[2], epsilon=epsilon)
    else:
        y = build.LayerNormalization(total, node.inputs[2], node.input(3), epsilon=epsilon)
    return [y, *node.outputs[1:3], total][: len(node.outputs)]
