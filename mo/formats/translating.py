"""What every reader of another framework's models needs, whichever framework that is."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from onnx.defs import onnx_opset_version
from onnx.helper import make_tensor_value_info

from mo.catalogue import Registry
from mo.errors import ModelError
from mo.ir import SMALL, Builder, Graph, UnknownRankError, Value, checked_axis, dtypes
from mo.ir.model import DEFAULT_OPSET

END = np.iinfo(np.int64).max  # a slice bound beyond any size
_OR_A_BUG = "If its framework runs this model, the fault is in mo; --debug shows where"

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Translator = TypeVar("_Translator", bound="Translator")


class Translations(Registry[_T]):
    """A format's translations, by its names for its operators."""

    def of(self: Translations[Any], names: str) -> Callable[[_Function], _Function]:
        """Registers the decorated function for `names`, split at spaces."""

        def register(function: _Function) -> _Function:
            for name in names.split():
                self.add(name, function, function.__module__)
            return function

        return register

    def require(self, used: Iterable[str], what: str) -> dict[str, _T]:
        """All translations. Refuses a model for every operator that has none, at once."""
        known = self.all()
        if missing := Counter(name for name in used if name not in known):
            listed = ", ".join(f"{name} ({count})" for name, count in sorted(missing.items()))
            raise ModelError(f"unsupported {what}: {listed}")
        return known


@contextmanager
def naming(operator: str) -> Iterator[None]:
    """Says in which operator an error arose."""
    try:
        yield
    except UnknownRankError as error:
        raise ModelError(f"{operator}: the rank of an operand is not known") from error
    except ModelError as error:
        raise ModelError(f"{operator}: {error}") from error


@contextmanager
def translating(operator: str) -> Iterator[None]:
    """`naming`, for an operator whose arguments come unchecked from a file.

    A list of the wrong length or a zero count, in any of hundreds of attributes, raises what a slip of ours would.
    Nothing here can tell the two apart, so the message does not blame the model alone.
    """
    with naming(operator):
        try:
            yield
        except KeyError as error:
            raise ModelError(f"{error} is missing, or is not supported. {_OR_A_BUG}") from error
        except (LookupError, ValueError, ArithmeticError) as error:
            raise ModelError(f"its arguments do not seem to fit together ({error!r}). {_OR_A_BUG}") from error


def new_graph(source_format: str, file: Path) -> Graph:
    """An empty graph, in which operators have their newest form."""
    graph = Graph(opset=onnx_opset_version())
    graph.model.source_format = graph.model.header.producer_name = source_format
    graph.model.files.append(file)
    graph.header.name = file.stem.encode(errors="replace").decode()
    return graph


def constant_numbers(x: Value) -> list[Any]:
    """The elements of an operand that a translation needs as Python numbers."""
    if x.const is None or x.const.size > SMALL or (array := x.array) is None:
        raise ModelError("must be a constant, and here it is computed")
    return array.ravel().tolist()


def is_fixed(value: Value) -> bool:
    """Whether it is a constant whatever shapes the user gives the inputs."""
    waiting, seen = [value], {value}
    while waiting:
        if (value := waiting.pop()).const is None:
            return False
        operands = set(value.producer.inputs if value.producer else ()) - seen
        waiting += operands
        seen |= operands
    return True


class Translator(Builder):
    """A builder with the idioms of translation. A format's subclass adds what it knows of the source.

    The user may change the inputs' shapes after the model is read, so a translation asks the graph for a size,
    through `sizes` and `size`, and leaves it to folding to make that a constant.
    """

    def __init__(self, graph: Graph, reserved: Iterable[str] = ()) -> None:
        """No inner value takes a name that is `reserved`, for an input or an output."""
        super().__init__(graph)
        self.opsets = {DEFAULT_OPSET}  # those asked for, here or in a body
        self.names = set(reserved)  # those that values have taken, likewise

    def nested(self: _Translator) -> _Translator:
        """One that builds a body, and shares all else."""
        inner = copy.copy(self)
        Builder.__init__(inner, Graph(parent=self.graph))
        return inner

    def prefer_opset(self, opset: int) -> None:
        """Write at least this opset, unless the user names one."""
        self.opsets.add(opset)

    def warn(self, text: str) -> None:
        """For where the file does not tell what its framework would do."""
        if text not in self.graph.model.notes:
            self.graph.model.notes.append(text)

    def label(self, value: Value, name: str) -> None:
        """Gives a computed value the name by which --input and --output find it, unless that is taken."""
        if value.producer and value.name is None and name and name not in self.names:
            self.names.add(name)
            value.name = name

    def body(self, outputs: Iterable[Value]) -> Graph:
        """Finishes a nested graph."""
        for value in outputs:
            self.graph.add_output(value)
        return self.graph

    def finish(self, names: Sequence[str], outputs: Sequence[Value]) -> Graph:
        """Finishes the main graph. An output whose name is another's, or another input's, gains its position."""
        inputs, taken = {entry.name: entry.value for entry in self.graph.inputs}, set[str]()
        for at, (name, value) in enumerate(zip(names, outputs, strict=True)):
            distinct = name
            while (
                distinct in taken
                or inputs.get(distinct, value) is not value
                or (distinct != name and distinct in names)
            ):
                distinct += f"_{at}"
            taken.add(distinct)
            # It wants a rank too, and after a loop only the source's declaration may have one.
            sizes = None if value.info.shape is None else [None] * value.rank
            declared = distinct if sizes is None else make_tensor_value_info(distinct, value.dtype, sizes)
            self.graph.add_output(value, declared)
        self.graph.remove_unused()
        self.graph.model.opsets[""] = max(self.opsets)
        return self.graph

    def choose(
        self: _Translator,
        condition: Value,
        then: Callable[[_Translator], Value],
        otherwise: Callable[[_Translator], Value],
    ) -> Value:
        """An If, whose branches the two functions build."""
        first, second = self.nested(), self.nested()
        return self.If(condition, then_branch=first.body([then(first)]), else_branch=second.body([otherwise(second)]))

    def scalar(self, x: Value) -> Value:
        """A tensor's one element, with no axes."""
        return x if x.info.shape == () else self.Reshape(x, [])

    def flat(self, x: Value) -> Value:
        return x if x.rank == 1 else self.Reshape(x, [-1])

    def vector(self, *parts: Value | int) -> Value:
        """Integers and the elements of tensors, as one int64 vector."""
        if not any(isinstance(part, Value) for part in parts):
            return self.constant(np.array(parts, np.int64))
        pieces = [self.flat(self.cast(self.value(part), dtypes.INT64)) for part in parts]
        return self.concat(pieces, 0)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.Concat(*parts, axis=axis)

    def stack(self, parts: Sequence[Value], axis: int) -> Value:
        return self.concat([self.Unsqueeze(part, [axis]) for part in parts], axis)

    def split(self, x: Value, lengths: Sequence[int], axis: int) -> list[Value]:
        return self.node("Split", [x, list(lengths)], {"axis": axis}, len(lengths)).outputs

    def sizes(self, x: Value, start: int = 0, end: int | None = None) -> Value:
        """`x.shape[start:end]`"""
        return self.Shape(x, start=start or None, end=end)

    def size(self, x: Value, axis: int) -> Value:
        """`x.shape[axis]`"""
        return self.Gather(self.Shape(x), checked_axis(axis, x.rank))

    def positions(self, x: Value, axis: int) -> Value:
        """0, 1, 2... for each index along the axis."""
        return self.Range(0, self.size(x, axis), 1)

    def reshape(self, x: Value, *sizes: Value | int) -> Value:
        """Beside a number 0, which copies a size, or a -1, no computed size may be 0."""
        may_be_empty = {0, -1}.isdisjoint(sizes) and any(isinstance(size, Value) for size in sizes)
        return self.Reshape(x, self.vector(*sizes), allowzero=may_be_empty or None)

    def trailing(self, x: Value, count: int) -> Value:
        """`x` with `count` more axes of size 1 at its end."""
        return self.Unsqueeze(x, list(range(x.rank, x.rank + count))) if count > 0 else x

    def move_axis(self, x: Value, source: int, destination: int) -> Value:
        perm = list(range(x.rank))
        perm.insert(checked_axis(destination, x.rank), perm.pop(checked_axis(source, x.rank)))
        return x if perm == sorted(perm) else self.Transpose(x, perm=perm)

    def channels_first(self, x: Value, layout: str) -> Value:
        return self.move_axis(x, -1, 1) if layout.endswith("C") else x

    def in_layout(self, x: Value, layout: str) -> Value:
        """Undoes `channels_first`."""
        return self.move_axis(x, 1, -1) if layout.endswith("C") else x

    def fill(self, shape: Value, number: float, dtype: int) -> Value:
        return self.ConstantOfShape(shape, value=np.array([number]).astype(dtypes.to_numpy(dtype)))

    def merge_axes(self, x: Value, start: int, end: int) -> Value:
        """`x` with the axes from `start` up to `end` as one."""
        merged = reduce(self.Mul, (self.size(x, axis) for axis in range(start, end)))
        sizes = [
            *(self.size(x, axis) for axis in range(start)),
            merged,
            *(self.size(x, axis) for axis in range(end, x.rank)),
        ]
        return self.reshape(x, *sizes)

    def scatter(self, x: Value, indices: Value, updates: Value, reduction: str | None = None) -> Value:
        """ScatterND. Updates that may meet go element by element, since onnxruntime's threads would lose some."""
        indices = self.cast(indices, dtypes.INT64)
        if reduction is None:
            return self.ScatterND(x, indices, updates)
        if reduction in ("max", "min"):
            self.prefer_opset(18)
        if not 0 <= (depth := x.rank + indices.rank - 1 - updates.rank) <= x.rank:
            raise ModelError("the rank of its updates does not suit those of the data and the indices")
        if depth != 1:
            indices = self.Where(self.Less(indices, 0), self.Add(indices, self.sizes(x, 0, depth)), indices)
            steps = self.vector(*(self.ReduceProd(self.sizes(x, axis, depth)) for axis in range(1, depth)), 1)
            indices = self.ReduceSum(self.Mul(indices, steps), [-1])
        rows = self.merge_axes(x, 0, depth) if depth else self.Unsqueeze(x, [0])
        updates = self.merge_axes(self.Unsqueeze(updates, [0]), 0, indices.rank)
        places = self.Expand(self.trailing(self.flat(indices), rows.rank - 1), self.Shape(updates))
        changed = self.ScatterElements(rows, places, updates, reduction=reduction)
        return self.reshape(changed, self.Shape(x))

    def in_common_type(self, x: Value, y: Value) -> tuple[Value, Value]:
        common = max(x.dtype, y.dtype, key=lambda each: (each in dtypes.FLOATS, each != dtypes.BOOL, dtypes.bits(each)))
        return self.cast(x, common), self.cast(y, common)

    def widened(self, x: Value) -> Value:
        """Truth values and short integers as int32, for the many operators that take neither."""
        return self.cast(x, dtypes.INT32) if x.dtype not in dtypes.FLOATS and dtypes.bits(x.dtype) < 32 else x

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        """Where, also for the types that onnxruntime's lacks."""
        if x.dtype == dtypes.BOOL:
            return self.Or(self.And(condition, x), self.And(self.Not(condition), y))
        wide = dtypes.INT64 if x.dtype in dtypes.INTEGERS - {dtypes.UINT8, dtypes.INT32} else x.dtype
        return self.cast(self.Where(condition, self.cast(x, wide), self.cast(y, wide)), x.dtype)

    def bitwise(self, kind: str, *operands: Value) -> Value:
        """And, Or, Xor or Not, of integers as of truth values."""
        if operands[0].dtype == dtypes.BOOL:
            return self.node(kind, operands).output
        self.prefer_opset(18)
        return self.node(f"Bitwise{kind}", operands).output

    def has_sign_bit(self, x: Value) -> Value:
        """True for -0 too, whose reciprocal is negative."""
        return self.Less(self.Add(x, self.Reciprocal(x)), 0)

    def atan2(self, y: Value, x: Value) -> Value:
        slope = self.Div(y, x)  # that of two zeros is to be 0, and that of two infinities 1 or -1
        angle = self.Atan(self.Where(self.IsNaN(slope), self.Clip(self.Mul(y, x), -1, 1), slope))
        half_turn = self.Where(self.has_sign_bit(y), self.constant(-math.pi, y.dtype), math.pi)
        return self.Where(self.has_sign_bit(x), self.Add(angle, half_turn), angle)

    def remainder(self, x: Value, y: Value) -> Value:
        """With the divisor's sign, as in Python."""
        if x.dtype in dtypes.INTEGERS:
            return self.Mod(x, y)
        rest = self.Mod(x, y, fmod=1)
        return self.Where(self.Less(self.Mul(rest, self.Sign(y)), 0), self.Add(rest, y), rest)

    def floor_divide(self, x: Value, y: Value) -> Value:
        quotient = self.Div(self.Sub(x, self.remainder(x, y)), y)
        return quotient if x.dtype in dtypes.INTEGERS else self.Round(quotient)

    def truncate(self, x: Value) -> Value:
        return self.Mul(self.Sign(x), self.Floor(self.Abs(x))) if x.dtype in dtypes.FLOATS else x

    def round_half_away(self, x: Value) -> Value:
        whole = self.truncate(x)
        return self.Where(self.GreaterOrEqual(self.Abs(self.Sub(x, whole)), 0.5), self.Add(whole, self.Sign(x)), whole)
