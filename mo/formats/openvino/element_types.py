"""The element types that IR and ONNX both have, and store alike."""

from __future__ import annotations

from typing import NamedTuple

from onnx import TensorProto


class ElementType(NamedTuple):
    name: str  # in attributes, such as `element_type`
    precision: str  # on ports


ELEMENT_TYPES: dict[int, ElementType] = {
    TensorProto.BOOL: ElementType("boolean", "BOOL"),
    TensorProto.FLOAT16: ElementType("f16", "FP16"),
    TensorProto.FLOAT: ElementType("f32", "FP32"),
    TensorProto.DOUBLE: ElementType("f64", "FP64"),
    TensorProto.BFLOAT16: ElementType("bf16", "BF16"),
    TensorProto.FLOAT4E2M1: ElementType("f4e2m1", "F4E2M1"),
    TensorProto.FLOAT8E4M3FN: ElementType("f8e4m3", "F8E4M3"),
    TensorProto.FLOAT8E5M2: ElementType("f8e5m2", "F8E5M2"),
    TensorProto.INT4: ElementType("i4", "I4"),
    TensorProto.INT8: ElementType("i8", "I8"),
    TensorProto.INT16: ElementType("i16", "I16"),
    TensorProto.INT32: ElementType("i32", "I32"),
    TensorProto.INT64: ElementType("i64", "I64"),
    TensorProto.UINT2: ElementType("u2", "U2"),
    TensorProto.UINT4: ElementType("u4", "U4"),
    TensorProto.UINT8: ElementType("u8", "U8"),
    TensorProto.UINT16: ElementType("u16", "U16"),
    TensorProto.UINT32: ElementType("u32", "U32"),
    TensorProto.UINT64: ElementType("u64", "U64"),
}
