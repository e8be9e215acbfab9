"""Element types, which are ONNX's `TensorProto.DataType` numbers throughout."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from mo.errors import ModelError

UNKNOWN, FLOAT, UINT8, INT8, UINT16, INT16, INT32, INT64, STRING, BOOL, FLOAT16, DOUBLE, UINT32, UINT64 = range(14)
BFLOAT16: int = TensorProto.BFLOAT16

ALL = frozenset(TensorProto.DataType.values()) - {UNKNOWN}
FLOATS = frozenset({FLOAT16, FLOAT, DOUBLE, BFLOAT16})
SIGNED = frozenset({INT8, INT16, INT32, INT64})
UNSIGNED = frozenset({UINT8, UINT16, UINT32, UINT64})
INTEGERS = SIGNED | UNSIGNED
INDICES = frozenset({INT32, INT64})

# How far apart, relative to their size, two numbers of a type may be and still be the same but for rounding.
ROUNDING = {DOUBLE: 1e-12, FLOAT: 4e-6, FLOAT16: 2e-3, BFLOAT16: 2e-2}

_SIGNIFICAND_BITS = {BFLOAT16: 8, FLOAT16: 11, FLOAT: 24, DOUBLE: 53}
_NAMES = {number: name.lower() for name, number in TensorProto.DataType.items()}
_PACKED_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4e2m1": 4, "float6e2m3": 6, "float6e3m2": 6}


def name(dtype: int) -> str:
    return _NAMES.get(dtype, f"type {dtype}") if dtype else "?"


@cache
def to_numpy(dtype: int) -> np.dtype[Any]:
    if dtype == UNKNOWN or dtype not in _NAMES:
        raise ModelError(f"{dtype} is not an element type")
    return helper.tensor_dtype_to_np_dtype(dtype)


@cache
def of(dtype: Any) -> int:
    """The element type for a numpy type, or the element type itself."""
    if isinstance(dtype, int):
        return dtype
    numpy_type = np.dtype(dtype)
    return STRING if numpy_type.kind in "OUS" else int(helper.np_dtype_to_tensor_dtype(numpy_type))


@cache
def bits(dtype: int) -> int:
    """The bits that one element takes in a file."""
    return _PACKED_BITS.get(name(dtype), 8 * to_numpy(dtype).itemsize)


def is_plain(dtype: int) -> bool:
    """Whether a file holds the same bytes as a numpy array does."""
    return dtype != STRING and bits(dtype) >= 8


@cache
def integer_range(dtype: int) -> tuple[int, int]:
    if dtype == BOOL:
        return 0, 1
    limits = np.iinfo(to_numpy(dtype))
    return int(limits.min), int(limits.max)


def holds(wide: int, narrow: int) -> bool:
    """Whether every value of one type is a value of the other."""
    if not {wide, narrow} <= FLOATS | INTEGERS | {BOOL}:
        return False
    if wide == narrow or narrow == BOOL:
        return True
    if narrow in FLOATS:
        return wide in FLOATS and bits(wide) > bits(narrow)
    low, high = integer_range(narrow)
    if wide in FLOATS:
        return high < 1 << _SIGNIFICAND_BITS[wide]
    return integer_range(wide)[0] <= low and high <= integer_range(wide)[1]
