import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

INDICES = {"i0": [0], "i1": [1], "i2": [2], "i4": [4], "i6": [6], "last": [-1], "whole": [0, 0, 0, 4]}
HALVES = "a = Slice(x, i0, i2, last) b = Slice(x, i2, i4, last)"
ALTERNATE = "a = Slice(x, i0, i4, last, i2) b = Slice(x, i1, i4, last, i2)"
TABLES = "cos = Cos(angles) sin = Sin(angles)"
SUM = "l = Mul(x, cos) r = Mul(sin, turned) y = Add(l, r)"
PAIRS = "ac = Mul(a, c) bs = Mul(b, s) as = Mul(s, a) bc = Mul(b, c) re = Sub(ac, bs) im = Add(bc, as)"


def join(result, first, second, interleaved):
    if not interleaved:
        return f"{result} = Concat<axis=-1>({first}, {second})"
    return f"""{result}1 = Unsqueeze({first}, last) {result}2 = Unsqueeze({second}, last)
        {result}3 = Concat<axis=-1>({result}1, {result}2) {result} = Reshape({result}3, whole)"""


def summed(inputs="float[N,3,S,4] x, float[N,1,S,2] f", angles=("f", "f"), turned=("n", "a"), interleaved=False):
    parts = f"{ALTERNATE if interleaved else HALVES} n = Neg(b) {join('turned', *turned, interleaved)}"
    body = f"{join('angles', *angles, interleaved)} {TABLES} {parts} {SUM}"
    return {"text": f"({inputs}) => (y) {{ {body} }}", "target": 23, **INDICES}


def rotaries(graph):
    return [node for node in graph if node.kind == "RotaryEmbedding"]


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    "inputs",
    ["float[N,3,S,4] x, float[N,1,S,2] f", "float[N,3,S,4] x, float[1,1,S,2] f", "float[N,S,3,4] x, float[N,S,1,2] f"],
)
def test_rotated_half(inputs, interleaved):
    graph = assert_keeps(**summed(inputs, interleaved=interleaved), despite="fuse_rotary_pairs")
    assert [node["interleaved"] for node in rotaries(graph)] == [interleaved]
    assert not {"Mul", "Neg"} & {node.kind for node in graph}


@pytest.mark.parametrize(
    "how",
    [
        summed("float[N,3,S,4] x, float[N,1,S,2] f, float[N,1,S,2] g", angles=("f", "g")),
        summed("float[N,3,5,4] x, float[N,3,5,2] f"),
        summed(turned=("a", "n")),
    ],
)
def test_no_rotation(how):
    assert_keeps(**how, despite="fuse_rotary_sum")


@pytest.mark.parametrize("repeats", [True, False])
def test_stored_tables(repeats):
    angles = np.random.default_rng(0).random((7, 4), np.float32)
    if repeats:
        angles[:, 2:] = angles[:, :2]
    text = f"""(float[N,3,S,4] x, int64[N,S] at) => (y) {{ c = Gather(cs, at) s = Gather(ss, at) cos = Unsqueeze(c, i1)
        sin = Unsqueeze(s, i1) {HALVES} n = Neg(b) {join("turned", "n", "a", False)} {SUM} }}"""
    graph = assert_keeps(text, target=23, cs=np.cos(angles), ss=np.sin(angles), despite="fuse_rotary_pairs", **INDICES)
    assert len(rotaries(graph)) == repeats


@pytest.mark.parametrize("interleaved", [False, True])
def test_pairs(interleaved):
    body = f"{ALTERNATE if interleaved else HALVES} {PAIRS} {join('y', 're', 'im', interleaved)}"
    text = f"(float[N,3,S,4] x, float[N,1,S,2] c, float[N,1,S,2] s) => (y) {{ {body} }}"
    assert_rewrites(text, target=23, to="Squeeze Squeeze RotaryEmbedding", by="fuse_rotary_pairs", **INDICES)
    assert_keeps(text.replace("Mul(b, c)", "Mul(a, c)"), target=23, despite="fuse_rotary_pairs", **INDICES)


def test_part_of_each_head():
    text = """(float[N,3,S,6] h, float[N,S,2] c, float[N,S,2] s) => (y) { x = Slice(h, i0, i4, last)
        rest = Slice(h, i4, i6, last) r = RotaryEmbedding(x, c, s) y = Concat<axis=3>(r, rest) }"""
    assert_rewrites(text, opset=23, to="RotaryEmbedding", by="fuse_partial_rotary", **INDICES)
    assert_keeps(text.replace("i4, i6", "i2, i4"), opset=23, despite="fuse_partial_rotary", **INDICES)
