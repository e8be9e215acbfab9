"""Runs IR in OpenVINO's CPU plugin."""

from __future__ import annotations

import sys

import numpy as np

from mo.execution.arrays import Arrays

# Importing OpenVINO reports its use to an outside host, unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # type: ignore  # noqa: E402

CORE = openvino.Core()
# The plugin's defaults trade accuracy for speed: bfloat16 where the processor has it, 8-bit activations and caches.
_EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0", "KV_CACHE_PRECISION": "f32"}


class Session:
    def __init__(self, path: str, inputs: list[str], outputs: list[str]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.model = CORE.compile_model(path, "CPU", _EXACT)

    def run(self, feed: Arrays) -> Arrays:
        """State comes after the model's own inputs and outputs, under the names that mo's reader gives it."""
        request = self.model.create_infer_request()
        for state in request.query_state():
            state.state = openvino.Tensor(np.array(feed[state.name]))
        request.infer([np.asarray(feed[name]) for name in self.inputs[: len(self.model.inputs)]])
        tensors = dict(zip(self.outputs, request.output_tensors, strict=False))
        tensors |= {f"{state.name}.next": state.state for state in request.query_state()}
        return {name: tensors[name].data.copy() for name in self.outputs}
