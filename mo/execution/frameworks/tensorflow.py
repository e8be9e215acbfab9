"""Runs frozen graphs and SavedModels in a TensorFlow session, which can feed and fetch any tensor."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf  # type: ignore[import-untyped]

from mo.execution.arrays import Arrays
from mo.options import names


class Session:
    def __init__(
        self, path: str, inputs: list[str], outputs: list[str], signature: str | None, tags: str | Sequence[str]
    ) -> None:
        self.session = tf.Session(graph=tf.Graph(), config=tf.ConfigProto(device_count={"GPU": 0}))  # full precision
        with self.session.graph.as_default():
            fed, fetched = self._load(Path(path), signature, names(tags))
        self.inputs, self.outputs = (
            {name: keys.get(name, name if ":" in name else f"{name}:0") for name in wanted}
            for wanted, keys in ((inputs, fed), (outputs, fetched))
        )

    def _load(self, path: Path, signature: str | None, tags: list[str]) -> list[dict[str, str]]:
        """The tensors that a signature's inputs stand for, and those of its outputs."""
        with path.open("rb") as file:
            is_graph = file.read(1) == b"\x0a"
        if is_graph:
            tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
            return [{}, {}]
        signatures = tf.saved_model.load(self.session, tags or ["serve"], str(path.parent)).signature_def
        public = [name for name in signatures if not name.startswith("__")]
        chosen = signatures[signature or ("serving_default" if len(public) > 1 else public[0])]
        return [{key: end.name for key, end in ends.items()} for ends in (chosen.inputs, chosen.outputs)]

    def run(self, feed: Arrays) -> Arrays:
        results = self.session.run(self.outputs, {tensor: feed[name] for name, tensor in self.inputs.items()})
        return {name: np.asarray(result) for name, result in results.items()}
