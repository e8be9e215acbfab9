"""Test helpers that check operators and rules against onnxruntime.

A model is given as a ModelProto or in ONNX's text syntax, `(float[N,3] x) => (y) { y = Relu(x) }`; keyword
arguments that are arrays become its initializers. It runs at each of `sizes`, where size k gives the dynamic
dimensions k, k + 1, ... in turn, except that 0 and 1 give that size to all. Sizes at which the source itself
fails are passed over. `feeds` replaces the generated inputs.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike

from mo.formats.loading import read_model
from mo.ir import ABSENT, Array, Graph, Value, dtypes
from mo.ir.inference import infer_graph
from mo.ir.type_protos import declared_dims
from mo.options import Options
from mo.pipeline.steps import new_job, run_steps
from mo.protos.encoding import Shapes, to_proto
from mo.rewriting.rule import all_rules
from mo.rewriting.trace import Trace
from mo.symbolic import evaluate

__all__ = ["assert_infers", "assert_keeps", "assert_rewrites", "assert_same", "parse", "run"]

Feed = Mapping[str, Any]
_SIZES = (0, 1, 2, 5)


def parse(text: str | onnx.ModelProto, opset: int = 17, **weights: ArrayLike) -> onnx.ModelProto:
    """Outputs that the text leaves without a type get the one that onnx infers."""
    if not isinstance(text, str):
        return text
    imports = {
        "": opset,
        **{
            domain: 3 if domain == "ai.onnx.ml" else 1
            for domain in re.findall(r"= *([\w.]+)\.\w+", text)
            if domain[0].isalpha()
        },
    }
    version = max(onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)]), 8)
    listed = ", ".join(f'"{domain}": {number}' for domain, number in imports.items())
    model = onnx.parser.parse_model(f"<ir_version: {version}, opset_import: [{listed}]> g {text}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(w), name) for name, w in weights.items())
    if all(end.HasField("type") for end in model.graph.output):
        return model
    for end, typed in zip(model.graph.output, onnx.shape_inference.infer_shapes(model).graph.output, strict=True):
        if not end.HasField("type") and typed.type.tensor_type.elem_type:
            end.type.tensor_type.elem_type = typed.type.tensor_type.elem_type
    return model


def _session(model: onnx.ModelProto) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run(model: onnx.ModelProto, feed: Feed) -> list[Any]:
    """The outputs in onnxruntime, with its optimizer off."""
    return deepcopy(list(_session(model).run(None, feed)))  # in 1.23, an input that is an output dies with `feed`


def _generated(model: onnx.ModelProto, base: int) -> dict[str, Array]:
    rng, feed = np.random.default_rng(base), {}
    sizes: dict[object, int] = {}
    for entry in model.graph.input:
        shape = [
            dim if isinstance(dim, int) else sizes.setdefault(dim or object(), base + len(sizes) * (base > 1))
            for dim in declared_dims(entry.type) or ()
        ]
        dtype = entry.type.tensor_type.elem_type
        data = rng.standard_normal(shape) if dtype in dtypes.FLOATS else rng.integers(0, 2, shape)
        feed[entry.name] = np.asarray(data, dtypes.to_numpy(dtype))
    return feed


def _runs(model: onnx.ModelProto, feeds: Sequence[Feed] | None, sizes: Sequence[int]) -> Iterator[tuple[Feed, Any]]:
    session, failures = _session(model), []
    for feed in feeds or [_generated(model, size) for size in sizes]:
        try:
            outputs = session.run(None, feed)
        except Exception as error:  # onnxruntime's errors share no narrower base
            failures.append(error)
            if feeds or len(failures) == len(sizes):
                raise
        else:
            yield feed, outputs


def _assert_close(want: Any, got: Any, tolerance: float) -> None:
    if isinstance(want, list):
        for pair in zip(want, got, strict=True):
            _assert_close(*pair, tolerance)
    elif isinstance(want, np.ndarray) and want.dtype.kind == "f":
        tolerance = tolerance or {2: 1e-2, 4: 1e-4, 8: 1e-7}[want.itemsize]
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=1e-2))
        np.testing.assert_allclose(got, want, tolerance, tolerance * scale, strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def assert_same(
    source: onnx.ModelProto,
    result: onnx.ModelProto,
    *,
    feeds: Sequence[Feed] | None = None,
    sizes: Sequence[int] = _SIZES,
    tolerance: float = 0,
) -> None:
    """Both models give the same outputs wherever the source runs."""
    session = _session(result)
    for feed, outputs in _runs(source, feeds, sizes):
        _assert_close(outputs, session.run(None, feed), tolerance)


def _optimized(
    text: str | onnx.ModelProto,
    opset: int = 17,
    *,
    target: int | str | None = None,
    skip: str = "",
    avoid: str = "",
    feeds: Sequence[Feed] | None = None,
    sizes: Sequence[int] = _SIZES,
    tolerance: float = 0,
    **weights: ArrayLike,
) -> tuple[Graph, Trace]:
    source = parse(text, opset, **weights)
    name, version = (target, None) if isinstance(target, str) else (None, target)
    options = Options(target=name, opset=version, skip=skip, avoid=avoid)
    job = run_steps(new_job(read_model(source), options, checked=True))
    graph, trace = job.graph, job.trace
    assert not trace.exhausted, f"the rules undo each other: {trace.fired()}"
    assert_same(source, to_proto(graph), feeds=feeds, sizes=sizes, tolerance=tolerance)
    return graph, trace


def listing(graph: Graph) -> str:
    """The nodes as text. Outputs have their names, other values are t0, t1, ... and large constants `const`."""
    names: dict[Value, str] = {ABSENT: "", **{entry.value: entry.name for entry in graph.inputs}}
    ends = {value: declared.name for value, declared in zip(graph.outputs, graph.declared_outputs, strict=True)}
    counter = iter(range(1 << 30))

    def name(value: Value) -> str:
        if value.graph is None and value.const is not None:
            return str(value.const.array().tolist()) if value.const.size <= 8 else "const"
        if value not in names:
            names[value] = ends.get(value) or f"t{next(counter)}"
        return names[value]

    lines = []
    for node in graph.sorted_nodes():
        held = {key: list(item) if isinstance(item, tuple) else item for key, item in sorted(node.attrs.items())}
        attrs = ", ".join(f"{key}={item}" for key, item in held.items() if not isinstance(item, Graph))
        call = f"{node.kind}{f'<{attrs}>' if attrs else ''}({', '.join(map(name, node.inputs))})"
        lines.append(f"{', '.join(map(name, node.outputs))} = {call}")
    return "\n".join(lines)


def assert_rewrites(text: str | onnx.ModelProto, *, to: str, by: str = "", **how: Any) -> Graph:
    """Optimizing keeps the model's results and leaves `to`, and the rule named `by` takes part.

    `to` is either the operators that remain, in any order ("Conv Relu"), or the nodes in full
    ("y = Transpose<perm=[1,0]>(x)"). `how` takes `opset`, `target` (an opset, or a target's name), `skip`, `avoid`,
    `feeds`, `sizes`, `tolerance` and initializers.
    """
    graph, trace = _optimized(text, **how)
    if "=" in to:
        assert "".join(listing(graph).split()) == "".join(to.split()), f"the result is\n{listing(graph)}"
    else:
        assert sorted(node.kind for node in graph.walk()) == sorted(to.split()), f"the result is\n{listing(graph)}"
    assert not by or by in trace.fired(), f"{by} did not fire; these did: {list(trace.fired())}"
    return graph


def assert_keeps(text: str | onnx.ModelProto, *, despite: str, **how: Any) -> Graph:
    """Optimizing keeps the model's results, and the rule named `despite` does not fire."""
    assert despite in {rule.name for rule in all_rules()}, f"there is no rule {despite}"
    graph, trace = _optimized(text, **how)
    assert despite not in trace.fired(), f"{despite} fired, and the result is\n{listing(graph)}"
    return graph


def assert_infers(
    text: str | onnx.ModelProto,
    opset: int = 17,
    *,
    resolved: bool = True,
    feeds: Sequence[Feed] | None = None,
    sizes: Sequence[int] = _SIZES,
    **weights: ArrayLike,
) -> Graph:
    """Every output's inferred type, shape and value are what onnxruntime gives.

    Unless `resolved` is false, the inputs' named dimensions must decide every size.
    """
    source = parse(text, opset, **weights)
    infer_graph(graph := read_model(source))
    for feed, outputs in _runs(source, feeds, sizes):
        named = {
            dim: size
            for entry in source.graph.input
            for dim, size in zip(declared_dims(entry.type) or (), np.shape(feed[entry.name]), strict=False)
            if isinstance(dim, str)
        }
        for value, output in zip(graph.outputs, outputs, strict=True):
            if isinstance(output, np.ndarray):
                _assert_describes(value, output, named, resolved)
    if all(node.op.standard for node in graph.walk()):
        _session(to_proto(graph, Shapes.MAIN_GRAPH))
    return graph


def _assert_describes(value: Value, output: Array, sizes: dict[str, int], resolved: bool) -> None:
    ran = f"{value} ran as {output.dtype}{list(output.shape)} at {sizes}"
    assert value.dtype == dtypes.of(output.dtype) or not (resolved or value.dtype), ran
    if value.info.shape is None:
        assert not resolved, ran
        return
    said = [evaluate(dim, sizes) for dim in value.shape]
    assert len(said) == output.ndim, ran
    assert all(dim == size or (dim is None and not resolved) for dim, size in zip(said, output.shape, strict=True)), ran
    if (array := value.array) is not None:
        _assert_close(output, array, 0)
    elif dims := value.dims:
        assert all(evaluate(dim, sizes) in (None, n) for dim, n in zip(dims, output.flat, strict=True)), (
            f"{dims}: {ran}"
        )
