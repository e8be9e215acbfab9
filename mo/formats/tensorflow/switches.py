"""TensorFlow 1's branches as If operations.

A Switch sends its data to output 0 if its predicate is false, and to 1 if it is true. All that hangs on the other
output is dead, through control edges too, until a Merge takes its live input.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from mo.errors import ModelError
from mo.formats.tensorflow.ordering import Nodes, Region, node_name, region, tensor_name
from mo.formats.tf_common.program import Block, Operation

Conditions: TypeAlias = frozenset[tuple[str, int]]  # predicates, each with the value on which a tensor is live
_ALWAYS: Conditions = frozenset()


def _predicate(nodes: Nodes, tensor: str) -> str:
    while (node := nodes.get(node_name(tensor))) and node.type == "Identity" and node.inputs:
        tensor = node.inputs[0]
    return tensor


class _Liveness:
    """When each tensor is live, and the Merges that can be one If."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._conditions: dict[str, Conditions] = {}
        self.groups: dict[tuple[int, str, Conditions], list[Operation]] = defaultdict(list)
        nodes = {node.name: node for node in operations}
        # Merges after as many other Merges cannot depend on each other.
        levels: dict[str, int] = defaultdict(int)
        for node in operations:
            before = [*node.inputs, *node.after]
            levels[node.name] = max((levels[node_name(name)] for name in before), default=0) + (node.type == "Merge")
            conditions = _ALWAYS.union(*map(self.of, node.inputs), *map(self.of_node, node.after))
            if node.type == "Merge":
                predicate, conditions = self._merged(node)
                self.groups[levels[node.name], predicate, conditions].append(node)
            elif node.type == "Switch" and len(node.inputs) == 2:
                for side in (0, 1):
                    self._conditions[f"{node.name}:{side}"] = conditions | {(_predicate(nodes, node.inputs[1]), side)}
            self._conditions[node.name] = conditions

    def of_node(self, name: str) -> Conditions:
        return self._conditions.get(name, _ALWAYS)

    def of(self, tensor: str) -> Conditions:
        return self._conditions.get(tensor if ":" in tensor else f"{tensor}:0") or self.of_node(node_name(tensor))

    def _merged(self, merge: Operation) -> tuple[str, Conditions]:
        if len(merge.inputs) == 2:
            first, second = map(self.of, merge.inputs)
            deciding = [predicate for predicate, side in first - second if (predicate, 1 - side) in second]
            deciding += [predicate for predicate, side in second - first if (predicate, 1 - side) in first & second]
            if len(deciding) == 1:
                return deciding[0], first & second
        raise ModelError(f"the Merge {merge.name!r} does not join the two sides of one Switch")

    def declare(self, name: str, conditions: Conditions) -> None:
        self._conditions[name] = conditions


def collapse_branches(block: Block, roots: Sequence[str]) -> Block:
    """The block with an If for its Merges. It keeps what its results and the nodes `roots` depend on."""
    if not any(node.type in ("Switch", "Merge") for node in block.operations):
        return block
    liveness, nodes = _Liveness(block.operations), {node.name: node for node in block.operations}
    for node in block.operations:
        if node.type == "Switch":  # within a branch, and where no Merge follows, it just passes its data on
            nodes[node.name] = replace(node, type="IdentityN", inputs=[*node.inputs[:1]] * 2)
    for (_, predicate, conditions), merges in sorted(liveness.groups.items(), key=lambda group: group[0][0]):
        choice = _choice(nodes, liveness, predicate, merges)
        nodes[choice.name] = choice
        liveness.declare(choice.name, conditions)
        for position, merge in enumerate(merges):
            nodes[merge.name] = replace(merge, type="Identity", inputs=[choice.outputs[position]], after=())
    kept = region(nodes, [*block.results, *roots], set(block.arguments).__contains__)
    return Block(block.arguments, kept.operations, block.results)


def _choice(nodes: Nodes, liveness: _Liveness, predicate: str, merges: list[Operation]) -> Operation:
    sides = []
    for side in (1, 0):
        results = [_live_input(liveness, merge, predicate, side) for merge in merges]
        sides.append((_side(nodes, liveness, results, (predicate, side)), results))
    captured = list(dict.fromkeys(name for found, _ in sides for name in found.outside))
    name = f"{merges[0].name} (branch)"
    outputs = {at: tensor_name(name, at) for at in range(len(merges))}
    blocks = [Block(captured, found.operations, results) for found, results in sides]
    return Operation("If", name, [predicate, *captured], outputs, blocks=blocks)


def _live_input(liveness: _Liveness, merge: Operation, predicate: str, side: int) -> str:
    """Inside another branch on the same predicate, both inputs hang on one of its values."""
    return max(merge.inputs, key=lambda name: ((predicate, side) in liveness.of(name), -len(liveness.of(name))))


def _side(nodes: Nodes, liveness: _Liveness, results: list[str], condition: tuple[str, int]) -> Region:
    return region(nodes, results, lambda name: condition not in liveness.of(name))
