"""Nodes and the values between them. `Graph` makes and edits them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from mo.errors import ModelError
from mo.ir import dtypes
from mo.ir.info import MOST_SYMBOLIC, Info, Shape
from mo.ir.tensor import SMALL, Array, DeclinedError, Tensor, digest, filling
from mo.symbolic import Dim, Real
from mo.symbolic.real import InexactError

if TYPE_CHECKING:
    from mo.ir.graph import Graph
    from mo.ir.op import Op
    from mo.ir.provenance import Origin

_NOTHING_KNOWN = Info()


class UnknownRankError(Exception):
    """A shape was needed whose rank is unknown. Inference then gives types only, and a rule does not fire."""


class Value:
    """A node's output, a graph's input, or a constant. Constants belong to no graph, so any scope may read them."""

    __slots__ = ("graph", "index", "info", "label", "producer", "uses")

    def __init__(
        self,
        name: str | None = None,
        info: Info = _NOTHING_KNOWN,
        graph: Graph | None = None,
        producer: Node | None = None,
        index: int = 0,
    ) -> None:
        self.label = name  # `name`, for code that must not rename an input or output along with it
        self.info = info
        self.graph = graph
        self.producer = producer
        self.index = index
        self.uses: dict[tuple[Node, int], None] = {}  # an ordered set; includes bodies' nodes and `Graph.sink`

    @property
    def name(self) -> str | None:
        """None until the writer invents one, and "" for a node's output that was left out."""
        return self.label

    @name.setter
    def name(self, name: str | None) -> None:
        if name and self.label:  # an input or output always has a name
            for graph in {self.graph, *(node.graph for node, _ in self.uses)}:
                if graph is not None and graph.parent is None:
                    graph.rename_ends(self, name)
        self.label = name

    @property
    def dtype(self) -> int:
        return self.info.dtype

    @property
    def shape(self) -> Shape:
        """Raises UnknownRankError where `info.shape` is None."""
        if (shape := self.info.shape) is None:
            raise UnknownRankError
        return shape

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape, if every size is a known number."""
        return self.info.static_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def const(self) -> Tensor | None:
        """The value, if it is the same in every run. Looking costs nothing, however large it is."""
        return self.info.const

    @property
    def array(self) -> Array | None:
        """The constant's data. This reads or computes all of it."""
        try:
            return None if self.info.const is None else self.info.const.array()
        except DeclinedError:
            return None

    @property
    def ints(self) -> list[int] | None:
        """The elements of a small integer constant."""
        const = self.info.const
        if const is None or const.size > SMALL or const.dtype not in dtypes.INTEGERS:
            return None
        return None if (array := self.array) is None else array.ravel().tolist()

    @property
    def scalar(self) -> Any:
        """The one number that fills a constant, else None. The constant may still broadcast."""
        return None if self.info.const is None else self.info.const.derived(filling)

    @property
    def elements(self) -> Array | None:
        """A small tensor as an object array of Dim, or of Real for floats, whether it is constant or symbolic."""
        const = self.info.const
        if const is None:
            return self.info.symbolic
        if const.size > MOST_SYMBOLIC or (array := self.array) is None:
            return None
        if const.dtype in dtypes.INTEGERS:
            return array.astype(object)
        if const.dtype == dtypes.BOOL:
            return array.astype(np.int64).astype(object)
        if const.dtype in (dtypes.FLOAT, dtypes.DOUBLE):
            try:
                return np.array([Real.of(number) for number in array.ravel().tolist()], object).reshape(array.shape)
            except InexactError:
                return None
        return None

    @property
    def dims(self) -> list[Dim] | None:
        """The elements of a small integer tensor, constant or symbolic, as a flat list."""
        if (symbolic := self.info.symbolic) is not None and self.info.dtype not in dtypes.FLOATS:
            return list(symbolic.flat)
        return None if (numbers := self.ints) is None else list(numbers)

    @property
    def users(self) -> list[Node]:
        return list(dict.fromkeys(node for node, _ in self.uses))

    @property
    def only_user(self) -> Node | None:
        """The one node that reads this. None if there are others, it is a graph's output, or a body reads it."""
        node = None
        for reader, _ in self.uses:
            if node is not None and reader is not node:
                return None
            node = reader
        return None if node is None or node is node.graph.sink or self.graph not in (node.graph, None) else node

    def made_by(self, *kinds: str) -> Node | None:
        """The producer, if it is of one of these kinds."""
        producer = self.producer
        return producer if producer is not None and producer.kind in kinds else None

    def made_only_for(self, *kinds: str) -> Node | None:
        """As `made_by`, but only if the producer would die with this value's one user."""
        producer = self.producer
        return producer if producer is not None and producer.kind in kinds and self.only_user else None

    def __repr__(self) -> str:
        return f"{self.name or '_'}: {self.info}"


ABSENT = Value("")  # stands in `Node.inputs` for an optional input that was left out


class Node:
    """One application of an operator. `node["axis"]` is an attribute, or the operator's default for it.

    Whatever the file's opset, a node has its operator's newest form, with `axes` as an input for instance.
    Attribute values are numbers, strings, tuples of those, tensors and graphs.
    """

    __slots__ = (
        "alive",
        "attrs",
        "bodies",
        "extras",
        "fits",
        "graph",
        "inputs",
        "kind",
        "name",
        "op",
        "opset",
        "origins",
        "outputs",
    )

    def __init__(self, graph: Graph, op: Op, attrs: dict[str, Any], name: str = "") -> None:
        self.graph = graph
        self.op = op
        self.kind = op.kind  # "Relu", or with its domain, "com.microsoft.Gelu"
        self.attrs = attrs
        self.name = name
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.bodies: tuple[Graph, ...] = ()
        self.opset = graph.model.opsets.get(op.domain, 1)  # the version that it was read or built under
        self.extras: onnx.NodeProto | None = None  # the doc string and metadata that it was read with
        self.fits: int | None = None  # an opset at which it has been found writable
        self.origins: Origin = ()
        self.alive = True

    def __getitem__(self, name: str) -> Any:
        if name in self.attrs:
            return self.attrs[name]
        if name in self.op.defaults:
            return self.op.defaults[name]
        raise ModelError(f"the attribute {name!r} is missing")

    def input(self, position: int) -> Value | None:
        """An optional input."""
        value = self.inputs[position] if position < len(self.inputs) else ABSENT
        return None if value is ABSENT else value

    @property
    def output(self) -> Value:
        return self.outputs[0]

    @property
    def overload(self) -> str:
        """Which of several local functions of one name it calls."""
        return self.extras.overload if self.extras else ""

    def both_orders(self) -> list[tuple[Value, Value]]:
        """The two operands one way round and the other; nothing if there are not two."""
        return [(self.inputs[0], self.inputs[1]), (self.inputs[1], self.inputs[0])] if len(self.inputs) == 2 else []

    def same_call(self, other: Node) -> bool:
        """Whether the two compute the same function, whatever they read. Nodes with bodies never do."""
        if self.op is not other.op or len(self.outputs) != len(other.outputs):
            return False
        if self.bodies or self.overload != other.overload:
            return False
        mine, theirs = ({**self.op.defaults, **one.attrs} for one in (self, other))
        return mine.keys() == theirs.keys() and all(_same_attribute(mine[name], theirs[name]) for name in mine)

    def dependencies(self) -> Iterator[Value]:
        """The inputs, and the outer values that the bodies read."""
        yield from self.inputs
        for body in self.bodies:
            yield from body.captures

    def __repr__(self) -> str:
        if self.name:
            return f"{self.kind} node {self.name!r}"
        made = next((value.name for value in self.outputs if value.name), None)
        return f"{self.kind} node" + (f" that makes {made!r}" if made else "")


def _same_attribute(left: Any, right: Any) -> bool:
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        return (left.dtype, left.shape) == (right.dtype, right.shape) and digest(left) == digest(right)
    return bool(left == right) and (not isinstance(left, float) or repr(left) == repr(right))  # 0.0 is not -0.0
