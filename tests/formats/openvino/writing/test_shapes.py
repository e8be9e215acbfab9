import numpy as np
import pytest

LOWEST, HIGHEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def ints(**vectors):
    return {name: np.array(numbers, np.int64) for name, numbers in vectors.items()}


def test_reshapes(same, each):
    calls = [f"Flatten<axis={axis}>(x)" for axis in (0, 1, 2, 3, 4, -1)]
    calls += ["Reshape(x, kept)", "Squeeze(x, third)", "Unsqueeze(x, ends)", "Transpose(x)", "Size(x)", "Shape(x)"]
    calls += ["Shape<start=1, end=-1>(x)", "Tile(x, repeats)", "Expand(x, wide)"]
    constants = ints(kept=[0, -1, 2], third=[2], ends=[-1, 0], repeats=[2, 1, 3, 1], wide=[2, 1, 1, 3, 1])
    same(each(calls, "float[N,4,1,M] x"), sizes=(0, 1, 2, 5), **constants)


def test_a_zero_may_be_a_size(same):
    feed = {"x": np.zeros((0, 3), np.float32), "s": np.int64([3, 0])}
    same("(float[N,3] x, int64[2] s) => (y) { y = Reshape<allowzero=1>(x, s) }", feeds=[feed])


def test_generators(same):
    text = """(float[N,M] x, float[1] step) => (filled, counted, stepped, eye, upper) {
        s = Shape(x)
        filled = ConstantOfShape<value=int32[1] {7}>(s)
        n = Size(x)
        counted = Range(n, zero, back)
        by = Squeeze(step)
        stepped = Range(first, last, by)
        eye = EyeLike<k=1>(x)
        upper = Trilu(x, back)
    }"""
    feeds = [{"x": np.ones((3, 4), np.float32), "step": np.float32([0.75])}]
    same(text, feeds=feeds, first=np.float32(0.5), last=np.float32(4), **ints(zero=0, back=-1))


@pytest.mark.parametrize("size", ["N", "5"])
def test_slices_clamp_as_in_onnx(same, each, size):
    ends = [LOWEST, -7, -2, 0, 3, 9, HIGHEST]
    spans = [(a, b, step) for a in ends for b in ends for step in (2, -1) if (a + b + step) % 3 or a < -2]
    numbers = {f"n{at}": [number] for at, number in enumerate([*ends, 2, -1])}
    name = {vector[0]: key for key, vector in numbers.items()}
    calls = [f"Slice(x, {name[a]}, {name[b]}, {name[0]}, {name[step]})" for a, b, step in spans]
    same(each(calls, f"float[{size},2] x"), **ints(**numbers))


def test_slices_at_fed_bounds(same):
    x = np.arange(20, dtype=np.float32).reshape(4, 5)
    spans = [(1, 3, 1), (-1, -9, -2), (-9, -9, -1), (9, 0, -1), (3, 1, 1)]
    feeds = [{"x": x, **ints(a=[a], b=[b], c=[c])} for a, b, c in spans]
    same(
        "(float[N,5] x, int64[1] a, int64[1] b, int64[1] c) => (y) { y = Slice(x, a, b, k, c) }",
        feeds=feeds,
        **ints(k=[-1]),
    )


@pytest.mark.parametrize("fed", ["b", "c", "bc"])
@pytest.mark.parametrize("end", [HIGHEST, 2**31 - 1, 1])
@pytest.mark.parametrize("step", [-1, 1])
def test_the_largest_end_is_the_front_when_going_backwards(same, fed, end, step):
    given = ints(a=[3], b=[end], k=[0], c=[step])
    feed = {"x": np.arange(5, dtype=np.float32), **{name: given.pop(name) for name in fed}}
    inputs = ", ".join(f"int64[1] {name}" for name in fed)
    same(f"(float[N] x, {inputs}) => (y) {{ y = Slice(x, a, b, k, c) }}", feeds=[feed], **given)


@pytest.mark.parametrize(
    ("size", "call"),
    [
        ("6", "<axis=1, num_outputs=3>(x)"),
        ("7", "<axis=1, num_outputs=3>(x)"),
        ("M", "<axis=1, num_outputs=3>(x)"),
        ("6", "<axis=-1>(x, parts)"),
    ],
)
def test_split(same, size, call):
    same(f"(float[N,{size}] x) => (a, b, c) {{ a, b, c = Split{call} }}", 18, sizes=(5, 6), **ints(parts=[1, 0, 5]))


def test_concat(same):
    same("(float[N,2] a, float[N,M] b) => (y) { y = Concat<axis=-1>(a, b, a) }", sizes=(0, 1, 3))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad(same, each, mode):
    calls = [f'Pad<mode="{mode}">({operands})' for operands in ("x, pads", "x, pads, fill", "x, two, fill, last")]
    constants = ints(pads=[0, 1, 2, 0, 2, 0], two=[2, 1], last=[-1])
    same(each(calls, "float[N,3,4] x, float fill"), 19, **constants)


def test_computed_pads_may_crop(same, normal):
    feeds = [{"x": normal(3, 4), "pads": np.int64([1, -1, -2, 2])}]
    same("(float[N,4] x, int64[4] pads) => (y) { y = Pad(x, pads) }", feeds=feeds)


def test_blocks(same, each):
    calls = ["DepthToSpace<blocksize=2>(x)", 'DepthToSpace<blocksize=2, mode="CRD">(x)', "SpaceToDepth<blocksize=2>(x)"]
    same(each(calls, "float[N,8,2,4] x"), to="DepthToSpace DepthToSpace SpaceToDepth")


def test_reverse_sequence(same, normal):
    feeds = [{"x": normal(4, 3, 2), "n": np.int64([1, 4, 2])}]
    same("(float[4,3,2] x, int64[3] n) => (y) { y = ReverseSequence(x, n) }", feeds=feeds)


def test_a_channel_shuffle_is_its_own_layer(same, normal):
    text = """(float[N,6,4,4] x) => (y) {
        parts = Reshape(x, split)
        swapped = Transpose<perm=[0,2,1,3,4]>(parts)
        mixed = Reshape(swapped, merged)
        each = Conv<group=6>(mixed, depthwise)
        y = Conv(each, pointwise)
    }"""
    weights = {"depthwise": normal(6, 1, 3, 3), "pointwise": normal(4, 6, 1, 1)}
    written = same(text, **weights, **ints(split=[0, 2, 3, 4, 4], merged=[0, 6, 4, 4]))
    assert written.layers["ShuffleChannels"] == 1


@pytest.mark.parametrize("order", [[0, 3, 1, 4, 2, 5], [1, 0, 5, 4, 2, 3], [5, 4, 3, 2, 1, 0]])
def test_permuted_channels_before_a_separable_convolution(same, normal, order):
    text = """(float[N,6,4,4] x) => (y) {
        mixed = Gather<axis=1>(x, order)
        each = Conv<group=6>(mixed, depthwise)
        y = Conv(each, pointwise)
    }"""
    same(text, depthwise=normal(6, 1, 3, 3), pointwise=normal(4, 6, 1, 1), **ints(order=order))


def test_gathers_count_from_the_back(same, each, normal):
    calls = ["Gather<axis=1>(x, i)", "GatherElements(x, i)", "GatherElements<axis=-1>(x, i)", "GatherND(x, i)"]
    feeds = [{"x": normal(3, 4), "i": np.int64([[0, -1], [-3, 2]])}]
    for sizes in ("[3,4] x, int64[2,2] i", "[N,M] x, int64[K,2] i"):
        same(each(calls, f"float{sizes}"), feeds=feeds)


def test_gather_within_a_batch(same, normal):
    feeds = [{"x": normal(2, 3, 4), "i": np.int64([[[1], [-1]], [[0], [2]]])}]
    same("(float[N,3,4] x, int64[N,2,1] i) => (y) { y = GatherND<batch_dims=1>(x, i) }", feeds=feeds)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
def test_scatters(same, each, normal, reduction):
    calls = [
        f'ScatterElements<axis=1, reduction="{reduction}">(x, i, u)',
        f'ScatterND<reduction="{reduction}">(x, i, v)',
    ]
    feeds = [{"x": normal(3, 4), "i": np.int64([[0, -1], [-2, 1]]), "u": normal(2, 2), "v": normal(2)}]
    same(each(calls, "float[N,4] x, int64[2,2] i, float[2,2] u, float[2] v"), 18, feeds=feeds)


def test_selections(same, each, normal):
    calls = ["OneHot(i, depth, values)", "OneHot<axis=0>(i, depth, values)", "NonZero(i)", "Compress(x, keep)"]
    calls += ["Compress<axis=1>(x, keep)"]
    feeds = [{"x": normal(2, 4), "i": np.int64([[0, -1], [5, 2]]), "keep": np.array([True, False, True])}]
    same(
        each(calls, "float[N,4] x, int64[2,2] i, bool[3] keep"),
        feeds=feeds,
        depth=np.int64([3]),
        values=np.float32([2, 5]),
    )


@pytest.mark.parametrize("attributes", ["", "<sorted=0>", "<axis=0>"])
def test_unique(same, attributes):
    feeds = [{"x": np.float32([[3, 1], [2, 1], [3, 1]])}]
    same(
        f"(float[N,2] x) => (y, first, back, counts) {{ y, first, back, counts = Unique{attributes}(x) }}", feeds=feeds
    )


@pytest.mark.parametrize("keep", [0, 1])
def test_reductions(same, each, keep):
    names = "L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare"
    forms = (f"<keepdims={keep}>(x)", f"<keepdims={keep}>(x, axes)", "<noop_with_empty_axes=1>(x)")
    same(
        each([f"Reduce{name}{form}" for name in names.split() for form in forms], "float[N,3,M] x"),
        18,
        **ints(axes=[-1, 0]),
    )


def test_reductions_of_booleans_and_integers(same, each):
    calls = ["ReduceMax(b, axes)", "ReduceMin(b, axes)", "ReduceSum(n, axes)", "ReduceMax(n, axes)"]
    same(each(calls, "bool[N,2] b, int64[N,4] n"), 20, **ints(axes=[1]))


def test_the_first_or_last_among_equals_wins(same, each):
    forms = ("", "<axis=-1, keepdims=0>", "<axis=1, select_last_index=1>")
    feeds = [{"x": np.float32([[1, 3, 3, 0, 0], [1, 1, 1, 1, 1]])}]
    same(each([f"{name}{form}(x)" for name in ("ArgMax", "ArgMin") for form in forms], "float[N,5] x"), feeds=feeds)
    for largest in (0, 1):
        same(f"(float[N,5] x) => (y, at) {{ y, at = TopK<largest={largest}>(x, k) }}", feeds=feeds, **ints(k=[3]))


def test_running_sums(same, each):
    calls = [f"CumSum<exclusive={a}, reverse={b}>(x, axis)" for a in (0, 1) for b in (0, 1)]
    same(each(calls, "float[N,4] x"), **ints(axis=[-1]))


def test_dropout_keeps_everything(same):
    same("(float[N] x) => (y, mask) { y, mask = Dropout(x) }")


def test_unique_keeps_its_order_without_further_outputs(same):
    same("(float[6] x) => (y) { y = Unique<sorted=0>(x) }", feeds=[{"x": np.float32([2, 1, 1, 3, 4, 3])}])


def test_parts_of_a_split_vector_may_be_joined_and_read(same, normal):
    text = """(float[N,4] x, int32[2] at) => (y, z) <int32[1] one = {1}, int64 first = {0}> {
        a, b = Split(at)
        joined = Concat<axis=0>(a, one)
        wide = Cast<to=7>(joined)
        row = Gather(wide, first)
        y = Gather(x, row)
        z = Gather(x, b)
    }"""
    same(text, feeds=[{"x": normal(3, 4), "at": np.int32([2, 0])}])


@pytest.mark.parametrize("bound", [3, -2, 2**31, 2**40, 2**63 - 1, -(2**31) - 1, -(2**63)])
def test_a_fed_bound_may_exceed_32_bits(same, bound):
    text = "(float[5] x, int64[1] n) => (a, b) { a = Slice(x, one, n)  b = Slice(x, n, four) }"
    same(text, feeds=[{"x": np.arange(5, dtype="f"), "n": np.array([bound])}], one=[1], four=[4])
