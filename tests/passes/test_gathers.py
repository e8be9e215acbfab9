import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

RNG = np.random.default_rng(0)
FLAT = """(float[3,4,5] x, int64[2,3,4] i) => (y) {
    scaled = Mul(i, plane)
    places = Add(own, scaled)
    flat = Reshape(x, line)
    y = Gather(flat, places)
}"""
OWN = np.arange(20).reshape(4, 5)[:3, :4]


def feeds(x_shape, i_shape, low, high):
    return [{"x": RNG.standard_normal(x_shape, np.float32), "i": RNG.integers(low, high, i_shape)} for _ in range(3)]


def test_flat_gather_with_a_smaller_and_negative_index():
    how = {"plane": 20, "own": OWN, "line": [-1], "feeds": feeds((3, 4, 5), (2, 3, 4), -3, 3)}
    assert_rewrites(FLAT, to="GatherElements", by="flat_gather_to_elements", **how)


@pytest.mark.parametrize(
    ("plane", "own"),
    [(20, OWN[::-1]), (20, OWN + 1), (20, OWN + 20), (20, OWN - 20), (19, OWN), (1, OWN // 5 * 5)],
    ids=["mirrored", "shifted", "next plane", "negative", "other stride", "last axis"],
)
def test_flat_gather_at_other_positions_stays(plane, own):
    how = {"plane": plane, "own": own, "line": [-1], "feeds": feeds((3, 4, 5), (2, 3, 4), 0, 2)}
    assert_keeps(FLAT, despite="flat_gather_to_elements", **how)


def test_flat_gather_whose_index_is_broadcast_stays():
    how = {"plane": 20, "own": OWN, "line": [-1], "feeds": feeds((3, 4, 5), (2, 1, 4), 0, 3)}
    assert_keeps(FLAT.replace("[2,3,4]", "[2,1,4]"), despite="flat_gather_to_elements", **how)


PAIRS = """(float[3,4] x, int64[3,5] i) => (y) {
    columns = Unsqueeze(i, last)
    pairs = Concat<axis=-1>(rows, columns)
    y = GatherND(x, pairs)
}"""
ROWS = np.broadcast_to(np.arange(3)[:, None, None], (3, 5, 1))


def test_gather_nd_beside_constant_positions():
    how = {"rows": ROWS, "last": [2], "feeds": feeds((3, 4), (3, 5), -4, 4)}
    assert_rewrites(PAIRS, to="GatherElements", by="gather_nd_to_elements", **how)


@pytest.mark.parametrize("rows", [ROWS[::-1], ROWS - 1, np.minimum(ROWS, 1)], ids=["mirrored", "shifted", "repeated"])
def test_gather_nd_beside_other_constants_stays(rows):
    assert_keeps(PAIRS, despite="gather_nd_to_elements", rows=rows, last=[2], feeds=feeds((3, 4), (3, 5), 0, 4))


RANGE = """(float[N,4] x, int64[N,K] i) => (y) {
    columns = Unsqueeze(i, last)
    sizes = Shape(columns)
    count = Gather(sizes, zero)
    end = Add(count, first)
    line = Range(first, end, one)
    tall = Unsqueeze(line, others)
    rows = Expand(tall, sizes)
    pairs = Concat<axis=2>(rows, columns)
    y = GatherND(x, pairs)
}"""
NUMBERS = {"last": [2], "others": [1, 2], "zero": 0, "one": 1}


def test_gather_nd_beside_a_range():
    assert_rewrites(RANGE, to="GatherElements", by="gather_nd_to_elements", first=0, **NUMBERS)


def test_gather_nd_beside_a_shifted_range_stays():
    assert_keeps(RANGE, despite="gather_nd_to_elements", first=-1, **NUMBERS)


def test_gather_nd_whose_empty_index_may_have_more_rows_stays():
    text = RANGE.replace("[N,4]", "[M,4]")
    assert_keeps(text, despite="gather_nd_to_elements", first=0, feeds=feeds((2, 4), (3, 0), 0, 4), **NUMBERS)
