"""Finds what a name in a flag stands for."""

from __future__ import annotations

import re
from dataclasses import dataclass

from mo.errors import UsageError
from mo.ir import ABSENT, Graph, Node, Value
from mo.options import listed, suggestion


@dataclass(frozen=True)
class Place:
    """A tensor under its name in the source, or with `port` just one node's use of it."""

    name: str
    value: Value
    port: tuple[Node, int] | None = None


class Places:
    """The names of a main graph. A tensor's name goes before a node's, and that before a port's."""

    def __init__(self, graph: Graph) -> None:
        values = [*graph.constants(), *(value for node in graph for value in node.outputs)]
        values += [entry.value for entry in graph.inputs]
        self._graph = graph
        self._tensors = {value.name: value for value in values if value.name}
        self._tensors.update(zip(graph.output_names, graph.outputs, strict=True))
        self._nodes: dict[str, list[Node]] = {}
        for node in graph:
            if node.name:
                self._nodes.setdefault(node.name, []).append(node)

    def entry(self, name: str) -> Place:
        """Where `--input` cuts. A node's name stands for its one computed input."""
        if name in self._tensors or name not in self._nodes:
            return self._tensor_or_port(name, "inputs", [entry.name for entry in self._graph.inputs])
        node = self._node(name)
        ports = [port for port, value in enumerate(node.inputs) if _is_computed(value)]
        if len(ports) != 1:
            raise UsageError(f"{node} has {len(ports)} computed inputs: choose one, as in '0:{name}'")
        return self._input_port(node, ports[0])

    def exits(self, name: str) -> list[Place]:
        """What `--output` asks for. A node's name stands for all its outputs."""
        if name in self._tensors or name not in self._nodes:
            return [self._tensor_or_port(name, "outputs", self._graph.output_names)]
        return [_named(value, name) for value in self._node(name).outputs if value.name != ""]

    def _tensor_or_port(self, name: str, role: str, usual: list[str]) -> Place:
        if name in self._tensors:
            return Place(name, self._tensors[name])
        if (port := re.fullmatch(r"([0-9]{1,6}):(.+)", name)) and port[2] in self._nodes:
            return self._input_port(self._node(port[2]), int(port[1]))
        if (port := re.fullmatch(r"(.+):([0-9]{1,6})", name)) and port[1] in self._nodes:
            node = self._node(port[1])
            return _named(_at_port(node, node.outputs, int(port[2]), "output"), name)
        if any(value.name == name for node in self._graph.walk() for value in node.outputs):
            raise UsageError(f"{name!r} lies in the body of an If, Loop or Scan, where the graph cannot be cut")
        near = suggestion(name, [*self._nodes, *self._tensors])
        raise UsageError(f"no tensor or node is named {name!r}; the model's {role} are {listed(usual)}{near}")

    def _node(self, name: str) -> Node:
        node, *others = self._nodes[name]
        if others:
            raise UsageError(f"{1 + len(others)} nodes are named {name!r}: use a tensor's name")
        return node

    def _input_port(self, node: Node, port: int) -> Place:
        place = _named(value := _at_port(node, node.inputs, port, "input"), f"{port}:{node.name}")
        return place if len(value.uses) == 1 else Place(place.name, value, (node, port))


def _is_computed(value: Value) -> bool:
    return value.graph is not None and not value.made_by("Constant")


def _at_port(node: Node, values: list[Value], port: int, role: str) -> Value:
    if port >= len(values) or values[port] is ABSENT or values[port].name == "":
        raise UsageError(f"{node} has no {role} {port}; it has {len(values)}, counted from 0")
    return values[port]


def _named(value: Value, text: str) -> Place:
    if not value.name:
        raise UsageError(f"the tensor at {text!r} has no name in the source, so the graph cannot be cut there")
    return Place(value.name, value)
