"""Lowerings that must not lean on what the target opset lacks, or on the standard's function body."""

import numpy as np
import pytest

import mo
from mo.testing import assert_same, parse

EXTREME = np.float32([[800, 801, 799], [-800, -801, -799], [-np.inf, 0, 1], [1, 2, 3]])


@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("kind", ["ReduceLogSumExp", "ReduceLogSum"])
def test_logarithms_of_sums_keep_their_range(kind, keepdims):
    source = parse(f"(float[N,3] x) => (y) {{ y = {kind}<axes=[1], keepdims={keepdims}>(x) }}")
    result = mo.optimize(source, avoid=kind)
    assert kind not in {node.op_type for node in result.graph.node}
    assert_same(source, result, feeds=[{"x": row[None]} for row in EXTREME])


@pytest.mark.parametrize("call", ["Elu<alpha=0.5>(x)", "Selu(x)", "LeakyRelu<alpha=2.0>(x)", "PRelu(x, slope)"])
def test_activations_are_lowered_without_where(call):
    source = parse(f"(float[N,3] x) => (y) {{ y = {call} }}", 8, slope=np.float32([0.5, -1, 3]))
    result = mo.optimize(source, avoid=call.split("(")[0].split("<")[0])
    assert_same(source, result, feeds=[{"x": row[None]} for row in EXTREME])


def test_a_global_norm_outlives_its_kernel():
    source = parse("(float[N,2,H,W] x) => (y) { y = GlobalLpPool<p=3>(x) }")
    assert_same(source, mo.optimize(source, opset=22), sizes=(1, 3))


def test_bernoulli_is_refused_where_it_could_not_run():
    with pytest.raises(mo.Error, match="only up to opset 21"):
        mo.optimize(parse("(float[N] x) => (y) { y = Bernoulli(x) }"), opset=22)


@pytest.mark.parametrize("call", ["ReduceSum(s, axes)", "ReduceL2<axes=[-1], keepdims=0>(s)"])
def test_a_scalar_is_reduced_along_any_axis(call):
    # The Neg hides the rank from onnxruntime, which would refuse the source otherwise.
    source = parse(f"(float[1] x) => (y) {{ t = Neg(axes) s = Squeeze(x, t) y = {call} }}", axes=[0])
    assert_same(source, mo.optimize(source))
