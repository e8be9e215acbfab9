"""Convert seeded random graphs with dynamic shapes, and check each result.

A result must give its source's outputs in onnxruntime at sizes 0, 1 and larger, with its optimizer off and on; the
inferred shapes and values must be those of the real runs; and a second conversion must change no node count. For each
distinct fault, this names the rule and prints a small model that shows it.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.printer
from graph_generator import generate
from graph_generator.draft import Draft

from mo.edits.reference import Reference
from mo.errors import ModelError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable, scopes
from mo.execution.runtime import RunError, Runtime
from mo.execution.trials import Trial
from mo.formats.loading import read_model
from mo.ir.inference import infer_graph
from mo.ir.info import Info
from mo.options import Options
from mo.pipeline.extensions import load_extensions
from mo.pipeline.job import Job
from mo.pipeline.steps import new_job, run_steps
from mo.protos.encoding import to_proto
from mo.symbolic import evaluate
from mo.verification.baseline import Baseline
from mo.verification.bisection import faulty_step
from mo.verification.comparison import Tolerance
from mo.verification.conditioning import Conditioning
from mo.verification.default_session import DefaultSession

TARGETS = (11, 13, 17, 18, 20, 23, 23, 24)
SIZES = ((3, 4, 5), (1, 1, 1), (2, 6, 2), (0, 0, 0))  # of N, M and K; two mixed sets are added


@dataclass(frozen=True)
class Fault:
    culprit: str  # faults with the same one are taken to be the same
    detail: str
    trial: Trial | None = None


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    target: int | None
    feeds: list[Arrays]
    exact: frozenset[str]  # outputs for which rounding errors are no excuse


class Checker:
    def __init__(self, runtime: Runtime, scratch: Path) -> None:
        self.runtime, self.scratch = runtime, scratch
        self.fired: Counter[str] = Counter()
        self.runs = 0

    def trials(self, case: Case) -> list[Trial]:
        """The source's runs that the contract covers, with every tensor of its main graph as an output."""
        graph, trials = case.model.graph, []
        exposed = Runnable.of(case.model).exposing(name for node in graph.node for name in node.output)
        for feed in case.feeds:
            feed = exposed.accepted(feed)
            try:
                outputs = self.runtime.run(exposed, feed, 10)
            except RunError:
                continue
            tensors = {name: output for name, output in outputs.items() if isinstance(output, np.ndarray)}
            if is_covered(case.model, {**feed, **tensors}):
                dims = [(entry.type.tensor_type.shape.dim, feed[entry.name].shape) for entry in graph.input]
                sizes = {dim.dim_param: size for pair in dims for dim, size in zip(*pair, strict=True) if dim.dim_param}
                trials.append(Trial(feed, tensors, sizes))
        return trials

    def fault(self, case: Case, trials: list[Trial]) -> Fault | None:
        try:
            return wrong_inference(case.model, trials) or self.wrong_conversion(case, trials)
        except ModelError as error:
            if case.target and "cannot be written" in str(error):
                return None
            return Fault(f"refused: {re.sub(r'[0-9]+|[(].*', '', str(error))[:60]}", str(error))
        except Exception as error:  # a bug of any kind is what this looks for
            frame = traceback.extract_tb(error.__traceback__)[-1]
            culprit = f"{type(error).__name__} in {Path(frame.filename).name}, {frame.name}"
            return Fault(culprit, "".join(traceback.format_exception(error)[-4:]))

    def wrong_conversion(self, case: Case, trials: list[Trial]) -> Fault | None:
        def convert(model: onnx.ModelProto, steps: int | None = None) -> Job:
            return run_steps(new_job(read_model(model), Options(opset=case.target), most_steps=steps))

        def fails_after(steps: int) -> bool:
            try:
                return self.mismatch(case, baseline, to_proto(convert(case.model, steps).graph), trials) is not None
            except ModelError:
                return False

        baseline, first = Baseline(case.model, Reference(), self.runtime, self.scratch), convert(case.model)
        steps, result = first.trace.steps, to_proto(first.graph)
        self.fired.update(first.trace.fired())
        if first.trace.exhausted:
            return Fault(f"no fixed point: {sorted({rule for rule, _ in steps[-20:]})}", "the rules undo each other")
        if fault := self.mismatch(case, baseline, result, trials):
            step = faulty_step(len(steps), fails_after)
            rule, node = ("lowering or writing", "") if step is None else steps[step]
            return replace(fault, culprit=f"{fault.culprit}: {rule}", detail=f"{node}: {fault.detail}")
        second = convert(result)
        if (before := node_count(result)) != (after := node_count(to_proto(second.graph))):
            rules = [rule for rule in second.trace.fired() if rule != "shape_arithmetic"]
            return Fault(f"second conversion: {rules[:1]}", f"{before} nodes become {after} by {rules}")
        return None

    def mismatch(self, case: Case, baseline: Baseline, result: onnx.ModelProto, trials: list[Trial]) -> Fault | None:
        runnable, got = Runnable.of(result), {}
        try:
            if objection := runnable.objection():
                raise RunError(objection)
            self.runtime.load(runnable)
        except RunError as error:
            # onnxruntime runs some operators, on doubles above all, only at some opsets.
            source = Runnable.of(baseline.source)
            is_its_gap = error.missing_kernel in source.operators() and source.opset() != runnable.opset()
            return None if is_its_gap else Fault("does not load", str(error))
        for trial in trials:
            try:
                got[trial] = self.runtime.run(runnable, trial.feed, 10)
            except RunError as error:
                return Fault(f"does not run{on_empty(trial)}", str(error), trial)
        fine, coarse = (Conditioning(baseline, self.runtime, coarse=coarse) for coarse in (False, True))
        for trial, name in ((trial, name) for trial, outputs in got.items() for name in outputs):
            difference = Tolerance().compare(trial.outputs[name], got[trial][name])
            if difference.complaint and (name in case.exact or not fine.explains(trial, name, difference, 10)):
                return Fault(f"wrong result{on_empty(trial)}", f"{name} {difference.complaint}", trial)
        for trial, name, difference in DefaultSession(baseline, self.runtime, coarse, (), 10).lapses(runnable, got)[0]:
            return Fault(f"default session{on_empty(trial)}", f"{name or 'it'} {difference.complaint}", trial)
        return None

    def shrunk(self, draft: Draft, case: Case, fault: Fault, trials: list[Trial]) -> tuple[Case, Fault]:
        """Move the outputs up and the inputs down, for as long as the same fault shows."""
        trial = fault.trial or trials[0]
        values, starts = {**trial.feed, **trial.outputs}, dict(draft.inputs)
        ends = [end.name for end in case.model.graph.output]

        def shows(new_ends: list[str], new_starts: dict[str, Any]) -> bool:
            nonlocal case, fault, ends, starts
            smaller = replace(case, model=draft.cut(new_ends, new_starts), feeds=[values])
            found = self.fault(smaller, runs) if (runs := self.trials(smaller)) else None
            if found is None or found.culprit != fault.culprit:
                return False
            case, fault, ends, starts = smaller, found, new_ends, new_starts
            return True

        if not any(shows([name], starts) for name in trial.outputs):
            for end in list(ends):
                if len(ends) > 1:
                    shows([other for other in ends if other != end], starts)
        for name in reversed(trial.outputs):
            if name not in ends and any(list(node.output) == [name] for node in case.model.graph.node):
                sizes = zip(draft.tensors[name].sizes, values[name].shape, strict=False)
                shape = [size if {size} == {*seen} else f"D{seen[0]}_{seen[1]}_{size}" for seen, size in sizes]
                shows(ends, {**starts, name: shape})
        return case, fault


def on_empty(trial: Trial) -> str:
    return " on an empty tensor" * has_empty({**trial.feed, **trial.outputs})


def has_empty(tensors: Arrays) -> bool:
    return any(array.size == 0 for array in tensors.values())


def is_covered(model: onnx.ModelProto, tensors: Arrays) -> bool:
    """Whether no computed 0 in a Reshape's target copies a size, and no NaN leaves the result to a kernel's whim."""
    for node in model.graph.node:
        target = tensors.get(node.input[1]) if node.op_type == "Reshape" else None
        if target is not None and np.any((target == 0) & (np.array(tensors[node.output[0]].shape) != 0)):
            return False
        # onnxruntime lets an empty operand of any shape pass, and leaves its share of the output uninitialized.
        parts = [tensors[name].size for name in node.input if name in tensors] if node.op_type == "Concat" else []
        if 0 in parts and len(parts) == len(node.input) and sum(parts) != tensors[node.output[0]].size:
            return False
    unseen = [node for body in (*list(scopes(model.graph))[1:], *model.functions) for node in body.node]
    if has_empty(tensors) and any(node.op_type == "Reshape" for node in unseen):
        return False
    return not any(array.dtype.kind == "f" and np.isnan(array).any() for array in tensors.values())


def node_count(model: onnx.ModelProto) -> int:
    return sum(node.op_type != "Constant" for graph in scopes(model.graph) for node in graph.node)


def wrong_inference(model: onnx.ModelProto, trials: list[Trial]) -> Fault | None:
    infer_graph(graph := read_model(model))
    for trial in trials:
        for node in graph.sorted_nodes():
            for value in node.outputs:
                real = trial.outputs.get(str(value.name))
                if real is not None and (said := misdescription(value.info, real, trial.sizes)):
                    detail = (
                        f"{value.name} is inferred as {said}, but is {real.dtype}{list(real.shape)} {real.flat[:6]}"
                    )
                    return Fault(f"inference{on_empty(trial)}: {node.kind}", detail, trial)
    return None


def misdescription(info: Info, real: Any, sizes: dict[str, int]) -> str | None:
    def fit(dims: Any, numbers: Any) -> bool:
        return len(dims) == len(numbers) and all(evaluate(d, sizes) in (None, n) for d, n in zip(dims, numbers))  # noqa: B905

    if info.dtype not in (0, onnx.helper.np_dtype_to_tensor_dtype(real.dtype)):
        return str(info)
    if info.shape is not None and not fit(info.shape, real.shape):
        return str(info)
    if real.dtype.kind != "f":
        known = info.symbolic if info.const is None or not info.const.certain else info.const.array()
        if known is not None and not fit(known.ravel().tolist(), real.ravel().tolist()):
            return str(known.ravel().tolist()[:6])
    return None


def case_of(draft: Draft) -> Case:
    mixed = [[draft.choose(0, 1, 2, 4, 7) for _ in "NMK"], [draft.choose(1, 2, 3) for _ in "NMK"]]
    feeds = []
    for numbers in (*SIZES, *mixed):
        sizes = dict(zip("NMK", numbers, strict=True))
        shapes = {name: [sizes[d] if isinstance(d, str) else d for d in dims] for name, dims in draft.inputs.items()}
        feeds.append({name: draft.random_array(shape, draft.tensors[name].dtype) for name, shape in shapes.items()})
    model, target = draft.cut(draft.ends(), draft.inputs), draft.choose(*TARGETS) if draft.chance(0.45) else None
    return Case(model, target, feeds, frozenset(tensor.name for tensor in draft.exact))


def faults(checker: Checker, seeds: range) -> Iterator[tuple[int, Draft, Case, Fault, list[Trial]]]:
    for seed in seeds:
        case = case_of(draft := generate(seed, checker.runtime))
        if case.model.graph.output and (trials := checker.trials(case)):
            checker.runs += 1
            if fault := checker.fault(case, trials):
                yield seed, draft, case, fault, trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many seeds to try")
    parser.add_argument("--examples", type=int, default=1, help="how many models to print for each distinct fault")
    parser.add_argument("--extensions", nargs="+", default=(), metavar="PATH", help="rules of your own to check")
    arguments = parser.parse_args()
    load_extensions(arguments.extensions)
    found: dict[str, list[int]] = {}
    with tempfile.TemporaryDirectory() as scratch, Runtime() as runtime:
        checker, seeds = Checker(runtime, Path(scratch)), range(arguments.first, arguments.first + arguments.count)
        for seed, draft, case, fault, trials in faults(checker, seeds):
            found.setdefault(fault.culprit, []).append(seed)
            if len(found[fault.culprit]) <= arguments.examples:
                case, fault = checker.shrunk(draft, case, fault, trials)
                sizes = fault.trial.sizes if fault.trial else "any"
                print(f"=== seed {seed}: {fault.culprit}; opset {draft.opset} to {case.target}; sizes {sizes}")
                text = onnx.printer.to_text(case.model).partition(">\n")[2]
                print(fault.detail, re.sub(r"(\{[^{}\n]{60})[^{}\n]*\}", r"\1...}", text), sep="\n", flush=True)
    for culprit, culprits_seeds in sorted(found.items()):
        print(f"{len(culprits_seeds):5} {culprit}: seeds {culprits_seeds[:6]}")
    faulty = sum(map(len, found.values()))
    print(f"{checker.runs} graphs checked, {len(checker.fired)} rules fired, {faulty} faults")
    return int(faulty > 0)


if __name__ == "__main__":
    sys.exit(main())
