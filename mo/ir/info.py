"""What inference knows about a value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import onnx

from mo.ir import dtypes
from mo.ir.tensor import Array, ArrayTensor, Tensor
from mo.symbolic import Dim, Expr, Real, is_opaque, resolve, unknown_size
from mo.symbolic.expr import Knowledge

Shape: TypeAlias = "tuple[Dim, ...]"

MOST_SYMBOLIC = 64  # elements of a tensor that are followed one by one


class Info:
    """A tensor's element type, shape and value, as far as they are known. Immutable.

    `shape` is None when even the rank is unknown. At most one of `const` and `symbolic` is set: `symbolic` is
    an object array, of Dim for an integer or boolean tensor and of Real for a floating-point one.
    """

    __slots__ = ("_epoch", "const", "dtype", "shape", "symbolic")

    def __init__(self, dtype: int = dtypes.UNKNOWN, shape: Iterable[Dim] | None = None) -> None:
        self.dtype = dtype
        self.shape: Shape | None = None if shape is None else tuple(shape)
        self.const: Tensor | None = None
        self.symbolic: Array | None = None
        self._epoch = -1

    @staticmethod
    def constant(tensor: Tensor) -> Info:
        info = Info(tensor.dtype, tensor.shape)
        info.const = tensor
        return info

    @staticmethod
    def of_elements(dtype: int, elements: Any) -> Info:
        """A small tensor given by an array or nested list of Dim or Real; a constant if they are all numbers."""
        array = np.asarray(elements, object)
        flat = array.ravel().tolist()
        if dtype in dtypes.FLOATS:
            if all(isinstance(real.numerator, int) for real in flat):
                numbers = [real.numerator / real.denominator for real in flat]
                return Info.constant(ArrayTensor(np.reshape(numbers, array.shape), dtype))
        elif Expr not in map(type, flat):
            low, high = dtypes.integer_range(dtype)
            if not all(low <= number <= high for number in flat):
                return Info(dtype, array.shape)
            return Info.constant(ArrayTensor(array, dtype))
        info = Info(dtype, array.shape)
        info.symbolic = array
        return info

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        shape: Any = self.shape
        return None if shape is None or Expr in map(type, shape) else shape

    def without_value(self) -> Info:
        return self if self.const is None and self.symbolic is None else Info(self.dtype, self.shape)

    def resolved(self) -> Info:
        """The same, simplified with every fact proved by now."""
        if self._epoch == Knowledge.epoch or self.const is not None or self.shape is None:
            return self
        result = self
        if self.symbolic is not None:
            before = self.symbolic.ravel().tolist()
            after = [item.resolved() if isinstance(item, Real) else resolve(item) for item in before]
            if after != before:
                result = Info.of_elements(self.dtype, np.array(after, object).reshape(self.symbolic.shape))
        elif (shape := tuple(map(resolve, self.shape))) != self.shape:
            result = Info(self.dtype, shape)
        result._epoch = Knowledge.epoch
        return result

    def refined(self, other: Info) -> Info:
        """The best of two descriptions of one value; `self` itself unless the other knows more."""
        if self.const is not None or type(self) is not Info:
            return self
        if type(other) is not Info:
            return other if self.shape is None else self
        if other.const is not None or (self.shape is None and other.shape is not None):
            return other
        if self.shape is None or other.shape is None:
            return Info(other.dtype, self.shape) if other.dtype and not self.dtype else self
        if other.symbolic is not None:
            is_plainer = self.symbolic is None or _vagueness(other.symbolic.flat) < _vagueness(self.symbolic.flat)
            return other if is_plainer else self
        if self.shape == other.shape or len(self.shape) != len(other.shape):
            return self
        shape = tuple(
            min(pair, key=lambda dim: _vagueness([dim])) for pair in zip(self.shape, other.shape, strict=True)
        )
        return self if shape == self.shape else Info(self.dtype or other.dtype, shape)

    def either(self, other: Info) -> Info:
        """What holds for a value that is one of the two."""
        if type(other) is not Info:
            return Info()
        dtype = self.dtype or other.dtype
        if self.shape is None or other.shape is None or len(self.shape) != len(other.shape):
            return Info(dtype)
        return Info(dtype, [a if a == b else unknown_size() for a, b in zip(self.shape, other.shape, strict=True)])

    def __repr__(self) -> str:
        return dtypes.name(self.dtype) + ("[...]" if self.shape is None else str(list(self.shape)))


def _vagueness(items: Iterable[Dim | Real]) -> int:
    dims = (item.numerator if isinstance(item, Real) else item for item in items)
    return sum(0 if isinstance(dim, int) else 100 if is_opaque(dim) else 1 for dim in dims)


class SequenceInfo(Info):
    """A sequence of tensors.

    `common` is the shape that all items share, with None for a size in which they may differ. `items`
    describes each of them, where their number is a known constant.
    """

    __slots__ = ("common", "item_dtype", "items", "length")

    def __init__(self, item_dtype: int, common: Iterable[Dim | None] | None, length: Dim | None = None) -> None:
        super().__init__()
        self.item_dtype = item_dtype
        self.common = None if common is None else tuple(common)
        self.length: Dim = unknown_size() if length is None else length
        self.items: tuple[Info, ...] | None = () if length == 0 else None

    @staticmethod
    def of_items(item_dtype: int, items: Iterable[Info]) -> SequenceInfo:
        known = tuple(items)
        info = SequenceInfo(item_dtype, _common([item.shape for item in known]), len(known))
        info.items = known
        return info

    def any_item(self) -> Info:
        """An item at an unknown position."""
        if self.common is None:
            return Info(self.item_dtype)
        return Info(self.item_dtype, [unknown_size() if dim is None else resolve(dim) for dim in self.common])

    def without_value(self) -> Info:
        if not self.items:
            return self
        return SequenceInfo.of_items(self.item_dtype, [item.without_value() for item in self.items])

    def either(self, other: Info) -> Info:
        if not isinstance(other, SequenceInfo):
            return SequenceInfo(self.item_dtype, None)
        common = _common([side.common for side in (self, other) if side.length != 0])
        return SequenceInfo(
            self.item_dtype or other.item_dtype, common, self.length if self.length == other.length else None
        )

    def __repr__(self) -> str:
        shape = "[...]" if self.common is None else f"[{', '.join('?' if d is None else str(d) for d in self.common)}]"
        return f"sequence of {dtypes.name(self.item_dtype)}{shape}"


def _common(shapes: list[tuple[Dim | None, ...] | None]) -> list[Dim | None] | None:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes) or len({len(shape) for shape in known}) != 1:
        return None
    return [dims[0] if len(set(dims)) == 1 else None for dims in zip(*known, strict=True)]


class OptionalInfo(Info):
    """A tensor or sequence that may be missing; `present` is None when that is not known."""

    __slots__ = ("content", "present")

    def __init__(self, content: Info, present: bool | None = None) -> None:
        super().__init__()
        self.content = content
        self.present = present

    def without_value(self) -> Info:
        return OptionalInfo(self.content.without_value())

    def either(self, other: Info) -> Info:
        return OptionalInfo(self.content.either(other.content if isinstance(other, OptionalInfo) else other))

    def __repr__(self) -> str:
        return f"optional {self.content}"


class OtherInfo(Info):
    """A map or another type that only passes through."""

    __slots__ = ("proto",)

    def __init__(self, proto: onnx.TypeProto) -> None:
        super().__init__()
        self.proto = proto

    def either(self, other: Info) -> Info:
        return self

    def __repr__(self) -> str:
        return str(self.proto.WhichOneof("value")).removesuffix("_type")
