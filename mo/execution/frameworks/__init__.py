"""The programs that run models, one file each. Only a worker process imports those files.

Each has a class `Session`, with `run(feed)` from arrays by name to arrays by name. Whatever it raises is reported as
the framework's refusal. All but onnxruntime's are made as `Session(path, inputs, outputs, *options)`, from the model's
main file, the names that mo gives to its inputs and outputs, in order, and the values of `Framework.options`.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a worker has no use for graphs
    from mo.ir import Graph
    from mo.options import Options


@dataclass(frozen=True)
class Framework:
    name: str  # for messages
    file: str  # in this package
    packages: tuple[str, ...]  # any one of them will do
    options: tuple[str, ...] = ()  # those of the user's options that choose among the models in a file

    @property
    def installed(self) -> bool:
        # A mere folder of that name, such as one with models in it, has no origin.
        return any(spec and spec.origin for spec in map(find_spec, self.packages))

    @property
    def module(self) -> str:
        return f"{__name__}.{self.file}"


ONNXRUNTIME = Framework("onnxruntime", "onnxruntime", ("onnxruntime",))

# By the name of the format.
FRAMEWORKS = {
    "Paddle": Framework("Paddle", "paddle", ("paddle",)),
    "OpenVINO": Framework("OpenVINO", "openvino", ("openvino",)),
    "TensorFlow": Framework("TensorFlow", "tensorflow", ("tensorflow",), ("signature", "saved_model_tags")),
    "TensorFlow Lite": Framework("LiteRT", "litert", ("ai_edge_litert", "tensorflow"), ("signature",)),
}


@dataclass(frozen=True, eq=False)
class NativeModel:
    """A model that is not ONNX, as its own framework gets it."""

    framework: Framework
    path: Path
    inputs: list[str]
    outputs: list[str]
    options: Options

    @staticmethod
    def of(framework: Framework, graph: Graph, options: Options) -> NativeModel:
        """The model that this graph has just been read from."""
        inputs, outputs = [entry.name for entry in graph.inputs], graph.output_names
        return NativeModel(framework, graph.model.files[0], inputs, outputs, options)

    def arguments(self, library: str | None) -> tuple[object, ...]:
        choices = (getattr(self.options, name) for name in self.framework.options)
        return str(self.path.absolute()), self.inputs, self.outputs, *choices
