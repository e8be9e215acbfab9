"""A model optimizer: reads ONNX, Paddle, OpenVINO and TensorFlow models, and writes small, verified ONNX or IR.

The public interface is this module, `mo.ops`, `mo.extend`, `mo.testing` and `mo.paddle`.
"""

import os
from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow `mo --help`
if TYPE_CHECKING:
    from mo import ops
    from mo.api import convert_model, fold_constants, infer_shapes, load, optimize, save, simplify, to_proto, verify
    from mo.errors import Error, ModelError, UsageError, VerificationError
    from mo.ir.builder import Builder
    from mo.ir.graph import Graph
    from mo.ir.node import Node, Value
    from mo.ir.op import Op
    from mo.pipeline.extensions import load_extensions
    from mo.pipeline.result import Conversion
    from mo.verification.verdict import Status, Verdict

__version__ = "0.2.0"
__all__ = [
    "Builder",
    "Conversion",
    "Error",
    "Graph",
    "ModelError",
    "Node",
    "Op",
    "Status",
    "UsageError",
    "Value",
    "Verdict",
    "VerificationError",
    "convert_model",
    "fold_constants",
    "infer_shapes",
    "load",
    "load_extensions",
    "ops",
    "optimize",
    "save",
    "simplify",
    "to_proto",
    "verify",
]

_HOMES = {
    "errors": ("Error", "ModelError", "UsageError", "VerificationError"),
    "ir": ("Builder", "Graph", "Node", "Op", "Value"),
    "pipeline.extensions": ("load_extensions",),
    "pipeline.result": ("Conversion",),
    "verification.verdict": ("Status", "Verdict"),
}  # the functions are in api

if os.path.isfile(os.path.join(__path__[0], "ops")):  # a checkout that has the links to ops/ and passes/ as plain files
    __path__.append(os.path.dirname(__path__[0]))

if not TYPE_CHECKING:  # type checkers would take any misspelled name for valid

    def __getattr__(name):
        """Names load on first use, so that the command starts without numpy, onnx or networkx."""
        if name == "ops":
            return import_module("mo.ops")
        if name not in __all__:
            raise AttributeError(f"module 'mo' has no attribute {name!r}")
        home = next((home for home, names in _HOMES.items() if name in names), "api")
        return getattr(import_module(f"mo.{home}"), name)

    def __dir__():
        return __all__
