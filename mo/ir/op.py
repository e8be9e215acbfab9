"""The base class of operators, and their registry."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import onnx.defs

from mo.catalogue import Registry, is_ours
from mo.errors import UsageError
from mo.ir import dtypes
from mo.ir.axes import Axes, Lane, Lanes
from mo.ir.info import Info
from mo.ir.node import ABSENT, Node, Value
from mo.ir.tensor import Array, ArrayTensor, Tensor
from mo.options import suggestion

if TYPE_CHECKING:
    from mo.ir.builder import Builder

Infos: TypeAlias = "Info | Sequence[Info]"
Arrays: TypeAlias = "Array | Sequence[Array] | None"
Values: TypeAlias = "Value | Sequence[Value] | None"


@dataclass(slots=True)
class Form:
    """A node as one opset spells it."""

    op_type: str
    inputs: list[Value]
    attrs: dict[str, Any]


class Op:
    """Everything about one operator. Subclassing registers it under its class name and `domain`.

    A base shared by a family passes `register=False`.
    """

    name = ""
    domain = ""
    kind = ""
    aliases: tuple[str, ...] = ()  # older names that read as this operator

    defaults: Mapping[str, Any] = {}
    promoted: Mapping[str, tuple[int, int]] = {}  # an old attribute's input position, and the opset that moved it
    standard = True  # False for an operator that no runtime knows, which must be lowered
    commutative = False
    moves: tuple[int, ...] | slice = ()  # inputs whose elements `evaluate` only moves, so they may be symbolic
    batched: tuple[int, ...] = ()  # inputs whose axis 0 is a batch, which becomes axis 0 of the only output
    always_evaluates = False  # once `infer` has passed, `evaluate` neither fails nor declines

    def __init_subclass__(cls, register: bool = True) -> None:
        if register:
            cls.name = cls.__dict__.get("name", cls.__name__)
            cls.kind = kind_of(cls.domain, cls.name)
            if not is_ours(cls.__module__) and (replaced := _registry.get(cls.kind)):
                cls.defaults = {**replaced.defaults, **cls.defaults}  # rules read the attributes by these
            op = cls()
            for name in (cls.name, *cls.aliases):
                _registry.add(kind_of(cls.domain, name), op, cls.__module__)

    def infer(self, node: Node) -> Infos:
        """Each output's type and shape, and its value where that follows without `evaluate`.

        Raises ModelError if the node cannot run, and never edits the graph.
        """
        raise NotImplementedError(f"{type(self).__name__} defines no infer()")

    def evaluate(self, node: Node, *inputs: Any, **_: Any) -> Arrays:
        """The outputs for constant inputs (arrays, or None where left out). None declines to fold.

        No keyword is ever passed: `**_` tells type checkers that a subclass may name its inputs.
        """
        return None

    def evaluate_symbolic(self, node: Node) -> Arrays:
        """The outputs as object arrays, where some input has symbolic elements. The default serves `moves`."""
        positions = range(len(node.inputs))
        moved = positions[self.moves] if isinstance(self.moves, slice) else self.moves
        if not moved:
            return None
        operands = [value.elements if at in moved else value.array for at, value in enumerate(node.inputs)]
        if any(array is None and value is not ABSENT for array, value in zip(operands, node.inputs, strict=True)):
            return None
        return self.evaluate(node, *operands)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        """A large output as a view or a stream over the inputs, where that beats computing it whole."""
        return None

    def is_random(self, node: Node) -> bool:
        """Whether two runs on the same inputs may differ. Such a node is neither folded nor merged."""
        return any(inner.op.is_random(inner) for body in node.bodies for inner in body)

    def stays(self, node: Node) -> bool:
        """Whether the node is kept even on constant inputs, as a runtime wants DequantizeLinear to be."""
        return False

    def multiply_accumulates(self, node: Node) -> Any:
        """The Dim that `mo inspect` counts for this node."""
        return 0

    def axes(self, node: Node) -> Axes | None:
        """Which operands refer to axes; None if a Transpose cannot pass through this node."""
        return None

    def axis_map(self, node: Node) -> Lanes:
        """The axes that pass through the node, which `lanes_of` reads. The default serves `batched` and `axes`."""
        if self.batched:
            return [Lane(dict.fromkeys(self.batched, 0), [0])]
        # An extension's `axes` promises only that axes can be permuted, which also holds for a sum over all of them.
        axes = self.axes(node) if is_ours(type(self).__module__) else None
        return axes.unnamed_lanes(node) if axes else ()

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        """Turn what a file of this opset holds into the newest form. The default serves `promoted`."""
        for name, (position, since) in self.promoted.items():
            if opset < since and name in form.attrs:
                held = form.attrs.pop(name)
                is_float = isinstance(held, float) or (isinstance(held, tuple) and float in map(type, held))
                form.inputs += [ABSENT] * (position + 1 - len(form.inputs))
                form.inputs[position] = constant(ArrayTensor(held, dtypes.FLOAT if is_float else dtypes.INT64))

    def encode(self, node: Node, opset: int) -> Form | None:
        """The node as this opset spells it, or None if no single node can. The default serves `promoted`."""
        form = Form(self.name, node.inputs, node.attrs)
        for name, (position, since) in self.promoted.items():
            if opset < since and (value := node.input(position)):
                if (array := value.array) is None:
                    return None
                form.attrs = {**form.attrs, name: tuple(array.ravel().tolist()) if array.ndim else array.item()}
                form.inputs = [ABSENT if at == position else other for at, other in enumerate(form.inputs)]
        while form.inputs and form.inputs[-1] is ABSENT:
            form.inputs = form.inputs[:-1]
        return form

    def lower(self, node: Node, build: Builder) -> Values:
        """The outputs from simpler operators, for when the target lacks this node or the user avoids it."""
        return None

    def __repr__(self) -> str:
        return self.kind


_registry: Registry[Op] = Registry("mo.ops")


def kind_of(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def registered_ops() -> Mapping[str, Op]:
    """Every operator that has a class, by kind and by alias."""
    return _registry.all()


def find_op(kind: str | type[Op], domain: str | None = None) -> Op:
    """The operator of this kind or class. One without a class of its own gets the general fallback.

    A local function may have dots in its name, and then `domain` tells where that starts.
    """
    name = kind if isinstance(kind, str) else kind.kind
    if (op := _registry.get(name)) is not None:
        return op
    domain = name.rpartition(".")[0] if domain is None else domain
    op_type = name.removeprefix(f"{domain}.")
    fallback: Op = import_module("mo.ops.fallback").fallback_for(domain, op_type)
    return fallback


def refuse_misspelled(kind: str) -> None:
    """An unknown operator may be some runtime's plugin, so only a name that is all but a known one is refused."""
    if "." not in kind and _registry.get(kind) is None and not onnx.defs.has(kind):
        known = {*registered_ops(), *(schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain)}
        if near := suggestion(kind, sorted(known), likeness=0.85):
            raise UsageError(f"there is no operator {kind!r}{near}")
