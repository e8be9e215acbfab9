import numpy as np
import pytest

SIZES = (4, 5, 8)


@pytest.mark.parametrize(
    ("attributes", "shape", "layers"),
    [
        ("<pads=[1,0,2,1], strides=[2,1]>", (6, 4, 3, 2), "Convolution Add"),
        ("<group=2, dilations=[2,1]>", (6, 2, 2, 2), "GroupConvolution Add"),
        ('<auto_pad="SAME_LOWER", strides=[2,3]>', (6, 4, 2, 4), "Convolution Add"),
        ('<auto_pad="SAME_UPPER", group=4>', (8, 1, 2, 2), "GroupConvolution Add"),
        ('<auto_pad="VALID">', (6, 4, 2, 2), "Convolution Add"),
    ],
)
def test_convolution(same, normal, attributes, shape, layers):
    text = f"(float[N,4,H,W] x) => (y) {{ y = Conv{attributes}(x, w, b) }}"
    same(text, to=layers, sizes=SIZES, w=normal(*shape), b=normal(shape[0]))


@pytest.mark.parametrize("spatial", ["5", "4,4,4"])
def test_convolution_with_fed_weights(same, spatial):
    kernel = spatial.replace("5", "3").replace("4", "2")
    same(
        f"(float[2,4,{spatial}] x, float[6,2,{kernel}] w, float[6] b) => (y) {{ y = Conv<group=2>(x, w, b) }}",
        sizes=(1,),
    )


@pytest.mark.parametrize(
    "attributes",
    [
        "strides=[2,3], pads=[1,0,0,2], output_padding=[1,2]",
        "group=2, dilations=[2,1]",
        'strides=[2,2], auto_pad="SAME_UPPER"',
        'strides=[2,2], auto_pad="SAME_LOWER"',
        "strides=[2,2], output_shape=[8,10]",
        "strides=[2,2], output_shape=[10,12]",
    ],
)
def test_transposed_convolution(same, normal, attributes):
    text = f"(float[N,4,4,5] x) => (y) {{ y = ConvTranspose<{attributes}>(x, w, b) }}"
    same(text, w=normal(4, 3, 3, 3), b=normal(6 if "group" in attributes else 3))


@pytest.mark.parametrize("optional", ["", ", b", ", b, mask"])
def test_deformable_convolution(same, normal, optional):
    text = f"""(float[N,4,5,5] x, float[N,16,5,4] offsets, float[N,8,5,4] mask) => (y) {{
        y = DeformConv<group=2, offset_group=2, pads=[1,0,0,0]>(x, w, offsets{optional})
    }}"""
    assert same(text, 22, w=normal(6, 2, 2, 2), b=normal(6)).layers["DeformableConvolution"] == 1


def windows(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        kernel = rng.integers(1, 5, 2)
        pads = [int(rng.integers(size)) for size in (*kernel, *kernel)]
        padding = rng.choice([f"pads={pads}"] * 4 + ['auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"'])
        strides = rng.integers(1, (kernel if "SAME" in padding else 3) + 1, 2)
        yield f"kernel_shape={kernel.tolist()}, strides={strides.tolist()}, ceil_mode={rng.integers(2)}, {padding}"


@pytest.mark.parametrize("plane", ["6,7", "H,W"])
@pytest.mark.parametrize("call", ["MaxPool<{}>", "AveragePool<{}>", "AveragePool<{}, count_include_pad=1>"])
def test_pools(same, each, call, plane):
    same(each([f"{call.format(window)}(x)" for window in windows(0, 24)], f"float[1,2,{plane}] x"), 19, sizes=SIZES)


def test_other_pools(same, each):
    calls = [f"{name}<kernel_shape=[2,2], dilations=[2,1], pads=[1,0,1,1]>(x)" for name in ("MaxPool", "AveragePool")]
    calls += [
        "GlobalAveragePool(x)",
        "GlobalMaxPool(x)",
        "GlobalLpPool<p=3>(x)",
        "LpPool<kernel_shape=[2,3], pads=[1,0,0,1]>(x)",
    ]
    same(each(calls, "float[N,2,H,W] x"), 19, sizes=SIZES)


def test_a_window_may_be_larger_than_its_input(same, each):
    forms = ("MaxPool<{}>(x)", "AveragePool<{}>(x)", "AveragePool<{}, count_include_pad=1>(x)")
    same(each([form.format("kernel_shape=[2,2], strides=[2,2]") for form in forms], "float[N,2,1,6] x"))


def test_indices_of_maxima_undo_the_pool(same):
    text = """(float[N,2,4,6] x) => (y, at, back) {
        y, at = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)
        back = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(y, at)
    }"""
    same(text)


def test_an_average_does_not_count_what_its_only_window_has_beyond_the_pads(same, each):
    how = "strides = [2, 2], ceil_mode = 1, count_include_pad = 1"
    windows = ["kernel_shape = [3, 3]", "kernel_shape = [4, 4], pads = [1, 1, 0, 0]"]
    same(each([f"AveragePool<{window}, {how}>(x)" for window in windows], "float[1,1,2,2] x"), 19)
