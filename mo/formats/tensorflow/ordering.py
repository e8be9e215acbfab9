"""Finds the nodes that some tensors need, in running order."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from mo.errors import ModelError
from mo.formats.tf_common.program import Operation

Nodes: TypeAlias = Mapping[str, Operation]


def tensor_name(node: str, position: int) -> str:
    return f"{node}:{position}" if position else node


def node_name(tensor: str) -> str:
    return tensor.partition(":")[0]


def producer(nodes: Nodes, tensor: str) -> Operation:
    if (name := node_name(tensor)) not in nodes:
        raise ModelError(f"the node {name!r} is read, but is not in the graph")
    return nodes[name]


class Region(NamedTuple):
    operations: list[Operation]
    outside: list[str]  # the tensors that it reads from there


def region(
    nodes: Nodes, roots: Iterable[str], is_outside: Callable[[str], bool], *, allow_cycles: bool = False
) -> Region:
    """All that the tensors or nodes `roots` depend on, by data or by order, short of what is outside."""
    placed: dict[str, Operation] = {}
    outside: dict[str, None] = {}
    entered: set[str] = set()
    stack = [(root, True, False) for root in reversed(list(roots))]
    while stack:
        tensor, is_read, is_ready = stack.pop()
        if is_ready:
            placed[tensor] = nodes[tensor]
        elif is_outside(tensor):
            if is_read:
                outside[tensor] = None
        elif (node := producer(nodes, tensor)).name not in entered:
            entered.add(node.name)
            stack.append((node.name, False, True))
            stack += [(name, False, False) for name in reversed(node.after)]
            stack += [(name, True, False) for name in reversed(node.inputs)]
        elif node.name not in placed and not allow_cycles:
            raise ModelError(f"the graph has a cycle through {node.name!r}")
    return Region(list(placed.values()), list(outside))
