"""What a translation builds with: a graph, and the variables that it can see."""

from __future__ import annotations

from collections.abc import Mapping

from mo.errors import ModelError
from mo.formats.paddle.program import Declared, Operation, Program
from mo.formats.translating import Translator
from mo.ir import Graph, Value


class Scope(Translator):
    def __init__(self, graph: Graph, program: Program, variables: Mapping[str, Value]) -> None:
        super().__init__(graph, [*variables, *program.output_names])
        self.program = program
        self.variables = dict(variables)
        self.operation = Operation("", {}, {})  # the one being translated

    def nested(self) -> Scope:
        inner = super().nested()
        inner.variables = dict(self.variables)
        return inner

    def read(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        if name in self.program.arrays:  # ProgramDesc has no operation that creates one
            return self.SequenceEmpty(dtype=self.program.declared[name].dtype)
        raise ModelError(f"{name} is read, but is never computed, or only by an operator in training")

    def declared(self, slot: str = "Out") -> Declared:
        """What the file says of the operation's first output, which ProgramDesc calls `slot`."""
        outputs = self.operation.outputs
        match outputs.get(slot) or outputs.get("0"):
            case [name, *_] if name in self.program.declared:
                return self.program.declared[name]
        raise ModelError("its output has no declared type")
