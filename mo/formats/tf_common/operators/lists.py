"""Tensor lists and TensorFlow 1's tensor arrays, as tensors with a row for each item.

A list that nothing has been written to has size 1 wherever its items' size is open, and a write expands it.
"""

from mo.errors import ModelError
from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes


@translates("TensorListReserve")
def reserve(build: Scope, item_shape: Value | None, length: Vector, *, element_dtype: int) -> Value:
    """An open size is -1, and a lone -1 leaves the rank open too."""
    if item_shape is None or item_shape.rank == 0:
        build.blank_lists.add(blank := build.fill(length, 0, element_dtype))
        return blank
    return build.fill(build.vector(length, build.Abs(item_shape)), 0, element_dtype)


@translates("EmptyTensorList")
def empty(build: Scope, item_shape: Value, *, element_dtype: int) -> Value:
    return reserve(build, item_shape, build.vector(0), element_dtype=element_dtype)


def _fitted(build: Scope, items: Value, rows: Value) -> Value:
    """The list, with items of the shape of these rows."""
    if build.is_blank(items):
        items = build.trailing(items, rows.rank - 1)
    return build.Expand(items, build.vector(1, build.sizes(rows, 1)))


def _written(build: Scope, items: Value, indices: Value, rows: Value, grows: bool) -> Value:
    items = _fitted(build, items, rows)
    if grows:
        needed = build.Add(build.ReduceMax(build.vector(-1, indices)), 1)
        items = build.pad_axis(items, 0, build.Max(build.Sub(needed, build.size(items, 0)), 0))
    return build.ScatterND(items, build.Unsqueeze(indices, [1]), rows)


@translates("TensorListFromTensor")
def from_tensor(build: Scope, x: Value) -> Value:
    return x


@translates("TensorListStack")
def stack(build: Scope, items: Value, item_shape: Value) -> Value:
    """Where the items' shape is open, TensorFlow too takes it from an item, and fails if there is none."""
    is_open = -1 in (item_shape.ints or ())
    return build.Expand(items, build.Shape(build.Gather(items, [0]))) if is_open else items


@translates("TensorListLength")
def length(build: Scope, items: Value) -> Value:
    return build.cast(build.size(items, 0), dtypes.INT32)


@translates("TensorListGetItem TensorListGather")
def read(build: Scope, items: Value, indices: Value) -> Value:
    return build.Gather(items, indices)


@translates("TensorListSetItem")
def write(
    build: Scope, items: Value, index: Vector, item: Value, *, resize_if_index_out_of_bounds: bool = False
) -> Value:
    return _written(build, items, index, build.Unsqueeze(item, [0]), resize_if_index_out_of_bounds)


@translates("TensorListScatterIntoExistingList")
def write_rows(build: Scope, items: Value, rows: Value, indices: Vector) -> Value:
    return _written(build, items, indices, rows, grows=True)


@translates("TensorListScatterV2")
def from_rows(build: Scope, rows: Value, indices: Vector, item_shape: Value, length: Vector) -> Value:
    """A length of -1 leaves it to the indices."""
    return write_rows(
        build, build.fill(build.vector(build.Max(length, 0), build.sizes(rows, 1)), 0, rows.dtype), rows, indices
    )


@translates("TensorListConcatV2")
def concatenate(build: Scope, items: Value, item_shape: Value) -> Value:
    if item_shape.rank == 0 or (item_shape.ints or [-1])[0] == -1:
        raise ModelError("items that may differ in length are not supported")
    return build.merge_axes(items, 0, 2)


@translates("TensorListPushBack")
def append(build: Scope, items: Value, item: Value) -> Value:
    row = build.Unsqueeze(item, [0])
    return build.concat([_fitted(build, items, row), row], 0)


@translates("TensorListPopBack")
def pop(build: Scope, items: Value) -> tuple[Value, Value]:
    return build.Slice(items, [0], [-1]), build.Gather(items, -1)


# An array's `flow` stands for its items, and its handle for whether it grows.


@translates("TensorArrayV3")
def array(
    build: Scope, size: Vector, *, dtype: int, element_shape: object | None, dynamic_size: bool = False
) -> tuple[Value, Value]:
    sizes = build.vector(*(-1 if n is None else n for n in element_shape)) if isinstance(element_shape, list) else None
    return build.constant(dynamic_size), reserve(build, sizes, size, element_dtype=dtype)


@translates("TensorArrayWriteV3")
def array_write(build: Scope, grows: bool, index: Vector, item: Value, items: Value) -> Value:
    return _written(build, items, index, build.Unsqueeze(item, [0]), grows)


@translates("TensorArrayScatterV3")
def array_write_rows(build: Scope, grows: bool, indices: Vector, rows: Value, items: Value) -> Value:
    return _written(build, items, indices, rows, grows)


@translates("TensorArrayReadV3 TensorArrayGatherV3")
def array_read(build: Scope, handle: Value, indices: Value, items: Value) -> Value:
    return build.Gather(items, indices)


@translates("TensorArraySizeV3")
def array_length(build: Scope, handle: Value, items: Value) -> Value:
    return length(build, items)
