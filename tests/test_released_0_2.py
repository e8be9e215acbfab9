"""What release 0.2.0 added, written out here so that nothing can go unnoticed. Nothing ever leaves these lists."""

import importlib
from dataclasses import fields

import pytest

import mo
from mo.cli.arguments import parse
from mo.extend import Rewrite
from mo.options import Options
from mo.pipeline.result import Timing
from mo.precision.loss import LayerLoss, Loss, OutputLoss
from mo.targets import find_target
from mo.testing import parse as parse_model
from mo.verification.verdict import OutputError

NAMES = {
    "mo": "simplify",
    "mo.extend": "define_target graph_rule",
    "mo.ops": """
    Affine DynamicSlice ImageScaler ParametricSoftplus Scale ScaledTanh
    """,
}
RULES_AND_FAMILIES = """
    bias_into_convolution counted_loop crop_into_padding crop_into_transposed_convolution elementwise_on_image
    filled_rows fuse_dilation fuse_upsampling merge_summed_convolutions only_the_token_read onnxruntime openvino
    overwritten_rows quantizers recurrent_layer requantize_moved residual_as_sum sequence_as_image
    shift_as_convolution sizes_as_scales square_as_product tiled_attention transpose_before_flattening
    unsigned_weights
    """
METHODS = {mo.Graph: "check copy edit output_names remove_input remove_output value", Rewrite: "decline"}
FIELDS = {
    Options: """
    calibrate dim dump exact fp16_io keep_precision max_error only precision rename saved_model_tags signature
    target why
    """,
    mo.Conversion: "assumptions loss model origins outside target timings why",
    mo.Verdict: "outputs",
    OutputError: "cosine error",
    Loss: "detail inputs kept layers lowered outputs precision",
    OutputLoss: "error name worst",
    LayerLoss: "error name operator precision",
    Timing: "inputs median_seconds model operator_seconds runs spread_seconds",
}
READING = "--saved-model-tags --signature"
CONVERTING = f"""
    {READING} --bench --calibrate --data-type --dim --dump --exact --format --fp16-io --keep-precision --max-error
    --only --precision --rename --saved-model-dir --target --why
    """
FLAGS = {
    "convert": CONVERTING,
    "merge": f"{CONVERTING} --connect",
    "bench": f"{READING} --by-operator --custom-ops-library --dim --feeds --input --json --seconds --threads",
    "targets": "--json",
    **dict.fromkeys(("infer", "inspect", "verify"), READING),
}


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    public = importlib.import_module(module)
    assert [name for name in NAMES[module].split() if not hasattr(public, name)] == []


@pytest.mark.parametrize("owner", METHODS)
def test_methods(owner):
    assert set(METHODS[owner].split()) <= set(dir(owner))


@pytest.mark.parametrize("owner", FIELDS)
def test_fields(owner):
    assert set(FIELDS[owner].split()) <= {field.name for field in fields(owner)}


def test_skip_takes_every_name():
    mo.optimize(parse_model("(float[N] x) => (y) { y = Neg(x) }"), skip=RULES_AND_FAMILIES.split())


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit):
        parse([command, "--help"])
    assert set(FLAGS[command].split()) <= set(capsys.readouterr().out.replace(",", " ").split())


@pytest.mark.parametrize("name", ["portable", "onnxruntime"])
def test_targets(name):
    assert find_target(name).name == name


def test_the_keys_of_a_target(tmp_path):
    (file := tmp_path / "device.toml").write_text("""
        base = "portable"
        summary = "a device"
        opset = 13
        allow = ["Relu"]
        avoid = ["Gelu"]
        allow_types = ["float32"]
        avoid_types = ["int64"]
        max_rank = 4
        assumes = ["nonempty", "finite"]
    """)
    assert find_target(file).name == "device"
