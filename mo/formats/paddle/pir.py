"""Reads PIR, the .json format of Paddle 3."""

import json
import reprlib
from typing import Any

from mo.errors import ModelError
from mo.formats.paddle.program import MAX_NESTING, Block, Declared, Format, Operation, Program, element_type

# An in-place operator's first result overwrites its first operand, except for these.
_OVERWRITTEN_OPERAND = {
    "assign_out_": "1",
    "batch_norm_": None,
    "sync_batch_norm_": None,
    "rnn_": None,
}
# JSON has no spelling for these numbers, so Paddle stores them as text.
_SPECIAL_NUMBERS = {"NaN": float("nan"), "INF": float("inf"), "-INF": float("-inf")}


def read_pir(data: bytes) -> Program:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"not valid JSON: {error}") from error
    match document:
        case {"base_code": {"magic": "pir", "version": int(version)}, "program": {"regions": [region]}}:
            return _Reader(release=(3, version - 1)).read(region)
    raise ModelError("not a Paddle program")


def _malformed(what: str, found: object) -> ModelError:
    return ModelError(f"malformed {what}: {reprlib.repr(found)}")


class _Reader:
    """Turns numbered values into variables. A tuple becomes the list of its members."""

    def __init__(self, release: tuple[int, int]) -> None:
        self.program = Program(Format.PIR, release, Block(), [], {}, set(), [])
        self.variables: dict[int, list[str]] = {0: []}  # 0 is an omitted operand
        self.fetches: list[tuple[int, str, str]] = []

    def read(self, region: object) -> Program:
        self.program.main.operations = self.block(region, depth=0).operations
        for _, name, variable in sorted(self.fetches):
            self.program.output_names.append(name)
            self.program.main.results.append(variable)
        return self.program

    def block(self, region: object, depth: int) -> Block:
        if depth > MAX_NESTING:
            raise ModelError("blocks are nested too deeply")
        match region:
            case {"blocks": []}:
                return Block()
            case {"blocks": [{"args": list(arguments), "ops": list(entries)}]}:
                names = [name for each in arguments for name in self.define(each)]
                block = Block(arguments=names, locals=set(names))
                for entry in entries:
                    self.add(block, entry, depth)
                return block
        raise _malformed("region", region)

    def add(self, block: Block, entry: object, depth: int) -> None:
        match entry:
            case {"#": "p", "A": [_, _, _, str(name), *_], "O": result, "OA": [persistable, *_]}:
                self.define(result, name)
                if persistable:
                    self.program.weights.append(name)
            case {"#": "0.combine", "I": list(operands), "O": [{"%": int(number)}]}:
                self.variables[number] = [name for each in operands for name in self.use(each)]
            case {"#": "0.split", "I": [operand], "O": list(results)}:
                for result, name in zip(results, self.use(operand), strict=False):
                    self.variables[_number(result)] = [name]
            case {"#": "2.yield", "I": list(operands)}:
                block.results = [name for each in operands for name in self.use(each)]
            case {"#": str(kind), "I": list(operands), "O": list(results)}:
                inputs = {str(i): self.use(each) for i, each in enumerate(operands)}
                operation = Operation(kind.partition(".")[2] or kind, inputs, {})
                operation.attributes = dict(map(_attribute, _listed(entry, "A")))
                operation.blocks = [self.block(r, depth + 1) for r in _listed(entry, "regions")]
                self.add_operation(block, operation, results)
            case _:
                raise _malformed("operation", entry)

    def add_operation(self, block: Block, operation: Operation, results: list[object]) -> None:
        match operation.type, operation.attributes, operation.reads(), results:
            case "data" | "feed", {"name": str(name)}, [], [result]:
                self.program.main.arguments += self.define(result, name)
            case "fetch", {"name": str(name), "col": int(column)}, [variable], _:
                self.fetches.append((column, name, variable))
            case "data" | "feed" | "fetch", *_:
                raise _malformed(f"{operation.type} operation", operation.attributes)
            case _:
                operation.outputs = {str(i): self.define(each) for i, each in enumerate(results)}
                block.locals.update(operation.writes())
                if operation.type.endswith("_") and results:
                    overwritten = _OVERWRITTEN_OPERAND.get(operation.type, "0")
                    if overwritten is not None and (names := operation.inputs.get(overwritten)):
                        operation.outputs["0"] = self.variables[_number(results[0])] = names
                    operation.type = operation.type.removesuffix("_")
                block.operations.append(operation)

    def use(self, operand: object) -> list[str]:
        if (number := _number(operand)) not in self.variables:
            raise ModelError(f"value {number} is used, but not defined")
        return self.variables[number]

    def define(self, result: Any, name: str | None = None) -> list[str]:
        number = _number(result)
        name = name or f"%{number}"
        match result.get("TT"):
            case {"#": "0.t_vec", "D": list(members)}:
                types = {f"{name}.{i}": member for i, member in enumerate(members)}
            case single:
                types = {name: single}
        for variable, declared in types.items():
            self.declare(variable, declared)
        self.variables[number] = list(types)
        return list(types)

    def declare(self, variable: str, declared: object) -> None:
        match declared:
            case {"#": "0.t_dtensor" | "1.t_dense_tensor_array" as kind, "D": [{"#": element}, list(sizes), *_]}:
                if not all(type(size) is int and abs(size) < 2**63 for size in sizes):
                    raise _malformed("shape", sizes)
                self.program.declared[variable] = Declared(element_type(element), tuple(sizes))
                if kind != "0.t_dtensor":
                    self.program.arrays.add(variable)


def _number(value: object) -> int:
    match value:
        case {"%": int(number)} | {"#": int(number)}:
            return number
    raise _malformed("value", value)


def _listed(entry: Any, key: str) -> list[object]:
    if isinstance(items := entry.get(key, []), list):
        return items
    raise _malformed("list", items)


def _attribute(entry: object) -> tuple[str, object]:
    match entry:
        case {"N": str(name), "AT": {"#": "0.a_array", "D": list(items)}}:
            return name, [_untagged(item) for item in items]
        case {"N": str(name), "AT": tagged}:
            return name, _untagged(tagged)
    raise _malformed("attribute", entry)


def _untagged(tagged: object) -> object:
    match tagged:
        case {"VD": str(text)} if text in _SPECIAL_NUMBERS:
            return _SPECIAL_NUMBERS[text]
        case {"#": "1.a_scalar", "D": [_, value]} | {"D": value}:
            return value
        case {"#": str()}:
            return None
    raise _malformed("attribute value", tagged)
