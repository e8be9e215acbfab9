"""TensorFlow Lite's recurrent layers. Their state starts at zero in every run."""

from collections.abc import Sequence
from typing import NamedTuple

from mo.errors import ModelError
from mo.formats.indexing import flipped
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

_Gates = Sequence[Value | None]  # input, forget, cell and output
_ACTIVATIONS = {"TANH": "Tanh", "RELU": "Relu"}


class _Cell(NamedTuple):
    """Without weights for the input gate, that is one minus the forget gate."""

    kernels: _Gates
    recurrent: _Gates
    peepholes: _Gates
    biases: _Gates
    projection: Value | None
    projection_bias: Value | None
    norms: _Gates
    activation: str
    cell_clip: float
    projection_clip: float

    @staticmethod
    def of(weights: _Gates, norms: _Gates, activation: str, cell_clip: float, projection_clip: float) -> "_Cell":
        if activation not in _ACTIVATIONS:
            raise ModelError(f"the activation {activation or 'NONE'} is not supported")
        peepholes = [*weights[8:10], None, weights[10]]
        gates = weights[:4], weights[4:8], peepholes, weights[11:15]
        norms = [*norms, None, None, None, None][:4]
        return _Cell(*gates, weights[15], weights[16], norms, _ACTIVATIONS[activation], cell_clip, projection_clip)


def _present(gates: _Gates, order: Sequence[int]) -> list[Value]:
    found = [gate for at in order if (gate := gates[at])]
    if len(found) < len(order):
        raise ModelError("the weights of a gate are missing")
    return found


def _native(build: Scope, x: Value, cell: _Cell) -> Value:
    kernels, recurrent, biases = (
        build.Unsqueeze(build.concat(_present(gates, (0, 3, 1, 2)), 0), [0])
        for gates in (cell.kernels, cell.recurrent, cell.biases)
    )
    biases = build.pad_axis(biases, 1, build.size(biases, 1))
    peepholes = (
        build.reshape(build.concat(_present(cell.peepholes, (0, 3, 1)), 0), 1, -1) if cell.peepholes[1] else None
    )
    activations = None if cell.activation == "Tanh" else ["Sigmoid", cell.activation, cell.activation]
    attributes = {"hidden_size": recurrent.shape[2], "activations": activations}
    return build.Squeeze(build.LSTM(x, kernels, recurrent, biases, None, None, None, peepholes, **attributes), [1])


def _step(build: Scope, driven: Value, hidden: Value, state: Value, cell: _Cell, gates: list[int]) -> list[Value]:
    """`driven` is what the input adds to the gates at this step."""
    sums = build.Gemm(hidden, build.concat(_present(cell.recurrent, gates), 0), driven, transB=1)
    parts = dict(zip(gates, build.node("Split", [sums], {"axis": 1}, len(gates)).outputs, strict=True))

    def gate(at: int, activation: str, seen: Value) -> Value:
        total = build.Add(parts[at], build.Mul(seen, peephole)) if (peephole := cell.peepholes[at]) else parts[at]
        if norm := cell.norms[at]:
            total = build.LayerNormalization(total, norm, cell.biases[at], epsilon=1e-8)
        return build.node(activation, [total]).output

    forget = gate(1, "Sigmoid", state)
    admit = gate(0, "Sigmoid", state) if 0 in gates else build.Sub(1, forget)
    state = build.Add(build.Mul(forget, state), build.Mul(admit, gate(2, cell.activation, state)))
    if cell.cell_clip > 0:
        state = build.Clip(state, -cell.cell_clip, cell.cell_clip)
    hidden = build.Mul(gate(3, "Sigmoid", state), build.node(cell.activation, [state]).output)
    if cell.projection:
        hidden = build.Gemm(hidden, cell.projection, cell.projection_bias, transB=1)
        if cell.projection_clip > 0:
            hidden = build.Clip(hidden, -cell.projection_clip, cell.projection_clip)
    return [hidden, state, hidden]


def _scanned(build: Scope, x: Value, cell: _Cell) -> Value:
    gates = [0, 1, 2, 3] if cell.kernels[0] else [1, 2, 3]
    driven = build.MatMul(x, build.transposed(build.concat(_present(cell.kernels, gates), 0), 1, 0))
    if not any(cell.norms):
        driven = build.Add(driven, build.concat(_present(cell.biases, gates), 0))
    inner, [recurrent] = build.nested(), _present(cell.recurrent, [1])
    hidden, state, row = (inner.graph.add_input(name, x.dtype, [None, None]) for name in ("hidden", "state", "row"))
    zeros = [build.fill(build.vector(build.size(x, 1), build.size(recurrent, axis)), 0, x.dtype) for axis in (1, 0)]
    body = inner.body(_step(inner, row, hidden, state, cell, gates))
    return build.node("Scan", [*zeros, driven], {"body": body, "num_scan_inputs": 1}, 3).outputs[2]


def _lstm(build: Scope, x: Value, cell: _Cell) -> Value:
    """`x` and the result have time first. ONNX's LSTM has no projection or normalization, and cannot clip the state.

    But under Tanh the state moves by at most 1 a step, so a short sequence never reaches the clip.
    """
    if x.dtype not in dtypes.FLOATS or cell.projection or any(cell.norms) or not cell.kernels[0]:
        return _scanned(build, x, cell)
    if cell.cell_clip <= 0:
        return _native(build, x, cell)
    is_short = build.LessOrEqual(build.cast(build.size(x, 0), dtypes.FLOAT), cell.cell_clip)
    if cell.activation != "Tanh" or not is_short.scalar:
        return _scanned(build, x, cell)
    # The user may still make the input longer. Either way the choice folds.
    return build.choose(is_short, lambda inner: _native(inner, x, cell), lambda inner: _scanned(inner, x, cell))


def _swapped(build: Scope, x: Value, time_major: bool) -> Value:
    return x if time_major else build.transposed(x, 1, 0, 2)


@translates("UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(
    build: Scope,
    x: Value,
    *weights: Value | None,
    activation: str,
    cell_clip: float,
    projection_clip: float,
    time_major: bool,
    diagonal: bool,
) -> Value:
    if diagonal:
        raise ModelError("diagonal recurrent weights are not supported")
    cell = _Cell.of(weights, weights[19:], activation, cell_clip, projection_clip)
    return _swapped(build, _lstm(build, _swapped(build, x, time_major), cell), time_major)


@translates("BIDIRECTIONAL_SEQUENCE_LSTM")
def lstm_both_ways(
    build: Scope,
    x: Value,
    *weights: Value | None,
    activation: str,
    cell_clip: float,
    projection_clip: float,
    merge_outputs: bool,
    time_major: bool,
) -> list[Value]:
    if any(weights[38:]):
        raise ModelError("an auxiliary input is not supported")
    forward, backward = (_Cell.of(weights[at:], [], activation, cell_clip, projection_clip) for at in (0, 17))
    x = _swapped(build, x, time_major)
    both = [_lstm(build, x, forward), flipped(build, _lstm(build, flipped(build, x, [0]), backward), [0])]
    return [_swapped(build, y, time_major) for y in ([build.concat(both, 2)] if merge_outputs else both)]


@translates("UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(
    build: Scope, x: Value, kernel: Value, recurrent: Value, bias: Value, *, activation: str, time_major: bool
) -> Value:
    if activation not in _ACTIVATIONS:
        raise ModelError(f"the activation {activation or 'NONE'} is not supported")
    weights = [build.Unsqueeze(each, [0]) for each in (kernel, recurrent, build.pad_axis(bias, 0, build.size(bias, 0)))]
    attributes = {"hidden_size": recurrent.shape[0], "activations": [_ACTIVATIONS[activation]]}
    y = build.RNN(_swapped(build, x, time_major), *weights, **attributes)
    return _swapped(build, build.Squeeze(y, [1]), time_major)
