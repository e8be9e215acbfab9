"""Which values must not move by even a last digit. The rewriter lets only exact rules replace those.

A value is sensitive in two cases:

- It reaches a step: a rounding to an integer, a comparison, a size or a quantizer. floor(x / 41 * 41) is not floor(x).
  A trained layer in between ends this, since its sums land on a step only by chance, and differently in each runtime.
- It lies between a shift that makes an exact zero or avoids one, as 1 - mask and x + 1e-9 do, and an operator to which
  zero is special, such as Log or a division.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np

from mo.ir import Graph, Node, Tensor, Value, dtypes

# Operators go by their names, so that another domain's QuantizeLinear counts too.
_STEPS = {
    **dict.fromkeys(("Floor", "Ceil", "Round", "Mod", "Range", "OneHot", "ThresholdedRelu", "Shrink"), slice(None)),
    **dict.fromkeys(("QuantizeLinear", "DynamicQuantizeLinear"), slice(None)),
    **dict.fromkeys(("Acos", "Acosh", "Asin", "Atanh"), slice(None)),  # NaN on one side of 1
    "Resize": slice(1, None),
}
_COMPARISONS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_SPECIAL_AT_ZERO = ("Log", "Sqrt", "Reciprocal", "Sign", "NonZero", "ReduceLogSum", "LpNormalization")
_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "RNN", "GRU", "LSTM")
_LEAVE_ZERO = (
    *("Exp", "Cos", "Sigmoid", "HardSigmoid", "Softplus", "Softmax", "LogSoftmax", "RNN", "GRU", "LSTM"),
    *("BatchNormalization", "InstanceNormalization", "LayerNormalization", "GroupNormalization"),
)
_GATES = ("Erf", "Tanh")  # 1 + f(x) is part of an activation
_NEVER_NEGATIVE = ("Relu", "Abs", "Exp", "Sqrt", "Sigmoid", "Softplus", "ReduceL2", "ReduceSumSquare")

_MOST_HANDMADE_WEIGHTS = 64  # a colour matrix or a blur may well give whole numbers
_LARGEST_EPSILON = 2e-3  # Keras normalizes with 0.001
_MOST_EPSILONS = 1 << 16  # a larger constant is a table, and is not read


class Sensitivity:
    """`value in sensitivity`. Marks are only ever added, each once, so all updates together take linear time.

    `smooth` names operators that are not to count as steps.
    """

    def __init__(self, graph: Graph, smooth: Container[str] = ()) -> None:
        self._smooth = smooth
        self._before_step: set[Value] = set()
        self._before_pole: set[Value] = set()  # where it is 0, so is an operand to which that is special
        self._at_zero: set[Value] = set()  # those of them that come from a shift
        self.update(graph, ())

    def __contains__(self, value: Value) -> bool:
        return value in self._before_step or value in self._at_zero

    def update(self, created: Iterable[Node], replaced: Iterable[tuple[Value, Value]]) -> None:
        """Take in new nodes, and values that have taken the place of others."""
        for node in created:
            if node.kind not in self._smooth:
                self._mark_steps(_stepped_operands(node))
            for operand in _poles(node):
                self._mark_pole(operand)
            for body in node.bodies:
                self.update(body, ())
        for old, new in replaced:
            if old in self._before_step:
                self._mark_steps([new])
            if old in self._before_pole:
                self._mark_pole(new)
            if old in self._at_zero:
                self._mark_zero(new)

    def _mark_steps(self, values: Iterable[Value]) -> None:
        pending, entered = list(values), set()
        while pending:
            value = pending.pop()
            if value not in self._before_step and _is_rounded(value):
                self._before_step.add(value)
                if (node := _maker(value)) and node not in entered and not _is_trained(node):
                    entered.add(node)
                    pending += _operands(node)

    def _mark_pole(self, operand: Value) -> None:
        pending = [(operand, operand)]  # each with the value that it was reached from
        while pending:
            value, result = pending.pop()
            if value not in self._before_pole and _is_rounded(value):
                self._before_pole.add(value)
                if node := _maker(value):
                    pending += ((earlier, value) for earlier in _zero_keeping_operands(node))
                    if _may_cancel(node):
                        self._mark_steps(node.inputs)
                    if _may_cancel(node) or _adds_epsilon(node):
                        self._mark_zero(value)
            if value in self._at_zero:
                self._mark_zero(result)

    def _mark_zero(self, start: Value) -> None:
        pending = [start]
        while pending:
            if (value := pending.pop()) not in self._at_zero and value in self._before_pole:
                self._at_zero.add(value)
                for reader in value.users:
                    node = reader.graph.owner if reader is reader.graph.sink else reader
                    if node and not self._at_zero.issuperset(node.outputs) and value in _zero_keeping_operands(node):
                        pending += node.outputs
                        pending += (entry.value for body in node.bodies for entry in body.inputs)


def _is_rounded(value: Value) -> bool:
    """Whether it is computed at run time, and may hold floats."""
    return value.graph is not None and value.dtype not in dtypes.INTEGERS and value.dtype != dtypes.BOOL


def _maker(value: Value) -> Node | None:
    """A body's inputs come from the node that owns it."""
    return value.producer or (None if value.graph is None else value.graph.owner)


def _operands(node: Node) -> Iterator[Value]:
    yield from node.inputs
    for body in node.bodies:
        yield from body.outputs


def _is_trained(node: Node) -> bool:
    if node.op.name not in _LAYERS:
        return False
    weights = (value for value in node.inputs if value.const is not None or value.made_by("DequantizeLinear"))
    return any(math.prod(value.static_shape or ()) > _MOST_HANDMADE_WEIGHTS for value in weights)


def _numbers(node: Node) -> list[float]:
    return [value.scalar for value in node.inputs if value.const is not None and value.const.size == 1]


def _stepped_operands(node: Node) -> Sequence[Value]:
    name = node.op.name
    if name in _STEPS:
        return node.inputs[_STEPS[name]]
    if name in _COMPARISONS:  # rounding carries no number across 0 or infinity, unless a shift is involved
        return () if {0, math.inf, -math.inf} & set(_numbers(node)) else node.inputs
    if name in ("Cast", "CastLike"):
        return node.inputs[:1] if node.output.dtype in dtypes.INTEGERS else ()
    if name == "GridSample":
        return node.inputs[1:] if node.attrs.get("mode") == "nearest" else ()
    return node.inputs if node.op.domain == "ai.onnx.ml" else ()  # trees and encoders compare


def _poles(node: Node) -> Sequence[Value]:
    """The operands at whose zero the result jumps, or stops being a number."""
    name = node.op.name
    if name == "Div":
        return node.inputs[1:]
    if name == "Pow":
        return () if node.inputs[1].scalar in (1, 2, 3, 4) else node.inputs[:1]
    if name in ("Cast", "CastLike"):
        return node.inputs[:1] if node.output.dtype == dtypes.BOOL else ()
    return node.inputs if name in _SPECIAL_AT_ZERO or (name in _COMPARISONS and 0 in _numbers(node)) else ()


def _zero_keeping_operands(node: Node) -> Sequence[Value]:
    """Those whose exact zeros may come out as zeros, or as epsilons."""
    name = node.op.name
    if name in _LEAVE_ZERO or name == "Sub":
        return ()
    shifts = node.inputs if name in ("Add", "Sum") else node.inputs[2:] if name in _LAYERS else ()
    if any(value.const is not None and value.const.derived(_magnitude) > _LARGEST_EPSILON for value in shifts):
        return ()
    poles = _poles(node)
    return [value for value in _operands(node) if value not in poles]


def _magnitude(tensor: Tensor) -> float:
    if tensor.size > _MOST_EPSILONS or not tensor.certain:
        return math.inf
    return float(np.abs(tensor.array().astype(np.float64)).max(initial=0))


def _adds_epsilon(node: Node) -> bool:
    constants = (value.const for value in node.inputs if value.const is not None)
    return node.kind in ("Add", "Sum") and any(0 < c.derived(_magnitude) <= _LARGEST_EPSILON for c in constants)


def _may_cancel(node: Node) -> bool:
    """Whether it shifts by a constant that someone chose. A vector that is added is a trained bias."""
    if node.kind == "Sub":
        return any(value.const is not None for value in node.inputs)
    if node.kind != "Add" or any(value.made_by(*_GATES) for value in node.inputs):
        return False
    if any(number is not None and number < -_LARGEST_EPSILON for number in _numbers(node)):
        return True
    raises = any(number is not None and number > _LARGEST_EPSILON for number in _numbers(node))
    return raises and not any(map(_is_never_negative, node.inputs))


def _is_never_negative(value: Value) -> bool:
    if mean := value.made_by("ReduceMean", "ReduceSum"):
        value = mean.inputs[0]
    if power := value.made_by("Mul", "Pow"):
        base, other = power.inputs
        return other is base if power.kind == "Mul" else other.scalar == 2
    return value.made_by(*_NEVER_NEGATIVE) is not None
