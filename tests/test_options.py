import pytest

import mo
from mo.options import Options
from mo.testing import parse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean_value": [1]}, "no option 'mean_value'; did you mean 'mean_values'"),
        ({"opset": "13"}, "opset must be a whole number"),
        ({"opset": True}, "opset must be a whole number"),
        ({"rtol": -1.0}, "rtol must be a number of 0 or more"),
        ({"skip": [3]}, "skip must be a name or a list"),
        ({"compress_to_fp16": "False"}, "must be True or False"),
        ({"extensions": 3}, "list of paths"),
        ({"custom_ops_library": 3}, "must be a path"),
    ],
)
def test_unknown_and_ill_typed_keywords(options, message):
    with pytest.raises(mo.UsageError, match=message):
        Options(**options)


def test_a_misspelled_operator_to_avoid():
    model = parse("(float[2] x) => (y) { y = Relu(x) }")
    with pytest.raises(mo.UsageError, match="no operator 'layernormalisation'; did you mean 'LayerNormalization'"):
        mo.optimize(model, avoid="TfIdfVectorizer,layernormalisation")


def test_one_extension_may_be_a_path(tmp_path):
    with pytest.raises(mo.UsageError, match=r"absent\.py is neither"):
        mo.optimize(parse("(float[2] x) => (y) { y = Relu(x) }"), extensions=tmp_path / "absent.py")
