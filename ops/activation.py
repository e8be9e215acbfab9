"""Activation functions that are made of simpler elementwise operators, into which each lowers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import Array, Arrays, Builder, Infos, Node, Value, Values, dtypes
from mo.ops.common import times, widened
from mo.ops.elementwise import Elementwise, Erf

# onnxruntime computes float16 in float32 where it has no kernel for it.
SINGLE_AND_HALF = frozenset({dtypes.FLOAT, dtypes.FLOAT16})

GELU_TANH_SCALE, GELU_TANH_CUBIC = math.sqrt(2 / math.pi), 0.044715


class Activation(Elementwise, register=False):
    """A member gives its function on arrays and in simpler operators."""

    def function(self, node: Node, x: Array) -> Any:
        raise NotImplementedError

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        raise NotImplementedError

    def evaluate(self, node: Node, x: Array) -> Arrays:
        return np.asarray(self.function(node, widened(x)))

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        return self.definition(node, build, x) if x.dtype else None


def _plus(build: Builder, x: Value, term: float) -> Value:
    return build.Add(x, build.constant(term, x.dtype))


def _below_zero(build: Builder, x: Value, function: Callable[[Value], Value]) -> Value:
    """The function, which is 0 at 0, where x is negative, and x elsewhere."""
    if build.opset < 9:  # no Where yet
        return build.Add(build.Relu(x), function(build.Neg(build.Relu(build.Neg(x)))))
    return build.Where(build.Less(x, build.constant(0, x.dtype)), function(x), x)


def _unit_ramp(build: Builder, x: Value, slope: float, offset: float) -> Value:
    line = _plus(build, times(build, x, slope), offset)
    return build.Clip(line, build.constant(0, x.dtype), build.constant(1, x.dtype))


class Gelu(Activation):
    defaults = {"approximate": "none"}

    def infer(self, node: Node) -> Infos:
        if node["approximate"] not in ("none", "tanh"):
            raise ModelError(f"there is no approximation {node['approximate']!r}")
        return super().infer(node)

    def function(self, node: Node, x: Array) -> Any:
        if node["approximate"] == "tanh":
            return x / 2 * (1 + np.tanh(GELU_TANH_SCALE * (x + GELU_TANH_CUBIC * x**3)))
        return x / 2 * (1 + Erf.on_arrays(x / math.sqrt(2)))

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        """Both are spelled as onnxruntime's own fusions expect them."""
        if node["approximate"] == "tanh":
            cubic = times(build, build.Pow(x, build.constant(3, x.dtype)), GELU_TANH_CUBIC)
            step = build.Tanh(times(build, build.Add(x, cubic), GELU_TANH_SCALE))
            return build.Mul(times(build, x, 0.5), _plus(build, step, 1))
        step = build.Erf(build.Div(x, build.constant(math.sqrt(2), x.dtype)))
        return times(build, build.Mul(x, _plus(build, step, 1)), 0.5)


class HardSigmoid(Activation):
    defaults = {"alpha": 0.2, "beta": 0.5}

    def function(self, node: Node, x: Array) -> Any:
        return np.clip(x * node["alpha"] + node["beta"], 0, 1)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return _unit_ramp(build, x, node["alpha"], node["beta"])


class HardSwish(Activation):
    def function(self, node: Node, x: Array) -> Any:
        return x * np.clip(x / 6 + 0.5, 0, 1)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return build.Mul(x, build.HardSigmoid(x, alpha=1 / 6, beta=0.5))


class Mish(Activation):
    def function(self, node: Node, x: Array) -> Any:
        return x * np.tanh(np.logaddexp(x, 0))

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return build.Mul(x, build.Tanh(build.Softplus(x)))


class Swish(Activation):
    defaults = {"alpha": 1.0}

    def function(self, node: Node, x: Array) -> Any:
        return x / (1 + np.exp(-node["alpha"] * x))

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return build.Mul(x, build.Sigmoid(times(build, x, node["alpha"])))


class LeakyRelu(Activation):
    defaults = {"alpha": 0.01}

    def function(self, node: Node, x: Array) -> Any:
        return np.where(x < 0, x * node["alpha"], x)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        if 0 < node["alpha"] <= 1:
            return build.Max(x, times(build, x, node["alpha"]))
        return _below_zero(build, x, lambda part: times(build, part, node["alpha"]))


class PRelu(Elementwise):
    on_arrays = staticmethod(lambda x, slope: np.where(x < 0, x * slope, x))

    def lower(self, node: Node, build: Builder) -> Values:
        x, slope = node.inputs
        return _below_zero(build, x, lambda part: build.Mul(part, slope)) if x.dtype else None


def _exponential_unit(build: Builder, x: Value, alpha: float, rate: float = 1) -> Value:
    def curve(part: Value) -> Value:
        return times(build, _plus(build, build.Exp(times(build, part, rate)), -1), alpha)

    return _below_zero(build, x, curve)


class Elu(Activation):
    defaults = {"alpha": 1.0}

    def function(self, node: Node, x: Array) -> Any:
        return np.where(x < 0, node["alpha"] * np.expm1(x), x)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return _exponential_unit(build, x, node["alpha"])


class Selu(Activation):
    defaults = {"alpha": 1.6732631921768188, "gamma": 1.0507010221481323}

    def function(self, node: Node, x: Array) -> Any:
        return node["gamma"] * np.where(x < 0, node["alpha"] * np.expm1(x), x)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return times(build, _exponential_unit(build, x, node["alpha"]), node["gamma"])


class Celu(Activation):
    defaults = {"alpha": 1.0}

    def infer(self, node: Node) -> Infos:
        if not node["alpha"]:
            raise ModelError("alpha must not be 0")
        return super().infer(node)

    def function(self, node: Node, x: Array) -> Any:
        return np.where(x < 0, node["alpha"] * np.expm1(x / node["alpha"]), x)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return _exponential_unit(build, x, node["alpha"], 1 / node["alpha"])


class ThresholdedRelu(Activation):
    defaults = {"alpha": 1.0}

    def function(self, node: Node, x: Array) -> Any:
        return np.where(x > node["alpha"], x, 0)

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        return build.Where(build.Greater(x, build.constant(node["alpha"], x.dtype)), x, build.constant(0, x.dtype))


class Shrink(Activation):
    defaults = {"bias": 0.0, "lambd": 0.5}

    def function(self, node: Node, x: Array) -> Any:
        bias, limit = np.float32(node["bias"]), node["lambd"]
        return np.where(x < -limit, x + bias, np.where(x > limit, x - bias, 0))

    def definition(self, node: Node, build: Builder, x: Value) -> Value:
        bias, limit = node["bias"], node["lambd"]
        above, below = build.Greater(x, build.constant(limit, x.dtype)), build.Less(x, build.constant(-limit, x.dtype))
        upper = build.Where(above, _plus(build, x, -bias), build.constant(0, x.dtype))
        return build.Where(below, _plus(build, x, bias), upper)

    def lower(self, node: Node, build: Builder) -> Values:
        return super().lower(node, build) if node.inputs[0].dtype in dtypes.FLOATS else None


class SwiGLU(Elementwise):
    defaults = {"alpha": 1.0}

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        gate, x = map(widened, inputs)
        return np.asarray(gate / (1 + np.exp(-node["alpha"] * gate)) * x)

    def lower(self, node: Node, build: Builder) -> Values:
        return build.Mul(Swish().definition(node, build, node.inputs[0]), node.inputs[1])
