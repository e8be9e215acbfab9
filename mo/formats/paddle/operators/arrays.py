"""Tensor arrays, as ONNX sequences."""

from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes


@translates("create_array", "-> Out", legacy="")
def create_array(build: Scope) -> Value:
    return build.SequenceEmpty(dtype=build.declared().dtype)


@translates("array_length", legacy="lod_array_length")
def array_length(build: Scope, array: Value) -> Value:
    return build.Unsqueeze(build.SequenceLength(array), [0])


@translates("array_read slice_array_dense", "X I|starts -> Out", legacy="read_from_array")
def array_read(build: Scope, array: Value, index: Value) -> Value:
    return build.SequenceAt(array, build.scalar(index))


@translates("array_write", "Array X I -> Out", legacy="write_to_array")
def array_write(build: Scope, array: Value | None, x: Value, index: Value) -> Value:
    items = array or build.read(build.operation.writes()[0])
    wrapped = index.made_by("Unsqueeze")
    if wrapped and (length := wrapped.inputs[0].made_by("SequenceLength")) and length.inputs[0] is items:
        return build.SequenceInsert(items, x)  # a Python list's append
    index = build.cast(build.scalar(index), dtypes.INT64)
    is_taken = build.Less(index, build.SequenceLength(items))
    others = build.choose(is_taken, lambda inner: inner.SequenceErase(items, index), lambda _: items)
    return build.SequenceInsert(others, x, index)


@translates("array_to_tensor", legacy="tensor_array_to_tensor")
def array_to_tensor(build: Scope, array: Value, *, axis: int = 0, use_stack: bool = False) -> Value:
    return build.ConcatFromSequence(array, axis=axis, new_axis=use_stack)
