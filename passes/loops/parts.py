"""The parts of a Loop, and building one with others. This file holds no rule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import onnx

from mo.ir import ABSENT, Graph, Node, Value
from mo.ir.builder import Operand
from mo.rewriting.rule import Rewrite


class Carried(NamedTuple):
    """One value at its four stations."""

    initial: Value
    before: Value  # the body's input
    after: Value  # the body's output
    result: Value


def carried_by(loop: Node) -> list[Carried]:
    body = loop["body"]
    arguments = [entry.value for entry in body.inputs[2:]]
    return list(map(Carried, loop.inputs[2:], arguments, body.outputs[1:], loop.outputs))


def is_trip(value: Value, loop: Node) -> bool:
    """Whether its one element is the number of the trip."""
    return value.dims is not None and value.dims == loop["body"].inputs[0].value.dims


def depends(results: Iterable[Value], on: Value) -> bool:
    """Whether any of a body's values is computed from that one."""
    body, wanted = on.graph, set(results)
    assert body is not None
    readers = {_owner_in(body, reader) for reader in on.users} - {body.sink}
    reached = {node for layer in nx.bfs_layers(body, list(readers)) for node in layer} if readers else set()
    return on in wanted or any(value.producer in reached for value in wanted)


def _owner_in(body: Graph, node: Node) -> Node:
    while node.graph is not body and node.graph.owner is not None:
        node = node.graph.owner
    return node


def rebuild(
    loop: Node,
    build: Rewrite,
    dropped: Sequence[Carried],
    *,
    limit: Operand = None,
    items: Mapping[Value, bool] | None = None,
) -> Sequence[Value]:
    """Replaces the loop by one that does not carry the `dropped`, and gives the stacks of the new `items`.

    With a `limit`, that alone ends it, and the dropped are counters that become the number of the trip. An item that
    maps to true has a leading axis of 1, which goes.
    """
    body, copy = loop["body"], Graph(parent=build.graph)
    copies = {entry.value: copy.declare_input(entry.declared) for entry in body.inputs[:2]}
    trip, going = copies.values()
    for each in dropped:
        copies[each.before] = copy.add("Cast", [trip], {"to": each.before.dtype}).output if limit else ABSENT
    body.copy_into(copy, copies)
    ends = list(zip(copy.outputs, copy.declared_outputs, strict=True))
    gone = {each.result.index for each in dropped}
    copy.clear_outputs()
    copy.add_output(going if limit else ends[0][0], ends[0][1])
    for end in (end for at, end in enumerate(ends[1:]) if at not in gone):
        copy.add_output(*end)
    for item, is_row in (items or {}).items():
        made = copies.get(item, item)
        if is_row:
            made = copy.add("Squeeze", [made, build.constant([0])]).output
        shape = [dim if isinstance(dim, int) else None for dim in item.shape[is_row:]]
        copy.add_output(made, onnx.helper.make_tensor_value_info(item.name or "item", item.dtype, shape))
    copy.remove_unused()
    kept = [value for at, value in enumerate(loop.inputs[2:]) if at not in gone]
    controls = [limit, build.constant(True)] if limit else loop.inputs[:2]
    outputs = build.node("Loop", [*controls, *kept], {"body": copy}, len(copy.outputs) - 1).outputs
    for old, new in zip((value for value in loop.outputs if value.index not in gone), outputs, strict=False):
        build.replace(old, new)
    return outputs[len(outputs) - len(items or {}) :]
