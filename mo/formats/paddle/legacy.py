"""Reads ProgramDesc, the .pdmodel format of Paddle 2."""

from typing import Any

from mo.errors import ModelError
from mo.formats.paddle import proto
from mo.formats.paddle.legacy_branches import join_branches
from mo.formats.paddle.program import MAX_NESTING, Block, Declared, Format, Operation, Program, element_type

_TENSOR, _ARRAY = 7, 13
_ATTRIBUTE_FIELDS = dict(
    enumerate(
        [
            "int",
            "float",
            "string",
            "ints",
            "floats",
            "strings",
            "bool",
            "bools",
            "block",
            "long",
            "blocks",
            "longs",
            "doubles",
            "variable",
            "variables",
            "double",
            "scalar",
            "scalars",
        ]
    )
)
_SCALAR_FIELDS = {1: "bool", 2: "long", 3: "double"}


def read_legacy(data: bytes) -> Program:
    message = proto.parse("Program", data)
    main = _read_block(dict(enumerate(message.blocks)), 0, depth=0)
    main.arguments = _take_ends(main, "feed", "Out")
    main.results = _take_ends(main, "fetch", "X")
    release = divmod(message.version.number // 1000, 1000)  # 2.6.2 is 2006002
    program = Program(Format.LEGACY, release, main, list(main.results), {}, set(), [])
    for block in message.blocks:
        for variable in block.variables:
            _declare(program, variable)
    return program


def read_declared(tensor: Any) -> Declared:
    return Declared(element_type(tensor.dtype), tuple(tensor.dims))


def _declare(program: Program, variable: Any) -> None:
    name = _plain(variable.name)
    if variable.type.kind == _ARRAY:
        program.declared[name] = read_declared(variable.type.array.tensor)
        program.arrays.add(name)
    elif variable.type.kind == _TENSOR:
        program.declared[name] = read_declared(variable.type.tensor.tensor)
        if variable.persistable and name not in program.weights:
            program.weights.append(name)


def _take_ends(block: Block, kind: str, slot: str) -> list[str]:
    """Remove the feeds or the fetches, and return their variables in column order."""
    columns = []
    for operation in block.operations:
        if operation.type == kind:
            match (operation.inputs | operation.outputs).get(slot), operation.attributes.get("col"):
                case [name], int(column):
                    columns.append((column, name))
                case _:
                    raise ModelError(f"a {kind} operation lacks its variable or its column")
    block.operations = [each for each in block.operations if each.type != kind]
    return [name for _, name in sorted(columns)]


def _read_block(unread: dict[int, Any], index: object, depth: int) -> Block:
    if not isinstance(index, int) or index not in unread:
        raise ModelError(f"block {index} is missing, or used twice")
    if depth > MAX_NESTING:
        raise ModelError("blocks are nested too deeply")
    message = unread.pop(index)
    operations = [_read_operation(each) for each in message.operations]
    for operation in operations:
        if "sub_block" in operation.attributes:
            body = _read_block(unread, operation.attributes.pop("sub_block"), depth + 1)
            operation.blocks = [body]
            # These slots repeat, unreliably, what the body reads and writes.
            operation.inputs.pop("X", None)
            operation.inputs.pop("Input", None)
            operation.outputs = {}
            body.results = operation.inputs.get("Condition", [])
    return Block(join_branches(operations), locals={_plain(variable.name) for variable in message.variables})


def _read_operation(message: Any) -> Operation:
    operation = Operation(_plain(message.type), _slots(message.inputs), _slots(message.outputs))
    for attribute in message.attributes:
        name, field = _plain(attribute.name), _ATTRIBUTE_FIELDS.get(attribute.kind)
        if field is None:
            raise ModelError(f"attribute {name} of {operation.type} has an unknown type")
        if name == "op_callstack":  # most of the file, and of no use
            continue
        stored = getattr(attribute, field)
        items = [_plain(item) for item in (stored if field.endswith("s") else [stored])]
        if field.startswith("variable"):
            operation.inputs[name] = items
        else:
            operation.attributes[name] = items if field.endswith("s") else items[0]
    return operation


def _slots(slots: Any) -> dict[str, list[str]]:
    return {_plain(slot.name): [_plain(name) for name in slot.variables] for slot in slots}


def _plain(item: Any) -> Any:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, int | float):
        return item
    if item.kind not in _SCALAR_FIELDS:
        raise ModelError("complex scalars are not supported")
    return getattr(item, _SCALAR_FIELDS[item.kind])
