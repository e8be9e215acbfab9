"""The numbers and slots of TensorFlow Lite's schema, and each operator's options as TensorFlow's attributes."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flatbuffers import flexbuffers
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.tflite.tables import FLOAT, INT8, INT32, Table
from mo.ir import dtypes

_BY_NUMBER = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR
    FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION
    LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH
    CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER
    BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
    BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM
    ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE
    EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR
    ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE
    RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND
    COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
    PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE
    HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE
    BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1
    UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR
    RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE
    STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE
    STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL
    STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER
    STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE
    STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA
    STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE
    DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT
    STABLEHLO_CASE
"""
OPERATORS = _BY_NUMBER.split()

_TYPES = {
    0: dtypes.FLOAT,
    1: dtypes.FLOAT16,
    2: dtypes.INT32,
    3: dtypes.UINT8,
    4: dtypes.INT64,
    5: dtypes.STRING,
    6: dtypes.BOOL,
    7: dtypes.INT16,
    8: TensorProto.COMPLEX64,
    9: dtypes.INT8,
    10: dtypes.DOUBLE,
    12: dtypes.UINT64,
    15: dtypes.UINT32,
    16: dtypes.UINT16,
    17: TensorProto.INT4,
    18: dtypes.BFLOAT16,
    20: TensorProto.UINT4,
}

# The options of each operator in the order of their slots, as name:kind=default. The usual kind is int32.
_CONVOLUTION = "padding:padding stride_w stride_h"
_LSTM = "activation:activation cell_clip:float projection_clip:float"
_OPTIONS = {
    "ADD SUB MUL DIV L2_NORMALIZATION": "activation:activation",
    "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D": f"{_CONVOLUTION} kernel_w kernel_h activation:activation",
    "BATCH_MATMUL": "adj_x:flag adj_y:flag",
    "BIDIRECTIONAL_SEQUENCE_LSTM": f"{_LSTM} merge_outputs:flag time_major:flag=1",
    "BUCKETIZE": "boundaries:floats",
    "CONCATENATION": "axis activation:activation",
    "CONV_2D": f"{_CONVOLUTION} activation:activation dilation_w=1 dilation_h=1",
    "CONV_3D CONV_3D_TRANSPOSE": """padding:padding stride_d stride_w stride_h activation:activation
        dilation_d=1 dilation_w=1 dilation_h=1""",
    "CUMSUM": "exclusive:flag reverse:flag",
    "DEPTHWISE_CONV_2D": f"{_CONVOLUTION} multiplier activation:activation dilation_w=1 dilation_h=1",
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": "block_size",
    "FAKE_QUANT": "min:float max:float num_bits narrow_range:flag",
    "FULLY_CONNECTED": "activation:activation weights_format:flag keep_num_dims:flag",
    "GATHER": "axis batch_dims",
    "GELU": "approximate:flag",
    "IF WHILE": "first_subgraph second_subgraph",
    "LEAKY_RELU": "alpha:float",
    "LOCAL_RESPONSE_NORMALIZATION": "depth_radius bias:float alpha:float beta:float",
    "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL": "keep_dims:flag",
    "MIRROR_PAD": "mode:mirror",
    "ONE_HOT": "axis",
    "PACK UNPACK": "num axis",
    "RESHAPE": "shape:ints",
    "RESIZE_BILINEAR": "- - align_corners:flag half_pixel_centers:flag",
    "RESIZE_NEAREST_NEIGHBOR": "align_corners:flag half_pixel_centers:flag",
    "REVERSE_SEQUENCE": "seq_dim batch_dim",
    "SOFTMAX": "beta:float",
    "SPLIT SPLIT_V": "num_split",
    "SQUEEZE": "squeeze_dims:ints",
    "STABLEHLO_COMPOSITE": "- first_subgraph",
    "STRIDED_SLICE": "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset:flag",
    "TRANSPOSE_CONV": f"{_CONVOLUTION} activation:activation",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": f"{_LSTM} time_major:flag - diagonal:flag",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "time_major:flag activation:activation",
}
_FIELDS = {name: fields.split() for names, fields in _OPTIONS.items() for name in names.split()}
_CHOICES = {
    "padding": ("SAME", "VALID"),
    "activation": ("", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"),
    "mirror": ("REFLECT", "SYMMETRIC"),
}
# The attribute that TensorFlow has for an output's type, and that output.
RESULT_TYPES = {
    "ARG_MAX": ("output_type", 0),
    "ARG_MIN": ("output_type", 0),
    "CAST": ("DstT", 0),
    "MULTINOMIAL": ("output_dtype", 0),
    "SHAPE": ("out_type", 0),
    "TOPK_V2": ("index_type", 1),
    "UNIQUE": ("out_idx", 1),
}
CUSTOM_OPERATORS = ("Convolution2DTransposeBias", "TFLite_Detection_PostProcess")


def element_type(number: int) -> int:
    """Unknown for a resource, a variant, and the types that are newer than this table."""
    return _TYPES.get(number, dtypes.UNKNOWN)


def operator_name(code: Table) -> str:
    number = max(code.number(0, INT8), code.number(3))
    name = OPERATORS[number] if 0 <= number < len(OPERATORS) else f"operator number {number}"
    return code.text(1) if name == "CUSTOM" else name


def _option(options: Table, slot: int, kind: str, default: int) -> Any:
    if kind in ("ints", "floats"):
        return options.array(slot, "<i4" if kind == "ints" else "<f4").tolist()
    number = options.number(slot, {"": INT32, "float": FLOAT}.get(kind, INT8), default)
    if kind in _CHOICES and not 0 <= number < len(_CHOICES[kind]):
        raise ModelError(f"{number} is no kind of {kind}")
    return _CHOICES[kind][number] if kind in _CHOICES else number


def builtin_attributes(name: str, options: Table) -> dict[str, Any]:
    found: dict[str, Any] = {"pad_to_max_output_size": True} if name.startswith("NON_MAX_SUPPRESSION") else {}
    for slot, field in enumerate(_FIELDS.get(name, ())):
        spelled, _, default = field.partition("=")
        key, _, kind = spelled.partition(":")
        if key != "-":
            found[key] = _option(options, slot, kind, int(default or 0))
    for attribute, prefix in (("strides", "stride"), ("dilations", "dilation"), ("ksize", "kernel")):
        if sizes := [found.pop(f"{prefix}_{axis}") for axis in "dhw" if f"{prefix}_{axis}" in found]:
            found[attribute] = [1, *sizes, 1]
    return found


@contextmanager
def _reading_flexbuffer() -> Iterator[None]:
    """Its library checks nothing, and so may raise anything."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, RecursionError, TypeError, ValueError, struct.error) as error:
        raise ModelError("its options are damaged") from error


def flex_node(data: bytes) -> bytes:
    """The serialized node of a Flex operator."""
    with _reading_flexbuffer():
        return bytes(flexbuffers.GetRoot(data).AsVector[1].AsStringBytes)


def custom_attributes(name: str, data: bytes) -> dict[str, Any]:
    if name == "Convolution2DTransposeBias" and len(data) >= 12:
        padding, across, down = struct.unpack_from("<3i", data)
        return {"padding": {1: "SAME", 2: "VALID"}.get(padding), "strides": [1, down, across, 1]}
    if name != "TFLite_Detection_PostProcess":
        return {}
    with _reading_flexbuffer():
        return dict(flexbuffers.GetRoot(data).AsMap.Value)
