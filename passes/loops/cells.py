"""Reads the body of a Loop as one step of an LSTM, a GRU or a plain recurrent layer. This file holds no rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mo.ir import Array, Value, dtypes
from mo.passes.common.scalar_arithmetic import operands
from mo.passes.common.slicing import piece_of
from mo.passes.loops.parts import Carried

# A sum of matrix products: each operand with its weights, [inputs, outputs], and under None the bias.
Terms: TypeAlias = "dict[Value | None, Array]"

_DEEPEST = 6  # nodes between a gate and its matrix products; each may double the work


class Cell(NamedTuple):
    """The gates come in ONNX's order."""

    kind: str
    states: list[Carried]  # the hidden one first
    gates: list[Terms]
    recurrent_biases: list[Array]
    attributes: dict[str, Any]


def cell_of(states: Sequence[Carried]) -> Cell | None:
    """The cell whose step makes each of these states from the old ones."""
    if any(state.before.dtype != dtypes.FLOAT or state.before.rank != 2 for state in states):
        return None
    if len(states) == 1:
        return _gru(states[0]) or _simple(states[0])
    return next(filter(None, (_lstm(*pair) for pair in permutations(states))), None) if len(states) == 2 else None


def _inside(value: Value, activation: str) -> Value | None:
    node = value.made_by(activation)
    return node.inputs[0] if node else None


def _gated(value: Value) -> Iterator[tuple[Value, Value]]:
    """Each way to read it as sigmoid(a) * b."""
    yield from ((inner, other) for gate, other in operands(value, "Mul") if (inner := _inside(gate, "Sigmoid")))


def _cell(kind: str, states: list[Carried], sums: Sequence[Value], **attributes: Any) -> Cell | None:
    gates = [terms for each in sums if (terms := _terms(each))]
    return Cell(kind, states, gates, [], attributes) if len(gates) == len(sums) else None


def _lstm(hidden: Carried, memory: Carried) -> Cell | None:
    """c = sigmoid(f) * c + sigmoid(i) * tanh(g), and h = sigmoid(o) * tanh(c)"""
    outputs = [gate for gate, shown in _gated(hidden.after) if _inside(shown, "Tanh") is memory.after]
    for kept, added in operands(memory.after, "Add"):
        forgets = [gate for gate, old in _gated(kept) if old is memory.before]
        for admit, new in _gated(added):
            if outputs and forgets and (candidate := _inside(new, "Tanh")):
                return _cell("LSTM", [hidden, memory], [admit, outputs[0], forgets[0], candidate])
    return None


def _simple(hidden: Carried) -> Cell | None:
    node = hidden.after.made_by("Tanh", "Relu")
    return _cell("RNN", [hidden], node.inputs, activations=[node.kind]) if node else None


def _gru(hidden: Carried) -> Cell | None:
    """h = sigmoid(z) * h + (1 - sigmoid(z)) * tanh(g)"""
    for kept, added in operands(hidden.after, "Add"):
        updates = [gate for gate, old in _gated(kept) if old is hidden.before]
        for rest, new in operands(added, "Mul"):
            less, candidate = rest.made_by("Sub"), _inside(new, "Tanh")
            if less and candidate and less.inputs[0].scalar == 1 and _inside(less.inputs[1], "Sigmoid") in updates[:1]:
                return _with_reset(hidden, updates[0], candidate)
    return None


def _with_reset(hidden: Carried, update: Value, candidate: Value) -> Cell | None:
    """The reset gate scales the state's product with its weights, or the state before that product."""
    for plain, scaled in operands(candidate, "Add"):
        for reset, product in _gated(scaled):
            cell, inner = _cell("GRU", [hidden], [update, reset, plain], linear_before_reset=1), _terms(product)
            if cell and inner and inner.keys() - {None} == {hidden.before} and hidden.before not in cell.gates[2]:
                cell.gates[2][hidden.before] = weights = inner[hidden.before]
                zeros = np.zeros(weights.shape[1], np.float32)
                return cell._replace(recurrent_biases=[zeros, zeros, inner.get(None, zeros)])
    terms = _terms(candidate) or {}
    for operand in filter(None, terms):
        for reset, old in _gated(operand):
            if old is hidden.before and old not in terms and (cell := _cell("GRU", [hidden], [update, reset])):
                cell.gates.append({old if key is operand else key: weights for key, weights in terms.items()})
                return cell
    return None


def _terms(value: Value, depth: int = _DEEPEST) -> Terms | None:
    """A matrix as a sum of products with constants, and a bias for each column."""
    node = value.producer
    if node is None or not depth or value.rank != 2 or not isinstance(width := value.shape[1], int):
        return None
    if node.kind in ("Add", "Sum"):
        return _added([_addend(operand, width, depth - 1) for operand in node.inputs])
    if node.kind == "MatMul":
        return _product(*node.inputs, transposed=False)
    if node.kind == "Gemm" and not node["transA"] and node["alpha"] == node["beta"] == 1:
        product = _product(*node.inputs[:2], transposed=node["transB"])
        return _added([product, *(_addend(bias, width, depth - 1) for bias in node.inputs[2:])])
    piece = piece_of(value)
    if piece is None or (piece.axis, piece.step, piece.drops_axis) != (1, 1, False) or not isinstance(piece.start, int):
        return None
    whole = _terms(piece.whole, depth - 1)
    return whole and {operand: weights[..., piece.start : piece.start + width] for operand, weights in whole.items()}


def _addend(value: Value, width: int, depth: int) -> Terms | None:
    if value.const is None:
        return _terms(value, depth) if value.shape[1:] == (width,) else None
    bias = value.array if value.shape in ((), (1,), (width,), (1, width)) else None
    return None if bias is None else {None: np.broadcast_to(bias.ravel(), width)}


def _added(parts: list[Terms | None]) -> Terms | None:
    total: Terms = {}
    for part in parts:
        if part is None:
            return None
        total |= {
            operand: total[operand] + weights if operand in total else weights for operand, weights in part.items()
        }
    return total


def _product(x: Value, weights: Value, *, transposed: bool) -> Terms | None:
    """Operands that are joined before one product each get their rows of its weights."""
    if weights.rank != 2 or (matrix := weights.array) is None:
        return None
    joined = x.made_by("Concat")
    parts = joined.inputs if joined and joined["axis"] in (1, -1) else [x]
    widths = [size for part in parts if isinstance(size := part.shape[-1], int)]
    if len(widths) != len(parts):
        return None
    pieces = np.split(matrix.T if transposed else matrix, np.cumsum(widths[:-1], dtype=int))
    return _added([{part: rows} for part, rows in zip(parts, pieces, strict=True)])
