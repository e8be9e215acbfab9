"""From a GraphDef and its functions to blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mo.errors import ModelError
from mo.formats.tensorflow.frames import Frame, collapse_loops
from mo.formats.tensorflow.ordering import Nodes, node_name, region, tensor_name
from mo.formats.tensorflow.switches import collapse_branches
from mo.formats.tf_common.node_defs import Attributes, text
from mo.formats.tf_common.program import DEEPEST, Block, Operation, writes_state
from mo.ir.tensor import Source

# Within a function, an output goes by the name of its port. These are the ports of the operators that have several.
_PORTS = {
    "CombinedNonMaxSuppression": "nmsed_boxes nmsed_scores nmsed_classes valid_detections",
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": """y batch_mean batch_variance reserve_space_1 reserve_space_2
        reserve_space_3""",
    "ListDiff": "out idx",
    "Merge": "output value_index",
    "NonMaxSuppressionV4": "selected_indices valid_outputs",
    "NonMaxSuppressionV5": "selected_indices selected_scores valid_outputs",
    "Switch": "output_false output_true",
    "TensorArrayV3": "handle flow",
    "TensorListConcatV2": "tensor lengths",
    "TensorListPopBack": "output_handle tensor",
    "TopK TopKV2": "values indices",
    "Unique UniqueWithCounts": "y idx count",
}
_PORTS_BY_TYPE = {name: ports.split() for names, ports in _PORTS.items() for name in names.split()}
# The attributes that name the functions that an operator runs.
_FUNCTIONS = {
    "PartitionedCall StatefulPartitionedCall": ["f"],
    "If StatelessIf": ["then_branch", "else_branch"],
    "While StatelessWhile": ["cond", "body"],
    "Case StatelessCase": ["branches"],
}
_FUNCTIONS_BY_TYPE = {name: keys for names, keys in _FUNCTIONS.items() for name in names.split()}
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
# These differ from the plain operators only in passing a variable by reference.
_BY_REFERENCE = {f"Ref{name}": name for name in ("Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch")}
_MOST_DIGITS = 6


class GraphDefinition:
    def __init__(self, proto: Any, source: Source) -> None:
        self._source = source
        self._definitions = {text(each.interface.name): each for each in proto.library.functions}
        self._functions: dict[str, Block] = {}
        self.nodes = self._nodes(proto.nodes)

    def block(self, arguments: Sequence[str], results: Sequence[str], roots: Sequence[str] = ()) -> Block:
        """The part of the main graph that runs for these tensors, and for the nodes `roots`."""
        return self._block(self.nodes, arguments, results, roots, 0)

    def tensor(self, spelled: str) -> str:
        """Our name for `node` or `node:k`."""
        return self._tensor(self.nodes, spelled)

    def _nodes(self, protos: Iterable[Any]) -> dict[str, Operation]:
        nodes = {}
        for proto in protos:
            name, kind, attributes = text(proto.name), text(proto.op), Attributes(proto, self._source)
            if name in nodes or ":" in name or not name:
                raise ModelError(f"{name!r} is no name for a node, or names two")
            nodes[name] = Operation(_BY_REFERENCE.get(kind, kind), name, list(map(text, proto.inputs)), {}, attributes)
        for node in nodes.values():
            node.after = [name[1:] for name in node.inputs if name.startswith("^")]
            node.inputs = [self._tensor(nodes, name) for name in node.inputs if not name.startswith("^")]
        return nodes

    def _tensor(self, nodes: Nodes, spelled: str) -> str:
        """`node`, `node:k`, or in a function `node:port:k`. Tells the node that this output is read."""
        name, *rest = spelled.split(":")
        if rest and not (rest[-1].isascii() and rest[-1].isdigit() and len(rest[-1]) <= _MOST_DIGITS):
            raise ModelError(f"{spelled!r} is no name for a tensor")
        position = int(rest[-1]) if rest else 0
        if node := nodes.get(name):
            ports = _PORTS_BY_TYPE.get(node.type, [])
            if node.type in self._definitions:
                ports = [text(port.name) for port in self._definitions[node.type].interface.outputs]
            position += ports.index(rest[0]) if len(rest) > 1 and rest[0] in ports else 0
            node.outputs[position] = tensor_name(name, position)
        return tensor_name(name, position)

    def _function(self, name: object, depth: int) -> Block:
        if not isinstance(name, str) or name not in self._definitions:
            raise ModelError(f"the function {name!r} is called, but is not in the graph")
        if name not in self._functions:
            definition = self._definitions[name]
            nodes, returned = self._nodes(definition.nodes), {each.key: each.tensor for each in definition.returned}
            results = [self._tensor(nodes, text(returned.get(port.name, b""))) for port in definition.interface.outputs]
            effects = [node.name for node in nodes.values() if writes_state(node.type) or node.type in _CALLS]
            arguments = [text(port.name) for port in definition.interface.inputs]
            self._functions[name] = self._block(nodes, arguments, results, effects, depth + 1)
        return self._functions[name]

    def _block(
        self, nodes: Nodes, arguments: Sequence[str], results: Sequence[str], roots: Sequence[str], depth: int
    ) -> Block:
        _check_depth(depth)
        reached = region(nodes, [*results, *roots], set(arguments).__contains__, allow_cycles=True).operations
        linked = {node.name: self._linked(node, depth) for node in reached}
        frames = {frame.name: frame for frame in collapse_loops(linked)}
        return _structured(linked, frames, Block(arguments, [], results), roots, depth)

    def _linked(self, node: Operation, depth: int) -> Operation:
        """With the functions that it runs, and the ranks that the file notes."""
        if node.type in self._definitions:  # an old way to call a function
            return replace(node, type=_CALLS[0], blocks=[self._function(node.type, depth)])
        named = [node.attributes.get(key) for key in _FUNCTIONS_BY_TYPE.get(node.type, ())]
        names = [name for held in named for name in (held if isinstance(held, list) and held else [held])]
        shapes = node.attributes.get("_output_shapes")
        noted = enumerate(shapes) if isinstance(shapes, list) and not node.type.startswith("Tensor") else ()
        ranks = {at: len(shape) for at, shape in noted if isinstance(shape, list) and shape}
        return replace(node, blocks=[self._function(name, depth) for name in names], ranks=ranks)


def _check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise ModelError("its functions call themselves, or they or its loops are nested too deeply")


def _structured(nodes: Nodes, frames: dict[str, Frame], ends: Block, roots: Sequence[str], depth: int) -> Block:
    """The block between the `ends`, with loops and branches as operations."""
    _check_depth(depth)
    operations = region(nodes, [*ends.results, *roots], set(ends.arguments).__contains__).operations
    for node in operations:
        if (frame := frames.get(node.name)) and not node.blocks:
            parts = (Block(frame.arguments, [], results) for results in ([frame.condition], frame.results))
            node.blocks = [_structured(nodes, frames, part, (), depth + 1) for part in parts]
    return collapse_branches(replace(ends, operations=operations), roots)


def unread_nodes(nodes: Nodes) -> list[Operation]:
    read = {node_name(name) for node in nodes.values() for name in (*node.inputs, *node.after)}
    return [node for name, node in sorted(nodes.items()) if name not in read]
