"""Element types for `Op.kernel_types`."""

from onnx import TensorProto

from mo.ir import dtypes

SHORT_INTEGERS = (dtypes.INT16, dtypes.UINT16)
LONG_UNSIGNED = (dtypes.UINT32, dtypes.UINT64)


def all_types_but(*lacking: int) -> frozenset[int]:
    """bfloat16 need not be listed: a model that computes in it is not meant for onnxruntime's CPU kernels."""
    return frozenset(TensorProto.DataType.values()) - set(lacking)
