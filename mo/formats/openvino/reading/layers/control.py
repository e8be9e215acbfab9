"""Branches and loops. A body reads outer values directly, where IR hands each in through a Parameter."""

from functools import reduce
from xml.etree.ElementTree import Element

import numpy as np

from mo.errors import ModelError
from mo.formats.indexing import flipped
from mo.formats.openvino.reading.elements import declared_shape, element_type, whole_number
from mo.formats.openvino.reading.network import Layer, Network, required
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.formats.translating import END
from mo.ir import Info, Value, checked_axis, dtypes
from mo.symbolic import unknown_size


def _number(entry: Element, name: str, default: int | None = None) -> int:
    return whole_number(required(entry, name) if default is None else entry.get(name, str(default)))


def _entries(layer: Layer, path: str, body: Network) -> list[tuple[Layer, Element]]:
    """The entries of a port map that stand for the layer's own ports, in their order, each with its inner layer."""
    entries = [entry for entry in layer.element.findall(path) if _number(entry, "external_port_id") >= 0]
    entries.sort(key=lambda entry: _number(entry, "external_port_id"))
    return [(body.layers[required(entry, "internal_layer_id")], entry) for entry in entries]


def _special(layer: Layer, purpose: str, body: Network) -> Layer | None:
    entry = layer.element.find(f"port_map/*[@purpose='{purpose}']")
    return None if entry is None else body.layers[required(entry, "internal_layer_id")]


@LAYERS.of("If")
def branch(build: Scope, *operands: Value) -> list[Value]:
    layer, bodies = build.layer, {}
    for side in ("then", "else"):
        body, inner = layer.bodies[f"{side}_body"], build.nested()
        inputs = _entries(layer, f"{side}_port_map/input", body)
        ends = inner.run(body, {parameter: operands[_number(entry, "external_port_id")] for parameter, entry in inputs})
        bodies[f"{side}_branch"] = inner.body(
            ends[result] for result, _ in _entries(layer, f"{side}_port_map/output", body)
        )
    return build.node("If", [operands[0]], bodies, len(layer.outputs)).outputs


@LAYERS.of("Loop TensorIterator")
def loop(build: Scope, *operands: Value) -> list[Value]:
    layer, inner = build.layer, build.nested()
    body = layer.bodies["body"]
    edges = layer.element.findall("back_edges/edge")
    feeding = {body.layers[required(edge, "to-layer")]: body.layers[required(edge, "from-layer")] for edge in edges}
    limits, condition = _bounds(build, *operands[:2]) if layer.kind == "loop" else ([], None)
    iteration = inner.graph.add_input("iteration", dtypes.INT64, [])
    going_on = inner.graph.add_input("condition", dtypes.BOOL, [])

    given: dict[Layer, Value] = {}
    carried: list[tuple[Layer, Value]] = []  # each Result, and what stands for it before the first trip
    for parameter, entry in _entries(layer, "port_map/input", body):
        value = operands[_number(entry, "external_port_id")]
        if "axis" in entry.attrib:
            count, value = _sliced(build, inner, value, entry, iteration)
            limits.append(count)
        elif parameter in feeding:
            carried.append((feeding[parameter], value))
            value = _carry(inner, value, declared_shape(parameter.attributes["shape"]))
        given[parameter] = value
    if counter := _special(layer, "current_iteration", body):
        typed = inner.cast(iteration, element_type(counter.attributes["element_type"]))
        given[counter] = inner.trailing(typed, len(declared_shape(counter.attributes["shape"])))
    ends = inner.run(body, given)

    outputs = _entries(layer, "port_map/output", body)
    stacked = [result for result, entry in outputs if "axis" in entry.attrib]
    for result, entry in outputs:
        if "axis" not in entry.attrib and result not in dict(carried):  # only a carried value outlives the last trip
            nothing = build.constant(np.zeros([0] * ends[result].rank), ends[result].dtype)
            carried.append((result, nothing))
            _carry(inner, nothing, [None] * nothing.rank)
    if again := _special(layer, "execution_condition", body):
        going_on = inner.scalar(ends[again])
    if not limits and not again:
        raise ModelError("nothing ends it")
    graph = inner.body([going_on, *(ends[result] for result, _ in carried), *map(ends.__getitem__, stacked)])
    inputs = [reduce(build.Min, limits) if limits else None, condition, *(first for _, first in carried)]
    made = build.node("Loop", inputs, {"body": graph}, len(carried) + len(stacked)).outputs
    last, stacks = dict(zip((result for result, _ in carried), made, strict=False)), iter(made[len(carried) :])
    return [
        _joined(build, next(stacks), entry, ends[result].rank) if "axis" in entry.attrib else last[result]
        for result, entry in outputs
    ]


def _bounds(build: Scope, trips: Value, condition: Value) -> tuple[list[Value], Value]:
    """A negative trip count sets no limit."""
    trips = build.scalar(build.indices(trips))
    limit = build.Where(build.Less(trips, 0), END, trips)
    return [] if limit.scalar == END else [limit], build.scalar(condition)


def _carry(inner: Scope, first: Value, sizes: list[int | None]) -> Value:
    """It is declared without sizes, since the user may change those of the model's inputs."""
    value = inner.graph.add_input(f"carried_{len(inner.graph.inputs)}", first.dtype, [None] * len(sizes))
    value.info = Info(first.dtype, [unknown_size() if size is None else size for size in sizes])
    return value


def _sliced(build: Scope, inner: Scope, x: Value, entry: Element, iteration: Value) -> tuple[Value, Value]:
    """How many slices there are, and the one for this trip."""
    axis, part, stride = _number(entry, "axis"), _number(entry, "part_size", 1), _number(entry, "stride", 1)
    if part < 1 or not stride:
        raise ModelError("it takes empty slices, or does not move on")
    # These lie between the elements, so -1 is behind the last one.
    start, end = (
        build.Add(build.size(x, axis), edge + 1) if edge < 0 else build.constant(edge)
        for edge in (_number(entry, "start", 0), _number(entry, "end", -1))
    )
    length = build.Sub(end, start) if stride > 0 else build.Sub(start, end)
    first = inner.Add(inner.Mul(iteration, stride), start if stride > 0 else build.Sub(start, part))
    count = build.Div(build.Add(length, abs(stride) - part), abs(stride))
    return count, inner.Gather(x, inner.Add(first, build.Range(0, part, 1)), axis=axis)


def _joined(build: Scope, stack: Value, entry: Element, rank: int) -> Value:
    """ONNX stacks the trips' values on a new first axis, and IR joins them along one that they have."""
    if stack.info.shape is None:
        stack.info = Info(stack.dtype, [unknown_size() for _ in range(rank + 1)])
    axis = checked_axis(_number(entry, "axis"), rank)
    stack = flipped(build, stack, [0]) if _number(entry, "stride", 1) < 0 else stack
    return build.merge_axes(build.move_axis(stack, 0, axis), axis, axis + 2)
