import pytest

from mo.errors import ModelError
from mo.formats.loading import read_model
from mo.options import Options
from mo.pipeline.steps import new_job, run_steps
from mo.protos.encoding import to_proto
from mo.testing import assert_infers, assert_same, parse
from tests.weights import seeded_normal

normal = seeded_normal()
PLAIN = "(float[N,4,H,W] x, float[N,12,A,B] offsets) => (y) { y = DeformConv(x, w, offsets) }"
FULL = """(float[N,4,H,W] x, float[N,24,A,B] offsets, float[N,12,A,B] mask) => (y) {
    y = DeformConv<strides=[2,1], pads=[1,0,2,1], dilations=[1,2], group=2, offset_group=2>(x, w, offsets, b, mask)
}"""


def plain(n, h, w):
    return {"x": normal(n, 4, h, w), "offsets": 3 * normal(n, 12, h - 2, w - 1)}


def full(n, h, w):
    cells = (h // 2 + 1, w - 1)
    return {"x": normal(n, 4, h, w), "offsets": 3 * normal(n, 24, *cells), "mask": normal(n, 12, *cells)}


MODELS = [
    (PLAIN, {"w": normal(3, 4, 3, 2), "feeds": [plain(1, 3, 2), plain(2, 6, 5), plain(0, 4, 4)]}),
    (FULL, {"w": normal(6, 2, 3, 2), "b": normal(6), "feeds": [full(1, 1, 2), full(3, 7, 6)]}),
]


@pytest.mark.parametrize(("text", "how"), MODELS, ids=["plain", "full"])
def test_infers(text, how):
    assert_infers(text, 19, **how)


@pytest.mark.parametrize("options", [{"opset": 11}, {"opset": 17}, {"avoid": "DeformConv"}], ids=str)
@pytest.mark.parametrize(("text", "how"), MODELS, ids=["plain", "full"])
def test_lowering_matches_the_operator(text, how, options):
    source = parse(text, 19, **{name: held for name, held in how.items() if name != "feeds"})
    run_steps(new_job(graph := read_model(source), Options(**options)))
    assert_same(source, to_proto(graph), feeds=how["feeds"])
    assert "DeformConv" not in {node.kind for node in graph}


def test_offsets_must_have_two_channels_for_each_tap():
    with pytest.raises(ModelError, match="the offsets' channels"):
        assert_infers(PLAIN, 19, w=normal(3, 4, 3, 3))
