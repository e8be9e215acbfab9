import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "two": np.int64(2), "a0": [0], "a1": [1], "a2": [2]}
COUNT = "s = Shape(z) n = Gather(s, zero) r = Range(zero, n, one)"


def test_positions_are_not_negative():
    text = f"(float[N] z) => (y) {{ {COUNT} c = GreaterOrEqual(r, BOUND) y = Where(c, z, other) }}"
    other = np.float32(9)
    assert_rewrites(text.replace("BOUND", "zero"), to="", by="decided_comparison", other=other, **NUMBERS)
    assert_keeps(text.replace("BOUND", "one"), despite="decided_comparison", other=other, **NUMBERS)


def test_positions_are_below_their_count():
    assert_rewrites(
        f"(float[N] z) => (y) {{ {COUNT} y = Less(r, n) }}", to="Shape Expand", by="decided_comparison", **NUMBERS
    )


def test_shifted_range():
    assert_rewrites(
        f"(float[N] z) => (y) {{ {COUNT} y = Add(r, two) }}", to="Size Add Range", by="shifted_range", **NUMBERS
    )
    assert_keeps(f"(float[N] z) => (y) {{ {COUNT} y = Sub(two, r) }}", despite="shifted_range", **NUMBERS)


def test_gather_of_a_range_is_a_slice():
    text = f"(float[N] z, float[9,2] x) => (y) {{ {COUNT} i = STEP(r, two) y = Gather(x, i) }}"
    graph = assert_keeps(text.replace("STEP", "Add"), despite="decided_if", **NUMBERS)
    assert "Range" not in {node.kind for node in graph}
    assert_keeps(text.replace("STEP", "Sub"), despite="gather_of_positions", **NUMBERS)  # starts from the back


def masks(shapes):
    return [{"x": np.arange(b * m, dtype="f").reshape(b, m), "z": np.ones(n, "f")} for b, m, n in shapes]


GRID = f"{COUNT} t = Shape(x) b = Gather(t, zero) m = Gather(t, one) rows = Range(zero, b, one) i = Unsqueeze(rows, a1)"
FEEDS = masks([(2, 3, 3), (2, 5, 3), (0, 2, 4), (3, 2, 0), (1, 1, 1)])


@pytest.mark.parametrize(("stride", "fires"), [("m", True), ("one", False)])
def test_flat_indices_of_a_corner(stride, fires):
    text = f"""(float[B,M] x, float[N] z) => (y) {{
        {GRID} k = Mul(i, {stride}) j = Add(k, r) f = Reshape(x, flat) y = Gather(f, j) }}"""
    if fires:
        graph = assert_keeps(text, despite="decided_if", feeds=FEEDS, flat=[-1], **NUMBERS)
        assert "Range" not in {node.kind for node in graph}
    else:
        assert_keeps(text, despite="gather_of_positions", feeds=FEEDS, flat=[-1], **NUMBERS)


def test_coordinates_of_a_corner():
    text = f"""(float[B,M] x, float[N] z) => (y) {{
        {GRID} nb = Unsqueeze(b, a0) whole = Concat<axis=0>(nb, s) p = Expand(i, whole) q = Expand(r, whole)
        u = Unsqueeze(p, a2) v = Unsqueeze(q, a2) c = Concat<axis=2>(ORDER) y = GatherND(x, c) }}"""
    graph = assert_keeps(text.replace("ORDER", "u, v"), despite="decided_if", feeds=FEEDS, **NUMBERS)
    assert "GatherND" not in {node.kind for node in graph}
    assert_keeps(text.replace("ORDER", "v, u"), despite="gather_of_coordinates", feeds=masks([(3, 3, 2)]), **NUMBERS)
