"""Converting between opsets: each result is right or refused, and every fused operator can be lowered."""

import numpy as np
import onnx
import pytest

import mo
from mo.formats.loading import read_model
from mo.options import Options
from mo.pipeline.steps import new_job, run_steps
from mo.protos.encoding import to_proto
from mo.testing import assert_infers, assert_same, parse, run
from tests.old_runtime import runnable

IMAGE = "float[N,4,2,6] x"
VECTORS = "float[4] a, float[4] b"
QKV = "float[N,4,S,4] q, float[N,2,T,4] k, float[N,2,T,6] v"
MERGED = "float[N,S,16] q, float[N,S,8] k, float[N,S,12] v"
TABLES = "float[N,S,2] c, float[N,S,2] s"
ACTIVATIONS = """Gelu Gelu<approximate="tanh"> HardSwish HardSigmoid<alpha=0.7> Mish Swish<alpha=1.5> LeakyRelu
    LeakyRelu<alpha=2.0> Elu<alpha=2.0> Selu Celu<alpha=2.0> ThresholdedRelu<alpha=0.5> Shrink<bias=0.2>"""
OF_ONE_IMAGE = """LpNormalization<axis=1,p=1> LpNormalization MeanVarianceNormalization LRN<size=3,alpha=0.5>
    SpaceToDepth<blocksize=2> DepthToSpace<blocksize=2> DepthToSpace<blocksize=2,mode="CRD"> LogSoftmax<axis=1>"""
FUSED = [
    *((IMAGE, "y", f"{node}(x)") for node in f"{ACTIVATIONS} {OF_ONE_IMAGE}".split()),
    (f"{IMAGE}, float[4,1,1] a", "y", "PRelu(x, a)"),
    (f"{IMAGE}, float[2,6] a, float[6] b", "y, mean, inverse", "LayerNormalization<axis=2>(x, a, b)"),
    ("float16[N,6] x, float16[6] a", "y", "LayerNormalization(x, a)"),
    (f"{IMAGE}, float[6] a", "y", "RMSNormalization(x, a)"),
    (f"{IMAGE}, {VECTORS}", "y", "InstanceNormalization(x, a, b)"),
    (f"{IMAGE}, {VECTORS}", "y", "GroupNormalization<num_groups=2>(x, a, b)"),
    (f"{IMAGE}, {VECTORS}", "y", "BatchNormalization<epsilon=9.0>(x, a, b, a, b)"),
    (f"{IMAGE}, {VECTORS}, float[4] m, float[4] v", "y, rm, rv", "BatchNormalization<training_mode=1>(x, a, b, m, v)"),
    (QKV, "y", "Attention<softcap=2.0>(q, k, v)"),
    (f"{QKV}, bool[N,1,S,T] m", "y", "Attention(q, k, v, m)"),
    (f"{QKV}, float[S,T] m", "y", "Attention<scale=0.3>(q, k, v, m)"),
    (
        f"{MERGED}, float[N,2,P,4] pk, float[N,2,P,6] pv",
        "y, k2, v2",
        'Attention<is_causal=1, q_num_heads=4, kv_num_heads=2>(q, k, v, "", pk, pv)',
    ),
    (f"float[N,3,S,4] x, {TABLES}", "y", "RotaryEmbedding(x, c, s)"),
    (f"float[N,S,12] x, {TABLES}", "y", "RotaryEmbedding<interleaved=1, num_heads=2, rotary_embedding_dim=4>(x, c, s)"),
    ("float[N,3,S,4] x, float[2,2] c, float[2,2] s, int64[N,S] p", "y", "RotaryEmbedding(x, c, s, p)"),
]
each_fused = pytest.mark.parametrize(("inputs", "outputs", "node"), FUSED, ids=[case[2] for case in FUSED])


def single(inputs, outputs, node, opset=None):
    opset = opset or (24 if node.startswith("Swish") else runnable(24))
    return parse(f"({inputs}) => ({outputs}) {{ {outputs} = {node} }}", opset)


def converted(model, **options):
    run_steps(new_job(graph := read_model(model), Options(**options)))
    return to_proto(graph)


@each_fused
def test_shapes(inputs, outputs, node):
    assert_infers(single(inputs, outputs, node), sizes=(1, 2))


@each_fused
def test_avoiding(inputs, outputs, node):
    source = single(inputs, outputs, node)
    result = converted(source, avoid=(kind := source.graph.node[0].op_type))
    assert kind not in {made.op_type for made in result.graph.node}
    assert_same(source, result, sizes=(1, 2) if "training" in node else (0, 1, 2))  # no statistics of an empty batch


@each_fused
def test_down_and_up_again(inputs, outputs, node):
    model = source = single(inputs, outputs, node)
    for opset in (11, runnable(28)):
        model = converted(model, opset=opset)
        onnx.checker.check_model(model)
        assert_same(source, model, sizes=(1, 2))


@each_fused
def test_folding(inputs, outputs, node):
    source, rng, feed = single(inputs, outputs, node), np.random.default_rng(0), {}
    for entry in source.graph.input:
        tensor = entry.type.tensor_type
        data = rng.standard_normal([dim.dim_value or 2 for dim in tensor.shape.dim])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feed[entry.name] = (data if dtype.kind == "f" else data > 0).astype(dtype)
    expected = run(source, {name: array.copy() for name, array in feed.items()})
    source.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in feed.items())
    source.graph.ClearField("input")
    result = converted(source)
    assert {made.op_type for made in result.graph.node} <= {"Constant", "Identity"}
    for want, got in zip(expected, run(result, {}), strict=True):
        np.testing.assert_allclose(got, want, 1e-2 if want.itemsize == 2 else 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize(
    ("inputs", "node", "opset", "target"),
    [
        (f"{IMAGE}, float[2] a, float[2] b", "GroupNormalization<num_groups=2>(x, a, b)", 18, 21),
        (f"{IMAGE}, {VECTORS}", "GroupNormalization<num_groups=2>(x, a, b)", 21, 18),
        (f"{IMAGE}, {VECTORS}", "BatchNormalization<epsilon=9.0, spatial=1>(x, a, b, a, b)", 7, 15),
        (f"{IMAGE}, {VECTORS}", "BatchNormalization<epsilon=9.0, training_mode=0>(x, a, b, a, b)", 15, 11),
        (IMAGE, 'SpaceToDepth<blocksize=2, mode="CRD">(x)', 28, 13),
        (QKV, "Attention<left_window_size=-1>(q, k, v)", 25, 23),
        (QKV, "Attention<left_window_size=1, right_window_size=1>(q, k, v)", 25, 23),
        (IMAGE, "Softmax(x)", 11, 13),
        (IMAGE, "Softmax<axis=1>(x)", 13, 12),
        (IMAGE, "ReduceMax<axes=[-1]>(x)", 11, 18),
        (IMAGE, "Clip<min=0.1>(x)", 9, 13),
    ],
)
def test_operator_whose_form_changed(inputs, node, opset, target):
    source = single(inputs, "y", node, opset)
    result = converted(source, opset=target)
    onnx.checker.check_model(result)
    assert_same(source, result)


@pytest.mark.parametrize(
    ("inputs", "node", "opset", "target", "why"),
    [
        ("int8[N] x", "Add(x, x)", 14, 13, "Add node .* does not allow int8"),
        ("float[N] x", "RandomNormalLike(x)", 17, 23, "RandomNormalLike node .* only up to opset 21"),
        (IMAGE, "Relu(x)", 17, 10, "from 11 to 28"),
    ],
)
def test_refusal_names_the_cause(inputs, node, opset, target, why):
    with pytest.raises(mo.Error, match=why):
        converted(single(inputs, "y", node, opset), opset=target)
