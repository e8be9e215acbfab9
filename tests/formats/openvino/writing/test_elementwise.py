import numpy as np
import pytest

ANYWHERE = [
    "Abs",
    "Asinh",
    "Atan",
    "Ceil",
    "Cos",
    "Cosh",
    "Erf",
    "Exp",
    "Floor",
    "HardSwish",
    "Mish",
    "Neg",
    "Reciprocal",
    "Relu",
    "Round",
    "Sigmoid",
    "Sign",
    "Sin",
    "Sinh",
    "Softplus",
    "Softsign",
    "Tan",
    "Tanh",
    "Elu<alpha=0.3>",
    "Selu",
    "Gelu",
    'Gelu<approximate="tanh">',
    "LeakyRelu<alpha=1.5>",
    "HardSigmoid",
    "HardSigmoid<alpha=0.16666667>",
    "Celu<alpha=2.0>",
    "ThresholdedRelu",
    "Shrink<bias=0.25>",
    "Softmax<axis=0>",
    "LogSoftmax",
    "Hardmax",
    "Hardmax<axis=0>",
]


def test_functions_of_one_operand(same, each):
    same(each([f"{name}(x)" for name in ANYWHERE], "float[N,7] x"), 20)


def test_functions_with_a_narrower_domain(same, each):
    calls = [f"{name}(x)" for name in ("Acos", "Asin", "Atanh", "Log", "Sqrt")] + ["Acosh(z)"]
    x = np.float32([0.1, 0.5, 0.9])
    same(each(calls, "float[3] x, float[3] z"), feeds=[{"x": x, "z": x + 1}])


def test_halves_round_to_even(same):
    same("(float[5] x) => (y) { y = Round(x) }", feeds=[{"x": np.float32([-1.5, -0.5, 0.5, 1.5, 2.5])}])


def test_values_that_are_not_finite_are_told(same, each):
    calls = ["IsNaN(x)", "IsInf(x)", "IsInf<detect_negative=0>(x)", "IsInf<detect_positive=0>(x)"]
    same(each(calls, "float[4] x"), feeds=[{"x": np.float32([np.nan, np.inf, -np.inf, 1])}])


def test_arithmetic_broadcasts(same, each):
    names = "Add Sub Mul Div Max Min Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual Mod<fmod=1>"
    calls = [f"{name}(a, b)" for name in names.split()] + ["Max(a, b, c)", "Mean(a, b, c)"]
    same(each(calls, "float[N,1,3] a, float[M,1] b, float c"))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_divide_as_in_onnx(same, each, dtype):
    feed = {"a": np.array([7, -7, 7, -7, 6, 0], dtype), "b": np.array([2, 2, -2, -2, -3, 5], dtype)}
    calls = ["Div(a, b)", "Mod(a, b)", "Mod<fmod=1>(a, b)", "Abs(a)", "Sign(a)", "Neg(a)", "Max(a, b)", "Div(a, two)"]
    same(each(calls, f"{dtype}[6] a, {dtype}[6] b"), feeds=[feed], two=np.array(2, dtype))


def test_powers_mix_types(same, each):
    feed = {"x": np.float32([-2, 0.5, 3]), "n": np.int64([3, 2, 5])}
    same(each(["Pow(x, n)", "Pow(n, n)", "Pow(n, half)"], "float[3] x, int64[3] n"), feeds=[feed], half=np.float32(0.5))


def test_logic(same, each):
    same(
        each(
            ["And(a, b)", "Or(a, b)", "Xor(a, b)", "Not(a)", "Where(a, x, z)"],
            "bool[N,4] a, bool[4] b, float[4] x, float z",
        )
    )


def test_unequal_is_one_layer(same):
    same("(int32[N] a, int32[N] b) => (y) { e = Equal(a, b) y = Not(e) }", to="NotEqual")


def test_bits(same, each):
    calls = [f"Bitwise{name}(a, b)" for name in ("And", "Or", "Xor")] + ["BitwiseNot(a)"]
    calls += [f'BitShift<direction="{side}">(a, b)' for side in ("LEFT", "RIGHT")]
    same(each(calls, "uint8[3] a, uint8[3] b"), 18, feeds=[{"a": np.uint8([1, 20, 31]), "b": np.uint8([0, 3, 2])}])


def test_casts(same, each):
    calls = ["Cast<to=6>(x)", "Cast<to=7>(x)", "Cast<to=9>(x)", "Cast<to=10>(x)", "Cast<to=1>(n)", "Cast<to=9>(n)"]
    feed = {"x": np.float32([-2.7, -0.4, 0, 0.4, 2.7, 256]), "n": np.int64([-1, 0, 256])}
    same(each(calls, "float[6] x, int64[3] n"), feeds=[feed])


@pytest.mark.parametrize(
    ("operands", "layers"),
    [
        ("low, high", "Clamp"),
        ("low", "Clamp"),
        ('"", high', "Clamp"),
        ("high, low", "Maximum Minimum"),
        ("b, high", "Maximum Minimum"),
    ],
)
def test_clip(same, operands, layers):
    text = f"(float[N,9] x, float b) => (y) {{ y = Clip(x, {operands}) }}"
    same(text, to=layers, low=np.float32(-0.3), high=np.float32(0.7))


@pytest.mark.parametrize("slope", [(3,), (3, 1), (1,), (), (3, 1, 1), (3, 3, 3)])
def test_a_slope_broadcasts_from_the_last_axis(same, normal, slope):
    same("(float[N,3,3,3] x) => (y) { y = PRelu(x, a) }", a=normal(*slope) if slope else np.float32(0.3))


def test_softmax_of_old_opsets_spans_axes(same, each):
    same(each(["Softmax(x)", "LogSoftmax(x)", "Hardmax(x)", "Softmax<axis=2>(x)"], "float[N,3,4] x"), 11)


@pytest.mark.parametrize(
    ("nodes", "layer"),
    [
        ("s = Sigmoid(x) y = Mul(x, s)", "Swish"),
        ("a = Add(x, three) c = Clip(a, zero, six) m = Mul(x, c) y = Div(m, six)", "HSwish"),
        ("a = Add(x, three) c = Clip(a, zero, six) y = Div(c, six)", "HSigmoid"),
        ("s = HardSigmoid<alpha=0.1666667, beta=0.5>(x) y = Mul(x, s)", "HSwish"),
        ("d = Div(x, root) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)", "Gelu"),
    ],
)
def test_activations_fuse_whatever_the_opset(same, nodes, layer):
    numbers = {"zero": 0, "half": 0.5, "one": 1, "root": 2**0.5, "three": 3, "six": 6}
    same(f"(float[N,9] x) => (y) {{ {nodes} }}", 11, to=layer, **{k: np.float32(v) for k, v in numbers.items()})


def test_a_size_keeps_only_its_truth_in_a_boolean(same):
    same("(float[N] x) => (y) { s = Shape(x) b = Cast<to=9>(s) n = Cast<to=7>(b) y = ConstantOfShape(n) }")


def test_what_only_looks_like_a_softmax_is_not_taken_for_one(same):
    same("""(float[4,4] x) => (y) <int64[1] last = {1}> {
        top = ReduceMax<axes=[1], keepdims=0>(x)
        shifted = Sub(x, top)
        powers = Exp(shifted)
        total = ReduceSum(powers, last)
        y = Div(powers, total)
    }""")


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_arithmetic_in_8_bits_wraps_round(same, each, dtype):
    feed = dict(zip("ab", np.array([[120, 3, 200], [120, 100, 90]]).astype(dtype), strict=True))
    same(each(["Add(a, b)", "Sub(a, b)", "Mul(a, b)"], f"{dtype}[3] a, {dtype}[3] b"), feeds=[feed])
