"""From a Paddle model's files to a graph."""

from collections import Counter
from pathlib import Path

from onnx.defs import onnx_opset_version
from onnx.helper import make_tensor_value_info

from mo.errors import ModelError
from mo.formats.paddle.files import WEIGHTS_SUFFIX, find_program, read_program
from mo.formats.paddle.program import Declared, Program
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translate_block, translations
from mo.formats.paddle.weights import locate_weights
from mo.ir import Graph, Value
from mo.ir.tensor import FileTensor, Source, settled


def read_paddle(path: Path) -> Graph:
    """Translate the model at `path`: its .pdmodel, .json or .pdiparams file, or their folder."""
    program_file = find_program(path)
    program = read_program(program_file)
    _require_translations(program)
    graph = Graph(opset=onnx_opset_version())  # translations speak the newest form
    graph.model.header.producer_name = "PaddlePaddle"
    graph.model.files.append(program_file)
    graph.header.name = program_file.stem
    variables = _weights(graph, program, program_file.with_suffix(WEIGHTS_SUFFIX))
    for name in program.main.arguments:
        declared = _declared(program, name)
        variables[name] = graph.add_input(name, declared.dtype, [None if n < 0 else n for n in declared.shape])
    build = Scope(graph, program, variables)
    outputs = translate_block(build, program.main)
    for name, value in zip(_distinct(program.output_names), outputs, strict=True):
        # ONNX wants a rank for each output, and after a loop only Paddle's declaration may have one.
        sizes = None if value.info.shape is None else [None] * value.rank
        graph.add_output(value, name if sizes is None else make_tensor_value_info(name, value.dtype, sizes))
    graph.remove_unused()
    graph.model.opsets[""] = max(build.opsets)
    return graph


def _require_translations(program: Program) -> None:
    known = translations(program.format)
    if missing := Counter(each.type for each in program.main.walk() if each.type not in known):
        listed = ", ".join(f"{name} ({count})" for name, count in sorted(missing.items()))
        raise ModelError(f"unsupported Paddle operators: {listed}")


def _weights(graph: Graph, program: Program, path: Path) -> dict[str, Value]:
    declared = {name: _declared(program, name) for name in program.weights}
    if not (offsets := locate_weights(path, declared)):
        return {}
    source = Source(path)
    graph.model.files.append(path)
    return {
        name: graph.constant(settled(FileTensor(source, offsets[name], each.dtype, each.shape)), name=name)
        for name, each in declared.items()
    }


def _declared(program: Program, name: str) -> Declared:
    if name not in program.declared or name in program.arrays:
        raise ModelError(f"{name} is an input or a weight, but is not declared as a tensor")
    return program.declared[name]


def _distinct(names: list[str]) -> list[str]:
    """Paddle may fetch one variable twice, and ONNX wants a name for each output."""
    return [name if name not in names[:at] else f"{name}_{at}" for at, name in enumerate(names)]
