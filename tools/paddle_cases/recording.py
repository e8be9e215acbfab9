"""How a case is described, saved as an inference model, and run."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray

PIR = int(paddle.__version__.split(".")[0]) >= 3 and paddle.framework.use_pir_api()
Feed = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Input:
    """A model input. Size -n is declared dynamic, and fed as n and as n + 3."""

    shape: tuple[int, ...]
    dtype: str
    draw: Callable[[np.random.Generator, list[int]], Any]

    @property
    def declared(self) -> list[int]:
        return [max(size, -1) for size in self.shape]

    def sample(self, rng: np.random.Generator, growth: int) -> NDArray[Any]:
        sizes = [size if size >= 0 else growth - size for size in self.shape]
        return np.asarray(self.draw(rng, sizes)).astype(self.dtype)


def floats(*shape: int, low: float = -3, high: float = 3, dtype: str = "float32") -> Input:
    return Input(shape, dtype, lambda rng, sizes: rng.uniform(low, high, sizes))


def ints(*shape: int, low: int = 0, high: int, dtype: str = "int64") -> Input:
    return Input(shape, dtype, lambda rng, sizes: rng.integers(low, high, sizes))


def bools(*shape: int) -> Input:
    return ints(*shape, high=2, dtype="bool")


def given(value: Any, dtype: str = "int64") -> Input:
    return Input(np.shape(value), dtype, lambda *_: value)


def weight(*shape: int, low: float = -1, high: float = 1) -> Any:
    initializer = paddle.nn.initializer.Uniform(low, high)
    return paddle.static.create_parameter(list(shape), "float32", default_initializer=initializer)


def append_legacy(kind: str, inputs: dict[str, Any], types: dict[str, str], attributes: dict[str, Any]) -> list[Any]:
    """Add an operation to the ProgramDesc being built, and return its outputs, whose slots have these types."""
    layer = paddle.base.layer_helper.LayerHelper(kind)
    outputs = {slot: layer.create_variable_for_type_inference(dtype) for slot, dtype in types.items()}
    layer.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
    return list(outputs.values())


def flattened(outputs: Any) -> list[Any]:
    if isinstance(outputs, list | tuple):
        return [tensor for part in outputs for tensor in flattened(part)]
    return [outputs]


@dataclass(frozen=True)
class Case:
    """A function of tensors, saved as a static graph."""

    name: str
    build: Callable[..., Any]
    inputs: Sequence[Input]

    def record(self, folder: Path) -> None:
        seed = zlib.crc32(self.name.encode())
        paddle.seed(seed)
        rng = np.random.default_rng(seed)
        dynamic = any(-1 in spec.declared for spec in self.inputs)
        feeds = [
            {f"x{i}": spec.sample(rng, growth) for i, spec in enumerate(self.inputs)}
            for growth in ([0, 3] if dynamic else [0])
        ]
        with paddle.utils.unique_name.guard(), paddle.static.scope_guard(paddle.static.Scope()):
            self.save(str(folder / "model"), feeds[0])
        if not PIR:
            drop_call_stacks(folder / "model.pdmodel")
        for k, feed in enumerate(feeds):
            outputs = run_saved(str(folder / "model"), feed)
            np.savez(folder / f"feeds-{k}.npz", allow_pickle=False, **feed)
            np.savez(folder / f"expected-{k}.npz", allow_pickle=False, **outputs)
        for path in list(folder.iterdir()):
            if path.suffix == ".info" or not path.stat().st_size:
                path.unlink()

    def save(self, prefix: str, feed: Feed) -> None:
        paddle.enable_static()
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            inputs = [
                paddle.static.data(name, spec.declared, spec.dtype)
                for name, spec in zip(feed, self.inputs, strict=True)
            ]
            outputs = flattened(self.build(*inputs))
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            paddle.static.save_inference_model(prefix, inputs, outputs, executor, program=program)


class LayerCase(Case):
    """A layer with random weights, saved by paddle.jit.save."""

    def save(self, prefix: str, feed: Feed) -> None:
        paddle.disable_static()
        layer = self.build()
        for parameter in layer.parameters():
            if parameter.ndim == 1:  # these start as constants, which would hide a mix-up
                parameter.set_value(parameter + paddle.uniform(parameter.shape, min=-0.3, max=0.3))
        fit_batch_norms(layer, feed)
        layer.eval()
        specs = [
            paddle.static.InputSpec(spec.declared, spec.dtype, name)
            for name, spec in zip(feed, self.inputs, strict=True)
        ]
        paddle.jit.save(paddle.jit.to_static(layer, input_spec=specs, full_graph=True), prefix)


def fit_batch_norms(layer: Any, feed: Feed) -> None:
    """Move running statistics towards the feed's, so that the input survives a deep network."""
    norms = [each for each in layer.sublayers(include_self=True) if hasattr(each, "_variance")]
    for norm in norms:
        norm._momentum = 0.05
    if norms:
        with paddle.no_grad():
            layer(*map(paddle.to_tensor, feed.values()))


def drop_call_stacks(path: Path) -> None:
    """Paddle 2 stores with each operation the Python call stack, local paths included."""
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for block in program.blocks:
        for op in block.ops:
            for attribute in op.attrs:
                if attribute.name == "op_callstack":
                    del attribute.strings[:]
    path.write_bytes(program.SerializeToString())


def run_saved(prefix: str, feed: Feed) -> Feed:
    paddle.enable_static()
    static = paddle.static
    with static.scope_guard(static.Scope()), static.program_guard(static.Program()):
        executor = static.Executor(paddle.CPUPlace())
        program, names, fetches = static.load_inference_model(prefix, executor)
        outputs = executor.run(program, {name: feed[name] for name in names}, fetches)
    return {str(i): np.array(output) for i, output in enumerate(outputs)}


CASES: dict[str, Case] = {}


def case(name: str, build: Callable[..., Any], *inputs: Input, when: bool = True) -> None:
    if when:
        CASES[name] = Case(name, build, inputs)


def layer(name: str, build: Callable[[], Any], *inputs: Input, when: bool = True) -> None:
    if when:
        CASES[name] = LayerCase(name, build, inputs)
