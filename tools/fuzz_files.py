"""Converts mutations of small model files. Each must give a result or a mo.Error, quickly and in little memory.

    python tools/fuzz_files.py --count 10000 [--openvino | --tensorflow FORM] [--verify] [--keep FOLDER] [MORE ...]

Case N is always the same file, so `--first N --count 1` repeats a finding. It needs a Unix, for its limits.
"""

from __future__ import annotations

import argparse
import faulthandler
import random
import resource
import shutil
import signal
import sys
import tarfile
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import onnx
import onnx.parser
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

import mo
from mo.formats.openvino.reading.scope import LAYERS
from mo.formats.tensorflow.proto import MESSAGES
from mo.formats.tf_common.translation import TRANSLATIONS

MOST_SECONDS = 20
MOST_MEMORY = 3 << 30
TENSORFLOW_FILES = {"lite": "model.tflite", "graph": "model.pb", "saved": "saved_model.pb"}

_HEADER = '<ir_version: 9, opset_import: ["": %d, "local": 1]>'
_TEXTS = {
    11: """g (float[n,4,6] x) => (float[?,?] y, int64[?,?,?] z) <int64[1] one = {1}, int64[6] pads = {0,0,1,0,0,1}> {
        p = Pad<mode = "reflect">(x, pads)  a, b = Split<axis = 1, split = [1, 3]>(p)  s = Squeeze<axes = [1]>(a)
        m = MaxPool<kernel_shape = [2], strides = [2]>(b)  r = ReduceMean<axes = [1], keepdims = 0>(m)
        c = Concat<axis = 1>(s, r)  y = Softmax(c)  v, z = TopK(m, one) }""",
    13: """g (float[n,3] x, bool c, int64 trips) => (float[?,?] y, float[?,?,?] all) <float half = {0.5}> {
        t = If(c) <then_branch = a () => (float[?,?] p) { p = Mul(x, half) },
                   else_branch = b () => (float[?,?] q) { q = Neg(x) }>
        y, all = Loop(trips, c, t) <body = l (int64 i, bool go, float[?,?] s) => (bool on, float[?,?] u, float[?,?] e) {
            on = Identity(go)  u = Add(s, x)  e = Tanh(u) }> }""",
    17: """g (int64[b,s] ids) => (float[b,s,?] y)
        <int64[4] heads = {0,0,2,8}, int64[3] whole = {0,0,16}, float root = {2.8}, float[1] unit = {1}> {
        e = Gather(table, ids)  h = Reshape(e, heads)  q = Transpose<perm = [0,2,1,3]>(h)
        k = Transpose<perm = [0,2,3,1]>(h)  l = MatMul(q, k)  d = Div(l, root)  p = Softmax<axis = -1>(d)
        o = MatMul(p, q)  t = Transpose<perm = [0,2,1,3]>(o)  w = Reshape(t, whole)  size = Shape(w)
        ones = Expand(unit, size)  y = local.scaled<by = 3.0>(w, ones) }
        <domain: "local", opset_import: ["": 17]>
        scaled <by> (a, b) => (c) { f = Constant<value_float: float = @by>()  m = Mul(a, f)  c = Add(m, b) }""",
    19: """g (float[1,2,h,w] x) => (float[?,?,?,?] y, string[2] words, float[?,?,?,?] item)
        <float[4] by = {1,1,2,2}, int64[1] lo = {1}, int64[1] hi = {-1}, int64[1] ax = {3}, int64 at = {0},
         float step = {0.1}, uint8 mid = {128}, string[2] text = {"a", "b"}> {
        r = Resize<mode = "linear">(x, , by)  s = Slice(r, lo, hi, ax)  q = QuantizeLinear(s, step, mid)
        d = DequantizeLinear(q, step, mid)  h16 = Cast<to = 10>(d)  y = Cast<to = 1>(h16)  words = Identity(text)
        list = SequenceConstruct(x, x)  item = SequenceAt(list, at) }""",
}
_INTEGERS = (0, 1, -1, 2, -2, 3, 5, 7, 16, 64, 255, 1 << 20, (1 << 31) - 1, -(1 << 31), (1 << 63) - 1, -(1 << 63))
_FLOATS = (0.0, -1.0, 0.5, 1e-40, 3e38, float("inf"), float("nan"))
_SHAPES = ((), (0,), (1,), (2,), (5,), (1, 1), (2, 0), (2, 3), (1, 2, 3), (1, 1, 2, 2))
_TYPES = (np.float32, np.float16, np.float64, np.int64, np.int32, np.uint8, np.uint64, np.bool_, np.complex64)
_WORDS = ("", "?", "a.b", "../x", "\x1b[2J", "location", "offset", "SAME_UPPER", "ai.onnx.ml", "com.microsoft")
_OPERATORS = sorted({schema.name for schema in onnx.defs.get_all_schemas()} | set(mo.ops.__all__))


def own_models(folder: Path) -> list[Path]:
    """Write the models to mutate, one of them also with external data."""
    models = {opset: onnx.parser.parse_model(_HEADER % opset + text) for opset, text in _TEXTS.items()}
    table = np.random.default_rng(0).standard_normal((80, 16), np.float32)
    models[17].graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    for opset, model in models.items():
        onnx.save(model, folder / f"{opset}.onnx")
    onnx.save(models[17], folder / "external.onnx", save_as_external_data=True, location="weights")
    return [Path(__file__).parent.parent / "examples/model.onnx", *sorted(folder.glob("*.onnx"))]


def mutate_bytes(original: bytes, rng: random.Random) -> bytes:
    data = bytearray(original)
    for _ in range(rng.choice((1, 1, 2, 4))):
        # Structure comes before the weights, and is what is worth hitting.
        at = rng.randrange(min(len(data), rng.choice((1500, len(data)))) or 1)
        span = slice(at, at + rng.randint(1, 12))
        how = rng.choices(("flip", "set", "delete", "repeat", "truncate"), (8, 5, 1, 1, 1))[0]
        if how in ("flip", "set") and data:
            data[at] = data[at] ^ 1 << rng.randrange(8) if how == "flip" else rng.choice((0, 1, 2, 0x7F, 0x80, 0xFF))
        else:
            data[slice(at, None) if how == "truncate" else span] = data[span] * 2 if how == "repeat" else b""
    return bytes(data)


def _messages(message: Message) -> Iterator[Any]:
    yield message
    for field, held in message.ListFields():
        if field.message_type:
            for part in [held] if isinstance(held, Message) else held:
                yield from _messages(part)


def _scalar(field: Any, names: Sequence[str], rng: random.Random) -> Any:
    match field.cpp_type:
        case FieldDescriptor.CPPTYPE_ENUM:
            return rng.choice(field.enum_type.values).number
        case FieldDescriptor.CPPTYPE_FLOAT | FieldDescriptor.CPPTYPE_DOUBLE:
            return rng.choice(_FLOATS)
        case FieldDescriptor.CPPTYPE_STRING:
            word = rng.choice(_OPERATORS if field.name == "op_type" else rng.choice((names, names, _WORDS)))
            return word.encode() if field.type == FieldDescriptor.TYPE_BYTES else word
        case FieldDescriptor.CPPTYPE_INT64:
            return rng.choice(_INTEGERS)
    return rng.randrange(28)


def _mutate_field(message: Any, names: Sequence[str], rng: random.Random, among: Sequence[str] = ()) -> None:
    fields = [field for field in message.DESCRIPTOR.fields if not among or field.name in among]
    present = [field for field, _ in message.ListFields() if field in fields]
    field = rng.choice(present if present and rng.random() < 0.85 else fields)
    held = getattr(message, field.name)
    if isinstance(held, Message):
        held.Clear()
    elif rng.random() < 0.1:
        message.ClearField(field.name)
    elif isinstance(held, str | bytes | int | float):
        setattr(message, field.name, _scalar(field, names, rng))
    elif held and rng.random() < 0.3:
        del held[rng.randrange(len(held))]
    elif field.message_type:
        held.add().CopyFrom(rng.choice(held)) if held else held.add()
    elif held and rng.random() < 0.8:
        held[rng.randrange(len(held))] = _scalar(field, names, rng)
    else:
        held.append(_scalar(field, names, rng))


def mutate_proto(original: bytes, rng: random.Random) -> bytes:
    model = onnx.ModelProto.FromString(original)
    for _ in range(rng.choice((1, 1, 2, 3))):
        messages = list(_messages(model))
        nodes = [message for message in messages if isinstance(message, onnx.NodeProto)]
        names = ["", *(name for node in nodes for name in (*node.input, *node.output))]
        meaty = [m for m in messages if isinstance(m, onnx.NodeProto | onnx.AttributeProto | onnx.TensorProto)]
        _mutate_field(rng.choice(meaty if meaty and rng.random() < 0.6 else messages), names, rng)
    return bytes(model.SerializeToString())


def _mutate_tensor(tensor: onnx.TensorProto, rng: random.Random) -> None:
    array = onnx.numpy_helper.to_array(tensor).copy()
    how = rng.choice(("element", "element", "shape", "type"))
    if how == "type" or not array.size or array.dtype == object:
        array = np.ones(array.shape, rng.choice(_TYPES))
    elif how == "shape":
        array = np.resize(array, rng.choice(_SHAPES))
    else:
        number = np.array(rng.choice(_FLOATS if array.dtype.kind == "f" else _INTEGERS))
        with np.errstate(all="ignore"):
            array.flat[rng.randrange(array.size)] = number.astype(array.dtype)
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))


def mutate_meaning(original: bytes, rng: random.Random) -> bytes:
    """Keeps the file well-formed, so that the nonsense reaches operators and rules."""
    model = onnx.ModelProto.FromString(original)
    kinds = (onnx.TensorProto, onnx.AttributeProto, onnx.NodeProto, onnx.ValueInfoProto)
    parts = [m for m in _messages(model) if isinstance(m, kinds)]
    for part in rng.choices(parts, k=rng.choice((1, 1, 2))):
        if isinstance(part, onnx.TensorProto):
            if not part.external_data:
                _mutate_tensor(part, rng)
        elif isinstance(part, onnx.AttributeProto):
            _mutate_field(part, _WORDS, rng, among=("i", "f", "s", "ints", "floats", "strings"))
        elif isinstance(part, onnx.NodeProto):
            sources = [entry.name for entry in (*model.graph.input, *model.graph.initializer)]
            if part.input and sources and rng.random() < 0.6:
                part.input[rng.randrange(len(part.input))] = rng.choice(sources)
            else:
                part.op_type = rng.choice(_OPERATORS)
                part.ClearField("attribute")
        else:
            dtype = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(rng.choice(_TYPES)))
            shape = rng.choice((None, ("n",), ("n", "m", "n"), (1 << 40, 2), *_SHAPES))
            kept = part.type.tensor_type.elem_type
            part.type.CopyFrom(onnx.helper.make_tensor_type_proto(rng.choice((kept, kept, dtype)), shape))
    return bytes(model.SerializeToString())


def as_openvino(models: Sequence[Path], folder: Path) -> list[Path]:
    """Our own IR of each, without the strings that it cannot hold."""
    for at, path in enumerate(models):
        outputs = [end.name for end in onnx.load(path).graph.output if end.name != "words"]
        mo.convert_model(path, folder / f"{at}.xml", output=outputs, verify=False)
    return sorted(folder.glob("*.xml"))


def mutate_xml(original: bytes, rng: random.Random) -> bytes:
    root = ElementTree.fromstring(original)
    elements = [element for element in root.iter() if element.attrib]
    settings = [element for element in elements if element.tag in ("data", "input", "output")]
    for _ in range(rng.choice((1, 1, 2))):
        element = rng.choice(rng.choice((settings, settings, elements)))
        name, text = rng.choice(element.items() or [("name", "")])
        how = rng.choices(("number", "peer", "word", "type", "drop", "remove"), (8, 6, 1, 4, 1, 1))[0]
        if how == "number":
            items = text.split(",")
            items[rng.randrange(len(items)) : rng.choice((None, 1, 2))] = [str(rng.choice((*_INTEGERS, *_FLOATS)))]
            element.set(name, ",".join(items))
        elif how == "peer":
            element.set(name, rng.choice([other.attrib[name] for other in elements if name in other.attrib] or [""]))
        elif how == "word":
            element.set(name, rng.choice(_WORDS))
        elif how == "type":
            rng.choice(list(root.iter("layer"))).set("type", rng.choice(sorted(LAYERS.all())))
        elif how == "drop":
            element.attrib.pop(name, None)
        else:
            parent = rng.choice([other for other in root.iter() if len(other)])
            parent.remove(rng.choice(list(parent)))
    return ElementTree.tostring(root)


def recorded_tensorflow(form: str, folder: Path) -> list[Path]:
    with tarfile.open(Path(__file__).parent.parent / "tests/formats/tensorflow/cases.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return sorted(folder.glob(f"*/{TENSORFLOW_FILES[form]}"))


def mutate_words(original: bytes, rng: random.Random) -> bytes:
    """A FlatBuffer stays well-formed if only its small numbers change: sizes, indices and options."""
    words = np.frombuffer(original[: len(original) // 4 * 4], "<i4").copy()
    for at in rng.choices(np.flatnonzero((words > -64) & (words < 64)), k=rng.choice((1, 1, 2))):
        words[at] = rng.choice((words[at] ^ 1, words[at] ^ 3, rng.randrange(210), rng.choice(_INTEGERS[:-2])))
    return words.tobytes()


def mutate_graph(original: bytes, rng: random.Random, kind: str) -> bytes:
    model = MESSAGES[kind].FromString(original)
    nodes = [message for message in _messages(model) if message.DESCRIPTOR.name == "Node"]
    names = [*_WORDS, *(name.decode() for node in nodes for name in (node.name, *node.inputs))]
    for node in rng.choices(nodes, k=rng.choice((1, 1, 2))):
        if (luck := rng.random()) < 0.2:
            node.op = rng.choice([*sorted(TRANSLATIONS.all()), "Switch", "Merge", "Enter", "Exit"]).encode()
        else:
            parts = [part for part in _messages(node if luck < 0.9 else model) if part.ListFields()]
            _mutate_field(rng.choice(parts), names, rng)
    return bytes(model.SerializeToString())


def write_tensorflow_mutant(original: Path, folder: Path, rng: random.Random) -> Path:
    shutil.rmtree(folder := folder / "mutant", ignore_errors=True)
    mutant = shutil.copytree(original.parent, folder, ignore=shutil.ignore_patterns("*.npz")) / original.name
    if rng.random() < 0.3:
        damaged = rng.choice([mutant, *sorted(folder.glob("variables/*"))])
        damaged.write_bytes(mutate_bytes(damaged.read_bytes(), rng))
    elif original.suffix == ".tflite":
        mutant.write_bytes(mutate_words(mutant.read_bytes(), rng))
    else:
        mutant.write_bytes(mutate_graph(mutant.read_bytes(), rng, "Graph" if mutant.stem == "model" else "SavedModel"))
    return mutant


def write_mutant(original: Path, folder: Path, rng: random.Random) -> Path:
    if original.name in TENSORFLOW_FILES.values():
        return write_tensorflow_mutant(original, folder, rng)
    mutant, data = folder / f"mutant{original.suffix}", original.read_bytes()
    if original.suffix != ".xml":
        mutant.write_bytes(rng.choice((mutate_bytes, mutate_proto, mutate_meaning, mutate_meaning))(data, rng))
        return mutant
    weights, luck = original.with_suffix(".bin").read_bytes(), rng.random()
    mutant.write_bytes(data if luck < 0.15 else mutate_bytes(data, rng) if luck < 0.25 else mutate_xml(data, rng))
    mutant.with_suffix(".bin").write_bytes(mutate_bytes(weights, rng) if luck < 0.15 else weights)
    return mutant


def fuzz(
    cases: range,
    more: Sequence[Path] = (),
    *,
    openvino: bool = False,
    tensorflow: str | None = None,
    verify: bool = False,
    keep: Path | None = None,
    each: Callable[[int], object] = int,
) -> Counter[str]:
    """Count the outcomes: "converted", "refused", and a line for each kind of fault. `each` precedes every case."""
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own = recorded_tensorflow(tensorflow, folder) if tensorflow else own_models(folder)
        originals = [*(as_openvino(own, folder) if openvino else own), *more]
        for case in cases:
            rng = random.Random(case)
            path = write_mutant(rng.choice(originals), folder, rng)
            try:
                each(case)
                mo.convert_model(path, folder / "out.onnx", verify=verify)
                outcomes["converted"] += 1
            except mo.Error:
                outcomes["refused"] += 1
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if Path(mo.__file__).parent in Path(frame.filename).parents][-1]
                fault = f"{type(error).__name__} in {Path(ours.filename).name}:{ours.lineno} {ours.name}"
                if fault not in outcomes:
                    print(f"case {case}: {fault}: {str(error)[:200]!r}", flush=True)
                    if keep:
                        for file in {path, *folder.glob("mutant.*")}:
                            shutil.copy(file, keep / f"{case}{file.suffix}")
                outcomes[fault] += 1
    return outcomes


def _hang(*_: object) -> None:
    raise RuntimeError(f"no result in {MOST_SECONDS} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("more", nargs="*", type=Path, help="further small models to mutate")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--openvino", action="store_true", help="mutate the IR that mo writes of its own models")
    parser.add_argument("--tensorflow", choices=TENSORFLOW_FILES, help="mutate the recorded cases of this form")
    parser.add_argument("--verify", action="store_true", help="also run onnxruntime")
    parser.add_argument("--keep", type=Path, help="a folder for the first file of each kind of fault")
    arguments = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)  # numpy's would reach the user's terminal
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGALRM, _hang)
    cases = range(arguments.first, arguments.first + arguments.count)
    outcomes = fuzz(
        cases,
        arguments.more,
        openvino=arguments.openvino,
        tensorflow=arguments.tensorflow,
        verify=arguments.verify,
        keep=arguments.keep,
        each=lambda _: signal.alarm(MOST_SECONDS),
    )
    for outcome, count in outcomes.most_common():
        print(f"{count:7}  {outcome}")
    return int(bool(outcomes.keys() - {"converted", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
