"""A model under construction. It knows no shape rules: onnxruntime runs each new node, at two sets of sizes."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mo.execution.runnable import Runnable, scopes
from mo.execution.runtime import RunError, Runtime

_Item = TypeVar("_Item")
Move = Callable[["Draft"], "Tensor | Sequence[Tensor]"]

WITNESSES = ({"N": 3, "M": 4, "K": 5}, {"N": 4, "M": 6, "K": 9})
_OPSETS = (9, 11, 12, 13, 13, 14, 16, 17, 17, 17, 18, 18, 19, 20, 21, 23, 24)
_STATIC_SIZES = (1, 1, 2, 2, 3, 4, 4, 6, 8)
_DEEPEST = 3
_LARGEST = 1 << 15  # elements
# Inputs, from the second on, that were attributes before this opset.
_PROMOTED = {
    **dict.fromkeys(("Squeeze", "Unsqueeze", "ReduceSum"), (13, ("axes",))),
    **dict.fromkeys(("ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL2"), (18, ("axes",))),
    "Split": (13, ("split",)),
    "Slice": (10, ("starts", "ends", "axes")),
    "Pad": (11, ("pads", "value")),
    "Clip": (11, ("min", "max")),
    "TopK": (10, ("k",)),
}
_GIVE_SEQUENCES = ("SequenceEmpty", "SequenceConstruct", "SequenceInsert", "SequenceErase", "SplitToSequence")
_moves: dict[Move, float] = {}


def move(weight: float = 1) -> Callable[[Move], Move]:
    """Register a way to grow a draft, and how often to try it."""

    def register(function: Move) -> Move:
        _moves[function] = weight
        return function

    return register


class Rejected(Exception):
    """The move does not suit the tensors that it picked."""


@dataclass(eq=False)
class Tensor:
    draft: Draft
    name: str
    witnessed: Any = None  # its value at each of WITNESSES

    @property
    def values(self) -> list[Any]:
        if self.witnessed is None:
            self.draft.evaluate()
        return list(self.witnessed)

    @property
    def dtype(self) -> Any:
        return self.values[0].dtype

    @property
    def sizes(self) -> list[tuple[int, ...]]:
        """Each axis's size at the witnesses."""
        return list(zip(*(value.shape for value in self.values), strict=True))

    @property
    def shape(self) -> list[Any]:
        """With None for a dynamic size."""
        return [first if first == second else None for first, second in self.sizes]

    @property
    def rank(self) -> int:
        return int(self.values[0].ndim)


class Draft:
    """`draft.Add(x, 1.5)` adds a node. Lists are int64 constants, and numbers take the first tensor's type."""

    def __init__(self, seed: int, runtime: Runtime) -> None:
        self._runtime = runtime
        self.rng, self.arrays = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.rng.choice(_OPSETS)
        self.float_type = self.choose(*[np.float32] * 14, np.float64, np.float16)
        self.tensors: dict[str, Tensor] = {}
        self.inputs: dict[str, list[int | str]] = {}
        self.constants: dict[str, Any] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.functions: list[onnx.FunctionProto] = []
        self.pool: list[Tensor] = []  # what moves pick from
        self.exact: list[Tensor] = []  # outputs that no rounding may move
        self.allows_empty = False  # at the witnesses
        self._pending: list[onnx.NodeProto] = []
        self._named = self._depth = 0
        # A few kinds of move, repeated, meet each other more often than all kinds at once.
        self._moves = self._any_moves(self.choose(2, 3, 5, 40))

    # Chance

    def _any_moves(self, count: int) -> list[Move]:
        return self.rng.choices(list(_moves), list(_moves.values()), k=count)

    def choose(self, *options: _Item) -> _Item:
        return self.rng.choice(options)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def mostly(self, usual: Any, *near_misses: Any) -> Any:
        return self.choose(*near_misses) if self.chance(0.08) else usual

    def axis(self, rank: int) -> int:
        self.require(rank > 0)
        return self.rng.randrange(rank) - rank * (self.opset >= 11 and self.chance(0.3))

    def axes(self, rank: int) -> list[int]:
        self.require(rank > 0)
        chosen = self.rng.sample(range(rank), self.rng.randint(1, min(rank, 2)))
        return [axis - rank * (self.opset >= 11 and self.chance(0.3)) for axis in chosen]

    def static_size(self) -> int:
        return self.choose(*_STATIC_SIZES)

    def require(self, condition: object) -> None:
        if not condition:
            raise Rejected

    # Tensors

    def tensor(self, prefix: str, witnessed: Any = None) -> Tensor:
        self._named += 1
        tensor = self.tensors[f"{prefix}{self._named}"] = Tensor(self, f"{prefix}{self._named}", witnessed)
        return tensor

    def random_array(self, shape: Sequence[int], dtype: Any) -> Any:
        kind = np.dtype(dtype).kind
        values = self.arrays.standard_normal(shape) * 2 if kind == "f" else self.arrays.integers(-5, 6, shape)
        return np.asarray(values > 0 if kind == "b" else values).astype(dtype)

    def new_input(self, shape: Sequence[int | str], dtype: Any = None) -> Tensor:
        shapes = [[sizes[dim] if isinstance(dim, str) else dim for dim in shape] for sizes in WITNESSES]
        tensor = self.tensor("x", [self.random_array(each, dtype or self.float_type) for each in shapes])
        self.inputs[tensor.name] = list(shape)
        return tensor

    def constant(self, array: Any) -> Tensor:
        tensor = self.tensor("c", [np.asarray(array)] * len(WITNESSES))
        self.constants[tensor.name] = np.asarray(array)
        return tensor

    def weight(self, shape: Sequence[int], like: Tensor, positive: bool = False) -> Tensor:
        """Now and then one that is in use already."""
        shared = [
            name
            for name, array in self.constants.items()
            if (array.shape, array.dtype) == (tuple(shape), like.dtype) and (not positive or (array > 0).all())
        ]
        if shared and self.chance(0.2):
            return self.tensors[self.choose(*shared)]
        array = self.random_array(shape, like.dtype)
        return self.constant(np.asarray(np.abs(array) + 1 if positive else array).astype(like.dtype))

    def pick(self, ranks: Sequence[int] = (1, 2, 3, 3, 4, 4), static: Sequence[int] = (), kinds: str = "f") -> Tensor:
        """Mostly the latest tensor of one of these ranks and numpy kinds whose `static` axes have fixed sizes."""
        fitting = [
            tensor
            for tensor in self.pool
            if tensor.rank in ranks and tensor.dtype.kind in kinds and all(tensor.shape[axis] for axis in static)
        ]
        if fitting and self.chance(0.97):
            return fitting[-1] if self.chance(0.8) else self.choose(*fitting)
        shape = [self.choose(*"NMK") if self.chance(0.45) else self.static_size() for _ in range(self.choose(*ranks))]
        for axis in static:
            shape[axis] = self.choose(2, 4, 4, 6, 8)
        dtype = {"f": self.float_type, "i": self.choose(np.int64, np.int32), "b": np.bool_}[
            self.mostly(*kinds, kinds[0])
        ]
        self.pool.append(tensor := self.new_input(shape, dtype))
        return tensor

    def any_tensor(self) -> Tensor:
        return self.pick(kinds="fib")

    def partner(self, x: Tensor) -> Tensor:
        """Another tensor of the same type and shape."""
        alike = [other for other in self.pool if (other.sizes, other.dtype) == (x.sizes, x.dtype) and other is not x]
        if alike and self.chance(0.7):
            return self.choose(*alike)
        names = {tuple(sizes[name] for sizes in WITNESSES): name for name in WITNESSES[0]}
        shape = [names.get(pair) if size is None else size for pair, size in zip(x.sizes, x.shape, strict=True)]
        return x if None in shape else self.new_input(shape, x.dtype)

    # Nodes

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        return lambda *inputs, **attributes: self.node(kind, inputs, **attributes)

    def node(self, kind: str, inputs: Sequence[Any], outputs: int | None = None, **attributes: Any) -> Any:
        since, names = _PROMOTED.get(kind, (0, ()))
        if self.opset < since:
            self.require(len(inputs) <= len(names) + 1 and not any(isinstance(item, Tensor) for item in inputs[1:]))
            held = zip(names, inputs[1:], strict=False)
            attributes.update({name: item[0] if name == "k" else item for name, item in held if item is not None})
            inputs = inputs[:1]
        first = next((item for item in inputs if isinstance(item, Tensor)), None)
        operands = ["" if item is None else self._operand(item, first).name for item in inputs]
        results = [self.tensor("t") for _ in range(outputs or 1)]
        self.nodes.append(node := helper.make_node(kind, operands, [result.name for result in results], **attributes))
        self._pending.append(node)
        return results if outputs else results[0]

    def commuted(self, kind: str, left: Any, right: Any) -> Any:
        return self.node(kind, self.choose((left, right), (right, left)))

    def _operand(self, item: Any, first: Tensor | None) -> Tensor:
        if isinstance(item, Tensor):
            return item
        if isinstance(item, list):
            return self.constant(np.array(item, np.int64))
        return self.constant(np.array(item).astype(first.dtype) if first and type(item) in (int, float) else item)

    def evaluate(self) -> None:
        """Give the new nodes' outputs their values."""
        nodes, self._pending = self._pending, []
        if not nodes:
            return
        made = [name for node in nodes if node.op_type not in _GIVE_SEQUENCES for name in node.output]
        read = [name for name in names_read(nodes) if name not in self.constants]
        inputs = [self.declaration(name, None) for name in read]
        model = Runnable(self.model(nodes, inputs, [onnx.ValueInfoProto(name=name) for name in made]), Path())
        feeds = [{name: self.tensors[name].witnessed[at] for name in read} for at in range(len(WITNESSES))]
        try:
            runs = [self._runtime.run(model, feed, seconds=3).values() for feed in feeds]
        except RunError as error:
            raise Rejected from error
        for name, *values in zip(made, *runs, strict=True):
            self.require(all(value.size <= _LARGEST and value.ndim == values[0].ndim < 7 for value in values))
            self.require(self.allows_empty or all(value.size for value in values))
            self.require(not any(value.dtype.kind == "f" and np.isnan(value).any() for value in values))
            self.tensors[name].witnessed = values

    def grow(self, count: int) -> None:
        """Make up to `count` moves, which may call this in turn."""
        self._depth += 1
        for _ in range(4 * count if self._depth == 1 else count + 1 if self._depth <= _DEEPEST else 0):
            marks = len(self.nodes), len(self.pool), len(self.functions)
            try:
                result = (self.choose(*self._moves) if self.chance(0.8) else self._any_moves(1)[0])(self)
                self.evaluate()
            except Rejected:
                del self.nodes[marks[0] :], self.pool[marks[1] :], self.functions[marks[2] :], self._pending[:]
                continue
            inner = [self.tensors[name] for node in self.nodes[marks[0] : -1] for name in node.output]
            inner = [tensor for tensor in inner if tensor.witnessed is not None]
            if inner and self.chance(0.12):  # a pattern's inner value gets another reader
                self.pool.append(self.choose(*inner))
            self.pool += [result] if isinstance(result, Tensor) else result
            if not (count := count - 1):
                break
        self._depth -= 1

    # Models

    def declaration(self, name: str, shape: Sequence[int | str | None] | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self.tensors[name].dtype), shape)

    def model(self, nodes: Sequence[onnx.NodeProto], inputs: list[Any], outputs: list[Any]) -> onnx.ModelProto:
        used = [name for name in names_read(nodes) if name in self.constants]
        weights = [numpy_helper.from_array(self.constants[name], name) for name in used]
        called, functions = kinds_in(nodes), []
        for function in reversed(self.functions):  # each calls only earlier ones
            if function.name in called:
                functions.insert(0, function)
                called |= kinds_in(function.node)
        imports = [helper.make_opsetid("", self.opset)] + [helper.make_opsetid("local", 1)] * bool(functions)
        graph = helper.make_graph(nodes, "random", inputs, outputs, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=imports, functions=functions)

    def ends(self) -> list[str]:
        """The values that nothing reads, and a few that something does."""
        read = {name for node in self.nodes for name in names_read([node])}
        made = {name for node in self.nodes for name in node.output}
        names = dict.fromkeys(tensor.name for tensor in self.pool if tensor.name in made)
        exact = {tensor.name for tensor in self.exact}
        return [name for name in names if name not in read or name in exact or self.chance(0.06)]

    def cut(self, ends: Sequence[str], starts: dict[str, list[int | str]]) -> onnx.ModelProto:
        """The model that gives `ends` from `starts`."""
        needed, nodes = set(ends), []
        for node in reversed(self.nodes):
            if any(name in needed and name not in starts for name in node.output):
                nodes.append(node)
                needed.update(names_read([node]))
        inputs = [self.declaration(name, shape) for name, shape in starts.items() if name in needed]
        outputs = [self.declaration(name, [None] * self.tensors[name].rank) for name in ends]
        return self.model(nodes[::-1], inputs, outputs)


def kinds_in(nodes: Sequence[onnx.NodeProto]) -> set[str]:
    return {node.op_type for graph in scopes(onnx.GraphProto(node=nodes)) for node in graph.node}


def names_read(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """What the nodes and their bodies read from outside."""
    read = [name for node in nodes for name in node.input]
    for body in (attribute.g for node in nodes for attribute in node.attribute if attribute.HasField("g")):
        read += (name for name in names_read(body.node) if name not in {entry.name for entry in body.input})
    made = {"", *(name for node in nodes for name in node.output)}
    return [name for name in dict.fromkeys(read) if name not in made]
