import onnx
import pytest

import mo
from mo.extend import define_target
from mo.testing import assert_same, parse

MODEL = parse(
    """(float[n,4] x) => (float[n,4] y, int64[n,1] best) {
    [swish] h = HardSwish(x) [gelu] y = Gelu(h) [pick] best = ArgMax<axis=1>(y) }""",
    opset=20,
)


@pytest.fixture
def convert(tmp_path):
    def with_target(text, model=MODEL, **options):
        (tmp_path / "npu.toml").write_text(text)
        conversion = mo.convert_model(model, tmp_path / "out.onnx", target=tmp_path / "npu.toml", **options)
        assert_same(model, onnx.load(conversion.output))
        return conversion

    return with_target


def test_what_can_be_lowered_is_and_the_rest_is_listed(convert):
    conversion = convert('allow = ["Add", "Mul", "Clip", "ArgMax"]\navoid_types = ["int64"]', verify=False)
    assert set(conversion.after.operators) == {"Add", "Mul", "Clip", "Gelu", "ArgMax"}
    assert conversion.outside == {
        "Gelu node 'gelu'": "the target has no Gelu",
        "ArgMax node 'pick'": "the target has no int64",
    }


def test_strict_refuses_nodes_outside(convert):
    with pytest.raises(mo.Error, match="ArgMax node 'pick'"):
        convert('avoid = ["ArgMax"]', strict=True)


def test_flags_go_on_top_of_the_file(convert):
    assert convert("opset = 13", verify=False).after.opset == 13
    conversion = convert('opset = 13\navoid = ["Gelu"]', opset=21, avoid="HardSwish", verify=False)
    assert (conversion.after.opset, conversion.outside) == (21, {})
    assert not {"Gelu", "HardSwish"} & set(conversion.after.operators)


def test_no_rule_goes_above_the_highest_rank(convert, plant):
    def through_rank_three(node, build):
        """-x = -x[None][0]"""
        if node.output.rank == 2:
            return build.Squeeze(build.Neg(build.Unsqueeze(node.inputs[0], [0])), [0])
        return None

    plant("Neg", through_rank_three)
    model = parse("(float[n,4] x) => (float[n,4] y) { [minus] y = Neg(x) }")
    conversion = convert("max_rank = 2", model, why="through_rank_three", verify=False)
    assert "no rank above 2" in conversion.why["through_rank_three"]["Neg node 'minus'"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("opsets = 13", "no key 'opsets'"),
        ('opset = "13"', "opset must be a whole number"),
        ('avoid = "Gelu"', "avoid must be a list"),
        ('avoid = ["Sofmax"]', "did you mean 'Softmax'"),
        ('avoid_types = ["flaot16"]', "did you mean 'float16'"),
        ('base = "cuda"', "no target 'cuda'"),
        ("avoid = [", "npu.toml"),
    ],
)
def test_a_bad_file_is_refused(convert, text, complaint):
    with pytest.raises(mo.UsageError, match=complaint):
        convert(text)


def test_a_target_in_python_has_rules_of_its_own(plant):
    def negate_by_product(node, build):
        """-x = x * -1"""
        return build.Mul(node.inputs[0], -1)

    define_target("dsp", refuse=lambda node: "it is too slow" if node.kind in ("Neg", "Sin") else None)
    plant("Neg", negate_by_product, needs="dsp")
    model = parse("(float[n] x) => (float[n] y) { [sine] s = Sin(x) y = Neg(s) }")
    assert "Neg" in mo.convert_model(model, verify=False).after.operators
    conversion = mo.convert_model(model, target="dsp", verify=False)
    assert (set(conversion.after.operators), conversion.outside) == (
        {"Sin", "Mul"},
        {"Sin node 'sine'": "it is too slow"},
    )
