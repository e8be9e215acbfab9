import numpy as np
import pytest

COORDINATES = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
MODES = ['mode="linear"', 'mode="cubic"', 'mode="cubic", cubic_coeff_a=-0.5']
MODES += [f'nearest_mode="{name}"' for name in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")]


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("operands", ['"", up', '"", down', '"", "", target'])
def test_resize(same, each, coordinates, operands):
    calls = [f'Resize<{mode}, coordinate_transformation_mode="{coordinates}">(x, {operands})' for mode in MODES]
    scales = {"up": np.float32([1, 1, 2, 1.5]), "down": np.float32([1, 1, 0.5, 0.75])}
    same(each(calls, "float[1,2,H,W] x"), sizes=(4, 7), target=np.int64([1, 2, 9, 3]), **scales)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [[1, 2, 2, 1], [1, 1, 1, 3], [1, 1, 2], [2, 2], [1, 1, 2, 2, 2]])
@pytest.mark.parametrize("fixed", [True, False])
def test_resize_along_other_axes(same, mode, scales, fixed):
    sizes = ",".join(map(str, range(2, 2 + len(scales)))) if fixed else ",".join("ABCDE"[: len(scales)])
    same(
        f'(float[{sizes}] x) => (y) {{ y = Resize<mode="{mode}">(x, "", scales) }}',
        sizes=(2,),
        scales=np.float32(scales),
    )


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_by_fed_operands(same, each, normal, mode):
    calls = [f'Resize<mode="{mode}">(x, "", scales)', f'Resize<mode="{mode}">(x, "", "", target)']
    feeds = [{"x": normal(1, 2, 3, 4), "scales": np.float32([1, 1, 2, 1.5]), "target": np.int64([1, 2, 5, 6])}]
    same(each(calls, "float[N,2,H,W] x, float[4] scales, int64[4] target"), feeds=feeds)


def test_resize_of_opset_10(same):
    same("(float[N,2,4,5] x) => (y) { y = Resize(x, scales) }", 10, scales=np.float32([1, 1, 0.6, 2]))


def test_grid_sample(same, each):
    calls = [
        f'GridSample<mode="{mode}", padding_mode="{padding}", align_corners={corners}>(x, grid)'
        for mode in ("bilinear", "nearest", "bicubic")
        for padding in ("zeros", "border", "reflection")
        for corners in (0, 1)
        if (mode, padding) != ("bicubic", "border")
    ]
    same(each(calls, "float[N,2,4,5] x, float[N,3,3,2] grid"))


def test_roi_align(same, each, normal):
    calls = [
        f"RoiAlign<output_height=2, output_width=3, sampling_ratio={ratio}, spatial_scale=0.5, "
        f'coordinate_transformation_mode="{mode}">(x, boxes, images)'
        for ratio in (0, 2)
        for mode in ("half_pixel", "output_half_pixel")
    ]
    feeds = [{"x": normal(2, 3, 6, 6), "boxes": np.float32([[0, 1, 9, 7], [3, 3, 4, 11]]), "images": np.int64([1, 0])}]
    same(each(calls, "float[2,3,6,6] x, float[K,4] boxes, int64[K] images"), feeds=feeds)


def test_suppression(same, each):
    rng = np.random.default_rng(0)
    calls = [
        f"NonMaxSuppression<center_point_box={centred}>(boxes, scores{rest})"
        for centred in (0, 1)
        for rest in (", most, overlap", ", most, overlap, least")
    ]
    feeds = [{"boxes": rng.random((2, 9, 4), np.float32), "scores": rng.random((2, 3, 9), np.float32) - 0.3}]
    limits = {"most": np.int64([7]), "overlap": np.float32([0.2]), "least": np.float32([0.3])}
    same(each(calls, "float[2,K,4] boxes, float[2,3,K] scores"), feeds=feeds, **limits)


def test_columns_to_image(same):
    text = "(float[N,8,15] x) => (y) { y = Col2Im<pads=[0,1,0,1]>(x, image, block) }"
    same(text, 18, image=np.int64([4, 4]), block=np.int64([2, 2]))


@pytest.mark.parametrize(("parts", "attributes"), [(1, ""), (2, ""), (2, ", inverse=1"), (1, ", onesided=1")])
def test_fourier_transforms(same, each, parts, attributes):
    calls = [f"DFT<axis={axis}{attributes}>(x{length})" for axis in (1, 2) for length in ("", ", length")]
    same(each(calls, f"float[N,6,10,{parts}] x"), length=np.int64(8))


@pytest.mark.parametrize("operands", ["window", '"", length', "window, length"])
def test_short_time_transform(same, normal, operands):
    text = f"(float[N,L,1] x) => (y) {{ y = STFT(x, step, {operands}) }}"
    same(text, feeds=[{"x": normal(2, 40, 1)}], step=np.int64(5), window=normal(12), length=np.int64(12))


@pytest.mark.parametrize(
    ("call", "mean", "deviation"),
    [("RandomNormalLike<mean=2.0, scale=3.0{}>", 2, 3), ("RandomUniformLike<low=1.0, high=4.0{}>", 2.5, 0.75**0.5)],
)
@pytest.mark.parametrize("seeds", [("", ""), (", seed=1.0", ", seed=2.0")])
def test_draws_are_independent_and_have_their_distribution(write, each, openvino, call, mean, deviation, seeds):
    written = write(each([f"{call.format(seed)}(x)" for seed in seeds], "float[N] x"))
    first, second = written.session().run({"x": np.zeros(40_000, np.float32)}).values()
    np.testing.assert_allclose(
        [first.mean(), first.std(), np.corrcoef(first, second)[0, 1]], [mean, deviation, 0], atol=0.1
    )


def test_a_fixed_size_may_change_an_open_batch(same):
    text = '(float[N,1,5,9] x) => (y) { y = Resize<nearest_mode="floor">(x, "", "", target) }'
    same(text, target=np.int64([2, 1, 3, 5]))


def test_a_size_from_a_ratio_of_sizes(same):
    text = """(float[1,1,H,W] x) => (y) <float side = {16}, int64[2] leading = {1,1}> {
        plane = Shape<start=2>(x)
        real = Cast<to=1>(plane)
        least = ReduceMin(real)
        inverse = Reciprocal(least)
        scale = Mul(inverse, side)
        scaled = Mul(real, scale)
        whole = Cast<to=7>(scaled)
        target = Concat<axis=0>(leading, whole)
        y = Resize(x, "", "", target)
    }"""
    same(text, sizes=(2, 4))


def test_an_overlap_at_the_threshold_is_allowed(same):
    feeds = [{"boxes": np.float32([[[0, 0, 1, 1], [0, 0, 1, 2], [5, 5, 6, 6]]]), "scores": np.float32([[[3, 2, 1]]])}]
    text = """(float[1,3,4] boxes, float[1,1,3] scores) => (y, z) {
        y = NonMaxSuppression(boxes, scores, most, half)
        z = NonMaxSuppression(boxes, scores, most)
    }"""
    same(text, feeds=feeds, most=np.int64([3]), half=np.float32([0.5]))


@pytest.mark.parametrize(
    ("attributes", "plane"),
    [('mode="linear", antialias=1', [3, 4]), ('mode="cubic", antialias=1', [4, 11]), ('mode="cubic"', [9, 20])],
)
def test_resize_as_pillow_does(same, attributes, plane):
    text = f"""(float[1,2,7,9] x) => (y) {{
        y = Resize<{attributes}, exclude_outside=1, cubic_coeff_a=-0.5>(x, "", "", target)
    }}"""
    same(text, 19, to="Interpolate", target=np.int64([1, 2, *plane]))


def test_an_overlap_threshold_of_1_keeps_equal_boxes(same):
    feed = {"boxes": np.float32([[[0, 0, 1, 1]] * 2]), "scores": np.float32([[[0.9, 0.8]]])}
    text = "(float[1,2,4] boxes, float[1,1,2] scores) => (y) { y = NonMaxSuppression(boxes, scores, most, overlap) }"
    same(text, feeds=[feed], most=[5], overlap=np.float32([1]))
