"""What a translation builds with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mo.errors import ModelError
from mo.formats.tf_common.program import Block, Operation
from mo.formats.translating import Translator
from mo.ir import Graph, Info, Value
from mo.ir.builder import Operand
from mo.symbolic import unknown_size


@dataclass(frozen=True)
class Complex:
    """ONNX computes with no complex numbers, so the parts are two tensors."""

    real: Value
    imaginary: Value


Held: TypeAlias = Value | Complex
Runner: TypeAlias = Callable[["Scope", Block, Sequence[Held | None]], list[Held | None]]


class Scope(Translator):
    def __init__(self, graph: Graph, reserved: Iterable[str], runner: Runner) -> None:
        super().__init__(graph, reserved)
        self.operation = Operation("", "", [], {})  # the one being translated
        self.blank_lists: set[Value] = set()  # tensor lists whose items' rank only the first write will tell
        self._runner = runner

    def run(self, block: Block, arguments: Sequence[Held | None]) -> list[Held | None]:
        """Translates the block into this graph, and gives its results."""
        return self._runner(self, block, arguments)

    def is_blank(self, x: Value) -> bool:
        while passed := x.made_by("Identity"):
            x = passed.inputs[0]
        return x in self.blank_lists

    def assume_rank(self, x: Value, rank: int) -> None:
        """For an operator that takes no other. Later translations need a rank, and an input may not declare one."""
        if x.info.shape is None:
            x.info = Info(x.dtype, [unknown_size() for _ in range(rank)])
        if x.rank != rank:
            raise ModelError(f"its operand has {x.rank} axes, not {rank}")

    def images(self, x: Value, layout: str = "NHWC") -> Value:
        """`x` with its channels first."""
        self.assume_rank(x, len(layout))
        return self.channels_first(x, layout)

    def transposed(self, x: Value, *perm: int) -> Value:
        return self.Transpose(x, perm=perm)

    def pad(self, x: Value, before: Value, after: Value, fill: Operand = None) -> Value:
        """`before` and `after` have a width for each axis."""
        return self.Pad(x, self.vector(before, after), fill)

    def pad_axis(self, x: Value, axis: int, after: Value | int, fill: Operand = None) -> Value:
        return self.Pad(x, self.vector(*[0] * (x.rank + axis), after, *[0] * (x.rank - axis - 1)), fill)
