"""The base of operators that lean on onnx, and the stand-in for those without a class."""

from __future__ import annotations

from functools import cache
from typing import Any

import onnx

from mo.ir import Arrays, Builder, Form, Info, Infos, Node, Op, Values
from mo.ir.inference import infer_body
from mo.ir.op import kind_of
from mo.ir.schemas import signature
from mo.ops.fallback.evaluation import MOST_ELEMENTS, evaluate_by_reference
from mo.ops.fallback.functions import calls_random, definition, infer_call, inline_call, local_function
from mo.ops.fallback.isolation import NEWEST_OPSET
from mo.ops.fallback.schema_inference import infer_by_schema
from mo.symbolic import is_opaque


class EvaluatedByReference(Op, register=False):
    """An operator that is too rarely constant to be worth an evaluation of its own.

    It is lowered by the standard's function body, where there is one.
    """

    most_elements = MOST_ELEMENTS  # of a tensor that the reference handles quickly

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return evaluate_by_reference(node, *inputs, most_elements=self.most_elements)

    def encode(self, node: Node, opset: int) -> Form | None:
        """An attribute that the opset lacks is left out, if its value is the default."""
        form, known = super().encode(node, opset), signature(self.domain, self.name, opset)
        if form is not None and known is not None:
            lacking = {name: form.attrs[name] for name in form.attrs.keys() - known.attributes.keys()}
            idle = {name for name, held in lacking.items() if self.is_default(name, held)}
            form.attrs = {name: held for name, held in form.attrs.items() if name not in idle}
        return form

    def is_default(self, name: str, held: Any) -> bool:
        return bool(held == _standard_defaults(self.domain, self.name).get(name))

    def lower(self, node: Node, build: Builder) -> Values:
        return None if (function := definition(node)) is None else inline_call(node, function, build)


@cache
def _standard_defaults(domain: str, name: str) -> dict[str, Any]:
    known = signature(domain, name, NEWEST_OPSET)
    protos = [attribute.default_value for attribute in known.schema.attributes.values()] if known else []
    values = {proto.name: onnx.helper.get_attribute_value(proto) for proto in protos if proto.name}
    return {name: held.decode() if isinstance(held, bytes) else held for name, held in values.items()}


class Fallback(EvaluatedByReference, register=False):
    """A local function, an operator that onnx knows, or one that nobody does, which passes through."""

    def function(self, node: Node) -> onnx.FunctionProto | None:
        """The local function that the node calls."""
        return local_function(node)

    @property
    def is_known(self) -> bool:
        return signature(self.domain, self.name, NEWEST_OPSET) is not None

    def infer(self, node: Node) -> Infos:
        if function := self.function(node):
            return infer_call(node, function)
        for body in node.bodies:
            # Nothing says what the operator feeds its body, so only the declared types count.
            infer_body(body, [Info(entry.dtype) for entry in body.inputs].copy)
        if not self.is_known:
            return [Info(value.dtype) for value in node.outputs]  # as the file states them
        infos = infer_by_schema(node)
        is_vague = any(info.shape is None or any(map(is_opaque, info.shape)) for info in infos)
        if is_vague and (function := definition(node)):
            exact = infer_call(node, function)
            return [info.refined(other.without_value()) for info, other in zip(infos, exact, strict=False)]
        return infos

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return super().evaluate(node, *inputs) if self.is_known and not self.function(node) else None

    def is_random(self, node: Node) -> bool:
        if function := self.function(node):
            return calls_random(node, function)
        return not self.is_known or super().is_random(node)

    def lower(self, node: Node, build: Builder) -> Values:
        if function := self.function(node):
            return inline_call(node, function, build)
        return super().lower(node, build)


@cache
def fallback_for(domain: str, name: str) -> Op:
    op = Fallback()
    op.domain, op.name, op.kind = domain, name, kind_of(domain, name)
    return op
