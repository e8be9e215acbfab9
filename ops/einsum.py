"""Einsum."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Arrays, Builder, Info, Infos, Lane, Lanes, Node, Op, UnknownRankError, Value, Values
from mo.ops.common import widened
from mo.symbolic import Dim, require_broadcast, require_equal

Label = str | int  # a letter, or for an axis of the ellipsis its position from the end

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")
_MOST_PRODUCTS = 1 << 28  # numpy's einsum takes about a second for these


class _Term(NamedTuple):
    value: Value
    labels: list[Label]

    def size(self, label: Label) -> Dim:
        return self.value.shape[self.labels.index(label)]


def _labels(term: str, hidden: int) -> list[Label]:
    """`hidden` is the number of axes that an ellipsis would stand for."""
    if not (match := _TERM.fullmatch(term)):
        raise ModelError(f"the equation has the malformed term {term!r}")
    return [*match[1], *(range(-hidden, 0) if match[2] else ()), *match[3]]


def _parse(node: Node) -> tuple[list[_Term], list[Label]]:
    left, arrow, right = node["equation"].replace(" ", "").partition("->")
    if len(texts := left.split(",")) != len(node.inputs):
        raise ModelError(f"the equation has {len(texts)} operands")
    terms = [_Term(x, _labels(text, x.rank - len(text) + 3)) for text, x in zip(texts, node.inputs, strict=True)]
    if any(len(term.labels) != term.value.rank for term in terms):
        raise ModelError("the equation does not suit the operands' ranks")
    counts = Counter(label for term in terms for label in term.labels)
    if not arrow:
        once = "".join(sorted(label for label, count in counts.items() if isinstance(label, str) and count == 1))
        if once not in (once.lower(), once.upper()):
            raise UnknownRankError  # runtimes differ on whether capitals come first
        right = f"...{once}"
    result = _labels(right, sum(isinstance(label, int) for label in counts))
    if len(set(result)) < len(result) or not counts.keys() >= set(result):
        raise ModelError("the equation's result must name axes of the operands, each once")
    return terms, result


def _sizes(terms: list[_Term]) -> dict[Label, Dim]:
    found: dict[Label, Dim] = {}
    for term in terms:
        for label, size in zip(term.labels, term.value.shape, strict=True):
            own = require_equal(term.size(label), size, "the sizes along a diagonal")
            found[label] = require_broadcast(found.get(label, 1), own)
    return found


class Einsum(Op):
    def infer(self, node: Node) -> Infos:
        terms, result = _parse(node)
        sizes = _sizes(terms)
        return Info(node.inputs[0].dtype, [sizes[label] for label in result])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        terms, result = _parse(node)
        sizes: dict[Label, Any] = _sizes(terms)
        if math.prod(sizes.values()) > _MOST_PRODUCTS:
            return None
        order = list(sizes)
        operands: list[Any] = []
        for array, term in zip(inputs, terms, strict=True):
            operands += [widened(array), list(map(order.index, term.labels))]
        return np.asarray(np.einsum(*operands, list(map(order.index, result))))

    def axis_map(self, node: Node) -> Lanes:
        terms, result = _parse(node)
        operands = [term.labels for term in terms]
        for axis, label in enumerate(result):
            if all(own.count(label) <= 1 for own in operands):
                yield Lane({at: own.index(label) - len(own) for at, own in enumerate(operands) if label in own}, [axis])

    def multiply_accumulates(self, node: Node) -> Dim:
        return symbolic.product(_sizes(_parse(node)[0]).values()) if len(node.inputs) > 1 else 0

    def lower(self, node: Node, build: Builder) -> Values:
        (total, *others), result = _parse(node)
        if any(len(set(term.labels)) < len(term.labels) for term in (total, *others)):
            return None  # a diagonal
        while others:
            factor, *others = others
            total = _multiplied(build, total, factor, {*result, *(label for term in others for label in term.labels)})
        if summed := [axis for axis, label in enumerate(total.labels) if label not in result]:
            left = [label for label in total.labels if label in result]
            total = _Term(build.ReduceSum(total.value, summed, keepdims=0), left)
        return _arranged(build, total, [*result])


def _arranged(build: Builder, term: _Term, labels: list[Label | None]) -> Value:
    """The term with its axes in this order, and an axis of size 1 for each label that it lacks."""
    value, perm = term.value, [term.labels.index(label) for label in labels if label in term.labels]
    if perm != sorted(perm):
        value = build.Transpose(value, perm=perm)
    lacking = [axis for axis, label in enumerate(labels) if label not in term.labels]
    return build.Unsqueeze(value, lacking) if lacking else value


def _multiplied(build: Builder, left: _Term, right: _Term, needed: set[Label]) -> _Term:
    """The product of two terms. One label that is not `needed` later is summed at once, by a MatMul."""
    labels = list(dict.fromkeys(left.labels + right.labels))
    shared = [label for label in left.labels if label in right.labels and label not in needed]
    inner = next((label for label in shared if symbolic.surely_equal(left.size(label), right.size(label))), None)
    if inner is None:
        return _Term(build.Mul(_arranged(build, left, [*labels]), _arranged(build, right, [*labels])), labels)
    row, column = (
        next((label for label in reversed(mine.labels) if label not in other.labels), None)
        for mine, other in ((left, right), (right, left))
    )
    batch = [label for label in labels if label not in (row, inner, column)]
    value = build.MatMul(_arranged(build, left, [*batch, row, inner]), _arranged(build, right, [*batch, inner, column]))
    if fillers := [len(batch) + at for at, label in enumerate((row, column)) if label is None]:
        value = build.Squeeze(value, fillers)
    return _Term(value, [label for label in (*batch, row, column) if label is not None])
