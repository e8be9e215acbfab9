"""Between `Info` and ONNX's `TypeProto`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import onnx

from mo.ir.info import Info, OptionalInfo, OtherInfo, SequenceInfo
from mo.symbolic import Dim, unknown_size

DeclaredDim = int | str | None

# These say that a size is dynamic, and not that it equals another of the same name.
_PLACEHOLDERS = frozenset({"", "?", "*", "_", "-1", "none", "null", "unk", "unknown", "undefined", "dyn", "dynamic"})


def declared_dims(proto: onnx.TypeProto) -> list[DeclaredDim] | None:
    """A tensor type's sizes and names. -1, a missing name and a placeholder such as `?` all give None."""
    if not proto.tensor_type.HasField("shape"):
        return None
    return [
        (dim.dim_value if dim.dim_value >= 0 else None)
        if dim.HasField("dim_value")
        else (None if dim.dim_param.lower() in _PLACEHOLDERS else dim.dim_param)
        for dim in proto.tensor_type.shape.dim
    ]


def read_type(proto: onnx.TypeProto, size: Callable[[str | None, int], Dim] = lambda *_: unknown_size()) -> Info:
    """`size(name, axis)` supplies each dynamic dimension of a tensor."""
    match proto.WhichOneof("value"):
        case None:
            return Info()
        case "tensor_type":
            dims = declared_dims(proto)
            shape = None if dims is None else [d if isinstance(d, int) else size(d, i) for i, d in enumerate(dims)]
            return Info(proto.tensor_type.elem_type, shape)
        case "sequence_type" if proto.sequence_type.elem_type.HasField("tensor_type"):
            item = proto.sequence_type.elem_type
            dims = declared_dims(item)
            common = None if dims is None else [dim if isinstance(dim, int) else None for dim in dims]
            return SequenceInfo(item.tensor_type.elem_type, common)
        case "optional_type":
            return OptionalInfo(read_type(proto.optional_type.elem_type))
    return OtherInfo(proto)


def write_type(info: Info, proto: onnx.TypeProto, text: Callable[[Dim], str] | None) -> bool:
    """Fill an empty `proto`, and say whether there was a type to write. Without `text`, dynamic sizes have no names."""
    if isinstance(info, OtherInfo):
        proto.CopyFrom(info.proto)
        return True
    if isinstance(info, OptionalInfo):
        return write_type(info.content, proto.optional_type.elem_type, text)
    if isinstance(info, SequenceInfo):
        return bool(info.item_dtype) and _write_tensor(
            info.item_dtype, info.common, proto.sequence_type.elem_type, text
        )
    return bool(info.dtype) and _write_tensor(info.dtype, info.shape, proto, text)


def _write_tensor(
    dtype: int, shape: Iterable[Dim | None] | None, proto: onnx.TypeProto, text: Callable[[Dim], str] | None
) -> bool:
    tensor = proto.tensor_type
    tensor.elem_type = dtype
    if shape is not None:
        tensor.shape.SetInParent()
        add = tensor.shape.dim.add
        for dim in shape:
            if dim is None or (isinstance(dim, int) and dim >= 1 << 63):
                add()
            elif isinstance(dim, int):
                add().dim_value = dim
            elif text:
                add().dim_param = text(dim)
            else:
                add()
    return True
