"""Tells whether an output says anything about the model: one that is empty, NaN, constant or tiny does not."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.trials import Trial, tensors_in
from mo.ir import Array, Graph, Value, dtypes
from mo.symbolic import is_opaque
from mo.verification.comparison import Tolerance

_SAMPLE = 1 << 12  # elements that are looked at first, which nearly always settles it


def varies(runs: Iterable[Any], tolerance: Tolerance) -> bool:
    """Whether comparing could tell an output's value in one run from that in another."""
    arrays = [array for array in map(_as_array, runs) if array.size and (array == array).any()]
    if len(arrays) < 2:
        return any(_is_uneven(array.ravel(), tolerance) for array in arrays)
    first, *others = arrays
    for other in others:
        if first.ndim != other.ndim:
            return True
        shared = tuple(slice(size) for size in map(min, first.shape, other.shape))
        if _differ(first[shared].ravel(), other[shared].ravel(), tolerance):
            return True
    return False


def _as_array(output: Any) -> Array:
    if isinstance(output, np.ndarray):
        return np.atleast_1d(output)
    return np.concatenate([array.ravel() for array in tensors_in(output)] or [np.zeros(0)])


def _is_uneven(array: Array, tolerance: Tolerance) -> bool:
    """With one run to go by. Whole numbers of one or two kinds are what padding looks like."""
    array = array[array == array]
    if array.dtype.kind != "f" or np.all(array == np.floor(array)):
        return np.unique(array).size > 2
    return _differ(array, np.roll(array, 1) if array.size > 1 else np.zeros_like(array), tolerance)


def _differ(first: Array, second: Array, tolerance: Tolerance) -> bool:
    return any(tolerance.compare(first[:end], second[:end]).complaint for end in (_SAMPLE, None))


def silent_outputs(trials: list[Trial], names: Collection[str], tolerance: Tolerance) -> list[str]:
    return [
        name for name in names if not _speaks([trial for trial in trials if name in trial.outputs], name, tolerance)
    ]


def _speaks(trials: list[Trial], name: str, tolerance: Tolerance) -> bool:
    # A list of what was found speaks through its length as well.
    forms = {(_shapes(trial.feed), _as_array(trial.outputs[name]).shape) for trial in trials}
    if not trials or len(forms) > len({given for given, _ in forms}):
        return True
    return varies((trial.outputs[name] for trial in trials), tolerance)


def _shapes(feed: Arrays) -> tuple[tuple[int, ...], ...]:
    return tuple(array.shape for array in tensors_in(feed))


class Dataflow:
    """How the inputs' values, as opposed to their sizes, reach the outputs of a freshly inferred graph.

    Tensors are numbered, as the graph may be rewritten once this is built.
    """

    def __init__(self, graph: Graph) -> None:
        numbers = {entry.value: at for at, entry in enumerate(graph.inputs) if entry.default is None}
        self.reads: dict[int, list[int]] = {number: [] for number in numbers.values()}
        self.floats: dict[int, str] = {}  # the names of those that nodes make
        for node in graph.sorted_nodes():
            if reads := [numbers[value] for value in node.dependencies() if value in numbers]:
                for value in filter(_holds_data, node.outputs):
                    numbers[value] = number = len(graph.inputs) + len(numbers)
                    self.reads[number] = reads
                    if value.name and value.dtype in (dtypes.FLOAT16, dtypes.FLOAT, dtypes.DOUBLE):
                        self.floats[number] = value.name
        ends = zip(graph.declared_outputs, graph.outputs, strict=True)
        self.outputs = {end.name: numbers[value] for end, value in ends if value in numbers}

    def before(self, outputs: Iterable[str], stops: Collection[str] = ()) -> list[str]:
        """The float tensors that lead to these outputs, the nearest first, and no further back than the `stops`."""
        reached = [self.outputs[name] for name in outputs]
        seen, ends = set(reached), len(reached)
        for number in reached:
            if self.floats.get(number) not in stops:
                reached += (new := [read for read in dict.fromkeys(self.reads[number]) if read not in seen])
                seen.update(new)
        return [self.floats[number] for number in reached[ends:] if number in self.floats]


def _holds_data(value: Value) -> bool:
    """Not so if sizes settle it, or if it has no elements at any size."""
    if value.const is not None or 0 in (value.info.shape or ()):
        return False
    if value.dtype in dtypes.FLOATS or (dims := value.dims) is None:
        return value.info.symbolic is None
    return any(map(is_opaque, dims))
