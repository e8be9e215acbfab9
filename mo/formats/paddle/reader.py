"""From a Paddle model's files to a graph."""

from pathlib import Path

from mo.errors import ModelError
from mo.formats.paddle.files import WEIGHTS_SUFFIX, find_program, read_program
from mo.formats.paddle.program import Declared, Program
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import TRANSLATIONS, translate_block
from mo.formats.paddle.weights import locate_weights
from mo.formats.translating import new_graph
from mo.ir import Graph, Value
from mo.ir.tensor import FileTensor, Source, settled
from mo.options import Options


def read_paddle(path: Path, options: Options | None = None) -> Graph:
    """Translate the model at `path`: its .pdmodel, .json or .pdiparams file, or their folder."""
    program_file = find_program(path)
    program = read_program(program_file)
    TRANSLATIONS[program.format].require((each.type for each in program.main.walk()), "Paddle operators")
    graph = new_graph("Paddle", program_file)
    graph.model.header.producer_name = "PaddlePaddle"
    variables = _weights(graph, program, program_file.with_suffix(WEIGHTS_SUFFIX))
    for name in program.main.arguments:
        declared = _declared(program, name)
        variables[name] = graph.add_input(name, declared.dtype, [None if n < 0 else n for n in declared.shape])
    build = Scope(graph, program, variables)
    return build.finish(program.output_names, translate_block(build, program.main))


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
