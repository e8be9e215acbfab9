"""Times models side by side. They take turns, so that the machine's moods fall on all alike."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mo.edits import apply_edits, share_dims
from mo.errors import ModelError, UsageError
from mo.execution.arrays import Arrays
from mo.execution.feeds import FeedMaker, Filling
from mo.execution.runnable import Runnable
from mo.execution.sizes import SizeChooser
from mo.execution.supplied import read_feed
from mo.execution.worker import RunError, Worker
from mo.formats.loading import ONNX, format_of, read_model
from mo.ir import Graph, dtypes
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.pipeline.result import Timing
from mo.verification.translation import written_for_running

_EXTENT = 128  # of a dynamic size that the user does not give, other than the batch
_TURNS = 10
_PROFILED_RUNS = 5


def bench(
    models: Sequence[str],
    options: Options,
    *,
    threads: int = 0,
    seconds: float = 2,
    by_operator: bool = False,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> list[Timing]:
    """Of `options`, those that read a model count, and `dim`, `input`, `verify_with` and `custom_ops_library`."""
    if threads < 0 or not 0 < seconds < np.inf:
        raise UsageError("--threads must be 0 or more, and --seconds more than 0")
    feeds, library = _feeds(models, options), options.custom_ops_library and os.path.abspath(options.custom_ops_library)
    with TemporaryDirectory(prefix="mo-") as scratch, ExitStack() as resources:
        workers = [resources.enter_context(closing(Worker("mo.execution.timed_session"))) for _ in models]
        operators: list[dict[str, float]] = []
        for model, feed, worker in zip(models, feeds, workers, strict=True):
            on_stage(f"load {model}")
            with _blaming(model):
                session = _runnable(model, options, Path(scratch)).arguments(library or None)
                if by_operator:
                    worker.call("load", feed, threads, str(Path(scratch, "profile")), *session)
                operators.append(worker.call("by_operator", _PROFILED_RUNS) if by_operator else {})
                worker.call("load", feed, threads, None, *session)
                worker.call("time", seconds / _TURNS)  # to warm up
        times: list[list[float]] = [[] for _ in models]
        for turn in range(_TURNS):
            on_stage(f"turn {turn + 1} of {_TURNS}")
            for model, worker, taken in zip(models, workers, times, strict=True):
                with _blaming(model):
                    taken += worker.call("time", seconds / _TURNS)
    return [_timing(*facts) for facts in zip(models, feeds, times, operators, strict=True)]


def _timing(model: str, feed: Arrays, times: list[float], operators: dict[str, float]) -> Timing:
    low, median, high = np.percentile(times, [25, 50, 75]).tolist()
    shapes = {name: list(array.shape) for name, array in feed.items() if isinstance(array, np.ndarray)}
    return Timing(model, median, (low, high), len(times), shapes, operators)


@contextmanager
def _blaming(model: str) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        raise ModelError(f"{model} does not run ({error}); --dim, --input or --feeds give other inputs") from error


def _runnable(model: str, options: Options, scratch: Path) -> Runnable:
    file = model if format_of(model) == ONNX else written_for_running(read_model(model, options), scratch)
    return replace(Runnable.of(file), optimized=True, packed=True)


def _feeds(models: Sequence[str], options: Options) -> list[Arrays]:
    """One for all, if any model's suits them all, as that of a static result suits its dynamic source."""
    graphs, feeds = [read_model(model, options) for model in models], []
    for graph, sizes in zip(graphs, share_dims(options.dim, graphs), strict=True):
        apply_edits(graph, Options(dim=sizes, input=options.input), [])
        infer_graph(graph)
        feeds.append(read_feed(options.verify_with, graph, "--feeds") if options.verify_with else _generated(graph))
    shared = [feed for feed in feeds if all(_suits(feed, graph) for graph in graphs)]
    return shared[:1] * len(models) or feeds


def _generated(graph: Graph) -> Arrays:
    chooser, maker = SizeChooser(graph), FeedMaker(graph, ["unpadded"])
    if obstacle := maker.obstacle():
        raise UsageError(f"{obstacle}; supply inputs with --feeds")
    return maker.make(chooser.smallest(dict.fromkeys(chooser.symbols, _EXTENT)), Filling.NORMAL, 0)


def _suits(feed: Arrays, graph: Graph) -> bool:
    values = {entry.name: entry.value for entry in graph.inputs if entry.default is None}
    return feed.keys() == values.keys() and all(
        isinstance(array := feed[name], np.ndarray)
        and dtypes.of(array.dtype) == value.dtype
        and len(shape := value.info.shape or ()) == array.ndim
        and all(dim == size or not isinstance(dim, int) for dim, size in zip(shape, array.shape, strict=True))
        for name, value in values.items()
    )
