"""Saves a function of tensors in each format, and runs the saved file in its framework."""

import shutil
import tempfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Arrays: TypeAlias = dict[str, Any]
Runner: TypeAlias = Callable[[Arrays], Arrays]

v1 = tf.compat.v1
CASES: dict[str, Callable[[Path], None]] = {}
_SIZES = [{"n": 2, "h": 7, "w": 6, "t": 4}, {"n": 3, "h": 8, "w": 11, "t": 13}]


@dataclass(frozen=True)
class Input:
    """A letter in the shape is an open size. With `step`, the values are multiples of it, and so tie."""

    shape: tuple[int | str, ...]
    low: float = -2
    high: float = 2
    dtype: Any = np.float32
    step: float = 0

    def spec(self, name: str) -> Any:
        return tf.TensorSpec([size if isinstance(size, int) else None for size in self.shape], self.dtype, name)

    def sample(self, sizes: Mapping[Any, int], rng: np.random.Generator) -> Any:
        values = rng.uniform(self.low, self.high, [sizes.get(size, size) for size in self.shape])
        step = self.step or (1 if np.dtype(self.dtype).kind != "f" else 1 / 256)
        return np.asarray(np.floor(values / step) * step).astype(self.dtype)


def real(*shape: int | str, **limits: float) -> Input:
    return Input(shape, **limits)


def whole(*shape: int | str, low: int = 0, high: int, dtype: Any = np.int32) -> Input:
    return Input(shape, low, high, dtype)


def weights(*shape: int) -> Any:
    """Coarse values, which compress well."""
    return (np.random.default_rng([len(shape), *shape]).integers(-15, 16, shape) / 32).astype(np.float32)


def feeds_for(folder: Path, inputs: Mapping[str, Input]) -> list[Arrays]:
    rng = np.random.default_rng(zlib.crc32(folder.name.partition("-")[0].encode()))
    return [{name: each.sample(sizes, rng) for name, each in inputs.items()} for sizes in _SIZES]


def store(folder: Path, feeds: list[Arrays], run: Runner) -> None:
    for number, feed in enumerate(feeds):
        np.savez(folder / f"feeds-{number}.npz", **feed)
        np.savez(folder / f"expected-{number}.npz", **run(feed))


def run_lite(path: Path, feed: Arrays, resolver: Any = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES) -> Arrays:
    interpreter = Interpreter(str(path), experimental_op_resolver_type=resolver)
    if interpreter.get_signature_list():
        return dict(sorted(interpreter.get_signature_runner("serving_default")(**feed).items()))
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        interpreter.set_tensor(each["index"], feed[each["name"]])
    interpreter.invoke()
    return {each["name"]: interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()}


def _run_graph(definition: Any, outputs: list[str], feed: Arrays) -> Arrays:
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(definition, name="")
        results = session.run([f"{name}:0" for name in outputs], {f"{name}:0": x for name, x in feed.items()})
    return dict(zip(outputs, results, strict=True))


def _run_saved(loaded: Any, feed: Arrays) -> Arrays:
    results = loaded.signatures["serving_default"](**{name: tf.constant(x) for name, x in feed.items()})
    return {name: result.numpy() for name, result in sorted(results.items())}


def _by_name(results: Any) -> Arrays:
    return {f"y{at:02}": tf.identity(y, f"y{at:02}") for at, y in enumerate(tf.nest.flatten(results))}


@dataclass(frozen=True)
class Model:
    """`make` gives a function of the inputs; if that is a Module, it may have variables."""

    make: Callable[[], Any]
    inputs: Mapping[str, Input]

    def record(self, form: str, folder: Path) -> None:
        folder.mkdir(parents=True)
        feeds = feeds_for(folder, self.inputs)
        if form in ("graph", "switches", "saved1"):
            run = self._in_session(folder, form)
        elif form == "frozen":
            frozen = convert_variables_to_constants_v2(self._traced(self.make()))
            run = _write_graph(folder, frozen.graph.as_graph_def(), sorted(y.op.name for y in frozen.outputs))
        else:
            run = self._save(folder) if form == "saved" else self._convert(folder, form, feeds)
        store(folder, feeds, run)

    def _traced(self, function: Any) -> Any:
        specs = [each.spec(name) for name, each in self.inputs.items()]
        return tf.function(lambda *xs: _by_name(function(*xs)), specs, autograph=False).get_concrete_function()

    def _in_session(self, folder: Path, form: str) -> Runner:
        """As TensorFlow 1 builds a graph. Only the form `graph` has its branches and loops as functions."""
        (v1.enable_control_flow_v2 if form == "graph" else v1.disable_control_flow_v2)()
        with tf.Graph().as_default(), v1.Session() as session:
            holders = {name: v1.placeholder(x.dtype, x.spec(name).shape, name) for name, x in self.inputs.items()}
            outputs = _by_name(self.make()(*holders.values()))
            session.run(v1.global_variables_initializer())
            session.run([variable.assign(-variable) for variable in v1.global_variables()])
            if form == "saved1":
                v1.saved_model.simple_save(session, str(folder), holders, outputs)
            definition = session.graph_def
        v1.enable_control_flow_v2()
        return _loaded(folder) if form == "saved1" else _write_graph(folder, definition, list(outputs))

    def _save(self, folder: Path) -> Runner:
        function, root = self.make(), tf.Module()
        root.tracked = function if isinstance(function, tf.Module) else None
        signatures = {"serving_default": self._traced(function)}
        signatures |= {name: self._traced(other) for name, other in getattr(function, "others", dict)().items()}
        tf.saved_model.save(root, str(folder), signatures, getattr(function, "options", None))
        return _loaded(folder)

    def _convert(self, folder: Path, form: str, feeds: list[Arrays]) -> Runner:
        with tempfile.TemporaryDirectory() as saved:
            in_tensorflow = self._save(Path(saved))
            converter = tf.lite.TFLiteConverter.from_saved_model(saved)
            _configure(converter, form, feeds)
            (path := folder / "model.tflite").write_bytes(converter.convert())
        return in_tensorflow if form == "flex" else partial(run_lite, path)  # LiteRT has no kernels for Flex


def _configure(converter: Any, form: str, feeds: list[Arrays]) -> None:
    sets = tf.lite.OpsSet
    if form in ("float16", "dynamic", "int8", "int16"):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form in ("int8", "int16"):
        converter.representative_dataset = lambda: iter(feeds)
    match form:
        case "float16":
            converter.target_spec.supported_types = [tf.float16]
        case "int16":
            converter.target_spec.supported_ops = [sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8]
        case "sparse":
            converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
        case "offsets":
            converter._experimental_use_buffer_offset = True
        case "flex":
            converter.target_spec.supported_ops = [sets.TFLITE_BUILTINS, sets.SELECT_TF_OPS]
            converter._experimental_lower_tensor_list_ops = False


def _write_graph(folder: Path, definition: Any, outputs: list[str]) -> Runner:
    needed = v1.graph_util.extract_sub_graph(definition, outputs)
    (folder / "model.pb").write_bytes(needed.SerializeToString(deterministic=True))
    return partial(_run_graph, needed, outputs)


def _loaded(folder: Path) -> Runner:
    shutil.rmtree(folder / "assets", ignore_errors=True)
    (folder / "fingerprint.pb").unlink(missing_ok=True)
    return partial(_run_saved, tf.saved_model.load(str(folder)))


def case(forms: str = "graph lite", /, **inputs: Input) -> Callable[[Any], Any]:
    """Registers a function of the inputs, or a class of such functions, under its name in each of the forms."""

    def register(source: Any) -> Any:
        model = Model(source if isinstance(source, type) else lambda: source, inputs)
        CASES.update({f"{source.__name__.lower()}-{form}": partial(model.record, form) for form in forms.split()})
        return source

    return register
