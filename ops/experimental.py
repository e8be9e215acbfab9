"""Operators that ONNX tried out before opset 10, and that onnxruntime runs up to there. Crop has its own file."""

from __future__ import annotations

from mo.ir import Builder, Info, Infos, Node, Value, Values
from mo.ops.common import times
from mo.ops.fallback import Fallback


class _Experimental(Fallback, register=False):
    """No opset has it, so it is always lowered. A node of another form is someone's own operator of that name."""

    attributes: frozenset[str] = frozenset({"alpha", "beta"})

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        raise NotImplementedError

    def _applies(self, node: Node) -> bool:
        is_unary = len(node.inputs) == len(node.outputs) == 1 and bool(node.inputs[0].dtype)
        return node.opset < 10 and is_unary and {*self.defaults, *node.attrs} == self.attributes

    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, node.inputs[0].info.shape) if self._applies(node) else super().infer(node)

    def lower(self, node: Node, build: Builder) -> Values:
        return self.definition(node, build, node.inputs[0]) if self._applies(node) else super().lower(node, build)


class Scale(_Experimental):
    attributes = frozenset({"scale"})
    defaults = {"scale": 1.0}

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return times(build, x, node["scale"])


class ImageScaler(_Experimental):
    attributes = frozenset({"scale", "bias"})
    defaults = {"scale": 1.0}

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        bias = build.constant([[[number]] for number in node["bias"]], x.dtype)
        return build.Add(times(build, x, node["scale"]), bias)


class Affine(_Experimental):
    defaults = {"alpha": 1.0, "beta": 0.0}

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return build.Add(times(build, x, node["alpha"]), build.constant(node["beta"], x.dtype))


class ScaledTanh(_Experimental):
    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return times(build, build.Tanh(times(build, x, node["beta"])), node["alpha"])


class ParametricSoftplus(_Experimental):
    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return times(build, build.Softplus(times(build, x, node["beta"])), node["alpha"])


class DynamicSlice(Fallback):
    def lower(self, node: Node, build: Builder) -> Values:
        return build.Slice(*node.inputs) if node.opset < 10 <= build.opset else super().lower(node, build)
