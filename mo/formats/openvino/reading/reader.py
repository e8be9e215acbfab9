"""From an IR's files to a graph: its inputs, outputs and state."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element

from mo.errors import ModelError
from mo.formats.openvino.reading.elements import declared_shape, element_type
from mo.formats.openvino.reading.network import Layer, Network, Port, chosen_name, read_root, split_names
from mo.formats.openvino.reading.scope import Scope, Weights
from mo.formats.translating import new_graph, translating
from mo.ir import Graph, Value, dtypes
from mo.options import Options


def read_openvino(path: Path, options: Options | None = None) -> Graph:
    try:
        network = Network.of(root := read_root(path))
        if not network.of_kind("result"):
            raise ModelError("it has no outputs")
        if root.find("pre-process/*") is not None:
            raise ModelError("its <pre-process> element is not supported; remove it, and give --mean-values")
    except ModelError as error:
        raise ModelError(f"cannot read {path}: {error}") from error
    graph, weights = new_graph("OpenVINO", path), Weights(path.with_suffix(".bin"))
    build = Scope(graph, network, weights, int(root.attrib["version"]))
    if any(layer.kind == "const" for layer in network.walk()):
        graph.model.files.append(weights.source.path)
    for key, value in _model_info(root):
        graph.model.header.metadata_props.add(key=key, value=value)

    given = {layer: _input(build, layer) for layer in network.of_kind("parameter")}
    names = [_unique(build, _output_name(layer)) for layer in network.of_kind("result")]
    states: dict[str, Value] = {}
    for layer in network.of_kind("readvalue"):
        if (variable := _variable(layer)) not in states:
            states[variable] = _state(build, layer)
            names.append(_unique(build, f"{variable}.next"))
        given[layer] = states[variable]
    ends = build.run(network, given)
    assigned = {_variable(layer): ends[layer] for layer in network.of_kind("assign")}
    outputs = [_output(build, ends[layer]) for layer in network.of_kind("result")]
    return build.finish(names, [*outputs, *(assigned.get(variable, value) for variable, value in states.items())])


def _input(build: Scope, layer: Layer) -> Value:
    with translating(str(layer)):
        dtype, shape = element_type(layer.attributes["element_type"]), declared_shape(layer.attributes["shape"])
        return build.graph.add_input(_unique(build, Port(layer, 0).name or "input"), build.stored_type(dtype), shape)


def _variable(layer: Layer) -> str:
    if not (name := layer.attributes.get("variable_id")):
        raise ModelError(f"{layer} names no variable")
    return name


def _state(build: Scope, layer: Layer) -> Value:
    with translating(str(layer)):
        port, said = Port(layer, 0), {name: text for name, text in layer.attributes.items() if text not in _VAGUE}
        dtype = element_type(said.get("variable_type") or port.element.attrib["precision"])
        shape = declared_shape(said.get("variable_shape", ",".join(port.sizes)))
        return build.graph.add_input(_unique(build, _variable(layer)), build.stored_type(dtype), shape)


_VAGUE = ("dynamic", "...")  # a variable's type or shape that only its port tells


def _output_name(result: Layer) -> str:
    if len(result.inputs) != 1:
        raise ModelError(f"{result} must have one input")
    [port] = result.inputs
    names = split_names(result.element.get("output_names", "")) or port.names
    return chosen_name(names, result.name.removesuffix("/sink_port_0")) or port.name or "output"


def _output(build: Scope, value: Value) -> Value:
    if build.ir_version == 10:  # OpenVINO still gives these the types that they had in its old interface
        return build.cast(value, dtypes.INT32 if value.dtype in dtypes.INDICES else dtypes.FLOAT)
    return value


def _unique(build: Scope, wish: str) -> str:
    candidates = (f"{wish}_{number}" if number else wish for number in count())
    name = next(name for name in candidates if name not in build.names)
    build.names.add(name)
    return name


def _model_info(root: Element) -> Iterator[tuple[str, str]]:
    """What the model's author says of it, such as its labels."""
    for entry in root.findall("rt_info/model_info/*"):
        if (value := entry.get("value")) is not None:
            yield entry.get("name", entry.tag), value
