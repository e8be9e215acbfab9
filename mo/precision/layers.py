"""The nodes that have weights, and the means to replace them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from mo.errors import UsageError
from mo.ir import SMALL, Builder, Graph, Node, Op, Tensor, Value, dtypes
from mo.ir.builder import Operand
from mo.ir.provenance import Origins
from mo.ir.tensor import SparseTensor
from mo.options import suggestion
from mo.precision.rounding import Grid

# Builds a layer at lower precision, given its node in any copy of the graph. Returns new values for old ones.
Replacement: TypeAlias = Callable[[Node, Builder], dict[Value, Value]]
Plan: TypeAlias = dict[Node, Replacement]  # in the graph's order

# The inputs that may be weights.
WEIGHTED = {
    **dict.fromkeys(("MatMul", "Gemm"), (0, 1)),
    **dict.fromkeys(("Conv", "ConvTranspose", "com.microsoft.Attention"), (1,)),
    **dict.fromkeys(("LSTM", "GRU", "RNN"), (1, 2)),
    "Einsum": (0, 1),
    "Gather": (0,),
}


def weights_of(node: Node, fewest: int = SMALL) -> dict[int, Tensor]:
    """By position, a node's float weights of at least `fewest` elements. A quantized node has none."""
    if node.graph.cannot_run or node.output.const or any(map(is_dequantized, node.inputs)):
        return {}
    values = {at: value for at in WEIGHTED.get(node.kind, ()) if (value := node.input(at))}
    return {at: x.const for at, x in values.items() if x.const and x.const.size >= fewest and _is_weight(x, x.const)}


def _is_weight(value: Value, tensor: Tensor) -> bool:
    is_stored = tensor.certain and not isinstance(tensor, SparseTensor) and _stored_elements(value) >= tensor.size
    return is_stored and tensor.dtype in (dtypes.FLOAT, dtypes.FLOAT16) and len(tensor.shape) > 1


def _stored_elements(constant: Value) -> int:
    """Fewer than it has, if it is generated from something small."""
    if constant.producer is None:
        return constant.const.size if constant.const else 0
    return sum(_stored_elements(value) for value in constant.producer.inputs if value.const)


def is_dequantized(value: Value) -> bool:
    """Whether it comes from a dequantizer, or is a constant that is computed from stored bytes."""
    if (producer := value.producer) is None:
        return value.const is not None and value.dtype not in dtypes.FLOATS and dtypes.bits(value.dtype) <= 8
    return producer.op.name == "DequantizeLinear" or (bool(value.const) and any(map(is_dequantized, producer.inputs)))


def named_nodes(graph: Graph, patterns: Sequence[str]) -> set[Node]:
    """The nodes that `--keep-precision` names: by operator, by name, or by that of a node that they stand for."""
    known: dict[str, list[Node]] = {}
    origins = Origins(graph)
    for node in graph.walk() if patterns else ():
        for name in (node.kind, node.name, *origins[node.name]):
            known.setdefault(name, []).append(node)
    found: set[Node] = set()
    for pattern in patterns:
        if not (matches := [pattern] if pattern in known else [name for name in known if fnmatchcase(name, pattern)]):
            hint = suggestion(pattern, known)
            raise UsageError(f"--keep-precision: the optimized model has no node or operator {pattern!r}{hint}")
        found.update(node for name in matches for node in known[name])
    return found


class SharingBuilder(Builder):
    """Makes each constant and each node once, so that layers share what they do to one input or weight."""

    def __init__(self, graph: Graph, constants: dict[Tensor, Value]) -> None:
        super().__init__(graph)
        self._constants = constants
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def constant(self, value: Tensor | ArrayLike, dtype: int | None = None) -> Value:
        if not isinstance(value, Tensor):
            return super().constant(value, dtype)
        if value not in self._constants:
            self._constants[value] = super().constant(value)
        return self._constants[value]

    def node(
        self,
        op: Op | type[Op] | str,
        inputs: Sequence[Operand],
        attrs: Mapping[str, Any] | None = None,
        outputs: int = 1,
    ) -> Node:
        node = super().node(op, inputs, attrs, outputs)
        if not isinstance(op, str):  # a copy of one of the model's own nodes
            return node
        return self._nodes.setdefault((op, *node.inputs, *node.attrs.items()), node)


def apply(plan: Plan, nodes: Mapping[Node, Node], graph: Graph) -> None:
    """Replace the planned layers in `graph`. `nodes` gives the node there for each of the plan's."""
    constants: dict[Tensor, Value] = {}
    builders = {scope: SharingBuilder(scope, constants) for scope in graph.scopes()}
    others = [node for layer, node in nodes.items() if layer not in plan]
    floats = [node for node in others if weights_of(node, fewest=1) or _pools_floats(node)]
    for layer, replacement in plan.items():
        node = nodes[layer]
        build = builders[node.graph]
        build.created.clear()
        changes = replacement(node, build)
        for made in build.created:
            made.origins = node.origins
        for old, new in changes.items():
            new.name, new.info = old.name, old.info
            node.graph.replace(old, new)
    for node in floats:
        _keep_in_float(node, builders[node.graph])
    graph.remove_unused()


def lacks_integer_kernel(node: Node) -> bool:
    """onnxruntime's integer AveragePool refuses dilations, even of 1, and miscounts a window that overhangs."""
    miscounts = node.attrs.get("ceil_mode") and node.attrs.get("count_include_pad")
    return node.kind == "AveragePool" and bool(miscounts or "dilations" in node.attrs)


def _pools_floats(node: Node) -> bool:
    return lacks_integer_kernel(node) and not is_dequantized(node.inputs[0])


def _keep_in_float(node: Node, build: Builder) -> None:
    """onnxruntime quantizes a float layer that reads a DequantizeLinear by itself, so this one reads its formula."""
    if dequantizer := node.inputs[0].made_by("DequantizeLinear"):
        codes, scale, zero = (build.cast(value, dtypes.FLOAT) for value in dequantizer.inputs)
        node.graph.set_input(node, 0, build.Mul(build.Sub(codes, zero), scale))


def copied(graph: Graph) -> tuple[Graph, dict[Node, Node]]:
    """A copy, and each node's counterpart in it."""
    copy = graph.copy()
    return copy, dict(zip(graph.walk(), copy.walk(), strict=True))


def with_inputs(node: Node, build: Builder, changes: Mapping[int, Operand]) -> dict[Value, Value]:
    """Replace a node by one that differs in these operands."""
    inputs = [changes.get(at, node.input(at)) for at in range(max(len(node.inputs), max(changes, default=0) + 1))]
    outputs = zip(node.outputs, build.like(node, inputs).outputs, strict=True)
    return {old: new for old, new in outputs if old.uses}


def on_grid(build: Builder, x: Value, grid: Grid) -> Value:
    """A round trip through uint8. Runtimes fuse these with the node between them into an integer kernel."""
    operands = [build.constant(grid.scale), build.constant(grid.zero)]
    if (earlier := x.made_by("DequantizeLinear")) and earlier.inputs[1:] == operands:
        return x
    return build.DequantizeLinear(build.QuantizeLinear(x, *operands), *operands)
