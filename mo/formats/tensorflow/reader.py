"""From a frozen graph or a SavedModel to a graph."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mo.errors import ModelError, UsageError
from mo.flags.request import parse_request
from mo.formats.tensorflow.checkpoints import Checkpoint
from mo.formats.tensorflow.graphs import GraphDefinition, unread_nodes
from mo.formats.tensorflow.ordering import node_name
from mo.formats.tensorflow.proto import read_message
from mo.formats.tensorflow.variables import VARIABLES, saved_variables
from mo.formats.tf_common.ends import narrowed, placeholder
from mo.formats.tf_common.node_defs import declared_shape, element_type, text
from mo.formats.tf_common.program import Block, Declared, Operation, Program
from mo.formats.tf_common.signatures import chosen_signature
from mo.formats.tf_common.translation import translate
from mo.formats.translating import new_graph
from mo.ir import Graph
from mo.ir.tensor import Source
from mo.options import Options, listed, names

_SAVED_MODEL = "saved_model.pb"
_NO_OUTPUTS = ("Assert", "Const", "NoOp", "Placeholder", "PlaceholderWithDefault")
_INTERNAL_SIGNATURES = ("__saved_model_init_op", "__saved_model_train_op")
_CHECKPOINTS = ("checkpoint", "*.ckpt", "*.index", "*.meta", "*.data-?????-of-?????")


def read_tensorflow(path: Path, options: Options) -> Graph:
    """`path` is a frozen graph, a SavedModel's folder, or the saved_model.pb in that."""
    file = _model_file(path)
    with file.open("rb") as opened:
        is_saved_model = opened.read(1) != b"\x0a"  # a graph starts with a node
    graph = new_graph("TensorFlow", file)
    try:
        program = _saved_model(file, options, graph.model.files) if is_saved_model else _frozen(file, options)
    except ModelError as error:
        raise ModelError(f"cannot read the {'SavedModel' if is_saved_model else 'graph'} {file}: {error}") from error
    return translate(program, graph)


def _model_file(path: Path) -> Path:
    if path.is_dir() and (path / _SAVED_MODEL).is_file():
        return path / _SAVED_MODEL
    if path.is_dir() and (inner := min([*path.glob("*.pb"), *path.glob("*.onnx")], default=None)):
        raise ModelError(f"{path} is a folder; name the model in it, such as {inner}")
    if path.is_dir() or any(map(path.match, _CHECKPOINTS)):
        raise ModelError(
            f"{path} is a TensorFlow checkpoint, or part of one, and not a whole model; "
            "restore it in TensorFlow and export a SavedModel with tf.saved_model.save"
        )
    return path


def _frozen(file: Path, options: Options) -> Program:
    """The outputs are the nodes that nothing reads, and the inputs the placeholders that those need."""
    chosen_signature({}, options.signature)
    definition, request = GraphDefinition(read_message(file, "Graph"), Source(file)), parse_request(options)
    outputs = list(dict.fromkeys(request.outputs))
    if not outputs or not all(node_name(name) in definition.nodes for name in outputs):
        outputs = [node.name for node in unread_nodes(definition.nodes) if node.type not in _NO_OUTPUTS]
    if not outputs:
        raise ModelError("it computes nothing")
    inputs = [placeholder(node) for node in definition.nodes.values() if node.type == "Placeholder"]
    whole = definition.block([each.name for each in inputs], list(map(definition.tensor, outputs)))
    program = narrowed(Program(whole, inputs, outputs), request, keeps_unused=False)
    if variables := [node.name for node in program.main.operations if node.type in VARIABLES]:
        raise ModelError(
            f"it is not frozen, and has no values for the variables {listed(variables)}; "
            "export it as a SavedModel, or freeze it"
        )
    return program


def _tagged(model: Any, wanted: set[str]) -> Any:
    """The graph with the tags that the user names, else the one for serving, else the only one."""
    graphs = {frozenset(map(text, each.about.tags)): each for each in model.graphs}
    if not graphs:
        raise ModelError("it holds no graph")
    if (tags := frozenset(wanted or {"serve"})) in graphs or (not wanted and len(graphs) == 1):
        return graphs.get(tags, model.graphs[0])
    known = listed(sorted(",".join(sorted(each)) for each in graphs))
    raise UsageError(f"no graph has the tags {','.join(sorted(tags))!r}; choose with --saved-model-tags from {known}")


def _saved_model(file: Path, options: Options, files: list[Path]) -> Program:
    """Its inputs and outputs go by the signature's keys, sorted. Adds the variables' files to `files`."""
    meta = _tagged(read_message(file, "SavedModel"), set(names(options.saved_model_tags)))
    signatures = {
        key: each.signature for each in meta.signatures if (key := text(each.key)) not in _INTERNAL_SIGNATURES
    }
    if (signature := chosen_signature(signatures, options.signature)) is None:
        raise ModelError("it has no signature; save it again, and pass `signatures` to tf.saved_model.save")
    definition = GraphDefinition(meta.graph, Source(file))
    inputs, outputs = (
        dict(sorted({text(each.key): each.end for each in ends}.items()))
        for ends in (signature.inputs, signature.outputs)
    )
    if composite := [key for key, end in (*inputs.items(), *outputs.items()) if not end.tensor]:
        raise ModelError(f"{composite[0]!r} is a sparse or ragged tensor, which is not supported")
    arguments, results = ([definition.tensor(text(end.tensor)) for end in ends.values()] for ends in (inputs, outputs))
    declared = [Declared(key, element_type(end.type), declared_shape(end.shape)) for key, end in inputs.items()]
    program = narrowed(Program(definition.block(arguments, results), declared, list(outputs)), parse_request(options))
    if any(node.type in VARIABLES for node in program.main.operations):
        checkpoint = Checkpoint(file.parent / "variables" / "variables")
        program.main = _with_values(program.main, definition, node_name(text(meta.saver.restore)), checkpoint)
        files += checkpoint.files
    return program


def _with_values(main: Block, definition: GraphDefinition, restore: str, checkpoint: Checkpoint) -> Block:
    saved = saved_variables(definition.block([], [], [restore])) if restore else {}

    def constant(node: Operation) -> Operation:
        if node.name not in saved:
            raise ModelError(f"the variable {node.name!r} is not restored from its checkpoint")
        return replace(node, type="Const", attributes={"value": checkpoint.tensor(*saved[node.name])})

    operations = [constant(node) if node.type in VARIABLES else node for node in main.operations]
    return Block(main.arguments, operations, main.results)
