"""A pytest plugin that skips what Python 3.10's onnxruntime 1.23 and onnx 1.23 cannot judge.

Tests take their expected values from onnxruntime 1.32. With that version or a later one, nothing is skipped here.
"""

import os
import re

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read as the library loads

import onnxruntime

IS_OLD = tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 32)

# A test that meets one of these errors is skipped.
_LACKS = re.compile(
    r"Unsupported model IR version|Unsupported opset-version"
    r"|Could not find an implementation for (DeformConv|QuantizeLinear\(23\)|LpNormalization\(22\))"
)

# By fault, a part of the ID of each test that it spoils.
_FAULTS = {
    "crashes on an empty input": [
        "i = TopK<axis=1, k=2>",
        "y = TopK(x, [3])",
        "test_matches_the_framework[suppression_of_nothing-",
        "test_contrib.py::test_shapes[y-FusedMatMul<transA=1",
        "test_contrib.py::test_shapes[y, keys, values-MultiHeadAttention",
        "test_contrib.py::test_caches_grow",
    ],
    "gives an empty input's result the wrong shape": [
        "test_inference[13 y = ArgMin<axis=-1>",
        "test_matmul_shapes[N,1,M,K-2,K,3]",
        "test_a_product_is_smaller_close_and_fused[int8",
    ],
    "takes the least of no booleans for false": ["test_matches_the_framework[reductions_more-"],
    "ignores noop_with_empty_axes": ["ReduceSumSquare<noop_with_empty_axes=1>"],
    "leaves the padding unset where Pad crops all of the input": [
        "test_pads.py::test_empty_pad",
        "test_random_graphs_convert_rightly",
    ],
    "counts the wrong padding in AveragePool": [
        "/avg_pool_inclusive]",
        "test_avoiding[LRN",
        "count_include_pad=1, {}>(x)-strides=[2,3], pads=[1,0,2,1]]",
        'count_include_pad=1, {}>(x)-strides=[2,2], auto_pad="SAME_UPPER"]',
    ],
    "makes NaN of an infinity in PRelu": [
        "test_activation[feeds1-c = Less(zero, x) m = Mul(w, x)",
        "test_activation[feeds1-p = Max(zero, x) n = Min(x, zero) m = Mul(n, w)",
        "test_activation[feeds1-p = Relu(x) n = Neg(x) r = Relu(n) m = Mul(w, r)",
        "test_activations_are_lowered_without_where[PRelu",
    ],
    "makes NaN of a row that Attention masks whole": [
        *(f"test_{name}[Attention(q, k, v, m)]" for name in ("avoiding", "down_and_up_again", "folding")),
        "test_self_attention_is_one_node[masking1-]",
        "test_self_attention_is_one_node[m = Where(keep, s, never) w = Softmax(m) n = IsNaN(w)",
    ],
    "reads beyond an axis that is too short to reflect": ['test_conversion[13 y = Pad<mode="reflect">'],
    "refuses a valid node": [
        "[LayerNormalization<axis=2>(x, a, b)]",
        "test_dft_shapes[20-DFT<onesided=1, inverse=1>",
        "test_rotary.py::test_part_of_each_head",
    ],
    "confuses a function's overloads": ["test_overloads_stay_apart"],
    "fails in its own optimizer": ["test_updates_that_meet_are_all_added[0]"],
    "makes a Gemm before it looks for MatMulNBits": ["test_fixed_sizes_do_not_turn_it_into_a_float_gemm[int4"],
    "comes with an onnx that has fewer operators": [
        "test_operator_table.py::test_the_page_is_current",
        "test_the_standard_alone_decides_where_onnxruntime_has_no_kernel",
    ],
}


def runnable(opset):
    """This opset, or the newest before it that the installed onnxruntime loads."""
    return min(opset, 23) if IS_OLD else opset


def pytest_runtest_setup(item):
    for fault, tests in _FAULTS.items():
        if IS_OLD and any(part in item.nodeid for part in tests):
            pytest.skip(f"onnxruntime {onnxruntime.__version__} {fault}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Exception as error:  # onnxruntime's errors share no narrower base
        if IS_OLD and (lack := _LACKS.search(str(error))):
            pytest.skip(f"needs onnxruntime 1.32 and onnx 1.24: {lack[0]}")
        raise
