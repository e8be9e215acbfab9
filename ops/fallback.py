"""Operators without a class of their own: local functions, what onnx knows, and what nobody does."""

from __future__ import annotations

from functools import cache
from typing import Any

import onnx

from mo.builder import Builder
from mo.decoding import function_body
from mo.encoding import to_proto
from mo.graph import Graph
from mo.inference import infer_body
from mo.info import Info
from mo.node import ABSENT, Node
from mo.op import Arrays, Infos, Op, Values, kind_of
from mo.schemas import result_dtypes, signature
from mo.symbolic import Dim, unknown_size
from mo.symbolic.text import Printer
from mo.type_protos import read_type, write_type


def evaluate_by_reference(node: Node, *inputs: Any) -> Arrays:
    return None


class EvaluatedByReference(Op, register=False):
    """An operator that is too rarely constant to be worth an evaluation of its own."""

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return evaluate_by_reference(node, *inputs)


class Fallback(EvaluatedByReference, register=False):
    def function(self, node: Node) -> onnx.FunctionProto | None:
        """The local function that the node calls."""
        return node.graph.model.functions.get((self.domain, self.name, node.extras.overload if node.extras else ""))

    def infer(self, node: Node) -> Infos:
        if function := self.function(node):
            with function_body(function, node.graph, node.attrs, node.inputs) as body:
                return infer_body(body, lambda: [value.info for value in node.inputs if value is not ABSENT])
        for body in node.bodies:
            infer_body(body, lambda body=body: [Info(read_type(entry.declared.type).dtype) for entry in body.inputs])  # type: ignore[misc]
        known = signature(self.domain, self.name, node.opset)
        if known is None:
            return [Info(value.dtype) for value in node.outputs]
        if node.bodies or not all(value.dtype for value in node.inputs if value is not ABSENT):
            return [Info(dtype) for dtype in result_dtypes(node)]
        alone = Graph(opset=node.opset)
        alone.model.opsets[self.domain] = node.opset
        names = ["" if value is ABSENT else f"x{at}" for at, value in enumerate(node.inputs)]
        dims: dict[str, Dim] = {}
        printer = Printer()

        def text(dim: Dim) -> str:
            dims[printer.text(dim)] = dim
            return printer.text(dim)

        inputs = []
        for name, value in zip(names, node.inputs, strict=True):
            if value is ABSENT or (value.const and value.const.size <= 64):
                inputs.append(alone.constant(value.const) if value.const else ABSENT)
            else:
                write_type(value.info, (declared := onnx.ValueInfoProto(name=name)).type, text)
                inputs.append(alone.declare_input(declared))
        for value in alone.add(self, inputs, node.attrs, len(node.outputs)).outputs:
            alone.add_output(value)
        outputs = onnx.shape_inference.infer_shapes(to_proto(alone)).graph.output
        return [read_type(end.type, lambda name, _: dims.get(name or "") or unknown_size()) for end in outputs]

    def is_random(self, node: Node) -> bool:
        unknown = signature(self.domain, self.name, node.opset) is None
        return unknown or self.name.startswith(("Random", "Bernoulli", "Multinomial")) or super().is_random(node)

    def lower(self, node: Node, build: Builder) -> Values:
        if function := self.function(node):
            with function_body(function, node.graph, node.attrs, node.inputs) as body:
                return build.inline(body, [value for value in node.inputs if value is not ABSENT])
        return None


@cache
def fallback_for(domain: str, name: str) -> Op:
    op = Fallback()
    op.domain, op.name, op.kind = domain, name, kind_of(domain, name)
    return op
