"""If, Loop and Scan. A body cannot see outer values, so each one that it reads becomes an operand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Body, Port, Type
from mo.formats.openvino.writing.net import Net, Operand, Ports, parameter, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, checked_axis, dtypes
from mo.symbolic import Dim, surely_at_least

Entry: TypeAlias = "dict[str, int | str]"


class _Joined:
    """A body while it is built, joined to the operands of its layer."""

    def __init__(self, outer: Net, operands: list[Operand]) -> None:
        self.net = outer.body()
        self.body = Body([], [])
        self._operands = operands

    def takes(self, inner: Port, operand: Operand, **entry: int | str) -> Port:
        self.body.parameters.append(inner)
        self.body.input_map.append({**entry, "external_port_id": len(self._operands)})
        self._operands.append(operand)
        return inner

    def carries(self, inner: Port, initial: Operand, result: int) -> Port:
        self.body.back_edges = [*(self.body.back_edges or ()), (result, len(self.body.parameters))]
        return self.takes(inner, initial)

    def takes_captured(self) -> None:
        for value, inner in self.net.captured.items():
            self.takes(inner, value)

    def gives(self, port: Port, output: int | None, **entry: int | str) -> int:
        """Returns the result's number. The ids of a loop's outputs go on from those of its operands."""
        self.body.results.append(port)
        self.body.output_map.append(
            (len(self.body.results) - 1, {**entry, "external_port_id": -1 if output is None else output})
        )
        return len(self.body.results) - 1


def _input(value: Value) -> Port:
    return parameter(Type.of(value.info), value.name or "")


@emitter("If")
def branches(node: Node, net: Net) -> Ports:
    """If"""
    operands: list[Operand] = [node.inputs[0]]
    bodies = {}
    for side in ("then_", "else_"):
        joined = _Joined(net, operands)
        for output, port in enumerate(joined.net.add_graph(node[f"{side}branch"])[: len(node.outputs)]):
            joined.gives(port, output)
        joined.takes_captured()
        bodies[side] = joined.body
    ports = net.layers("If", operands, node.outputs, shared=False)
    ports[0].layer.bodies = bodies
    return ports


def _slicing(axis: int, backwards: int = 0) -> Entry:
    start, end, stride = (-1, 0, -1) if backwards else (0, -1, 1)
    return {"axis": axis, "start": start, "end": end, "stride": stride, "part_size": 1}


def _carry(joined: _Joined, inner: Sequence[Value], initial: Sequence[Value]) -> None:
    """The carried values are the body's first parameters, and will be its first results."""
    joined.body.back_edges = []
    for at, (value, start) in enumerate(zip(inner, initial, strict=True)):
        joined.net.ports[value] = joined.carries(_input(value), start, at)


def _finish(
    joined: _Joined, carried: Sequence[Port], stacked: Sequence[tuple[Port, int, int]], operands: list[Operand]
) -> None:
    """`stacked` lists the scan outputs, each with its axis and whether it runs backwards."""
    joined.takes_captured()
    for at, port in enumerate(carried):
        # OpenVINO fails to compile some bodies that carry a parameter straight on.
        joined.gives(joined.net.unary("Identity", port) if port.made_by("Parameter") else port, len(operands) + at)
    for at, (port, axis, backwards) in enumerate(stacked, len(operands) + len(carried)):
        joined.gives(moves.unsqueeze(joined.net, port, axis), at, **_slicing(axis, backwards))


def _results(node: Node, ports: Sequence[Port]) -> list[Value | Type]:
    return [*node.outputs, *(Type(port.dtype, None) for port in ports[len(node.outputs) :])]


@emitter("Loop")
def loop(node: Node, net: Net) -> Ports:
    """Loop"""
    counter, goes_on, *inner = (entry.value for entry in node["body"].inputs)
    limit, condition = node.input(0), node.input(1)
    # OpenVINO takes -1 for no limit, and ONNX any negative number for no trip.
    trips: Operand = -1 if limit is None else limit if (limit.scalar or -1) > 0 else net.binary("Maximum", limit, 0)
    operands: list[Operand] = [trips, condition or np.array(True)]
    joined = _Joined(net, operands)
    _carry(joined, inner, node.inputs[2:])
    joined.net.ports[goes_on] = net.constant(True, shape=Type.of(goes_on.info).shape or ())
    joined.net.ports[counter] = trip = parameter(Type(dtypes.INT64, Type.of(counter.info).shape or ()))
    joined.body.parameters.append(trip)
    joined.body.input_map.append({"external_port_id": -1, "purpose": "current_iteration"})
    again, *ports = joined.net.add_graph(node["body"])
    carried, stacked = ports[: len(inner)], [(port, 0, 0) for port in ports[len(inner) :]]
    # After no trip, the CPU plugin gives the scan outputs of an earlier run. So the trips are counted.
    first = condition.scalar if condition else True
    if counts := bool(stacked) and not (first and (limit is None or all(map(_is_positive, limit.dims or [0])))):
        made = joined.carries(parameter(Type(dtypes.INT64, (1,))), [0], len(carried))
        carried.append(net.binary("Add", made, 1))
    _finish(joined, carried, stacked, operands)
    joined.gives(again, None, purpose="execution_condition")
    results = _results(node, ports)
    results[len(inner) : len(inner)] = [port.type for port in carried[len(inner) :]]
    outputs = list(net.layers("Loop", operands, results, shared=False))
    outputs[0].layer.bodies = {"": joined.body}
    if counts:
        made = outputs.pop(len(inner))
        outputs[len(inner) :] = [net.unary("Slice", port, [0], made, [1]) for port in outputs[len(inner) :]]
    return outputs


def _is_positive(count: Dim) -> bool:
    return surely_at_least(count, 1)


@emitter("Scan")
def scan(node: Node, net: Net) -> Ports:
    """TensorIterator"""
    require(node.opset >= 9, "it has a batch axis")
    inner, states = [entry.value for entry in node["body"].inputs], len(node.inputs) - node["num_scan_inputs"]
    operands: list[Operand] = []
    joined = _Joined(net, operands)
    _carry(joined, inner[:states], node.inputs[:states])
    for at, (value, whole) in enumerate(zip(inner[states:], node.inputs[states:], strict=True)):
        axis, backwards = _way(node, "input", at, whole.rank)
        sizes = moves.shape(net.port(whole))
        part = parameter(Type(whole.dtype, (*sizes[:axis], 1, *sizes[axis + 1 :])), value.name or "")
        joined.net.ports[value] = moves.squeeze(
            joined.net, joined.takes(part, whole, **_slicing(axis, backwards)), axis
        )
    ports = joined.net.add_graph(node["body"])
    stacked = [(port, *_way(node, "output", at, len(moves.shape(port)) + 1)) for at, port in enumerate(ports[states:])]
    _finish(joined, ports[:states], stacked, operands)
    outputs = net.layers("TensorIterator", operands, _results(node, ports), shared=False)
    outputs[0].layer.bodies = {"": joined.body}
    return outputs


def _way(node: Node, side: str, at: int, rank: int) -> tuple[int, int]:
    """The axis of a scanned input or output, and whether it runs backwards."""
    axis, backwards = ((node.attrs.get(f"scan_{side}_{name}") or [0] * (at + 1))[at] for name in ("axes", "directions"))
    return checked_axis(axis, rank), backwards
