"""A model optimizer: reads ONNX and Paddle models, and writes small, verified ONNX."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow `mo --help`
if TYPE_CHECKING:
    from mo.api import convert_model, fold_constants, infer_shapes, load, optimize, save
    from mo.axes import Axes
    from mo.builder import Builder
    from mo.errors import Error, ModelError, UsageError, VerificationError
    from mo.graph import Graph
    from mo.info import Info
    from mo.node import Node, Value
    from mo.op import Op

__version__ = "0.1.0"
__all__ = [
    "Axes",
    "Builder",
    "Error",
    "Graph",
    "Info",
    "ModelError",
    "Node",
    "Op",
    "UsageError",
    "Value",
    "VerificationError",
    "convert_model",
    "fold_constants",
    "infer_shapes",
    "load",
    "optimize",
    "save",
]

_HOMES = ("errors", "axes", "node", "info", "op", "graph", "builder", "api")


def __getattr__(name: str) -> object:
    """Names load on first use, so that the command starts without numpy, onnx or networkx."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"mo.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'mo' has no attribute {name!r}")
