"""Recurrent layers."""

import math
from collections.abc import Sequence

from mo.errors import ModelError
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value, dtypes

# Where each of ONNX's gates is in OpenVINO's weights.
_GATES = {"LSTM": [1, 3, 0, 2], "GRU": [0, 1, 2], "RNN": [0]}


@LAYERS.of("LSTMSequence GRUSequence RNNSequence LSTMCell GRUCell RNNCell")
def recurrent(
    build: Scope,
    x: Value,
    *operands: Value,
    hidden_size: int,
    direction: str = "forward",
    activations: Sequence[str] = (),
    clip: float = 0,
    linear_before_reset: bool = False,
    weights_format: str = "fico",
) -> list[Value]:
    is_cell = build.layer.kind.endswith("cell")
    kind = build.layer.kind.removesuffix("cell").removesuffix("sequence").upper()
    count = 2 if kind == "LSTM" else 1
    if weights_format != "fico":
        raise ModelError(f"gates in the order {weights_format} are not supported")
    if is_cell:  # a sequence of one step, in one direction
        x, *given = (build.Unsqueeze(each, [0]) for each in (x, *operands))
        states, lengths, (inner, outer, bias) = given[:count], None, given[count:]
    else:
        x, *states = (build.move_axis(each, 1, 0) for each in (x, *operands[:count]))
        lengths, inner, outer, bias = operands[count:]
        lengths = build.cast(lengths, dtypes.INT32)

    def gates(weight: Value, order: list[int]) -> Value:
        parts = [build.Slice(weight, [at * hidden_size], [(at + 1) * hidden_size], [1]) for at in order]
        return build.concat(parts, 1)

    # ONNX has a second bias, of which only a GRU's last gate is more than a term of the first.
    first = gates(bias, _GATES[kind])
    second = build.fill(build.Shape(first), 0, x.dtype)
    if linear_before_reset:
        second = build.Concat(gates(second, [0, 1]), gates(bias, [3]), axis=1)
    attributes = {
        "hidden_size": hidden_size,
        "direction": direction,
        "activations": [name.title() for name in activations] * (2 if direction == "bidirectional" else 1) or None,
        "clip": clip if 0 < clip < math.inf else None,
        "linear_before_reset": linear_before_reset or None,
    }
    weights = [gates(inner, _GATES[kind]), gates(outer, _GATES[kind]), build.Concat(first, second, axis=1)]
    y, *finals = build.node(kind, [x, *weights, lengths, *states], attributes, 1 + count).outputs
    if is_cell:
        return [build.Squeeze(each, [0]) for each in finals]
    return [build.Transpose(y, perm=[2, 1, 0, 3]), *(build.move_axis(each, 0, 1) for each in finals)]
