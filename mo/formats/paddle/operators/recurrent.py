"""Recurrent layers."""

from typing import Any

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes

# The ONNX operator, where each of its gates is in Paddle's weights, and its attributes.
_CELLS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "LSTM": ("LSTM", [0, 3, 1, 2], {}),
    "GRU": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "RNN_TANH": ("RNN", [0], {}),
    "RNN_RELU": ("RNN", [0], {"activations": ["Relu"]}),
}


@translates("rnn", "Input PreState WeightList SequenceLength -> Out DropoutState State")
def rnn(
    build: Scope,
    x: Value,
    states: list[Value],
    weights: list[Value],
    lengths: Value | None,
    *,
    mode: str,
    hidden_size: int,
    num_layers: int = 1,
    is_bidirec: bool = False,
) -> tuple[Value, Value, list[Value]]:
    kind, gates, attributes = _CELLS[mode]
    ways = 2 if is_bidirec else 1
    attributes = {name: held * ways if isinstance(held, list) else held for name, held in attributes.items()}
    attributes |= {"hidden_size": hidden_size, "direction": "bidirectional" if is_bidirec else "forward"}
    if len(weights) != 4 * ways * num_layers:
        raise ModelError(f"{len(weights)} weights do not make {num_layers} layers")

    def packed(parts: list[Value]) -> Value:
        """One part for each direction, stacked, with the gates in ONNX's order."""
        rows = build.Gather(build.reshape(build.positions(parts[0], 0), len(gates), -1), gates)
        return build.Gather(build.stack(parts, 0), build.flat(rows), axis=1)

    lengths = lengths and build.cast(lengths, dtypes.INT32)
    finals = []
    for layer in range(num_layers):
        # All matrices come before all biases, each as (input, hidden) pairs by layer and direction.
        matrices, biases = (weights[2 * ways * at :][: 2 * ways] for at in (layer, num_layers + layer))
        bias = build.concat([packed(biases[::2]), packed(biases[1::2])], 1)
        initial = [
            None if _is_zeros(state) else build.Slice(state, [layer * ways], [(layer + 1) * ways]) for state in states
        ]
        inputs = [x, packed(matrices[::2]), packed(matrices[1::2]), bias, lengths, *initial]
        y, *final = build.node(kind, inputs, attributes, 1 + len(states)).outputs
        x = build.reshape(build.move_axis(y, 1, 2), 0, 0, 2 * hidden_size) if is_bidirec else build.Squeeze(y, [1])
        if lengths:  # an empty sequence keeps its state, where onnxruntime gives zeros
            is_empty = build.trailing(build.Equal(lengths, 0), 1)
            final = [build.Where(is_empty, old, new) if old else new for old, new in zip(initial, final, strict=True)]
        finals.append(final)
    no_dropout_state = build.constant([], dtypes.UINT8)
    return x, no_dropout_state, [build.concat(layers, 0) for layers in zip(*finals, strict=True)]


def _is_zeros(state: Value) -> bool:
    if fill := state.made_by("ConstantOfShape"):
        return "value" not in fill.attrs or not fill["value"].array().any()
    return bool(state.scalar == 0)


@translates("gather_tree", "Ids Parents -> Out")
def trace_beams(build: Scope, ids: Value, parents: Value) -> Value:
    """Follows each beam from the last step back to the first. Both are [step, batch, beam]."""
    step = build.nested()
    beams, tokens, earlier = (
        step.graph.add_input(name, ids.dtype, [None, None]) for name in ("beams", "ids", "parents")
    )
    for source in (earlier, tokens):
        step.graph.add_output(step.GatherElements(source, beams, axis=1))
    last = build.Expand(build.cast(build.positions(ids, 2), ids.dtype), build.sizes(ids, 1))
    backwards = {"scan_input_directions": [1, 1], "scan_output_directions": [1]}
    return build.node("Scan", [last, ids, parents], {"body": step.graph, "num_scan_inputs": 2, **backwards}, 2).outputs[
        1
    ]
