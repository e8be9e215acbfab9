"""Slices, reversals, and writing into a slice."""

from mo.errors import ModelError
from mo.formats.indexing import flipped, flipped_sequences, numbered, rolled, written
from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.formats.translating import END
from mo.ir import Value

_MASK_BITS = 32


def _subscript(build: Scope, x: Value, begin: Value, end: Value, strides: Value) -> Value:
    """Bit k of a mask belongs to entry k. In TensorFlow a set bit means to ignore a bound, and in ours to use it."""
    attributes, (count,) = build.operation.attributes, begin.shape
    if not isinstance(count, int) or count > _MASK_BITS:
        raise ModelError(f"the number of its bounds must be known, and at most {_MASK_BITS}")

    def bits(name: str) -> list[int]:
        if not isinstance(mask := attributes.get(name, 0), int):
            raise ModelError(f"{name} must be an integer")
        return [mask >> entry & 1 for entry in range(count)]

    masks = {name: [1 - bit for bit in bits(name)] for name in ("begin_mask", "end_mask")}
    masks["ellipsis_mask"] = ellipsis = bits("ellipsis_mask")
    for name in ("new_axis_mask", "shrink_axis_mask"):  # an ellipsis is the strongest in TensorFlow
        masks[name] = [bit & ~stronger for bit, stronger in zip(bits(name), ellipsis, strict=True)]
    return build.StridedSlice(x, begin, end, strides, **masks)


@translates("StridedSlice STRIDED_SLICE", moves=True)
def strided_slice(build: Scope, x: Value, begin: Vector, end: Vector, steps: Vector, *, offset: bool = False) -> Value:
    return _subscript(build, x, begin, build.Add(begin, end) if offset else end, steps)


@translates("Slice SLICE", moves=True)
def sized_slice(build: Scope, x: Value, begin: Vector, size: Vector) -> Value:
    """A size of -1 takes the rest."""
    return build.Slice(x, begin, build.Where(build.Equal(size, -1), END, build.Add(begin, size)))


@translates("ReverseV2 REVERSE_V2", moves=True)
def reverse(build: Scope, x: Value, axes: list[int]) -> Value:
    return flipped(build, x, axes)


@translates("ReverseSequence REVERSE_SEQUENCE")
def reverse_sequence(build: Scope, x: Value, lengths: Vector, *, seq_dim: int, batch_dim: int = 0) -> Value:
    return flipped_sequences(build, x, lengths, seq_dim, batch_dim)


@translates("Roll", moves=True)
def roll(build: Scope, x: Value, shifts: Vector, axes: list[int]) -> Value:
    return rolled(build, x, shifts, axes)


@translates("TensorStridedSliceUpdate")
def write_slice(build: Scope, x: Value, begin: Vector, end: Vector, steps: Vector, values: Value) -> Value:
    return written(build, x, _subscript(build, numbered(build, x), begin, end, steps), values)


@translates("DYNAMIC_UPDATE_SLICE XlaDynamicUpdateSlice", moves=True)
def write_block(build: Scope, x: Value, block: Value, start: Vector) -> Value:
    """The block is moved back as far as it takes to fit."""
    sizes = build.Shape(block)
    start = build.Min(build.Max(start, 0), build.Sub(build.Shape(x), sizes))
    return written(build, x, build.Slice(numbered(build, x), start, build.Add(start, sizes)), block)
