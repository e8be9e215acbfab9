"""A Paddle program, in a form that both file formats are read into."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from mo.errors import ModelError
from mo.ir import dtypes

# Real models nest a few levels. The limit keeps a broken file from exhausting the stack.
MAX_NESTING = 32

# Paddle's number, name and PIR type for each element type.
_SPELLINGS = {
    dtypes.BOOL: (0, "bool", "0.t_bool"),
    dtypes.INT16: (1, "int16", "0.t_i16"),
    dtypes.INT32: (2, "int32", "0.t_i32"),
    dtypes.INT64: (3, "int64", "0.t_i64"),
    dtypes.FLOAT16: (4, "float16", "0.t_f16"),
    dtypes.FLOAT: (5, "float32", "0.t_f32"),
    dtypes.DOUBLE: (6, "float64", "0.t_f64"),
    dtypes.UINT8: (20, "uint8", "0.t_ui8"),
    dtypes.INT8: (21, "int8", "0.t_i8"),
    dtypes.BFLOAT16: (22, "bfloat16", "0.t_bf16"),
}
_DTYPES = {key: dtype for dtype, keys in _SPELLINGS.items() for key in keys}


def element_type(key: object) -> int:
    """The element type that either format calls `key`."""
    if isinstance(key, int | str) and key in _DTYPES:
        return _DTYPES[key]
    raise ModelError(f"unsupported element type {key!r}")


class Format(Enum):
    LEGACY = "ProgramDesc"
    PIR = "PIR"


@dataclass(frozen=True, slots=True)
class Declared:
    """What the file says of a tensor, or of an array's items. Size -1 is unknown."""

    dtype: int
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{dtypes.name(self.dtype)}{list(self.shape)}"


@dataclass(slots=True)
class Operation:
    """Reads and writes variables, grouped in slots: named in ProgramDesc, "0", "1"... in PIR."""

    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)

    def reads(self) -> list[str]:
        return [name for slot in self.inputs.values() for name in slot]

    def writes(self) -> list[str]:
        return [name for slot in self.outputs.values() for name in slot]


@dataclass(slots=True)
class Block:
    """Runs in order. It may read and overwrite the variables of the blocks around it."""

    operations: list[Operation] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    locals: set[str] = field(default_factory=set)

    def walk(self) -> Iterator[Operation]:
        for operation in self.operations:
            yield operation
            for block in operation.blocks:
                yield from block.walk()

    def overwrites(self) -> list[str]:
        """The outer variables that it writes, here or deeper."""
        written: list[str] = []
        for operation in self.operations:
            written += operation.writes() + [name for block in operation.blocks for name in block.overwrites()]
        return [name for name in dict.fromkeys(written) if name not in self.locals]


@dataclass(slots=True)
class Program:
    """The main block's arguments are the model's inputs, and its results the outputs."""

    format: Format
    release: tuple[int, int]  # of the Paddle that saved it, since a few operators changed; (0, 0) if not recorded
    main: Block
    output_names: list[str]
    declared: dict[str, Declared]
    arrays: set[str]  # the variables that hold tensor arrays
    weights: list[str]
