import numpy as np
import pytest

from mo.testing import assert_infers, assert_rewrites

TREE = """nodes_treeids=[0], nodes_nodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"], nodes_values=[0.0],
    nodes_truenodeids=[0], nodes_falsenodeids=[0], {0}_treeids=[0], {0}_nodeids=[0], {0}_ids=[0], {0}_weights=[1.0]"""


@pytest.mark.parametrize(
    ("ends", "call"),
    [
        ("y", "Scaler<scale=[2.0], offset=[1.0]>(x)"),
        ("y", 'Normalizer<norm="L2">(x)'),
        ("y", "Binarizer(x)"),
        ("y", "Imputer<imputed_value_floats=[1.0]>(x)"),
        ("y", "ArrayFeatureExtractor(x, at)"),
        ("y", "FeatureVectorizer<inputdimensions=[2,3]>(x, x)"),
        ("y", "LabelEncoder<keys_floats=[1.0], values_int64s=[3]>(x)"),
        ("y", "OneHotEncoder<cats_int64s=[0,1,2]>(x)"),
        ("y", "LinearRegressor<coefficients=[1.0,2.0,3.0,4.0], targets=2>(x)"),
        ("y", "SVMRegressor<coefficients=[1.0,2.0], rho=[0.0], kernel_params=[0.0,0.0,0.0], n_supports=0>(x)"),
        ("y", f"TreeEnsembleRegressor<n_targets=2, {TREE.format('target')}>(x)"),
        ("y, z", f'TreeEnsembleClassifier<classlabels_strings=["a","b"], {TREE.format("class")}>(x)'),
        ("y, z", "LinearClassifier<coefficients=[1.0,2.0], intercepts=[0.0], classlabels_ints=[4,5]>(x)"),
    ],
)
def test_shapes(ends, call):
    assert_infers(f"(float[N,2] x) => ({ends}) {{ {ends} = ai.onnx.ml.{call} }}", at=[1, 0, 1], sizes=(1, 2, 5))


def test_constants_fold():
    assert_rewrites("() => (y) { y = ai.onnx.ml.Scaler<scale=[2.0], offset=[1.0]>(w) }", to="", w=np.float32([[1, 5]]))
