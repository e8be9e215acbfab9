import pytest

from mo.testing import assert_keeps, assert_rewrites


def collecting(reading, step="more = SequenceInsert(items, item)", start="SequenceEmpty()"):
    return f"""(float[N,2] x) => (y, last, counts) {{
        n = Size(x)
        first = {start}
        all, last, counts = Loop(n, go, first, x) <body = b (int64 i, bool c, seq(float[?,2]) items, float[?,2] old)
                => (bool again, seq(float[?,2]) more, float[?,2] new, int64 count) {{
            again = Identity(c)
            count = Neg(i)
            new = Sin(old)
            item = Cos(old)
            {step}
        }}>
        y = ConcatFromSequence<{reading}>(all) }}"""


@pytest.mark.parametrize("target", [11, 17])
@pytest.mark.parametrize(("axis", "moved"), [(0, ""), (1, "Transpose"), (-1, "Transpose")])
def test_a_stacked_list_becomes_a_scan_output(axis, moved, target):
    text = collecting(f"axis={axis}, new_axis=1")
    assert_rewrites(text, to=f"Size Loop Neg Sin Cos {moved}", by="stacked_appends", target=target, go=True)


@pytest.mark.parametrize(
    "text",
    [
        collecting("axis=0"),
        collecting("axis=0, new_axis=1", start="SequenceConstruct(x)"),
        collecting("axis=0, new_axis=1", step="more = SequenceInsert(items, item, front)"),
        collecting(
            "axis=0, new_axis=1",
            step="k = SequenceLength(items) f = Cast<to=1>(k) t = Add(item, f) more = SequenceInsert(items, t)",
        ),
    ],
)
def test_other_lists_stay(text):
    assert_keeps(text, despite="stacked_appends", go=True, front=0)
