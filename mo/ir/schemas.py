"""What the ONNX standard allows an operator at each opset, and whether a node can be written there."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import onnx
import onnx.defs

from mo.ir import dtypes
from mo.ir.node import Node

_TENSOR_TYPES = {f"tensor({name.lower()})": number for name, number in onnx.TensorProto.DataType.items()}


class Parameter(NamedTuple):
    group: str  # parameters of one group have the same type
    dtypes: frozenset[int]
    optional: bool
    uniform: bool  # False for a variadic parameter whose members may differ in type


class Signature(NamedTuple):
    """The parts of a schema that are asked for at every node, as plain Python values."""

    schema: onnx.defs.OpSchema
    since: int
    deprecated: bool
    input_counts: range
    output_counts: range
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attributes: dict[str, int]  # the AttributeProto type of each
    required: frozenset[str]

    def input(self, position: int) -> Parameter:
        return self.inputs[min(position, len(self.inputs) - 1)]

    def output(self, position: int) -> Parameter:
        return self.outputs[min(position, len(self.outputs) - 1)]


@cache
def signature(domain: str, op_type: str, opset: int) -> Signature | None:
    try:
        schema = onnx.defs.get_schema(op_type, min(opset, 1 << 30), domain)
    except onnx.defs.SchemaError:
        return None

    def parameters(formals: list[onnx.defs.OpSchema.FormalParameter]) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(
                formal.type_str,
                frozenset(_TENSOR_TYPES[name] for name in formal.types if name in _TENSOR_TYPES),
                formal.option == onnx.defs.OpSchema.FormalParameterOption.Optional,
                formal.is_homogeneous,
            )
            for formal in formals
        )

    attributes = schema.attributes
    return Signature(
        schema,
        schema.since_version,
        schema.deprecated,
        range(schema.min_input, schema.max_input + 1),
        range(schema.min_output, schema.max_output + 1),
        parameters(list(schema.inputs)),
        parameters(list(schema.outputs)),
        {name: attribute.type.value for name, attribute in attributes.items()},  # type: ignore[attr-defined]
        frozenset(name for name, attribute in attributes.items() if attribute.required),
    )


def result_dtypes(node: Node) -> list[int]:
    """The outputs' element types, as far as the schema's type constraints decide them."""
    known = signature(node.op.domain, node.op.name, onnx.defs.onnx_opset_version())
    if known is None or not known.inputs:
        return [node.inputs[0].dtype if node.inputs and not node.op.standard else dtypes.UNKNOWN] * len(node.outputs)
    groups = {known.input(at).group: value.dtype for at, value in reversed(list(enumerate(node.inputs))) if value.dtype}
    outputs = [known.output(at) for at in range(len(node.outputs))]
    return [
        min(output.dtypes) if len(output.dtypes) == 1 else groups.get(output.group, 0) if output.uniform else 0
        for output in outputs
    ]


def obstacle(node: Node, opset: int) -> str | None:
    """Why a node of the default domain cannot be written at this opset, or None if it can."""
    if not node.op.standard:
        return "it is not an ONNX operator"
    form = node.op.encode(node, opset)
    if form is None:
        return f"opset {opset} has no such form of it"
    known = signature("", form.op_type, opset)
    if known is None or known.deprecated:
        return f"opset {opset} has no {form.op_type}"
    if len(form.inputs) not in known.input_counts or len(node.outputs) not in known.output_counts:
        return f"opset {opset} does not take {len(form.inputs)} inputs and {len(node.outputs)} outputs"
    if extra := form.attrs.keys() - known.attributes.keys():
        return f"opset {opset} has no attribute {min(extra)!r}"
    if missing := known.required - form.attrs.keys():
        return f"opset {opset} needs the attribute {min(missing)!r}"
    for parameter, values in ((known.input, form.inputs), (known.output, node.outputs)):
        for position, value in enumerate(values):
            if value.dtype and value.dtype not in parameter(position).dtypes:
                return f"opset {opset} does not allow {dtypes.name(value.dtype)} there"
    return None
