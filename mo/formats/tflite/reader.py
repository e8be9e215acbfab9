"""From a .tflite file to a graph."""

from mmap import ACCESS_READ, mmap
from pathlib import Path

from mo.errors import ModelError
from mo.flags.request import parse_request
from mo.formats.signatures import HEAD_BYTES, identify
from mo.formats.tf_common.ends import narrowed
from mo.formats.tf_common.program import Declared, Program
from mo.formats.tf_common.signatures import chosen_signature
from mo.formats.tf_common.translation import translate
from mo.formats.tflite.subgraphs import Model, item
from mo.formats.tflite.tables import UINT32
from mo.formats.translating import new_graph
from mo.ir import Graph
from mo.ir.tensor import Source
from mo.options import Options


def read_tflite(path: Path, options: Options) -> Graph:
    with path.open("rb") as file:
        if (head := file.read(HEAD_BYTES))[4:8] != b"TFL3":
            raise ModelError(f"{path} is not a TensorFlow Lite model: it is {identify(head) or 'damaged'}")
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            try:
                program = _program(Model(data, Source(path)), options)
            except ModelError as error:
                raise ModelError(f"cannot read the TensorFlow Lite model {path}: {error}") from error
    return translate(program, new_graph("TensorFlow Lite", path))


def _program(model: Model, options: Options) -> Program:
    """A signature's inputs and outputs go by its keys, sorted. Without one they are the first subgraph's."""
    signature = chosen_signature(model.signatures, options.signature)
    subgraph = model.subgraph(signature.number(4, UINT32) if signature else 0)
    inputs, outputs = ([(tensor.name, tensor) for tensor in ends] for ends in (subgraph.inputs, subgraph.outputs))
    if signature:
        keyed = ({end.text(0): end.number(1, UINT32) for end in signature.tables(slot)} for slot in (0, 1))
        inputs, outputs = ([(key, item(subgraph.tensors, ends[key])) for key in sorted(ends)] for ends in keyed)
    main = subgraph.block([tensor for _, tensor in inputs], [tensor for _, tensor in outputs])
    declared = [Declared(name, tensor.dtype, tensor.declared_shape) for name, tensor in inputs]
    return narrowed(Program(main, declared, [name for name, _ in outputs]), parse_request(options))
