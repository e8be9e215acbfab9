"""Runs versions of a graph in onnxruntime, and looks at the values inside them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import onnx
from onnx import helper

from mo.errors import UsageError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.execution.supplied import read_feed
from mo.formats.onnx.writer import write_onnx
from mo.ir import Array, Builder, Graph, Value, dtypes
from mo.precision.options import FeedSource

Probe: TypeAlias = Callable[[Builder, Value], Value]  # what to look at, of a value

_PROBE = "mo:probe:"


@dataclass
class Runner:
    runtime: Runtime
    progress: Callable[[str], None]

    @contextmanager
    def loaded(self, graph: Graph, *, optimized: bool = False) -> Iterator[Runnable]:
        """The graph as a model on disk. `optimized` runs it as its user will, in fused integer kernels."""
        with TemporaryDirectory(prefix="mo-") as folder:
            write_onnx(graph, path := Path(folder, "model.onnx"), external_data=True)
            try:
                yield replace(Runnable.of(path), optimized=optimized, packed=optimized)
            finally:
                self.runtime.unload()

    def observe(
        self, graph: Graph, feeds: Sequence[FeedSource], values: Iterable[Value], probe: Probe, title: str
    ) -> Iterator[tuple[Value, Array]]:
        """Each value's probe on each feed, flat and as float32, with all the turns of a loop joined.

        A value that a feed does not reach is left out, as are those in a Scan.
        """
        copy, copies = _with_values(graph)
        names = {f"{_PROBE}{at}": value for at, value in enumerate(values) if _is_reachable(value.graph)}
        for name, value in names.items():
            build = Builder(copies[value].graph or copy)
            build.Reshape(probe(build, build.cast(copies[value], dtypes.FLOAT)), [-1]).name = name
        if not names:
            return
        with self.loaded(copy) as model:
            exposed = model.exposing(_lifted(model.proto.graph))
            for done, source in enumerate(feeds):
                self.progress(f"{title}, input {done + 1} of {len(feeds)}")
                found = self.run_supplied(exposed, source, graph)
                yield from ((names[_probe_of(name)], array) for name, array in found.items() if array.size)

    def run_supplied(self, model: Runnable, source: FeedSource, graph: Graph) -> Arrays:
        try:
            return self.runtime.run(model, read_feed(source, graph, "--calibrate"))
        except RunError as error:
            which = os.fspath(source) if isinstance(source, Path) else "one of the inputs"
            raise UsageError(f"the model does not run on {which}: {error}") from error


def _with_values(graph: Graph) -> tuple[Graph, dict[Value, Value]]:
    """A copy, and each computed value's counterpart in it."""
    copy = graph.copy()

    def values(main: Graph) -> Iterator[Value]:
        for node in main.walk():
            yield from node.outputs
            yield from (entry.value for body in node.bodies for entry in body.inputs)
        yield from (entry.value for entry in main.inputs)

    return copy, dict(zip(values(graph), values(copy), strict=True))


def _is_reachable(scope: Graph | None) -> bool:
    if scope is None or scope.owner is None:
        return scope is not None
    return scope.owner.kind in ("If", "Loop") and _is_reachable(scope.parent)


def _probe_of(name: str) -> str:
    return name.partition("/")[0]


def _lifted(graph: onnx.GraphProto) -> list[str]:
    """Hand the probes in bodies out to this graph. Returns the names that all its probes have here."""
    names = [name for node in graph.node for name in node.output if name.startswith(_PROBE)]
    for node in graph.node:
        bodies = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
        for body, inner in [(held, name) for held in bodies for name in _lifted(held)]:
            names.append(outer := f"{inner}/out")
            if node.op_type == "If":
                for branch in bodies:
                    branch.output.append(_vector(inner if branch is body else _nothing(branch, f"{inner}/other")))
                node.output.append(outer)
            else:  # a Loop carries what it has seen so far
                carried = len(body.input) - 2
                body.input.append(_vector(f"{inner}/before"))
                body.node.append(helper.make_node("Concat", [f"{inner}/before", inner], [f"{inner}/after"], axis=0))
                body.output.insert(1 + carried, _vector(f"{inner}/after"))
                node.input.extend([""] * (2 - len(node.input)) + [_nothing(graph, f"{inner}/start")])
                node.output.insert(carried, outer)
    return names


def _vector(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, dtypes.FLOAT, [None])


def _nothing(graph: onnx.GraphProto, name: str) -> str:
    graph.initializer.append(helper.make_tensor(name, dtypes.FLOAT, [0], []))
    return name
