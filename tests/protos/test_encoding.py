import numpy as np
import onnx
import pytest

import mo
from mo.testing import assert_same, parse, run


def dims(entry):
    return [dim.dim_param or dim.dim_value for dim in entry.type.tensor_type.shape.dim]


def test_outputs_keep_names_and_order_whatever_they_alias():
    text = """(float[2] x) => (float[2] b, float[2] x, float[2] copy, float[2] w, float[2] a, float[2] again) {
        a = Relu(x) b = Relu(x) copy = Identity(x) again = Identity(w) }"""
    result = mo.optimize(source := parse(text, w=np.float32([1, 2])))
    onnx.checker.check_model(result)
    assert [end.name for end in result.graph.output] == ["b", "x", "copy", "w", "a", "again"]
    assert len({node.name for node in result.graph.node} - {""}) == len(result.graph.node)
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


def test_body_carries_a_value_on_without_a_copy():
    text = """(float[2] x, int64 n, bool go) => (float[2] y, float[2] z, float[?,2] rows) {
        y, z, rows = Loop(n, go, x, x) <body = b (int64 i, bool c, float[2] u, float[2] v)
                                            => (bool again, float[2] p, float[2] q, float[2] row) {
            again = Identity(c) p = Identity(v) q = Add(u, v) row = Identity(u) }> }"""
    result = mo.optimize(source := parse(text))
    onnx.checker.check_model(result)
    assert [node.op_type for node in result.graph.node[0].attribute[0].g.node] == ["Add", "Identity", "Identity"]
    feeds = [{"x": np.float32([1, 2]), "n": np.array(n), "go": np.array(True)} for n in (1, 2, 5)]
    assert_same(source, result, feeds=feeds)


def test_a_loop_copies_its_counter_and_its_condition():
    text = """(int64 n) => (int64[?] steps) { steps = Loop(n, "") <body = b (int64 i, bool c) => (bool on, int64 at) {
        on = Identity(c) at = Identity(i) }> }"""
    result = mo.optimize(parse(text))
    body = result.graph.node[0].attribute[0].g
    assert not {entry.name for entry in body.input} & {entry.name for entry in body.output}
    assert run(result, {"n": np.array(3)})[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        (["rows", "total"], ["rows", "total"]),
        (["B", "new + past"], ["B", "new + past"]),
        (["past", "past + 1"], ["B", "past + new"]),
        (["same", "same"], ["same", "past + new"]),
    ],
)
def test_an_output_keeps_the_names_of_its_sizes_where_they_are_true(said, written):
    source = parse("(float[B,past] a, float[B,new] b) => (float[?,?] y) { y = Concat<axis=1>(a, b) }")
    for dim, label in zip(source.graph.output[0].type.tensor_type.shape.dim, said, strict=True):
        dim.dim_param = label
    assert dims(mo.optimize(source).graph.output[0]) == written


def test_the_sizes_of_a_split_are_never_external(tmp_path):
    parts = ", ".join(f"p{at}" for at in range(140))
    text = f"(float[141] x) => ({parts}) {{ {parts} = Split(x, sizes) }}"
    mo.convert_model(parse(text, sizes=[2] + [1] * 139), tmp_path / "m.onnx", external_data=True, verify=False)
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)


def test_a_plugin_in_a_body_is_written_with_its_type():
    text = """(float[2] x, bool c) => (float[2] y) { y = If(c) <
        then_branch = a () => (float[2] p) <float[2] made> { made = com.example.Plugin(x) p = Relu(made) },
        else_branch = b () => (float[2] q) { q = Neg(x) }> }"""
    branches = {each.name: each.g for each in mo.optimize(parse(text)).graph.node[0].attribute}
    [stored] = branches["then_branch"].value_info
    assert (stored.name, stored.type.tensor_type.elem_type) == ("made", onnx.TensorProto.FLOAT)


def test_inner_sizes_are_named_only_by_shape_inference():
    source = parse("(float[N,3] x) => (y) { r = Relu(x) y = Sin(r) }")
    assert dims(mo.optimize(source).graph.value_info[0]) == [0, 3]
    assert dims(mo.infer_shapes(source).graph.value_info[0]) == ["N", 3]


@pytest.mark.parametrize(("room", "in_main"), [(2000, []), (1000, ["w"])])
def test_a_weight_that_one_body_reads_is_stored_there_while_there_is_room(monkeypatch, room, in_main):
    monkeypatch.setattr("mo.protos.encoding._MOST_IN_BODIES", room)
    text = """(float[400] x, bool c) => (float[400] y) { y = If(c) <
        then_branch = a () => (float[400] p) { p = Add(x, w) },
        else_branch = b () => (float[400] q) { q = Neg(x) }> }"""
    result = mo.optimize(source := parse(text, w=np.arange(400, dtype="f")))
    assert [tensor.name for tensor in result.graph.initializer] == in_main
    assert_same(source, result)
