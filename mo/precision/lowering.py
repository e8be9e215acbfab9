"""Lowers a verified graph's precision: plan, measure the loss, rank the layers, meet the budget, and apply."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from mo.errors import UsageError
from mo.execution.chance import draws
from mo.execution.runtime import Runtime
from mo.execution.supplied import read_feed, supplied_runs
from mo.execution.trials import NoTrialError
from mo.ir import Graph
from mo.ir.provenance import name_nodes
from mo.options import Options, listed
from mo.precision.budget import Outcome, meeting_budget, outcome_of, worst
from mo.precision.loss import LayerLoss, Loss
from mo.precision.options import PrecisionOptions
from mo.precision.ranking import Harm, ranked
from mo.precision.runner import Runner
from mo.precision.samples import Samples, has_bodies, record_samples, split
from mo.precision.scheme import Exceptions, Scheme

_MOST_RANKING_FEEDS = 4  # for a budget or for branches; one is enough for a report
_RANKING_WORK = 1 << 35  # weights times runs, for a report alone: some minutes
_NODE_WORK = 1 << 13  # weights; counting nodes too keeps the ranking of many small layers from growing as their square
_FEWEST_RANKING_RUNS = 8


def lower_precision(
    graph: Graph, request: PrecisionOptions, options: Options, verifies: bool, progress: Callable[[str], None]
) -> tuple[Loss, list[str]]:
    """Returns the loss and warnings. Nothing is run unless verification, calibration or a budget asks for it."""
    for source in request.calibration:  # a bad file is refused before any long work
        read_feed(source, graph, "--calibrate")
    name_nodes(graph)
    scheme, measures = Scheme(graph, request, progress), verifies or request.max_error is not None
    given = [feed for feed, _ in supplied_runs(graph, options)]
    calibration, held_out = (request.calibration, []) if given else split(request.calibration)
    runner, samples, why_not = None, None, "verification is off"
    with ExitStack() as resources:
        if measures or calibration:
            runner = Runner(resources.enter_context(Runtime(options.custom_ops_library)), progress)
        if runner and measures:
            try:
                samples = record_samples(graph, runner, given, held_out, calibration)
            except NoTrialError as error:
                if request.max_error is not None:
                    raise UsageError(f"--max-error needs inputs from --calibrate or --verify-with: {error}") from error
                why_not = str(error)
        scheme.make_plan(runner, calibration, samples.feeds if samples else [])
        outcome, harms = _measured(scheme, runner, samples) if runner and samples else (Outcome(Exceptions(), []), [])
    loss = _loss(scheme, outcome, harms)
    loss = replace(loss, inputs=samples.kind, detail=samples.detail) if samples else replace(loss, detail=why_not)
    scheme.lower(graph, {node: node for node in graph.walk()}, outcome.exceptions)
    return loss, _warnings(scheme, loss, harms)


def _measured(scheme: Scheme, runner: Runner, samples: Samples) -> tuple[Outcome, list[Harm]]:
    graph, budget = scheme.graph, scheme.request.max_error
    runner.progress("measuring the loss")
    outcome = outcome_of(scheme, Exceptions(), runner, samples)
    if budget is not None and worst(outcome) > budget:
        harms = ranked(graph, scheme.plan, samples.feeds[:_MOST_RANKING_FEEDS], runner, len(scheme.plan))
        return meeting_budget(scheme, [harm.layers[0] for harm in harms], budget, outcome, runner, samples), harms
    if not scheme.plan:
        return outcome, []
    feeds = samples.feeds[: _MOST_RANKING_FEEDS if has_bodies(graph) else 1]
    weights = sum(value.const.size for value in graph.constants() if value.const)
    work = len(feeds) * (weights + _NODE_WORK * sum(map(len, graph.scopes())))
    return outcome, ranked(graph, scheme.plan, feeds, runner, max(_RANKING_WORK // work, _FEWEST_RANKING_RUNS))


def _loss(scheme: Scheme, outcome: Outcome, harms: list[Harm]) -> Loss:
    (in_float, in_int8), mode = outcome.exceptions, scheme.request.mode
    precisions = dict.fromkeys(in_float, "float") | dict.fromkeys(in_int8, "int8")

    def layer_loss(harm: Harm) -> LayerLoss:
        first, last = harm.layers[0], harm.layers[-1]
        if first is last:
            return LayerLoss(first.name, first.kind, harm.error, precisions.get(first, mode))
        return LayerLoss(f"{first.name} to {last.name}", f"{len(harm.layers)} layers", harm.error, mode)

    named = [node for node in scheme.graph.walk() if node in scheme.named]
    kept = [node.name for node in (*named, *in_float, *in_int8)]
    lowered = len(scheme.plan) - len(precisions)
    return Loss(mode, lowered, kept, outputs=outcome.outputs, layers=list(map(layer_loss, harms)))


def _warnings(scheme: Scheme, loss: Loss, harms: list[Harm]) -> list[str]:
    request, notes = scheme.request, []
    if not scheme.plan:
        notes.append(f"--precision {request.mode} found no float weights to lower")
    if request.mode == "int8" and not request.calibration and any(node.kind == "Conv" for node in scheme.plan):
        notes.append("convolutions store their weights in int8, but compute in int8 only with --calibrate")
    if request.max_error is not None and loss.inputs == "generated":
        notes.append("--max-error was judged on generated inputs; give real ones with --verify-with or --calibrate")
    if loss.outputs and (drawing := [node.name for node in scheme.graph.walk() if not node.bodies and draws(node)]):
        notes.append(f"the measured loss includes what differs from run to run, as these are random: {listed(drawing)}")
    if idle := [node.name for harm in harms if not harm.error for node in harm.layers if node.graph.parent]:
        notes.append(f"the inputs may not reach these layers, whose loss would then be unmeasured: {listed(idle)}")
    return notes
