"""Lowers a verified graph's precision: plan, rank the layers, meet the budget, and measure what is lost."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mo.errors import UsageError, VerificationError
from mo.execution.arrays import Arrays
from mo.execution.runtime import RunError, Runtime
from mo.execution.supplied import read_feed, supplied_runs
from mo.execution.trials import NoTrialError, TrialSearch
from mo.ir import Builder, Graph, Node, Value, dtypes
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.precision.bench import Bench
from mo.precision.calibration import Calibration
from mo.precision.float16 import LARGEST_SEEN, half_nodes, halve_interface, rounding_plan, to_float16
from mo.precision.integers import integer_plan
from mo.precision.layers import Plan, apply, copied, label, named_nodes
from mo.precision.loss import LayerLoss, Loss, OutputLoss
from mo.precision.measuring import output_losses
from mo.precision.ranking import Harm, ranked
from mo.precision.request import FeedSource, Request

_MOST_HELD_OUT = 16  # calibration inputs, and a quarter of them at most
_MOST_RANKING_FEEDS = 4  # for a budget; a report alone takes one
_RANKING_WORK = 1 << 35  # weights times runs, for a report alone: some minutes
_FEWEST_RANKING_RUNS = 8


@dataclass(frozen=True)
class _Samples:
    """The inputs that the loss is measured on, and the float graph's outputs."""

    feeds: list[Arrays]
    outputs: list[Arrays]
    kind: str
    detail: str


def lower_precision(
    graph: Graph, request: Request, options: Options, verifies: bool, progress: Callable[[str], None]
) -> tuple[Loss, list[str]]:
    """Returns the loss and warnings. Nothing is run unless verification, calibration or a budget asks for it."""
    for source in request.calibration:  # a bad file is refused before any long work
        read_feed(source, graph, "--calibrate")
    measures = verifies or request.max_error is not None
    with ExitStack() as resources:
        bench = None
        if measures or request.calibration:
            bench = Bench(resources.enter_context(Runtime(options.custom_ops_library)), progress)
        lowering = _Lowering(graph, request, bench, progress)
        given = [feed for feed, _ in supplied_runs(graph, options)]
        calibration, held_out = (request.calibration, []) if given else _split(request.calibration)
        samples, why_not = None, "verification is off"
        if bench and measures:
            try:
                samples = _samples(graph, bench, given, held_out, calibration)
            except NoTrialError as error:
                if request.max_error is not None:
                    raise UsageError(f"--max-error needs inputs from --calibrate or --verify-with: {error}") from error
                why_not = str(error)
        lowering.make_plan(calibration, samples.feeds if samples else [])
        notes, loss, kept = lowering.advice(samples), None, list[Node]()
        if bench and samples:
            loss, kept = lowering.measured(bench, samples)
    loss = loss or replace(lowering.loss([]), detail=why_not)
    lowering.lower(graph, {node: node for node in graph.walk()}, kept)
    return loss, notes


def _split(sources: list[FeedSource]) -> tuple[list[FeedSource], list[FeedSource]]:
    """Those to calibrate on, and those to measure on. The choice is scattered, as files are often sorted by class."""
    held = set(np.random.RandomState(0).permutation(len(sources))[: min(len(sources) // 4, _MOST_HELD_OUT)])
    return [x for at, x in enumerate(sources) if at not in held], [x for at, x in enumerate(sources) if at in held]


def _samples(
    graph: Graph, bench: Bench, given: list[Arrays], held_out: list[FeedSource], calibration: list[FeedSource]
) -> _Samples:
    bench.progress("running the float model")
    with bench.loaded(graph) as model:
        if not (sources := given or held_out or calibration):
            infer_graph(fresh := graph.copy())
            trial = TrialSearch(fresh).record(partial(bench.runtime.run, model))[0]  # the others are extremes
            return _Samples([trial.feed], [trial.outputs], "generated", "a generated input; real ones may lose more")
        outputs = [bench.run_supplied(model, source, graph) for source in sources]
    origin = "from --verify-with" if given else f"that calibration {'did not see' if held_out else 'also saw'}"
    detail = f"{len(sources)} real input{'s' * (len(sources) > 1)} {origin}"
    return _Samples([read_feed(source, graph, "--calibrate") for source in sources], outputs, "real", detail)


class _Lowering:
    def __init__(self, graph: Graph, request: Request, bench: Bench | None, progress: Callable[[str], None]) -> None:
        self.graph, self.request, self.bench, self.progress = graph, request, bench, progress
        self.named = named_nodes(graph, request.keep)
        self.plan: Plan = {}
        self.seen_wide: set[Value] = set()

    def make_plan(self, calibration: list[FeedSource], samples: list[Arrays]) -> None:
        graph, bench = self.graph, self.bench
        if self.request.mode == "fp16":
            if bench and (feeds := [*calibration, *samples]):
                self.seen_wide = _seen_wide(graph, bench, feeds)
            self.plan = rounding_plan(half_nodes(graph, self.named, self.seen_wide))
        else:
            calibrator = partial(Calibration, graph, calibration, bench) if bench and calibration else None
            self.plan = integer_plan(graph, self.request, self.named, calibrator, self.progress)

    def advice(self, samples: _Samples | None) -> list[str]:
        request, notes = self.request, []
        if not self.plan:
            notes.append(f"--precision {request.mode} found no float weights to lower")
        if request.mode == "int8" and not request.calibration and any(node.kind == "Conv" for node in self.plan):
            notes.append("convolutions store their weights in int8, but compute in int8 only with --calibrate")
        if request.max_error is not None and samples and samples.kind == "generated":
            notes.append(
                "--max-error was judged on a generated input; give real ones with --verify-with or --calibrate"
            )
        return notes

    def lower(self, graph: Graph, nodes: Mapping[Node, Node], but: Collection[Node]) -> None:
        """Lower the graph or a copy of it, in which `nodes` finds each node."""
        kept = self.named.union(but)
        if self.request.mode == "fp16":
            chosen = half_nodes(self.graph, kept, self.seen_wide)
            to_float16(graph, {nodes[node]: inputs for node, inputs in chosen.items()}, {nodes[node] for node in kept})
            if self.request.half_interface:
                halve_interface(graph)
        else:
            apply({node: replacement for node, replacement in self.plan.items() if node not in kept}, nodes, graph)

    def loss(self, kept: Sequence[Node]) -> Loss:
        named = [node for node in self.graph.walk() if node in self.named]
        return Loss(self.request.mode, len(self.plan) - len(kept), [label(node) for node in (*named, *kept)])

    def measured(self, bench: Bench, samples: _Samples) -> tuple[Loss, list[Node]]:
        """The loss, and the layers to keep for the budget."""
        budget = self.request.max_error
        self.progress("measuring the loss")
        outputs = self.errors([], bench, samples)
        is_over = budget is not None and _worst(outputs) > budget
        harms, count = self.harms(bench, samples, each=is_over), 0
        if budget is not None and is_over:
            count, outputs = self.fewest_kept(harms, budget, outputs, bench, samples)
        kept = [node for harm in harms[:count] for node in harm.layers]
        layers = [_layer_loss(harm, at < count) for at, harm in enumerate(harms)]
        loss = replace(self.loss(kept), inputs=samples.kind, detail=samples.detail, outputs=outputs, layers=layers)
        return loss, kept

    def errors(self, kept: Collection[Node], bench: Bench, samples: _Samples) -> list[OutputLoss]:
        lowered, nodes = copied(self.graph)
        self.lower(lowered, nodes, kept)
        with bench.loaded(lowered, optimized=True) as model:
            try:
                found = [bench.runtime.run(model, read_feed(feed, lowered, "--calibrate")) for feed in samples.feeds]
            except RunError as error:
                raise VerificationError(
                    f"the {self.request.mode} model does not run, so nothing was written: {error}. "
                    "--keep-precision leaves a node or an operator alone"
                ) from error
        return output_losses(samples.outputs, found)

    def harms(self, bench: Bench, samples: _Samples, *, each: bool) -> list[Harm]:
        if not self.plan:
            return []
        if each:
            return ranked(self.graph, self.plan, samples.feeds[:_MOST_RANKING_FEEDS], bench, len(self.plan))
        weights = sum(value.const.size for value in self.graph.constants() if value.const)
        runs = max(_RANKING_WORK // weights, _FEWEST_RANKING_RUNS)
        return ranked(self.graph, self.plan, samples.feeds[:1], bench, runs)

    def fewest_kept(
        self, harms: list[Harm], budget: float, with_none: list[OutputLoss], bench: Bench, samples: _Samples
    ) -> tuple[int, list[OutputLoss]]:
        """How many of the most harmful layers must stay, by bisection, and the loss then. One at least is lowered."""
        tried = {0: with_none}
        fails, meets = 0, len(harms)
        while meets - fails > 1:
            count = (fails + meets) // 2
            self.progress(f"meeting --max-error, with {count} layers kept")
            tried[count] = self.errors([node for harm in harms[:count] for node in harm.layers], bench, samples)
            fails, meets = (count, meets) if _worst(tried[count]) > budget else (fails, count)
        if meets == len(harms):
            best = min(tried, key=lambda count: _worst(tried[count]))
            raise VerificationError(
                f"--max-error {budget:g} cannot be met, so nothing was written: the least error was "
                f"{_worst(tried[best]):.2g}, with {len(harms) - best} of {len(harms)} layers in {self.request.mode}"
            )
        return meets, tried[meets]


def _worst(outputs: list[OutputLoss]) -> float:
    return max(output.worst for output in outputs)


def _layer_loss(harm: Harm, kept: bool) -> LayerLoss:
    first, last = harm.layers[0], harm.layers[-1]
    if first is last:
        return LayerLoss(label(first), first.kind, harm.error, kept)
    return LayerLoss(f"{label(first)} to {label(last)}", f"{len(harm.layers)} layers", harm.error, kept)


def _seen_wide(graph: Graph, bench: Bench, feeds: Sequence[FeedSource]) -> set[Value]:
    """The values that come near float16's limit on these inputs."""

    def peak(build: Builder, x: Value) -> Value:
        return build.ReduceMax(build.Concat(build.Reshape(build.Abs(x), [-1]), [0.0], axis=0))

    values = [entry.value for entry in graph.inputs] + [value for node in graph.walk() for value in node.outputs]
    floats = [value for value in values if value.dtype == dtypes.FLOAT and value.uses]
    seen = bench.observe(graph, feeds, floats, peak, "measuring ranges")
    return {value for value, peaks in seen if ((peaks > LARGEST_SEEN) & np.isfinite(peaks)).any()}
