"""From subgraphs to blocks, in which quantization and fused activations are operations of their own."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from mmap import mmap
from typing import Any, TypeVar

from mo.errors import ModelError
from mo.formats.tf_common.node_defs import Attributes, parse_node
from mo.formats.tf_common.program import DEEPEST, Block, Operation
from mo.formats.tf_common.translation import TRANSLATIONS
from mo.formats.tflite import schema
from mo.formats.tflite.dilations import join_dilations
from mo.formats.tflite.tables import DAMAGED, UINT32, UINT64, Table
from mo.formats.tflite.tensors import Stored
from mo.formats.translating import translating
from mo.ir import dtypes
from mo.ir.tensor import Source

_T = TypeVar("_T")

_FLEX = "Flex"  # before the name of one of TensorFlow's own operators
_TAKE_CODES = ("CAST", "DENSIFY", "IF", "RANK", "SHAPE", "STABLEHLO_COMPOSITE", "WHILE")
_WITH_WEIGHTS = ("CONV_2D", "FULLY_CONNECTED", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN")
_CLAMPS = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def item(items: Sequence[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise ModelError(DAMAGED)
    return items[index]


class Model:
    def __init__(self, data: mmap, source: Source) -> None:
        root = Table(data, 0)
        self.data, self.source = data, source
        self.operators = list(map(schema.operator_name, root.tables(1)))
        self.buffers = root.tables(4)
        self.signatures = {each.text(2): each for each in root.tables(7)}
        self._tables = root.tables(2)
        self._blocks: dict[int, Block] = {}

    def subgraph(self, index: int, depth: int = 0) -> Subgraph:
        if depth > DEEPEST:
            raise ModelError("its subgraphs call themselves, or are nested too deeply")
        return Subgraph(self, item(self._tables, index), depth)

    def block(self, index: int, depth: int) -> Block:
        if index not in self._blocks:
            subgraph = self.subgraph(index, depth)
            self._blocks[index] = subgraph.block(subgraph.inputs, subgraph.outputs)
        return self._blocks[index]


class Subgraph:
    """A quantized tensor's name stands for its codes."""

    def __init__(self, model: Model, table: Table, depth: int) -> None:
        self._model, self._table, self._depth = model, table, depth
        self._names: set[str] = set()
        self._operations: list[Operation] = []
        self._made: set[str] = set()
        self._dequantized: dict[str, str] = {}
        self.tensors = [
            Stored(each, self._fresh(each.text(3) or f"tensor_{at}"), model.buffers, model.source)
            for at, each in enumerate(table.tables(0))
        ]
        self.inputs, self.outputs = ([item(self.tensors, at) for at in table.ints(slot)] for slot in (1, 2))

    def block(self, inputs: Sequence[Stored], outputs: Sequence[Stored]) -> Block:
        self._made.update(tensor.name for tensor in inputs)
        for operator in self._table.tables(3):
            self._operator(operator)
        block = Block([tensor.name for tensor in inputs], self._operations, list(map(self._codes, outputs)))
        join_dilations(block)
        return block

    def _fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            name += f"_{len(self._names)}"
        self._names.add(name)
        return name

    def _add(self, kind: str, operand: str | None, result: str, **attributes: Any) -> str:
        self._operations.append(Operation(kind, result, [operand] if operand else [], {0: result}, attributes))
        return result

    def _codes(self, tensor: Stored) -> str:
        """The tensor as it is stored. A recurrent layer's state is left out, and so starts at zero."""
        if tensor.name not in self._made:
            if tensor.is_state:
                return ""
            self._made.add(self._add("Const", None, tensor.name, value=tensor.data()))
        return tensor.name

    def _numbers(self, tensor: Stored) -> str:
        if not (codes := self._codes(tensor)) or not tensor.quantization:
            return codes
        if codes not in self._dequantized:
            name = self._fresh(f"{codes}/dequantized")
            self._dequantized[codes] = self._add("DEQUANTIZE", codes, name, quantization=tensor.quantization)
        return self._dequantized[codes]

    def _operator(self, operator: Table) -> None:
        kind = item(self._model.operators, operator.number(0, UINT32))
        inputs = [None if at == -1 else item(self.tensors, at) for at in operator.ints(1)]
        outputs = [item(self.tensors, at) for at in operator.ints(2)]
        name = outputs[0].name if outputs else kind
        with translating(f"{kind} {name!r}"):
            attributes = self._attributes(kind, operator, outputs)
        kind, activation = kind.removeprefix(_FLEX), ""
        if isinstance(attributes, dict) and "SEQUENCE" not in kind:
            activation = attributes.pop("activation", "")
        if kind in _WITH_WEIGHTS and inputs and inputs[0] and inputs[0].dtype == dtypes.FLOAT:
            for weights in inputs:  # the first dynamic-range models called their int8 weights uint8
                if weights and weights.dtype == dtypes.UINT8:
                    weights.dtype = dtypes.INT8
        on_codes = not activation and _works_on_codes(kind, [*filter(None, inputs)], outputs)
        operands = [(self._codes if on_codes else self._numbers)(tensor) if tensor else "" for tensor in inputs]
        indices = [attributes[key] for key in ("first_subgraph", "second_subgraph") if key in attributes]
        blocks = [self._model.block(index, self._depth + 1) for index in indices] if kind in _TAKE_CODES else []
        operation = Operation("Identity" if kind in ("DENSIFY", "QUANTIZE") else kind, name, operands, {}, attributes)
        operation.blocks = blocks
        operation.ranks = {at: len(tensor.shape) for at, tensor in enumerate(outputs) if tensor.shape}
        self._operations.append(operation)
        operation.outputs = {at: self._result(tensor, activation, on_codes) for at, tensor in enumerate(outputs)}
        plain = [(at, x.dtype) for at, x in enumerate(outputs) if x.dtype and (on_codes or not x.quantization)]
        operation.types = dict(plain)

    def _result(self, tensor: Stored, activation: str, on_codes: bool) -> str:
        """Adds the steps from an operator's own result to the tensor, and gives the name of that result."""
        self._made.add(tensor.name)
        steps: list[tuple[str, dict[str, Any]]] = []
        if activation and not _saturates(tensor, activation):
            steps.append((activation, {}))
        if tensor.quantization and not on_codes:
            steps.append(("QUANTIZE", {"quantization": tensor.quantization}))
        names = [*(self._fresh(f"{tensor.name}/before_{kind.lower()}") for kind, _ in steps), tensor.name]
        for (kind, attributes), operand, result in zip(steps, names, names[1:], strict=False):
            self._add(kind, operand, result, **attributes)
        return names[0]

    def _attributes(self, kind: str, operator: Table, outputs: list[Stored]) -> Mapping[str, Any]:
        if kind in schema.OPERATORS:
            attributes = schema.builtin_attributes(kind, operator.table(4) or operator.table(12))
            if kind in schema.RESULT_TYPES:
                key, position = schema.RESULT_TYPES[kind]
                attributes[key] = outputs[position].dtype
            return attributes
        start, length = operator.number(9, UINT64), operator.number(10, UINT64)
        data = self._model.data[start : start + length] if start > 1 else operator.bytes(5)
        if kind.startswith(_FLEX):
            return Attributes(parse_node(schema.flex_node(data)))
        return schema.custom_attributes(kind, data)


def _works_on_codes(kind: str, inputs: list[Stored], outputs: list[Stored]) -> bool:
    """Moving elements needs no arithmetic, if they all have one scale."""
    if kind in _TAKE_CODES:
        return True
    scales = {tensor.quantization for tensor in (*(x for x in inputs if x.quantization), *outputs)}
    if len(scales) != 1 or not (only := scales.pop()) or len(only.scales) > 1 or dtypes.bits(only.dtype) < 8:
        return False
    translation = TRANSLATIONS.get(kind)
    return bool(translation and translation.moves and any(tensor.quantization for tensor in inputs))


def _saturates(tensor: Stored, activation: str) -> bool:
    """Whether quantizing cuts off all that the activation would."""
    scale = tensor.quantization
    if (
        not scale
        or len(scale.scales) > 1
        or scale.scales[0] < 0
        or activation not in _CLAMPS
        or scale.dtype not in dtypes.INTEGERS
    ):
        return False
    low, high = (bound / scale.scales[0] + scale.zeros[0] for bound in _CLAMPS[activation])
    least, most = dtypes.integer_range(scale.dtype)
    return low < least + 0.5 and high > most - 0.5
