"""Runs ONNX models in onnxruntime."""

from __future__ import annotations

import onnxruntime

from mo.execution.arrays import Arrays
from mo.execution.mapped_weights import MappedWeights, Weight

onnxruntime.disable_telemetry_events()


def check_library(library: str) -> None:
    onnxruntime.SessionOptions().register_custom_ops_library(library)


class Session:
    def __init__(
        self, model: bytes, folder: bytes, library: str | None, optimized: bool, packed: bool, weights: list[Weight]
    ) -> None:
        options = self.options()
        if not optimized:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if not packed:
            options.add_session_config_entry("session.disable_prepacking", "1")
        options.log_severity_level = 4
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        if library is not None:
            options.register_custom_ops_library(library)
        self.weights = MappedWeights(weights)
        # The options do not keep these alive.
        self.values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(a) for name, a in self.weights.arrays.items()}
        for name, value in self.values.items():
            options.add_initializer(name, value)
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)

    def options(self) -> onnxruntime.SessionOptions:
        """For a few runs, on a machine that has other work."""
        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = False  # no size comes twice
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return options

    def run(self, feed: Arrays) -> Arrays:
        names = [output.name for output in self.session.get_outputs()]
        with self.weights.in_use():
            return dict(zip(names, self.session.run(names, feed), strict=True))
