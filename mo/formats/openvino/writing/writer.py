"""Writes a graph as model.xml and model.bin."""

from __future__ import annotations

from pathlib import Path

from mo.errors import ModelError
from mo.formats.openvino.writing.layers import Body, Type
from mo.formats.openvino.writing.net import Net, parameter
from mo.formats.openvino.writing.target import OpenVino, type_obstacle
from mo.formats.openvino.writing.wide_bounds import fed_bounds, saturated
from mo.formats.openvino.writing.xml_text import Document
from mo.formats.staging import Staging
from mo.formats.streaming import write_parts
from mo.ir import Graph
from mo.options import Options
from mo.rewriting.target import Target


class OpenVinoWriter:
    suffix = ".xml"

    def target(self, base: Target) -> Target:
        return OpenVino.within(base)

    def write(self, graph: Graph, draft: Path, options: Options) -> list[Path]:
        document, weights = _document(graph), draft.with_suffix(".bin")
        write_parts(weights, document.parts)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(line + "\n" for line in document.lines)
        return [weights, draft]

    def put_in_place(self, staging: Staging) -> None:
        staging.replace_files()


def _document(graph: Graph) -> Document:
    inputs, outputs = [entry.name for entry in graph.inputs], graph.output_names
    ends = zip([*inputs, *outputs], [*(entry.value for entry in graph.inputs), *graph.outputs], strict=True)
    if refusals := [f"{name!r} cannot be written: {why}" for name, value in ends if (why := type_obstacle(value))]:
        raise ModelError("; ".join(refusals))
    net = Net()
    given = {entry.value: parameter(Type.of(entry.value.info)) for entry in graph.inputs}
    net.ports = given | {value: saturated(net, given[value]) for value in fed_bounds(graph)}
    parameters = list(given.values())
    metadata = {entry.key: entry.value for entry in graph.model.header.metadata_props}
    results = [given.get(value, port) for value, port in zip(graph.outputs, net.add_graph(graph), strict=True)]
    # A compiled model has one name for a tensor, so an output that shares one gets a copy.
    names = dict(zip(parameters, inputs, strict=True))
    for at, (port, name) in enumerate(zip(results, outputs, strict=True)):
        if names.setdefault(port, name) != name:
            results[at] = net.unary("Identity", port, shared=False)
    return Document(graph.header.name or "main", Body(parameters, results), inputs, outputs, metadata)
