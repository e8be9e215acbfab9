"""A model of either format as blocks of operations, and the part of it that its outputs need."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from mo.errors import ModelError

LOOPS = ("While", "StatelessWhile", "WHILE")
_WRITES_STATE = re.compile(
    "(Resource)?(Assign|Scatter(?!Nd$)|(Sparse)?Apply|StridedSliceAssign|CountUpTo)|ASSIGN_VARIABLE"
)
DEEPEST = 60  # calls, branches and loops inside each other; Python's stack must hold them


@dataclass(eq=False)
class Operation:
    """Tensors are known by name, and "" stands for an operand that is left out."""

    type: str
    name: str
    inputs: Sequence[str]
    outputs: dict[int, str]  # by position; those that nothing reads may be missing
    attributes: Mapping[str, Any] = field(default_factory=dict)
    blocks: Sequence[Block] = ()  # a loop's condition and body; else alternatives that take the last operands
    after: Sequence[str] = ()  # the operations that must run first
    ranks: Mapping[int, int] = field(default_factory=dict)  # of the outputs, where the file says
    types: Mapping[int, int] = field(default_factory=dict)  # likewise


@dataclass(eq=False)
class Block:
    """Operations in running order. It reads no tensor from outside; "" marks an argument or result that is unused."""

    arguments: Sequence[str]
    operations: Sequence[Operation]
    results: Sequence[str]
    _pruned: dict[frozenset[int], Block] = field(default_factory=dict)

    @cached_property
    def census(self) -> Counter[str]:
        """How often each type of operation occurs, here or deeper."""
        counts = Counter(operation.type for operation in self.operations)
        for operation in self.operations:
            for block in operation.blocks:
                counts.update(block.census)
        return counts

    def pruned(self, wanted: Iterable[int]) -> Block:
        """With only the results at these positions, and what they need."""
        if (key := frozenset(wanted)) not in self._pruned:
            results = [name if at in key else "" for at, name in enumerate(self.results)]
            needed, kept = set(results), []
            for operation in reversed(self.operations):
                outputs = {at: name for at, name in operation.outputs.items() if name in needed}
                if outputs or writes_state(
                    operation.type, *(kind for each in operation.blocks for kind in each.census)
                ):
                    kept.append(_pruned(replace(operation, outputs=outputs)))
                    needed.difference_update(outputs.values())
                    needed.update(kept[-1].inputs)
            self._pruned[key] = Block([name if name in needed else "" for name in self.arguments], kept[::-1], results)
        return self._pruned[key]

    def unchanged(self) -> set[int]:
        """The positions at which it gives back its argument."""
        origins = {name: name for name in self.arguments}
        for operation in self.operations:
            passed = operation.blocks[1].unchanged() if operation.type in LOOPS else ()
            for at, name in operation.outputs.items():
                passes_on = operation.type in ("Identity", "IdentityN") or at in passed
                if passes_on and at < len(operation.inputs) and operation.inputs[at] in origins:
                    origins[name] = origins[operation.inputs[at]]
        pairs = enumerate(zip(self.arguments, self.results, strict=False))
        return {at for at, (argument, result) in pairs if result and origins.get(result) == argument}


def writes_state(*kinds: str) -> bool:
    """Whether one of these operators changes a variable. No output reads it, and yet it cannot be left out."""
    return any(map(_WRITES_STATE.match, kinds))


def _used(blocks: Iterable[Block]) -> set[int]:
    return {at for block in blocks for at, name in enumerate(block.arguments) if name}


def _pruned(operation: Operation) -> Operation:
    """Passes the need for its outputs on through its blocks to its operands."""
    if not operation.blocks:
        return operation
    counts = {len(block.arguments) for block in operation.blocks}
    own = len(operation.inputs) - min(counts)  # such as the condition of a branch
    if len(counts) > 1 or own < 0:
        raise ModelError(f"{operation.type} {operation.name!r} has other operands than its functions take")
    if operation.type in LOOPS:
        test, body = operation.blocks[0].pruned([0]), operation.blocks[1]
        if own or len(body.results) != len(body.arguments):
            raise ModelError(f"the body of the loop {operation.name!r} does not take and give each of its operands")
        used = operation.outputs.keys() | _used([test])
        while not (more := _used([body.pruned(used)])) <= used:
            used |= more
        blocks = [test, body.pruned(used)]
    else:
        blocks = [block.pruned(operation.outputs) for block in operation.blocks]
        used = _used(blocks)
    inputs = [name if at < own or at - own in used else "" for at, name in enumerate(operation.inputs)]
    return replace(operation, inputs=inputs, blocks=blocks)


class Declared(NamedTuple):
    """An input, under the name that it will have."""

    name: str
    dtype: int
    shape: Sequence[int | None] | None


@dataclass
class Program:
    main: Block
    inputs: Sequence[Declared]  # one for each argument
    output_names: Sequence[str]  # one for each result
