import numpy as np
import pytest
from onnx import TensorProto

import mo
from mo.testing import parse

TEXT = "(float[N,40] x) => (y, z) { y = MatMul(x, w)  z = Max(x, floor) }"


def stored(result):
    return {tensor.name: tensor.data_type for tensor in result.model.graph.initializer}


def test_weights_are_halved_and_computed_as_before(convert, normal):
    w, floor, x = normal(40, 40), np.float32([-np.inf, *normal(39)]), normal(2, 40)
    result = convert(TEXT, {"w": w, "floor": floor}, compress_to_fp16=True)
    assert stored(result) == {"w": TensorProto.FLOAT16, "floor": TensorProto.FLOAT16}
    result.gives([x @ np.float16(w), np.maximum(x, np.float16(floor))], x=x)


@pytest.mark.parametrize(("factor", "why"), [(1e6, "overflow"), (1e-7, "underflow")])
def test_what_float16_cannot_hold_is_left_and_reported(convert, normal, factor, why):
    result = convert(TEXT, {"w": normal(40, 40), "floor": normal(40) * factor}, compress_to_fp16=True)
    assert stored(result) == {"w": TensorProto.FLOAT16, "floor": TensorProto.FLOAT}
    assert f"{why}: 'floor'" in result.warnings


def test_quantization_scales_keep_their_precision(convert, normal):
    result = convert(
        "(float[N,40] x) => (y) { y = QuantizeLinear(x, s) }", {"s": abs(normal(40))}, compress_to_fp16=True
    )
    assert stored(result) == {"s": TensorProto.FLOAT}


def test_a_weight_that_a_body_reads(convert, normal):
    text = """(float[40] x, bool c) => (float[40] y) {
        y = If(c) <then_branch = a () => (float[40] p) { p = MatMul(x, w) },
                   else_branch = b () => (float[40] q) { q = Abs(x) }> }"""
    assert stored(convert(text, {"w": normal(40, 40)}, compress_to_fp16=True)) == {"w": TensorProto.FLOAT16}


def test_it_needs_cast(convert, normal):
    with pytest.raises(mo.UsageError, match="conflicts with --avoid Cast"):
        convert(TEXT, {"w": normal(40, 40), "floor": normal(40)}, compress_to_fp16=True, avoid="Cast")


def test_a_source_with_half_weights_gets_back_those_that_are_exact(normal):
    graph = mo.load(parse(TEXT, w=np.float32(np.float16(normal(40, 40))), floor=normal(40)))
    graph.model.half_weights = True
    assert {weight.name: weight.dtype for weight in mo.optimize(graph).constants()} == {
        "w": TensorProto.FLOAT16,
        "floor": TensorProto.FLOAT,
    }
