"""Constants, whose large ones stay in the .bin file."""

import math
from itertools import pairwise

import numpy as np
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.openvino.reading.elements import element_type
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import SMALL, Array, ArrayTensor, Tensor, Value, dtypes
from mo.ir.tensor import Deferred, FileTensor, Source, settled
from mo.protos.decoding import checked_shape

# The quantiles of a normal distribution for which the 16 codes of nf4 stand.
_NORMAL_FLOATS = np.array(
    [
        *(-1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0),
        *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
    ],
    np.float32,
)
# The types that ONNX lacks, which become uint8: the bit at which each element of a byte starts.
_NARROW = {"u1": range(7, -1, -1), "u2": range(0, 8, 2)}
# From which opset ONNX has these.
_OPSETS: dict[int, int] = {
    **dict.fromkeys((TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2), 19),
    **dict.fromkeys((TensorProto.INT4, TensorProto.UINT4), 21),
    TensorProto.FLOAT4E2M1: 23,
}


@LAYERS.of("Const")
def constant(build: Scope, *, element_type: str, shape: list[int], offset: int, size: int) -> Value:
    source = build.weights.source
    if min(offset, size) < 0 or offset + size > source.size:
        raise ModelError(f"the weights file {source.path} is cut short, or belongs to another model")
    tensor = _tensor(source, offset, size, element_type, checked_shape(shape, build.layer.name))
    build.graph.model.half_weights |= tensor.dtype == dtypes.FLOAT16
    if tensor.dtype in _OPSETS and tensor.size > SMALL:
        build.prefer_opset(_OPSETS[tensor.dtype])
    elif tensor.dtype in _OPSETS:  # not worth a later opset
        tensor = ArrayTensor(
            tensor.array().astype({"i4": np.int8, "u4": np.uint8, "nf4": np.uint8}.get(element_type, np.float32))
        )
    value = build.graph.constant(settled(tensor), name=build.layer.name or None)
    if element_type == "nf4":
        return build.Gather(_NORMAL_FLOATS, build.cast(value, dtypes.INT32))
    return build.cast(value, build.stored_type(value.dtype))


def _tensor(source: Source, offset: int, size: int, spelling: str, shape: tuple[int, ...]) -> Tensor:
    count = math.prod(shape)
    if spelling == "string":
        return ArrayTensor(_strings(source.read(offset, size).tobytes(), count), dtypes.STRING).reshaped(shape)
    if shifts := _NARROW.get(spelling):
        stored = FileTensor(source, offset, dtypes.UINT8, (-(-count // len(shifts)),))
    else:
        stored = FileTensor(source, offset, element_type("u4" if spelling == "nf4" else spelling), shape)
    if stored.nbytes > size:
        raise ModelError(f"{size} bytes do not hold its shape {list(shape)}")
    if not shifts:
        return stored

    def unpacked() -> Array:
        codes = stored.array()[:, None] >> np.array(shifts, np.uint8) & (1 << abs(shifts.step)) - 1
        return codes.ravel()[:count].reshape(shape)

    return Deferred(dtypes.UINT8, shape, unpacked, [stored])


def _strings(data: bytes, count: int) -> list[str]:
    """Their count, the offsets of their edges, and then their bytes."""
    if count > len(data):
        raise ModelError(f"{len(data)} bytes do not hold {count} strings")
    edges = (np.frombuffer(data, "<i4", count + 1, 4).astype(int) + 4 * (count + 2)).tolist() if count else []
    return [data[start:stop].decode("utf-8", "surrogateescape") for start, stop in pairwise(edges)]
