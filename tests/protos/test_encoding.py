import numpy as np
import onnx
import pytest

import mo
from mo.testing import assert_same, parse


def dims(entry):
    return [dim.dim_param or dim.dim_value for dim in entry.type.tensor_type.shape.dim]


def test_outputs_keep_names_and_order_whatever_they_alias():
    text = """(float[2] x) => (float[2] b, float[2] x, float[2] copy, float[2] w, float[2] a, float[2] again) {
        a = Relu(x) b = Relu(x) copy = Identity(x) again = Identity(w) }"""
    result = mo.optimize(source := parse(text, w=np.float32([1, 2])))
    onnx.checker.check_model(result)
    assert [end.name for end in result.graph.output] == ["b", "x", "copy", "w", "a", "again"]
    assert_same(source, result)


def test_output_keeps_its_denotations_and_its_name_for_a_formula():
    source = parse("(float[N,3] x) => (float[twice,3] y) { y = Concat<axis=0>(x, x) }")
    end = source.graph.output[0].type
    end.denotation, end.tensor_type.shape.dim[0].denotation = "IMAGE", "DATA_BATCH"
    assert mo.optimize(source).graph.output[0].type == end
    assert dims(mo.infer_shapes(source).graph.output[0]) == ["2 * N", 3]


def test_stale_output_shape_is_corrected():
    source = parse("(float[N,3] x) => (float[N,3] y) { y = Concat<axis=0>(x, x) }")
    assert dims(mo.optimize(source).graph.output[0]) == ["2 * N", 3]


def test_scalar_input_becomes_a_list_attribute():
    source = parse("(float[2] x) => (float[1,2] y) { y = Unsqueeze(x, axis) }", axis=np.int64(0))
    onnx.checker.check_model(mo.optimize(source, opset=11))


def test_lowering_that_the_target_lacks_too_is_refused():
    source = parse("(uint64[2] x) => (uint64[2] y) { y = Clip(x, low) }", low=np.uint64(1))
    with pytest.raises(mo.ModelError, match="opset 11"):
        mo.optimize(source, opset=11)


@pytest.mark.parametrize("size", [2, 2000])
def test_initializer_keeps_its_doc_string_and_metadata(size):
    source = parse("(float[1] x) => (float[?] y) { y = Max(x, w) }", w=np.arange(size, dtype="f"))
    weight = source.graph.initializer[0]
    weight.doc_string = "thresholds"
    weight.metadata_props.add(key="origin", value="calibration")
    assert mo.optimize(source).graph.initializer[0] == weight


def test_twin_sequences_stay_apart_where_identity_cannot_copy_them():
    text = (
        "(float[2] x) => (seq(float[2]) a, seq(float[2]) b) { a = SequenceConstruct(x, x) b = SequenceConstruct(x, x) }"
    )
    assert_same(source := parse(text, opset=13), mo.optimize(source))


def test_body_passes_its_input_on_without_a_copy():
    text = """(float[2] x, int64 n, bool go) => (float[2] y, float[2] z, float[?,2] rows) {
        y, z, rows = Loop(n, go, x, x) <body = b (int64 i, bool c, float[2] u, float[2] v)
                                            => (bool again, float[2] p, float[2] q, float[2] row) {
            again = Identity(c) p = Identity(v) q = Add(u, v) row = Identity(u) }> }"""
    result = mo.optimize(source := parse(text))
    onnx.checker.check_model(result)
    assert [node.op_type for node in result.graph.node[0].attribute[0].g.node] == ["Add"]
    feeds = [{"x": np.float32([1, 2]), "n": np.array(n), "go": np.array(True)} for n in (1, 2, 5)]
    assert_same(source, result, feeds=feeds)
