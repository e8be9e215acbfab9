"""The ai.onnx.ml operators whose shapes onnx leaves open, or gives otherwise than onnxruntime."""

from __future__ import annotations

from mo.ir import Info, Infos, Node, UnknownRankError, Value, dtypes
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, product, unknown_size


def _samples(x: Value) -> Dim:
    """Runtimes differ on whether a vector is one sample or many."""
    return x.shape[0] if len(x.info.shape or ()) == 2 else unknown_size()


class _Classical(EvaluatedByReference, register=False):
    domain = "ai.onnx.ml"
    most_elements = 1 << 10  # the reference walks every tree for every sample


class Scaler(_Classical):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.FLOAT, node.inputs[0].info.shape)


class Normalizer(Scaler):
    pass


class Imputer(_Classical):
    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, node.inputs[0].info.shape)


class ArrayFeatureExtractor(_Classical):
    def infer(self, node: Node) -> Infos:
        x, indices = node.inputs
        if x.rank < 2:
            raise UnknownRankError  # onnxruntime gives a row, and the standard a vector
        return Info(x.dtype, [*x.shape[:-1], product(indices.shape)])


class FeatureVectorizer(_Classical):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.FLOAT, [_samples(node.inputs[0]), sum(node["inputdimensions"])])


class LinearRegressor(_Classical):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.FLOAT, [_samples(node.inputs[0]), node.attrs.get("targets", 1)])


class SVMRegressor(LinearRegressor):
    pass


class TreeEnsembleRegressor(_Classical):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.FLOAT, [_samples(node.inputs[0]), node.attrs.get("n_targets") or unknown_size()])


class _Classifier(_Classical, register=False):
    def infer(self, node: Node) -> Infos:
        names, samples = node.attrs.get("classlabels_strings"), _samples(node.inputs[0])
        labels = names or node.attrs.get("classlabels_ints") or node.attrs.get("classlabels_int64s") or ()
        scores = self.scores(node, len(labels)) or unknown_size()
        return [Info(dtypes.STRING if names else dtypes.INT64, [samples]), Info(dtypes.FLOAT, [samples, scores])]

    def scores(self, node: Node, classes: int) -> int | None:
        """How many each sample gets."""
        return classes


class TreeEnsembleClassifier(_Classifier):
    pass


class LinearClassifier(_Classifier):
    def scores(self, node: Node, classes: int) -> int | None:
        models = len(node.attrs.get("intercepts", ()))
        return 2 if (models, classes) == (1, 2) else models


class SVMClassifier(_Classifier):
    def scores(self, node: Node, classes: int) -> int | None:
        # Without probabilities, onnxruntime scores each pair of classes, which the standard does not say.
        return classes if node.attrs.get("prob_a") and node.attrs.get("vectors_per_class") else None
