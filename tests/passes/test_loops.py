import numpy as np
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


def counting(start=0, step=1, test="Less(next, limit)", first="Less(zero, n)", results="y"):
    return f"""(float[2] x, int32 n) => ({results})
            <int32 zero = {{{start}}}, int32 one = {{{step}}}, int32 nine = {{9}}> {{
        first = {first}
        count, y = Loop("", first, zero, x) <body = b (int64 trip, bool c, int32 i, float[2] old)
                => (bool again, int32 next, float[2] new) {{
            next = Add(i, one)
            limit = Identity(n)
            again = {test}
            f = Cast<to=1>(i)
            new = Add(old, f)
        }}> }}"""


LIMITS = [{"x": np.ones(2, np.float32), "n": np.array(n, np.int32)} for n in (-1, 0, 1, 5)]


def test_a_counter_becomes_the_limit():
    graph = assert_rewrites(counting(), to="Cast Loop Cast Cast Add", by="counted_loop", feeds=LIMITS)
    assert len(graph.outputs[0].producer.outputs) == 1


def test_a_limit_that_the_body_computes_from_sizes():
    text = """(float[N] x) => (y) <int32 zero = {0}, int32 one = {1}> {
        count, y = Loop("", go, zero, x) <body = b (int64 trip, bool c, int32 i, float[N] old)
                => (bool again, int32 next, float[N] new) {
            next = Add(i, one)
            size = Size(x)
            narrow = Cast<to=6>(size)
            limit = Add(narrow, one)
            again = Less(next, limit)
            new = Sin(old)
        }> }"""
    assert_rewrites(text, to="Size Add Loop Sin", by="counted_loop", go=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"start": 1},
        {"step": 2},
        {"test": "Less(i, limit)"},
        {"test": "LessOrEqual(next, limit)"},
        {"first": "Less(zero, nine)"},
        {"first": "Less(one, n)"},
        {"results": "y, count"},
    ],
)
def test_other_ways_to_count_stay(changes):
    assert_keeps(counting(**changes), despite="counted_loop", feeds=LIMITS)


SCATTER = "at = Unsqueeze(trip, both)  full = ScatterND(table, at, row)"
SPLICE = """at = Unsqueeze(trip, front)  past = Add(at, one)  head = Slice(table, front, at)
    tail = Slice(table, past, far)  full = Concat<axis=0>(head, row, tail)"""


def filling(write=SCATTER, rows="T", read="x", width="2"):
    return f"""(float[T,{width}] x, float[{rows},{width}] blank) => (y)
            <int64[1] front = {{0}}, int64[1] one = {{1}}, int64[2] both = {{0, 1}}, int64 zero = {{0}},
             int64[1] far = {{9223372036854775807}}> {{
        sizes = Shape(x)
        n = Gather(sizes, zero)
        y = Loop(n, go, blank) <body = b (int64 trip, bool c, float[?,?] table) => (bool again, float[?,?] full) {{
            again = Identity(c)
            old = Gather({read}, trip)
            item = Sin(old)
            row = Unsqueeze(item, front)
            {write}
        }}> }}"""


@pytest.mark.parametrize("write", [SCATTER, SPLICE])
def test_filled_rows_become_a_scan_output(write):
    sizes = [0, 1, 4]
    assert_rewrites(filling(write), to="Shape Gather Loop Gather Sin", by="filled_rows", go=True, sizes=sizes)


@pytest.mark.parametrize(
    "text",
    [
        filling(rows=9),
        filling(read="table"),
        filling(width="W"),  # after no trips a scan output would not have that size
        filling(SCATTER.replace("ScatterND", 'ScatterND<reduction="add">')),
        filling("back = Neg(trip)  " + SCATTER.replace("trip", "back")),
    ],
)
def test_other_tables_stay(text):
    assert_keeps(text, despite="filled_rows", go=True)


GATES = "a = MatMul(row, W)  b = Gemm<transB=1>(h, R, B)  "
LSTM = """s = Add(a, b)  i0, f0, g0, o0 = Split<axis=1>(s)  i = Sigmoid(i0)  f = Sigmoid(f0)  g = Tanh(g0)
    o = Sigmoid(o0)  kept = Mul(c, f)  added = Mul(i, g)  c2 = Add(added, kept)  shown = Tanh(c2)  h2 = Mul(o, shown)"""
GRU = """az, ar, an, a4 = Split<axis=1>(a)  bz, br, bn, b4 = Split<axis=1>(b)  z0 = Add(az, bz)  r0 = Add(ar, br)
    z = Sigmoid(z0)  r = Sigmoid(r0)  {reset}  n0 = Add(an, rn)  n = Tanh(n0)  rest = Sub(unit, z)
    kept = Mul(z, h)  added = Mul(rest, n)  h2 = Add(kept, added)  c2 = Identity(h2)"""
RNN = "s = Add(a, b)  s0, s1, s2, s3 = Split<axis=1>(s)  h2 = Relu(s2)  c2 = Identity(h2)"


def recurrent(cell, steps=5, batch=4, index="trip"):
    state = f"float[{batch},2]"
    return f"""(float[{steps},{batch},3] x, {state} h0, {state} c0) => (last, memory, all)
            <int64 zero = {{0}}, float unit = {{1}}> {{
        sizes = Shape(x)
        trips = Gather(sizes, zero)
        last, memory, all = Loop(trips, go, h0, c0) <body = b (int64 trip, bool on, {state} h, {state} c)
                => (bool again, {state} h2, {state} c2, {state} item) {{
            again = Identity(on)
            row = Gather(x, {index})
            {GATES} {cell}
            item = Identity(h2)
        }}> }}"""


def cell_weights():
    rng = np.random.default_rng(0)
    shapes = {"W": (3, 8), "R": (8, 2), "B": (8,), "U": (2, 2)}
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()} | {"go": True}


@pytest.mark.parametrize(
    ("cell", "left"),
    [
        (LSTM, "LSTM Unsqueeze Squeeze"),
        (GRU.format(reset="rn = Mul(r, bn)"), "GRU"),
        (GRU.format(reset="rh = Mul(r, h)  rn = MatMul(rh, U)"), "GRU"),
        (RNN, "RNN"),
    ],
)
def test_a_cell_in_a_loop_becomes_a_layer(cell, left):
    assert_rewrites(recurrent(cell), to=f"{left} Unsqueeze Squeeze Squeeze", by="recurrent_layer", **cell_weights())


@pytest.mark.parametrize("sizes", [("T", 4), (5, "N")])
@pytest.mark.parametrize("cell", [LSTM, RNN])
def test_a_layer_is_not_run_on_an_empty_input(cell, sizes):
    """The comparison includes sizes of 0."""
    graph = assert_keeps(recurrent(cell, *sizes), despite="counted_loop", **cell_weights())
    [choice] = (node for node in graph if node.bodies)
    assert {"LSTM", "RNN"} & {node.kind for node in choice["then_branch"]}


@pytest.mark.parametrize(
    ("text", "avoid"),
    [
        (recurrent(LSTM, index="zero"), ""),
        (recurrent(LSTM.replace("Mul(c, f)", "Mul(h, f)")), ""),
        (recurrent(LSTM.replace("Tanh(c2)", "Tanh(c)")), ""),
        (recurrent(LSTM).replace("item = Identity(h2)", "item = Identity(c2)"), ""),
        (recurrent(GRU.format(reset="rn = Mul(r, bn)").replace("Sub(unit, z)", "Sub(unit, r)")), ""),
        (recurrent(LSTM), "LSTM"),
    ],
)
def test_other_cells_stay(text, avoid):
    assert_keeps(text, despite="recurrent_layer", avoid=avoid, **cell_weights())
