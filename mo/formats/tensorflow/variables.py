"""Finds each variable's key in the checkpoint, which its name does not tell, by following the node that restores it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from mo.formats.tf_common.node_defs import Repeated
from mo.formats.tf_common.program import Block, Operation
from mo.ir import Tensor, dtypes

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


class Saved(NamedTuple):
    key: str
    part: str


# What a tensor is: the variable of that name, a value from the checkpoint, or a list of texts.
_Origin: TypeAlias = str | Saved | list[str] | None


def saved_variables(restore: Block) -> dict[str, Saved]:
    found: dict[str, Saved] = {}
    _follow(restore, [], found)
    return found


def _follow(block: Block, arguments: Sequence[_Origin], found: dict[str, Saved]) -> None:
    origins = dict(zip(block.arguments, arguments, strict=False))
    for node in block.operations:
        operands = [origins.get(name) for name in node.inputs]
        match node.type, operands:
            case (("Assign" | "AssignVariableOp"), [str(variable), Saved() as saved]):
                found[variable] = saved
            case (("PartitionedCall" | "StatefulPartitionedCall"), _):
                _follow(node.blocks[0], operands, found)
            case _:
                results = _results(node, operands)
                origins.update({name: results[at] for at, name in node.outputs.items() if at < len(results)})


def _results(node: Operation, operands: list[_Origin]) -> Sequence[_Origin]:
    match node.type, operands:
        case "RestoreV2", [_, list(keys), list(parts)] if parts:  # a short list repeats its last text
            return [Saved(key, parts[min(at, len(parts) - 1)]) for at, key in enumerate(keys)]
        case (("Identity" | "IdentityN"), _):
            return operands
        case "Const", _ if node.attributes.get("dtype") == dtypes.STRING:
            value = node.attributes.get("value")
            texts = (
                value.array() if isinstance(value, Tensor) else value.values if isinstance(value, Repeated) else None
            )
            return [] if texts is None else [list(map(str, texts.flat))]
    return [node.name] if node.type in VARIABLES else []
