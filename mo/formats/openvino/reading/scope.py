"""Registers the translations of layers, and runs them over a network."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

from mo.errors import ModelError
from mo.formats.openvino.reading.elements import element_type, items, whole_number
from mo.formats.openvino.reading.network import ENDS, Layer, Network, Port
from mo.formats.translating import Translations, Translator, translating
from mo.ir import SMALL, Graph, Info, Value, checked_axis, dtypes
from mo.ir.tensor import Source
from mo.protos.decoding import MOST_AXES
from mo.symbolic import unknown_size

# Each is `function(build, *operands, **attributes)`. An attribute arrives as its annotation says, text in lower case.
LAYERS: Translations[Callable[..., Any]] = Translations("mo.formats.openvino.reading.layers")
NEWEST_OPSET = 17

DType: TypeAlias = Annotated[int, element_type]


class Weights:
    """The .bin file, which a model without constants need not have."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def source(self) -> Source:
        if not self.path.is_file():
            raise ModelError(f"the weights file {self.path} is missing")
        return Source(self.path)


class Scope(Translator):
    layer: Layer  # the one being translated

    def __init__(self, graph: Graph, network: Network, weights: Weights, ir_version: int) -> None:
        super().__init__(graph)
        self.weights, self.ir_version = weights, ir_version
        spellings = {name.lower(): name for name in LAYERS.all()}
        used = (_spelled(layer, spellings) for layer in network.walk() if layer.kind not in ENDS)
        self._functions = {name.lower(): each for name, each in LAYERS.require(used, "OpenVINO layers").items()}

    def run(self, network: Network, given: Mapping[Layer, Value]) -> dict[Layer, Value]:
        """From the values of its Parameters and ReadValues, those of its Results and Assigns."""
        values, ends = {Port(layer, 0): value for layer, value in given.items()}, {}
        for layer in network.order:
            if layer in given:
                continue
            with translating(str(layer)):
                if layer.kind in ("parameter", "readvalue"):
                    raise ModelError("nothing gives it a value")
                operands = [values[port] for port in layer.inputs]
                if layer.kind in ("result", "assign"):
                    [ends[layer]] = operands
                else:
                    values.update(self._translate(layer, operands))
        return ends

    def _translate(self, layer: Layer, operands: list[Value]) -> dict[Port, Value]:
        self.layer, function = layer, self._functions[layer.kind]
        signature, parsers = _parameters(function)
        attributes = {
            name: _parsed(name, text, parsers[name]) for name, text in layer.attributes.items() if name in parsers
        }
        try:
            signature.bind(self, *operands, **attributes)
        except TypeError as error:
            raise ModelError(f"it has {len(operands)} inputs, and {error}") from None
        made = function(self, *operands, **attributes)
        made = [made] if isinstance(made, Value) else list(made)
        if len(made) < len(layer.outputs):
            raise ModelError(f"it has {len(layer.outputs)} outputs, but can give only {len(made)}")
        outputs = {Port(layer, at): made[at] for at in range(len(layer.outputs))}
        for port, value in outputs.items():
            if value.info.shape is None and port.sizes:  # later translations need a rank
                value.info = Info(value.dtype, [unknown_size() for _ in port.sizes])
            self.label(value, port.name)
        return outputs

    def stored_type(self, dtype: int) -> int:
        """IR 10 has no mark for compressed weights: it is float16 throughout, and is run in float32."""
        return dtypes.FLOAT if self.ir_version == 10 and dtype == dtypes.FLOAT16 else dtype

    def numbers(self, operand: Value, what: str) -> list[Any]:
        if operand.const is None or operand.const.size > SMALL or (array := operand.array) is None:
            raise ModelError(f"its {what} must be a small constant")
        return array.ravel().tolist()

    def integers(self, operand: Value, what: str) -> list[int]:
        return [int(number) for number in self.numbers(operand, what)]

    def axes(self, operand: Value, rank: int) -> list[int]:
        return [checked_axis(axis, rank) for axis in self.integers(operand, "axes")]

    def axis(self, operand: Value, rank: int) -> int:
        [axis] = self.axes(operand, rank)
        return axis

    def length(self, vector: Value) -> int:
        """Of a vector with an element for each axis."""
        shape = vector.static_shape
        if shape is None or math.prod(shape) > 2 * MOST_AXES:
            raise ModelError("the rank of its result is not fixed, or is too high")
        return math.prod(shape)

    def indices(self, operand: Value) -> Value:
        return self.cast(operand, dtypes.INT64)


def _spelled(layer: Layer, spellings: Mapping[str, str]) -> str:
    if not 0 < layer.version <= NEWEST_OPSET:
        return f"{layer.type} of {layer.element.get('version')}"
    return spellings.get(layer.kind, layer.type)


def _parsed(name: str, text: str, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(text)
    except (KeyError, ValueError):
        raise ModelError(f"its {name} cannot be {text!r}") from None


def _truth(text: str) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[text.lower()]


_PARSERS: dict[Any, Callable[[str], Any]] = {bool: _truth, int: whole_number, float: float, str: str.lower}


def _parser(annotation: Any) -> Callable[[str], Any]:
    if NoneType in get_args(annotation):
        return _parser(get_args(annotation)[0])
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]  # type: ignore[no-any-return]
    if get_origin(annotation):
        parse = _parser(get_args(annotation)[0])
        return lambda text: [parse(item) for item in items(text)]
    return _PARSERS[annotation]


@cache
def _parameters(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Callable[[str], Any]]]:
    signature, hints = inspect.signature(function), get_type_hints(function, include_extras=True)
    attributes = (name for name, each in signature.parameters.items() if each.kind is each.KEYWORD_ONLY)
    return signature, {name: _parser(hints[name]) for name in attributes}
