import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import mo
from mo.ops.fallback.evaluation import MOST_ELEMENTS
from mo.ops.fallback.functions import DEEPEST_CALL
from mo.testing import assert_infers, assert_rewrites, parse, run

HEADER = '<domain: "local", opset_import: ["": {}, "local": 1]{}>'


def with_functions(text, *functions, opset=17):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g {text}')
    for function in functions:
        header = "" if function.startswith("<") else HEADER.format(opset, "")
        model.functions.append(onnx.parser.parse_function(f"{header} {function}"))
    return model


def kinds(model):
    return [node.op_type for node in model.graph.node]


def test_a_function_is_inferred_for_each_call():
    model = with_functions(
        "(float[N,2] x, float[3,M] z) => (float[] a, float[] b) { a = local.Twice<at=0>(x) b = local.Twice(z) }",
        "Twice <at: int = 1> (t) => (u) { u = Concat<axis: int = @at>(t, t) }",
    )
    assert_infers(model)
    assert_rewrites(model, to="Concat Concat")


def test_a_contradiction_in_a_function_is_an_error():
    model = with_functions(
        "(float[2,3] x) => (float[] y) { y = local.Square(x) }", "Square (t) => (u) { u = MatMul(t, t) }"
    )
    with pytest.raises(mo.Error, match=r"Square.*MatMul.*inner sizes"):
        mo.infer_shapes(model)


def test_overloads_stay_apart():
    model = with_functions(
        "(float[N] x) => (float[] a, float[] b) { a = local.F:one(x) b = local.F:two(x) }",
        HEADER.format(17, ', overload: "one"') + "F (t) => (u) { u = Sin(t) }",
        HEADER.format(17, ', overload: "two"') + "F (t) => (u) { u = Cos(t) }",
    )
    assert_rewrites(model, to="Sin Cos")


def test_an_inlined_body_is_converted_to_the_target_opset():
    text = "(float[N,2,3] x) => (float[] y) { y = local.F(x) }"
    model = with_functions(text, "F (t) => (u) { u = ReduceSum<axes=[1]>(t) }", opset=11)
    assert_rewrites(model, to="ReduceSum", target=18)


@pytest.mark.parametrize(("kind", "count"), [("RandomNormalLike", 2), ("Sin", 1)])
def test_a_call_is_random_if_its_body_is(kind, count):
    text = "(float[N] x) => (float[] a, float[] b) { a = local.F(x) b = local.F(x) }"
    model = with_functions(text, f"F (t) => (u) {{ u = {kind}(t) }}")
    assert kinds(mo.optimize(model, skip="inline_function")).count("F") == count


@pytest.mark.parametrize(
    ("depth", "step", "last", "complaint"),
    [
        (2, "u = local.F{0}(t)", "u = local.F0(t)", "calls itself"),
        (DEEPEST_CALL + 1, "u = local.F{0}(t)", "u = Neg(t)", "nested more than"),
        (30, "v = local.F{0}(t) u = local.F{0}(v)", "u = Neg(t)", "expands to more than"),
    ],
)
def test_endless_functions_are_refused(depth, step, last, complaint):
    bodies = [*(step.format(at + 1) for at in range(depth)), last]
    functions = [f"F{at} (t) => (u) {{ {body} }}" for at, body in enumerate(bodies)]
    with pytest.raises(mo.Error, match=complaint):
        mo.load(with_functions("(float[N] x) => (float[] y) { y = local.F0(x) }", *functions))


def test_onnx_inference_carries_expressions():
    text = """(float[N,3] x, int64[3] lengths) => (y) {
        long = Concat<axis=0>(x, x)
        y = ReverseSequence(long, lengths) }"""
    assert_infers(text)


def test_onnx_inference_reports_contradictions():
    with pytest.raises(mo.Error, match=r"ReverseSequence.*rank"):
        mo.load(parse("(float[3] x, int64[3] lengths) => (float[] y) { y = ReverseSequence(x, lengths) }"))


def test_an_unknown_operator_passes_through_with_its_body():
    text = """(float[N] x) => (float[] y, float[] z) {
        y = custom.Repeat(x) <body = b (float[1] t) => (float[] u) { s = Shape(t) u = Expand(x, s) }>
        z = custom.Repeat(w) }"""
    result = mo.optimize(parse(text, w=np.float32([1])))
    assert kinds(result) == ["Repeat", "Repeat"]
    assert [node.op_type for node in result.graph.node[0].attribute[0].g.node] == ["Shape", "Expand"]


def test_the_standard_body_lowers_an_operator():
    text = "(float[N,3] x, int64[N] labels) => (y) { y = SoftmaxCrossEntropyLoss(x, labels) }"
    source, feed = parse(text), {"x": np.float32([[1, 2, 4], [0, 3, 1]]), "labels": np.array([2, 0])}
    result = mo.optimize(source, opset=11)
    np.testing.assert_allclose(run(result, feed), run(source, feed), 1e-5)


def test_what_both_evaluators_agree_on_folds():
    text = "() => (y) { y = ReverseSequence(w, lengths) }"
    assert_rewrites(text, to="", w=np.arange(6.0).reshape(3, 2), lengths=[2, 3])
    assert_rewrites("() => (y) { y = StringConcat(w, w) }", to="", opset=20, w=np.array(["é", ""], object))


def test_the_meaning_at_an_old_opset_is_kept():
    image, boxes = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4), np.float32([[0, 0, 2, 3]])
    assert_rewrites("() => (y) { y = RoiAlign(x, boxes, at) }", to="", opset=13, x=image, boxes=boxes, at=[0])


def test_what_they_disagree_on_stays():
    text = '() => (y) { y = Resize<mode="linear">(w, , s) }'
    source = parse(text, 19, w=np.arange(8, dtype=np.float32).reshape(1, 8), s=np.float32([1, 1.1]))
    assert not np.allclose(run(source, {})[0], ReferenceEvaluator(source).run(None, {})[0])
    assert kinds(mo.fold_constants(source)) == ["Resize"]


def test_the_standard_alone_decides_where_onnxruntime_has_no_kernel():
    result = mo.fold_constants(parse("() => (y) { y = GlobalLpPool(w) }", w=np.float64([[[3, 4]]])))
    assert onnx.numpy_helper.to_array(result.graph.initializer[0]).item() == pytest.approx(5)


def test_a_costly_evaluation_is_declined():
    text = "() => (y) { y = ReverseSequence(w, lengths) }"
    assert_rewrites(text, to="ReverseSequence", w=np.ones((MOST_ELEMENTS, 2), np.float32), lengths=[2, 3])


def test_everyday_constants_need_neither_evaluator(tmp_path):
    text = """() => (y) {
        c = Conv(x, x) p = MaxPool<kernel_shape=[1]>(c) g = GlobalAveragePool(p)
        q = QuantizeLinear(g, s) y = Cast<to=10>(q) }"""
    onnx.save(parse(text, x=np.ones((1, 1, 2), np.float32), s=np.float32(1)), path := tmp_path / "model.onnx")
    script = """import sys, mo
assert not mo.fold_constants(sys.argv[1]).graph.node
assert not {"onnxruntime", "onnx.reference"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_an_input_of_unknown_type_leaves_the_output_unknown():
    text = "(int64[N] x) => (float[] y) { t = custom.Make(x) s = SequenceErase(t) y = ReverseSequence(s, x) }"
    assert mo.load(parse(text)).outputs[0].info.shape is None


def test_empty_data_is_never_given_to_onnxruntime():
    empty = np.ones((0, 2), np.float32)
    assert kinds(mo.fold_constants(parse("() => (y) { y = ReverseSequence(w, n) }", w=empty, n=[0, 0]))) == []
    assert kinds(mo.fold_constants(parse("() => (y) { y = GlobalLpPool(w) }", w=empty.T[None]))) == ["GlobalLpPool"]
