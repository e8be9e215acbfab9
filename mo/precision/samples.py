"""The inputs that the loss is measured on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.supplied import read_feed
from mo.execution.trials import TrialSearch
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.precision.options import FeedSource
from mo.precision.runner import Runner

_MOST_HELD_OUT = 16  # calibration inputs, and a quarter of them at most


@dataclass(frozen=True)
class Samples:
    feeds: list[Arrays]
    outputs: list[Arrays]  # the float graph's
    kind: str  # "real" or "generated"
    origin: str = ""

    @property
    def detail(self) -> str:
        return f"{len(self.feeds)} {self.kind} input{'s' * (len(self.feeds) > 1)}{self.origin}"


def split(sources: list[FeedSource]) -> tuple[list[FeedSource], list[FeedSource]]:
    """Those to calibrate on, and those to measure on. The choice is scattered, as files are often sorted by class."""
    held = set(np.random.RandomState(0).permutation(len(sources))[: min(len(sources) // 4, _MOST_HELD_OUT)])
    return [x for at, x in enumerate(sources) if at not in held], [x for at, x in enumerate(sources) if at in held]


def record_samples(
    graph: Graph, runner: Runner, given: list[Arrays], held_out: list[FeedSource], calibration: list[FeedSource]
) -> Samples:
    """On the first kind of input that there is, or else on generated ones. May raise NoTrialError."""
    runner.progress("running the float model")
    with runner.loaded(graph) as model:
        if not (sources := given or held_out or calibration):
            infer_graph(fresh := graph.copy())
            trials = TrialSearch(fresh).record(partial(runner.runtime.run, model))
            if not has_bodies(graph):  # the later ones are extremes, which only other branches need
                trials = trials[:1]
            feeds, outputs = [trial.feed for trial in trials], [trial.outputs for trial in trials]
            return Samples(feeds, outputs, "generated", "; real ones may lose more")
        outputs = [runner.run_supplied(model, source, graph) for source in sources]
    origin = " from --verify-with" if given else f" that calibration {'did not see' if held_out else 'also saw'}"
    return Samples([read_feed(source, graph, "--calibrate") for source in sources], outputs, "real", origin)


def has_bodies(graph: Graph) -> bool:
    return any(node.bodies for node in graph)
