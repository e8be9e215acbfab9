import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator


def in_true_float16(result, **feed):
    """The error in numpy. onnxruntime's CPU kernels compute in float32, which would hide an overflow."""
    with np.errstate(all="ignore"):
        (want,), (got,) = (ReferenceEvaluator(model).run(None, feed) for model in (result.source, result.model))
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def half_kinds(result):
    values = onnx.shape_inference.infer_shapes(result.model).graph.value_info
    halves = {value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT16}
    return sorted(
        node.op_type for node in result.model.graph.node if node.output[0] in halves and node.op_type != "Cast"
    )


def between_layers(nodes):
    return f"(float[N,64] x, int64[N,1] i) => (float[N,64] y) {{ h = MatMul(x, v)  {nodes}  y = MatMul(k, w) }}"


@pytest.fixture
def weights(normal):
    numbers = {"two": 2, "three": 3, "eps": 1e-12, "lowest": -3e38, "step": 0.37}
    return {"v": normal(64, 64), "w": normal(64, 64) / 8} | {name: np.float32(n) for name, n in numbers.items()}


def test_casts_stand_only_at_the_ends(lower, weights, normal):
    result = lower(between_layers("k = Relu(h)"), weights, "fp16")
    assert (half_kinds(result), result.kinds["Cast"]) == (["MatMul", "MatMul", "Relu"], 2)
    assert result.run(x=normal(2, 64), i=np.zeros((2, 1), np.int64))[0].dtype == np.float32


@pytest.mark.parametrize(
    "nodes",
    [
        "p = Pow(h, two)  m = ReduceMean<axes = [1]>(p)  e = Add(m, eps)  s = Sqrt(e)  k = Div(h, s)",
        "p = Mul(h, h)  m = ReduceMean<axes = [1]>(p)  e = Add(m, eps)  s = Sqrt(e)  r = Reciprocal(s)  k = Mul(h, r)",
        "p = Pow(h, three)  q = Sub(p, h)  d = Mul(q, eps)  k = Tanh(d)",
        "f = Cast<to = 1>(i)  a = Mul(f, step)  s = Sin(a)  k = Mul(h, s)",
        "f = Cast<to = 1>(i)  g = Min(f, step)  m = Mul(g, lowest)  a = Add(h, m)  k = Softmax(a)",
    ],
)
def test_what_needs_the_range_stays_and_the_layers_around_it_do_not(lower, weights, normal, nodes):
    result = lower(between_layers(nodes), weights, "fp16")
    assert half_kinds(result).count("MatMul") == 2
    x = normal(3, 64) * np.float32([[100], [100], [0]])
    assert in_true_float16(result, x=x, i=np.array([[100_001], [3001], [2]])) < 0.005


def test_a_value_stays_wide_as_it_leaves_a_branch(lower, weights, normal):
    nodes = """top = ReduceMax<keepdims = 0>(x)  c = Greater(top, two)
        p = If(c) <then_branch = a () => (float[N,64] s) { s = Pow(h, two) },
                   else_branch = b () => (float[N,64] t) { t = Abs(h) }>
        a = Add(p, h)  k = Softmax(a)"""
    result = lower(between_layers(nodes), weights, "fp16")
    assert in_true_float16(result, x=normal(2, 64) * 100, i=np.zeros((2, 1), np.int64)) < 0.005


def test_a_layer_that_reads_a_wide_value_still_stores_half(lower, weights, normal):
    result = lower(between_layers("k = Mul(h, h)"), weights, "fp16")
    assert result.size < 0.53
    assert in_true_float16(result, x=normal(2, 64) * 100, i=np.zeros((2, 1), np.int64)) < 0.005


def test_calibration_finds_what_the_operators_do_not_show(lower, weights, normal):
    text, feed = between_layers("k = Relu(h)"), {"x": normal(2, 64) * 8000, "i": np.zeros((2, 1), np.int64)}
    assert not in_true_float16(lower(text, weights, "fp16"), **feed) < 1
    assert in_true_float16(lower(text, weights, "fp16", calibrate=[feed]), **feed) < 0.005


def test_scales_and_other_types_are_untouched(lower, normal):
    text = """(float[1,8,4,4] x) => (y, top) { c = Conv(x, w)  y = Resize<mode = "linear">(c, , s)  top = ArgMax(c) }"""
    result = lower(text, {"w": normal(16, 8, 3, 3), "s": np.float32([1, 1, 2, 2])}, "fp16")
    assert half_kinds(result) == ["Conv", "Resize"]
    assert [array.dtype for array in result.run(x=normal(1, 8, 4, 4))] == [np.float32, np.int64]


def test_the_interface_changes_on_request(lower, weights, normal):
    result = lower(between_layers("k = Relu(h)"), weights, "fp16", fp16_io=True, verify=True)
    assert not result.kinds["Cast"] and result.loss.outputs[0].error < 0.002
    assert result.run(x=np.float16(normal(2, 64)), i=np.zeros((2, 1), np.int64))[0].dtype == np.float16


def test_a_kept_operator_keeps_its_weights(lower, weights):
    result = lower(between_layers("[middle] k = Relu(h)"), weights, "fp16", keep_precision="middle")
    assert half_kinds(result) == ["MatMul", "MatMul"]
    assert lower(between_layers("k = Relu(h)"), weights, "fp16", keep_precision="MatMul").size > 0.99
