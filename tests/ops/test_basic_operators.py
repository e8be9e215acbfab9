"""Elementwise, reducing, moving and indexing operators against onnxruntime: inferred, folded and converted."""

import re

import numpy as np
import pytest

import mo
from mo.ir import dtypes
from mo.testing import assert_infers, assert_rewrites, assert_same, parse

END = 2**63 - 1
REDUCTIONS = ["Sum", "Prod", "Max", "Min", "Mean", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]
UNARY = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor IsNaN Log Neg Reciprocal Relu Round Sigmoid"
UNARY += " Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh"
BINARY = "Add Sub Mul Div Pow Max Min Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual"
X = "float[N,3,M] x"

# The opset, the inputs, and the nodes that make y. A list in a call stands for a constant.
CASES = [
    *((17, X, f"y = {kind}(x)") for kind in UNARY.split()),
    *((17, "float[N,1,M] x, float[3,M] z", f"y = {kind}(x, z)") for kind in BINARY.split()),
    *((17, "bool[N,1] x, bool[M] z", f"y = {kind}(x, z)") for kind in ("And", "Or", "Xor")),
    (17, "bool[N,1] c, float[M] x, float z", "n = Not(c) y = Where(n, x, z)"),
    (17, "int64[N] x", "a = Sub(x, [8]) y = Div(a, [3])"),
    (17, "int64[N] x", "a = Sub(x, [8]) y = Mod(a, [3])"),
    (17, "int64[N] x", "a = Sub(x, [8]) y = Mod<fmod=1>(a, [3])"),
    (14, "int32[N] x", "a = Neg(x) b = Relu(a) y = Sub(b, x)"),
    (13, "int64[N,1] x, int64[M] z", "a = Max(x, z, [-1]) y = Min(a, [0])"),
    (28, "float[N] x, float[N] z", "y = Mod(x, z)"),
    (17, X, "s = Shape(x) a = Sub([1], s) b = Div(a, [2]) c = Mod(b, [-3]) d = Abs(c) y = Pow(d, [2])"),
    (17, X, "s = Shape(x) a = Less(s, [2]) b = Where(a, [5], s) y = ReduceProd(b)"),
    (9, X, "y = Clip<min=-0.5, max=0.25>(x)"),
    (9, "float16[N] x", "y = Clip<max=0.25>(x)"),
    (13, f"{X}, float z", "y = Clip(x, , z)"),
    *((18, X, f"y = Reduce{kind}<keepdims=0>(x, [0, 2])") for kind in REDUCTIONS),
    (11, X, "y = ReduceSum<axes=[1]>(x)"),
    (11, X, "y = ReduceMax(x)"),
    (18, X, "y = ReduceSumSquare<noop_with_empty_axes=1>(x)"),
    (11, X, "y = ArgMax<axis=1, keepdims=0>(x)"),
    (13, "int32[N,3] x", "y = ArgMin<axis=-1>(x)"),
    *((opset, X, f"y = {kind}<axis=1>(x)") for kind in ("Softmax", "LogSoftmax", "Hardmax") for opset in (9, 13)),
    (14, X, "y = CumSum<exclusive=1, reverse=1>(x, [2])"),
    (9, X, "y, i = TopK<axis=1, k=2>(x)"),
    (11, "int64[N,5] x", "v, y = TopK(x, [3])"),
    (11, X, "y, i = TopK<axis=0, largest=0>(x, [1])"),
    (7, X, "y = Transpose(x)"),
    (7, f"{X}, float[N,K,M] z", "y = Concat<axis=1>(x, z, x)"),
    (11, X, "a = Slice(x, [0], [99], [2], [2]) b = Slice(x, [1], [99], [2], [2]) y = Concat<axis=-1>(a, b)"),
    (7, X, "a, y = Split<axis=1, split=[1,2]>(x)"),
    (13, X, "a, y = Split(x)"),
    (18, X, "a, y = Split<axis=2, num_outputs=2>(x)"),
    (13, X, "s = Shape(x) n = Slice(s, [0], [1]) r = Sub(n, [1]) p = Concat<axis=0>([1], r) a, y = Split(x, p)"),
    (8, "float[N,1] x", "y = Expand(x, [2, 1, 3])"),
    (13, X, "y = Tile(x, [2, 0, 1])"),
    (9, X, "y = Pad<pads=[1,0,0,0,2,1], value=1.5>(x)"),
    (13, X, "y = Pad(x, [0, -1, 1, 0, 2, 0])"),
    *((13, X, f'y = Pad<mode="{mode}">(x, [0, 2, 0, 0, 1, 1])') for mode in ("edge", "reflect")),
    (18, X, "y = Pad(x, [1, 2], , [-1])"),
    (14, X, "y = Trilu<upper=0>(x)"),
    (14, "bool[N,M] x", "y = Trilu(x, [1])"),
    (9, X, "y = Slice<starts=[1,-2], ends=[-1,99], axes=[0,2]>(x)"),
    (13, X, f"y = Slice(x, [-2, 1], [{-END}, {END}], [0, -1], [-2, 3])"),
    (13, X, "y = Slice(x, [-9], [-9], [0], [-1])"),
    (13, X, "s = Shape(x) n = Slice(s, [2], [3]) y = Slice(x, [1], n)"),
    (11, f"{X}, int64[K,2] i", "y = Gather<axis=-2>(x, i)"),
    (11, f"{X}, int32[N,2,M] i", "y = GatherElements<axis=1>(x, i)"),
    (11, f"{X}, int64[K,2] i", "y = GatherND(x, i)"),
    (9, f"{X}, int64[N,1,M] i, float[N,1,M] u", "y = Scatter<axis=1>(x, i, u)"),
    (11, "float[3,M] x, int64[1,1] i, float[1,M] u", "y = ScatterND(x, i, u)"),
]
# What only newer opsets can say.
NEWER = [
    (13, "uint64[N] x, uint64[N] z", "y = Max(x, z)"),
    (13, f"{X}, int64[N,2,1] i", "y = GatherND<batch_dims=1>(x, i)"),
    (13, "int32[N,3] x", "y = ArgMax<axis=1, select_last_index=1>(x)"),
    (19, X, 'y = Pad<mode="wrap">(x, [0, 2, 0, 0, 1, 0])'),
    (18, f"{X}, int64[N,4,M] i, float[N,4,M] u", 'y = ScatterElements<axis=1, reduction="max">(x, i, u)'),
    (16, "float[3,M] x, int64[K,1] i, float[K,M] u", 'y = ScatterND<reduction="add">(x, i, u)'),
]


def model(opset, inputs, nodes, **weights):
    def named(match):
        weights[name := f"k{len(weights)}"] = [int(number) for number in match[1].split(",")]
        return name

    nodes = re.sub(r"(?<=[( ])\[([-0-9, ]+)]", named, nodes)
    return parse(f"({inputs}) => (y) {{ {nodes} }}", opset, **weights)


def each(cases):
    return pytest.mark.parametrize(("opset", "inputs", "nodes"), cases, ids=[f"{c[0]} {c[2][:60]}" for c in cases])


@each(CASES + NEWER)
def test_inference(opset, inputs, nodes):
    assert_infers(model(opset, inputs, nodes))


@each(CASES + NEWER)
def test_folding(opset, inputs, nodes):
    rng, constants = np.random.default_rng(0), {}
    for entry in model(opset, inputs, nodes).graph.input:
        shape = [dim.dim_value or 4 for dim in entry.type.tensor_type.shape.dim]
        dtype = entry.type.tensor_type.elem_type
        data = rng.standard_normal(shape) if dtype in dtypes.FLOATS else rng.integers(0, 2, shape)
        constants[entry.name] = np.asarray(data, dtypes.to_numpy(dtype))
    graph = assert_infers(model(opset, "", nodes, **constants), sizes=[2])
    assert graph.outputs[0].array is not None


@each(CASES)
def test_conversion(opset, inputs, nodes):
    source = model(opset, inputs, nodes)
    assert_same(source, mo.optimize(source, opset=11 if opset > 11 else 21))


@each(NEWER)
def test_what_opset_11_cannot_say_is_refused(opset, inputs, nodes):
    with pytest.raises(mo.ModelError, match="cannot be written"):
        mo.optimize(model(opset, inputs, nodes), opset=11)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Transpose<perm=[0,0,1]>(x)", "no permutation of 3 axes"),
        ("y = Concat<axis=3>(x, x)", "axis 3 is out of range"),
        ("a, y = Split<axis=1>(x, [1, 1])", "the sum of the parts"),
        ("a, y = Split<axis=1>(x, [1, 1, 1])", "3 sizes are given for 2 outputs"),
        ("y = Tile(x, [2])", "one number of repeats for each axis"),
        ("y = Pad(x, [1, 1])", "3 axes need 6 pads, not 2"),
        ("y = Slice(x, [0], [1], [0], [0])", "a step is 0"),
        ("y = Slice(x, [0, 0], [1])", "must have the same length"),
        ("y = Gather<axis=1>(x, [0, 3])", "for index 3, the size of the axis must be at least 4"),
        ("y, i = TopK(x, [1, 1])", "k must be a single number"),
        ("y = Trilu(x, [1, 1])", "k must be a single number"),
        ("y = CumSum(x, [0, 1])", "the axis must be a single number"),
        ("y, i = TopK<axis=1>(x, [4])", "must be at least 4, but is 3"),
    ],
)
def test_errors(nodes, message):
    with pytest.raises(mo.ModelError, match=message):
        mo.load(model(17, X, nodes))


def test_division_by_zero_is_left_to_the_runtime():
    assert mo.load(model(17, X, "y = Div([4], [0])")).outputs[0].const is None


def test_split_into_many_computed_parts():
    parts = ", ".join(f"p{at}" for at in range(99))
    source = model(13, "float[100] x, int64[100] sizes", f"{parts}, y = Split(x, sizes)")
    assert_infers(source, resolved=False, feeds=[{"x": np.ones(100, np.float32), "sizes": np.ones(100, np.int64)}])


def test_concat_ignores_the_other_sizes_of_an_empty_input():
    feeds = [{"a": np.ones(shape, np.float32), "b": np.ones((2, 3), np.float32)} for shape in [(0, 5), (4, 3)]]
    assert_infers("(float[N,K] a, float[2,M] b) => (y) { y = Concat<axis=0>(a, b) }", resolved=False, feeds=feeds)


def test_avoided_max_keeps_nan():
    feeds = [{"x": np.float32([np.nan, 1, 2, 5]), "z": np.float32([1, np.nan, 3, 4])}]
    source = model(13, "float[N] x, float[N] z", "y = Max(x, z)")
    assert_rewrites(source, avoid="Max", to="Greater IsNaN Or Where", feeds=feeds)


def test_avoided_split():
    assert_rewrites(model(13, X, "a, b = Split<axis=1>(x, [1, 2]) y = Mul(a, b)"), avoid="Split", to="Slice Slice Mul")
