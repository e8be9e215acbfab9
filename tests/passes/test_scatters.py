import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites


def assignment(columns, reduction="none"):
    """x[:, columns] = u, as PyTorch exports it."""
    text = f"""(float[N,6,2] x, float[N,{len(columns)},2] u) => (y) {{
        shape = Shape(x) n = Gather(shape, zero) rows = Range(zero, n, one) down = Unsqueeze(rows, inner)
        grid = Shape<end=2>(u) target = Concat<axis=0>(grid, single)
        i = Expand(down, target) j = Expand(columns, target) at = Concat<axis=-1>(i, j)
        y = ScatterND<reduction="{reduction}">(x, at, u) }}"""
    numbers = {"zero": np.int64(0), "one": np.int64(1), "inner": [1, 2], "single": [1]}
    return {"text": text, "columns": np.reshape(columns, (-1, 1)), **numbers}


@pytest.mark.parametrize(
    ("columns", "to"),
    [([0, 1], "Slice Concat"), ([2, 3, 4], "Split Concat"), ([-1], "Slice Concat")],
)
def test_an_assigned_slice_is_concatenated(columns, to):
    assert_rewrites(**assignment(columns), to=to, by="slice_assignment")


@pytest.mark.parametrize(
    ("columns", "reduction"), [([0, 2], "none"), ([1, 0], "none"), ([-1, 0], "none"), ([0, 1], "add")]
)
def test_other_scatters_stay(columns, reduction):
    assert_keeps(**assignment(columns, reduction), despite="slice_assignment")


def overwriting(start, rows="N", attribute=""):
    return f"""(float[{rows},2] x, float[N,2] u) => (y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{1}}> {{
        sizes = Shape(u)  n = Gather(sizes, zero)  all = Range(zero, n, one)  moved = Sub(all, {start})
        at = Unsqueeze(moved, last)  w = ScatterND{attribute}(x, at, u)  y = Neg(w) }}"""


def test_a_scatter_over_every_row_is_its_updates():
    assert_rewrites(overwriting("zero"), to="Neg", by="overwritten_rows")


@pytest.mark.parametrize(
    "text", [overwriting("one"), overwriting("zero", 9), overwriting("zero", attribute='<reduction="add">')]
)
def test_other_scatters_of_rows_stay(text):
    assert_keeps(text, despite="overwritten_rows")
