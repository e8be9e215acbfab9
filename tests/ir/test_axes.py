"""Reordering the inputs along a lane reorders the outputs along it, and changes nothing else."""

import numpy as np
import pytest

import mo
from mo.ir import lanes_of
from mo.ir.inference import infer_graph
from mo.testing import parse, run

OPERANDS = {"one": [1], "zoom": np.float32([1, 1, 1, 2]), "sizes": [2, 3, 8, 5], "pads": [0, 0, 1, 0, 0, 0, 0, 0]}


@pytest.mark.parametrize(
    ("call", "other", "axes"),
    [
        ("Add(x, u)", "3,1,5", [0, 1, 2, 3]),
        ("Transpose<perm=[2,0,3,1]>(x)", "1", [0, 1, 2, 3]),
        ("Conv(x, u)", "3,3,1,1", [0]),
        ("MaxPool<kernel_shape=[2,2]>(x)", "1", [0, 1]),
        ("ReduceSum<keepdims=0>(x, one)", "1", [0, 1, 2]),
        ("ReduceSum(x)", "1", []),
        ("Softmax<axis=2>(x)", "1", [0, 1, 3]),
        ("Gather<axis=2>(x, one)", "1", [0, 1, 3, 2]),
        ("Pad(x, pads)", "1", [0, 1, 3]),
        ('Resize<mode="cubic">(x, "", zoom)', "1", [0, 1, 2]),
        ('Resize<mode="linear">(x, "", "", sizes)', "1", [0, 1, 3]),
        ("MatMul(x, u)", "3,5,6", [0, 1, 2, 3]),
        ('Einsum<equation="...ij,jk->k...i">(x, u)', "5,6", [0, 1, 2, 3]),
    ],
)
def test_lanes_pass_through(call, other, axes):
    model = parse(f"(float[2,3,4,5] x, float[{other}] u) => (y) {{ y = {call} }}", **OPERANDS)
    infer_graph(graph := mo.load(model))
    node, rng = graph.outputs[0].producer, np.random.default_rng(0)
    feed = {entry.value.name: rng.standard_normal(entry.value.shape, "f") for entry in graph.inputs}
    lanes = lanes_of(node)
    assert [lane.outputs[0] for lane in lanes] == axes
    for lane in lanes:
        rolled = {
            name: np.roll(feed[name], 1, axis)
            for at, axis in lane.inputs.items()
            if (name := node.inputs[at].name) in feed and axis >= -feed[name].ndim
        }
        wanted = np.roll(run(model, feed)[0], 1, lane.outputs[0])
        np.testing.assert_allclose(run(model, feed | rolled)[0], wanted, atol=1e-5)
