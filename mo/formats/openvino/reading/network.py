"""The layers and edges of an IR's .xml file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, parse

import networkx as nx

from mo.errors import ModelError

_DEEPEST = 30  # bodies within bodies; protobuf cannot hold more
_BODIES = ("body", "then_body", "else_body")
ENDS = ("parameter", "result", "assign", "readvalue")  # of a network; they stay, even if nothing reads them


class Port(NamedTuple):
    """One of a layer's outputs."""

    layer: Layer
    position: int

    @property
    def element(self) -> Element:
        return self.layer.outputs[self.position]

    @property
    def names(self) -> list[str]:
        return split_names(self.element.get("names", ""))

    @property
    def name(self) -> str:
        """The one by which users know it."""
        unnamed = self.layer.name + f".{self.position}" * (len(self.layer.outputs) > 1)
        return chosen_name(self.names, self.layer.name) or unnamed

    @property
    def sizes(self) -> list[str]:
        return [dim.text or "" for dim in self.element.findall("dim")]


class Layer:
    def __init__(self, element: Element, depth: int) -> None:
        self.element = element
        self.id, self.type = required(element, "id"), required(element, "type")
        self.name = element.get("name", "")
        self.kind = self.type.lower()
        opset = re.fullmatch("opset([0-9]{1,3})", element.get("version", ""))
        self.version = int(opset[1]) if opset else 0  # an extension's layer has none
        data = element.find("data")
        self.attributes = {} if data is None else {name.replace("-", "_"): text for name, text in data.items()}
        self.outputs = element.findall("output/port")
        self.inputs: list[Port] = []
        self.bodies = {body.tag: Network.of(body, depth + 1) for body in element if body.tag in _BODIES}

    def __str__(self) -> str:
        return f"the {self.type} layer {self.name!r}"


@dataclass
class Network:
    layers: dict[str, Layer]  # by id, in the file's order
    order: list[Layer]  # those that matter, each after what it reads

    @staticmethod
    def of(element: Element, depth: int = 0) -> Network:
        if depth > _DEEPEST:
            raise ModelError("its bodies are nested too deeply")
        layers: dict[str, Layer] = {}
        for layer in (Layer(each, depth) for each in element.findall("layers/layer")):
            if layers.setdefault(layer.id, layer) is not layer:
                raise ModelError(f"two layers have the id {layer.id!r}")
        _connect(layers, element.findall("edges/edge"))
        return Network(layers, _ordered(list(layers.values())))

    def of_kind(self, kind: str) -> list[Layer]:
        return [layer for layer in self.layers.values() if layer.kind == kind]

    def walk(self) -> Iterator[Layer]:
        for layer in self.order:
            yield layer
            for body in layer.bodies.values():
                yield from body.walk()


def _connect(layers: dict[str, Layer], edges: list[Element]) -> None:
    ports = {
        (key, port.get("id")): Port(each, at) for key, each in layers.items() for at, port in enumerate(each.outputs)
    }
    feeding = {(edge.get("to-layer"), edge.get("to-port")): edge for edge in edges}
    for key, layer in layers.items():
        for position, port in enumerate(layer.element.findall("input/port")):
            edge = feeding.get((key, port.get("id")))
            if edge is None or not (source := ports.get((edge.get("from-layer", ""), edge.get("from-port")))):
                raise ModelError(f"nothing feeds input {position} of {layer}")
            layer.inputs.append(source)


def _ordered(layers: list[Layer]) -> list[Layer]:
    positions = {layer: position for position, layer in enumerate(layers)}
    end = len(layers)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_node(end)
    for layer, position in positions.items():
        if layer.kind in ENDS:
            graph.add_edge(position, end)
        if layer.kind != "readvalue":  # the caller gives the first value of a state, as all later ones
            graph.add_edges_from((positions[port.layer], position) for port in layer.inputs)
    needed = nx.ancestors(graph, end)
    try:
        return [layers[position] for position in nx.lexicographical_topological_sort(graph) if position in needed]
    except nx.NetworkXUnfeasible:
        raise ModelError(f"its layers form a cycle through {layers[nx.find_cycle(graph)[0][0]]}") from None


def required(element: Element, attribute: str) -> str:
    if (text := element.get(attribute)) is None:
        raise ModelError(f"a <{element.tag}> lacks its {attribute}")
    return text


def split_names(text: str) -> list[str]:
    return [name.replace("\\,", ",") for name in re.split(r"(?<!\\),", text) if name]


def chosen_name(names: list[str], preferred: str) -> str | None:
    """A tensor has a set of names, among which converters leave numbers."""
    return preferred if preferred in names else min(names, key=str.isdigit, default=None)


class _WithoutDeclarations(TreeBuilder):
    def doctype(self, *_: object) -> None:
        # Entities are declared there, and can expand without bound.
        raise ModelError("it has a document type or entity declaration, which no IR has")


def read_root(path: Path) -> Element:
    try:
        root = parse(path, XMLParser(target=_WithoutDeclarations())).getroot()
    except (ParseError, LookupError, ValueError) as error:  # the last two are for its encoding
        raise ModelError(f"it is not well-formed XML: {error}") from error
    if root.tag.lower() != "net":
        raise ModelError(f"it holds a <{root.tag}>, and an OpenVINO model is a <net>")
    if (version := root.get("version")) not in ("10", "11"):
        raise ModelError(
            f"it has IR version {version}, and mo reads 10 and 11; convert the model that it was made from"
        )
    return root
