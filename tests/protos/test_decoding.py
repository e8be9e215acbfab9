"""What a file may hold survives a conversion, and what is malformed is refused by name."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import mo
from mo.testing import assert_same, parse, run

NUMERIC = [number for name, number in TensorProto.DataType.items() if name not in ("UNDEFINED", "STRING")]


@pytest.fixture
def converted(tmp_path):
    def convert(model, **options):
        onnx.save(model, tmp_path / "in.onnx")
        mo.convert_model(tmp_path / "in.onnx", tmp_path / "out/m.onnx", verify=False, **options)
        onnx.checker.check_model(tmp_path / "out/m.onnx")
        return onnx.load(tmp_path / "out/m.onnx")

    return convert


@pytest.mark.parametrize("dtype", NUMERIC, ids=TensorProto.DataType.Name)
@pytest.mark.parametrize(("size", "raw", "external"), [(5, False, False), (20001, False, False), (20001, True, True)])
def test_every_element_type(converted, dtype, size, raw, external):
    values = (np.arange(size) % 3 % 2 + (dtype == TensorProto.FLOAT8E8M0)).astype(
        helper.tensor_dtype_to_np_dtype(dtype)
    )
    model = parse("(float[1] x) => (float[1] y) { y = acme.Mix(x, w) }")
    model.ir_version = onnx.IR_VERSION
    model.graph.initializer.append(
        numpy_helper.from_array(values, "w") if raw else helper.make_tensor("w", dtype, [size], values)
    )
    (tensor,) = converted(model, external_data=external).graph.initializer
    assert (tensor.data_type, numpy_helper.to_array(tensor).tobytes()) == (dtype, values.tobytes())


def test_strings_keep_their_bytes(converted):
    model = parse('(float[1] x) => (float[1] y) { [mix] y = acme.Mix<mode = "?">(x, w) }')
    model.graph.node[0].attribute[0].s = b"\xff\0"
    words = [b"", "é模".encode(), b"\xff\0", b"a\0"] * 400
    model.graph.initializer.add(name="w", data_type=TensorProto.STRING, dims=[2, 800], string_data=words)
    result = converted(model, external_data=True).graph
    assert (result.initializer, result.node) == (model.graph.initializer, model.graph.node)


def test_sequences_optionals_and_maps(converted):
    model = parse("""(seq(float[N]) list, optional(float[2]) maybe, map(int64, float) table)
        => (seq(float[N]) longer, optional(float[2]) same, map(int64, float) mapped) {
        item = OptionalGetElement(maybe)  longer = SequenceInsert(list, item)
        same = Identity(maybe)  mapped = acme.Mix(table) }""")
    result = converted(model).graph
    assert (result.input, result.output[1:]) == (model.graph.input, model.graph.output[1:])
    assert result.output[0].type.sequence_type.elem_type.tensor_type.elem_type == TensorProto.FLOAT


def with_sparse(indices, shape=(100, 100)):
    model = parse("(float[100,100] x) => (float[100,100] y) { y = Add(x, w) }")
    parts = numpy_helper.from_array(np.float32([3, 4]), "w"), numpy_helper.from_array(np.asarray(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, shape))
    return model


@pytest.mark.parametrize("indices", [[1, 205], [[0, 1], [2, 5]]])
def test_a_sparse_initializer_stays_sparse(converted, indices):
    result = converted(model := with_sparse(indices))
    assert result.graph.sparse_initializer == model.graph.sparse_initializer
    assert_same(model, result)


def test_every_attribute_type_of_an_unknown_operator(converted):
    model = parse("(float[1] x) => (float[1] y) { [mix] y = acme.Mix<i=1, f=0.5, ints=[1,2], floats=[1.0]>(x) }")
    tensor, kind = numpy_helper.from_array(np.int8([1, 2])), model.graph.input[0].type
    held = {"t": tensor, "ts": [tensor] * 2, "tp": kind, "tps": [kind], "ss": ["a"]}
    held["sparse"] = with_sparse([1, 2]).graph.sparse_initializer[0]
    model.graph.node[0].attribute.extend(helper.make_attribute(*pair) for pair in held.items())
    model.graph.node[0].attribute.add(name="none", type=onnx.AttributeProto.FLOATS)
    assert converted(model).graph.node == model.graph.node


def test_metadata_and_doc_strings(converted):
    model = parse("(float[N,3] x) => (float[N,3] y) { [first] y = Mul(x, w) }", w=np.float32([1, 2, 3]))
    model.MergeFrom(
        onnx.ModelProto(producer_name="p", producer_version="1", domain="d", model_version=3, ir_version=10)
    )
    graph = model.graph
    for at, part in enumerate([model, graph, graph.node[0], graph.input[0], graph.output[0]]):
        part.doc_string = f"doc {at}"
        part.metadata_props.add(key="key", value=f"value {at}")
    graph.input[0].type.denotation = "IMAGE"
    graph.node[0].ClearField("domain")
    assert converted(model) == model


def test_external_data_in_attributes_bodies_and_functions(tmp_path):
    model = parse("""(float[2] x, bool c) => (float[2] y) {
        a = Constant<value = float[2] {1, 2}>()  t = Add(x, a)  u = local.scale(t)
        y = If(c) <then_branch = a () => (float[2] p) <float[2] b = {3, 4}> { p = Add(u, b) },
                   else_branch = b () => (float[2] q) { q = Neg(u) }> }
        <domain: "local", opset_import: ["": 17]>
        scale (v) => (w) { k = Constant<value = float[2] {5, 6}>()  w = Mul(v, k) }""")
    nodes = model.graph.node
    tensors = [
        nodes[0].attribute[0].t,
        nodes[3].attribute[0].g.initializer[0],
        model.functions[0].node[0].attribute[0].t,
    ]
    for at, tensor in enumerate(tensors):
        (tmp_path / f"{at}.bin").write_bytes(np.float32(tensor.float_data).tobytes())
        tensor.ClearField("float_data")
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=f"{at}.bin")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    for result in (mo.optimize(tmp_path / "m.onnx"), mo.infer_shapes(tmp_path / "m.onnx")):
        assert run(result, {"x": np.float32([1, 1]), "c": np.array(True)})[0].tolist() == [13, 22]
    with pytest.raises(mo.ModelError, match="pass the model's path"):
        mo.optimize(model)


def test_unsorted_nodes(converted):
    nodes = ["a = Relu(x)", "b = Exp(a)", "y = Add(a, b)"]
    straight, backward = (parse(f"(float[N] x) => (float[N] y) {{ {' '.join(nodes[::step])} }}") for step in (1, -1))
    assert_same(straight, converted(backward))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, y) y = Relu(a)", "cycle"),
        ("y = Add(x, ghost)", "'ghost', which nothing defines"),
        ("z = Relu(x)", "'y' is a graph output, but nothing defines it"),
        ("y = Relu(x) y = Tanh(x)", "'y' is defined twice"),
        ("y = Add(x)", "cannot have 1 inputs"),
        ("y = LayerNormalization(x)", "cannot have 1 inputs"),
        ("y = Softmax<axis = 0.5>(x)", "wrong type for its attribute 'axis'"),
        ("y = Squeeze<axes = [0]>(x)", "attribute 'axes', which its opset does not know"),
        ("y = Unbind()", "lacks its input 0"),
        ("y = Concat(x, x)", "lacks the attribute 'axis'"),
    ],
)
def test_a_malformed_graph(body, cause):
    with pytest.raises(mo.ModelError, match=cause):
        mo.load(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> g (float[2] x) => (y) {{ {body} }}'))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, "does not fit its shape"),
        ({"dims": [1 << 39], "float_data": [1]}, "does not fit its shape"),
        ({"dims": [-1]}, "negative shape"),
        ({"dims": [0, 1 << 62, 4]}, r"the limit is 2\^40"),
        ({"dims": [1] * 33, "float_data": [1]}, "the limit is 32"),
        ({"data_type": 99}, "unknown element type 99"),
    ],
)
def test_a_malformed_tensor(fields, cause):
    model = parse("(float[1] x) => (float[1] y) { y = Add(x, w) }")
    model.graph.initializer.add(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    with pytest.raises(mo.ModelError, match=f"'w'.*{cause}"):
        mo.load(model)


@pytest.mark.parametrize("indices", [[1], [1, 10000], [-1, 2], [[0, 1], [0, 100]], [0.0, 1.0]])
def test_malformed_sparse_indices(indices):
    with pytest.raises(mo.ModelError, match="sparse tensor 'w'"):
        mo.load(with_sparse(indices))


def test_a_domain_that_is_not_imported_has_its_newest_version(converted):
    source = parse("(float[2] x) => (float[2] y) { g = com.microsoft.Gelu(x) y = ai.onnx.ml.Binarizer(g) }")
    del source.opset_import[1:]
    assert_same(source, converted(source))


def test_an_old_opset_that_no_node_uses_does_not_matter(converted):
    source = parse("(float[2] x) => (float[2] y) { y = ai.onnx.ml.Binarizer(x) }", opset=1)
    assert_same(source, result := converted(source))
    assert result.opset_import[0].version == 1


def test_a_type_that_later_opsets_dropped(converted):
    source = parse("(int32[2,3] x) => (y) { y = ReduceLogSumExp<axes=[1]>(x) }", opset=13)
    assert_same(source, mo.optimize(source))


def test_a_function_may_have_dots_in_its_name(converted):
    source = parse("(float[2] x) => (float[2] y) { y = local.Block(x) }")
    source.graph.node[0].op_type = name = "torch.nn.Block"
    body = [helper.make_node("Neg", ["a"], ["b"])]
    source.functions.append(helper.make_function("local", name, ["a"], ["b"], body, source.opset_import[:1]))
    assert_same(source, result := converted(source))
    assert [node.op_type for node in result.graph.node] == ["Neg"]


@pytest.mark.parametrize("placeholder", ["unk", "?", "Dynamic"])
def test_a_placeholder_does_not_make_sizes_equal(converted, placeholder):
    source = parse("(float[n] a, float[n] b) => (int64 y) { p = Size(a) q = Size(b) y = Sub(p, q) }")
    for entry in source.graph.input:
        entry.type.tensor_type.shape.dim[0].dim_param = placeholder
    assert run(converted(source), {"a": np.zeros(5, "f"), "b": np.zeros(2, "f")})[0] == 3


@pytest.mark.parametrize("other", ["Add(x, w)", "Neg(x)"])
def test_an_initializer_in_a_branch_with_the_name_of_an_outer_one(converted, other):
    source = parse(f"""(float[2] x, bool c) => (float[2] y, float[2] z) <float w = {{3}}> {{ z = Sub(x, w) y = If(c) <
        then_branch = a () => (float[2] p) <float w = {{7}}> {{ p = Mul(x, w) }},
        else_branch = b () => (float[2] q) {{ q = {other} }}> }}""")
    feed = {"x": np.float32([1, 2]), "c": np.array(True)}
    np.testing.assert_equal(run(converted(source), feed), run(source, feed))
