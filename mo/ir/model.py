"""What a main graph and all its bodies share."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import onnx

from mo.ir import dtypes
from mo.ir.info import Info
from mo.ir.node import Value
from mo.ir.tensor import SMALL, ArrayTensor, Tensor
from mo.symbolic import Expr, Facts

DEFAULT_OPSET = 17
OLDEST_TARGET, NEWEST_TARGET = 11, 28  # opsets to convert to; the newest is onnxruntime's


@dataclass
class Model:
    opsets: dict[str, int] = field(default_factory=lambda: {"": DEFAULT_OPSET})
    header: onnx.ModelProto = field(default_factory=onnx.ModelProto)  # metadata; no graph, opsets or functions
    functions: dict[tuple[str, str, str], onnx.FunctionProto] = field(default_factory=dict)  # domain, name, overload
    remarks: dict[str, onnx.TensorProto] = field(default_factory=dict)  # initializers' doc strings and metadata
    retargeted: bool = False  # the opset is no longer the one that it was read with
    source_format: str = "ONNX"  # what it was translated from, if anything else
    notes: list[str] = field(default_factory=list)  # the reader's warnings for the user
    half_weights: bool = False  # the source stored weights as float16, and computed in float32
    files: list[Path] = field(default_factory=list)  # what it was read from: the model's file, then its data
    sizes: dict[str, Expr] = field(default_factory=dict)  # the inputs' named dimensions
    facts: Facts = field(default_factory=Facts)  # what the last inference of the main graph proved
    _constants: dict[tuple[Any, ...], Value] = field(default_factory=dict)

    @property
    def opset(self) -> int:
        return self.opsets.get("", DEFAULT_OPSET)

    def copy(self) -> Model:
        own = {name: deepcopy(getattr(self, name)) for name in ("opsets", "header", "functions", "files", "remarks")}
        return replace(self, sizes={}, _constants={}, **own)

    def constant(self, tensor: Tensor, name: str | None = None) -> Value:
        """A constant value. Small equal ones are one and the same, so nodes that read them compare equal."""
        if tensor.size > SMALL or not isinstance(tensor, ArrayTensor):
            return Value(name, Info.constant(tensor))
        array = tensor.array()
        key = (tensor.dtype, tensor.shape, tuple(array.flat) if tensor.dtype == dtypes.STRING else array.tobytes())
        if (found := self._constants.get(key)) is None:
            found = self._constants[key] = Value(name, Info.constant(tensor))
        return found
