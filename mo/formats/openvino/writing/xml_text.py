"""Spells a net as the text of model.xml, and lays out model.bin."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from mo.errors import ModelError
from mo.formats.openvino.element_types import ELEMENT_TYPES
from mo.formats.openvino.writing.layers import Body, Layer, Port
from mo.formats.openvino.writing.net import identity
from mo.formats.streaming import Part
from mo.ir import Tensor, dtypes

_ALIGNMENT = 64  # OpenVINO computes on the mapped file
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
)
# Without this mark the CPU plugin widens the weights as it loads them.
_DECOMPRESSION = '<rt_info><attribute name="decompression" version="0"/></rt_info>'


class Document:
    """`lines` are those of the .xml, and `parts` those of the .bin."""

    def __init__(
        self, name: str, net: Body, inputs: Sequence[str], outputs: Sequence[str], metadata: Mapping[str, str]
    ) -> None:
        self.lines = ['<?xml version="1.0" encoding="UTF-8"?>', f"<net{_attributes(name=name, version=11)}>"]
        self.parts: list[Part] = []
        self._offsets: dict[Hashable, int] = {}
        self._end = 0
        self._taken = dict.fromkeys([*inputs, *outputs], 0)
        ends = zip([*net.parameters, *net.results], [*inputs, *outputs], strict=True)
        self._tensor_names = {port: _tensor_name(name) for port, name in ends}
        self._fixed_names = {port.layer: name for port, name in zip(net.parameters, inputs, strict=True)}
        self._body(net, "\t", outputs)
        entries = [f"\t\t\t<info{_attributes(name=key, value=text)}/>" for key, text in metadata.items()]
        if entries:
            self.lines += ["\t<rt_info>", "\t\t<framework>", *entries, "\t\t</framework>", "\t</rt_info>"]
        self.lines.append("</net>")

    def _body(self, body: Body, indent: str, outputs: Sequence[str] = ()) -> tuple[list[int], list[int]]:
        """Returns the ids of the Parameters and of the Results."""
        results = [Layer("Result", 1, (port,), {}) for port in body.results]
        names = dict(zip(results, outputs, strict=False))
        self._fixed_names.update({result: f"{name}/sink_port_0" for result, name in names.items()})
        ids = _numbered([*(port.layer for port in body.parameters), *results])
        self.lines.append(f"{indent}<layers>")
        for layer, number in ids.items():
            self._layer(layer, number, indent + "\t", names.get(layer))
        self.lines += [f"{indent}</layers>", f"{indent}<edges>"]
        self.lines += (
            f'{indent}\t<edge from-layer="{ids[port.layer]}" from-port="{len(port.layer.inputs) + port.index}" '
            f'to-layer="{number}" to-port="{position}"/>'
            for layer, number in ids.items()
            for position, port in enumerate(layer.inputs)
        )
        self.lines.append(f"{indent}</edges>")
        return [ids[port.layer] for port in body.parameters], [ids[result] for result in results]

    def _layer(self, layer: Layer, number: int, indent: str, output: str | None) -> None:
        head = _attributes(id=number, name=self._name(layer), type=layer.kind, version=f"opset{layer.opset}")
        if output is not None:
            head += _attributes(output_names=_tensor_name(output))
        inner = [f"<data{_attributes(**data)}/>"] if (data := self._data(layer)) else []
        if _decompresses(layer):
            inner.append(_DECOMPRESSION)
        if layer.inputs:
            inner.append(f"<input>{''.join(_port(port, at) for at, port in enumerate(layer.inputs))}</input>")
        if layer.outputs:
            ports = (
                _port(port, len(layer.inputs) + port.index, self._tensor_names.get(port)) for port in layer.outputs
            )
            inner.append(f"<output>{''.join(ports)}</output>")
        self.lines += [f"{indent}<layer{head}>", *(f"{indent}\t{line}" for line in inner)]
        for prefix, body in layer.bodies.items():
            self._inner_body(layer, prefix, body, indent + "\t")
        self.lines.append(f"{indent}</layer>")

    def _inner_body(self, layer: Layer, prefix: str, body: Body, indent: str) -> None:
        lines = [f"<{prefix}port_map>"]
        self.lines.append(f"{indent}<{prefix}body>")
        parameters, results = self._body(body, indent + "\t")
        for number, entry in zip(parameters, body.input_map, strict=True):
            lines.append(f"\t<input{_attributes(**entry, internal_layer_id=number)}/>")
        lines += (f"\t<output{_attributes(**entry, internal_layer_id=results[at])}/>" for at, entry in body.output_map)
        lines.append(f"</{prefix}port_map>")
        if body.back_edges is not None:
            edges = (f'\t<edge from-layer="{results[a]}" to-layer="{parameters[b]}"/>' for a, b in body.back_edges)
            lines += ["<back_edges>", *edges, "</back_edges>"]
        self.lines += (indent + line for line in [f"</{prefix}body>", *lines])

    def _name(self, layer: Layer) -> str:
        if layer in self._fixed_names:
            return self._fixed_names[layer]
        name = wish = layer.name or layer.kind
        if name in self._taken and layer.name:
            name = wish = f"{wish}/{layer.kind}"
        while name in self._taken:
            self._taken[wish] += 1
            name = f"{wish}_{self._taken[wish]}"
        self._taken[name] = 0
        return name

    def _data(self, layer: Layer) -> dict[str, Any]:
        if layer.kind not in ("Parameter", "Const"):
            return layer.attrs
        dtype, shape = layer.outputs[0].type
        sizes = "..." if shape is None else ",".join("?" if size < 0 else str(size) for size in shape)
        data: dict[str, Any] = {"element_type": ELEMENT_TYPES[dtype].name, "shape": sizes}
        if layer.tensor is not None:
            data |= {"offset": self._offset(layer.tensor), "size": layer.tensor.nbytes}
        return data

    def _offset(self, tensor: Tensor) -> int:
        if (key := identity(tensor)) not in self._offsets:
            padding = -self._end % (_ALIGNMENT if tensor.nbytes >= _ALIGNMENT else 8)
            self.parts += [bytes(padding), tensor]
            self._offsets[key] = self._end + padding
            self._end += padding + tensor.nbytes
        return self._offsets[key]


def _numbered(roots: Iterable[Layer]) -> dict[Layer, int]:
    """The roots and what they depend on, each after its operands."""
    ids: dict[Layer, int] = {}
    stack = list(roots)[::-1]
    while stack:
        if waiting := [port.layer for port in stack[-1].inputs if port.layer not in ids]:
            stack += reversed(waiting)
        else:
            ids.setdefault(stack.pop(), len(ids))
    return ids


def _decompresses(layer: Layer) -> bool:
    if layer.kind != "Convert" or layer.outputs[0].dtype != dtypes.FLOAT:
        return False
    return layer.inputs[0].dtype in (dtypes.FLOAT16, dtypes.BFLOAT16) and layer.inputs[0].layer.tensor is not None


def _port(port: Port, number: int, name: str | None = None) -> str:
    named = _attributes(names=name) if name else ""
    sizes = "".join(f"<dim>{size}</dim>" for size in port.shape or ())
    return f'<port id="{number}" precision="{ELEMENT_TYPES[port.dtype].precision}"{named}>{sizes}</port>'


def _tensor_name(name: str) -> str:
    if _NOT_IN_XML.search(name):
        raise ModelError(f"the name {name!r} has a character that XML cannot hold")
    return name.replace(",", "\\,")


def _attributes(**attrs: Any) -> str:
    return "".join(f' {name}="{_text(held)}"' for name, held in attrs.items())


def _text(held: Any) -> str:
    if isinstance(held, str):
        return _NOT_IN_XML.sub("\ufffd", held).translate(_ESCAPES)
    if isinstance(held, tuple):
        return ",".join(map(_text, held))
    return str(held).lower()
