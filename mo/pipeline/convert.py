"""The path of a model: read, edit, infer, rewrite, write, verify."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import onnx

from mo.edits import Edits, apply_edits, names_tensors
from mo.edits.reference import Reference
from mo.errors import ModelError, UsageError, VerificationError
from mo.formats.loading import ModelLike, read_model
from mo.formats.onnx.writer import data_path, write_onnx
from mo.formats.prefetch import prefetch
from mo.formats.staging import staged
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.options import Options, names
from mo.pipeline.result import Conversion, Summary
from mo.precision.fp16_weights import compress_weights
from mo.rewriting.driver import default_fold_limit, freeze_defaults, retarget, rewrite
from mo.rewriting.rewriter import Trace
from mo.rewriting.rule import Settings, rules_without
from mo.verification.verdict import Status, Verdict

if TYPE_CHECKING:
    from mo.verification import Verifier


class Rewritten(NamedTuple):
    graph: Graph
    trace: Trace
    left_unfolded: dict[str, str]
    notes: list[str]


def optimize_graph(
    graph: Graph, options: Options, trace: Trace | None = None, most_steps: int | None = None
) -> Rewritten:
    """Edit and rewrite a graph that was just read, in place."""
    _edit_and_infer(graph, options)
    return _rewrite(graph, options, trace or Trace(), most_steps)


def _edit_and_infer(graph: Graph, options: Options) -> Edits:
    edits = apply_edits(graph, options)
    if options.freeze_defaults:
        freeze_defaults(graph)
    if options.opset is not None:
        retarget(graph, options.opset)
    graph.remove_unused()
    infer_graph(graph)
    return edits


def _rewrite(graph: Graph, options: Options, trace: Trace, most_steps: int | None = None) -> Rewritten:
    limit = default_fold_limit(graph) if options.fold_limit is None else options.fold_limit
    settings = Settings(limit, frozenset(names(options.avoid)), most_steps)
    rewrite(graph, rules_without(names(options.skip)), settings, trace, inferred=True)
    left_unfolded = {repr(node): why for node, why in settings.left_unfolded.items() if node.alive}
    return Rewritten(graph, trace, left_unfolded, compress_weights(graph) if options.compress_to_fp16 else [])


def convert(
    model: ModelLike,
    output: Path,
    options: Options,
    *,
    profile: bool = False,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Conversion:
    """Nothing is written unless this returns."""
    if not options.verify:
        for name in ("strict", "verify_with", "expect"):
            if getattr(options, name):
                raise UsageError(f"--{name.replace('_', '-')} conflicts with --no-verify")
    return _Converter(model, options, profile, on_stage).convert(output)


class _Converter:
    def __init__(self, model: ModelLike, options: Options, profile: bool, on_stage: Callable[[str], None]) -> None:
        self.model, self.options, self.profile, self.on_stage = model, options, profile, on_stage
        self.seconds: dict[str, float] = {}
        self.warnings: list[str] = []

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.on_stage(name)
        start = perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - start

    def convert(self, output: Path) -> Conversion:
        options, verifier, verdict = self.options, None, None
        with ExitStack() as resources:
            if options.verify:
                from mo import verification  # a conversion without it never loads it

                scratch = Path(resources.enter_context(TemporaryDirectory(prefix="mo-")))
                runtime = resources.enter_context(verification.Runtime(options.custom_ops_library))
            with self.stage("read"):
                graph = self.read()
                before = Summary.declared(graph, self.source_bytes(graph))
                prefetch(graph.model.files, before.bytes)
            with self.stage("infer"):
                edits = _edit_and_infer(graph, options)
                if type(edits.reference) is Reference and not options.freeze_defaults:  # still the source's interface
                    before = before.with_interface_of(graph)
            if options.verify:
                with self.stage("prepare inputs"):
                    baseline = verification.Baseline(self.model, edits.reference, runtime, scratch)
                    (verifier := verification.Verifier(baseline, graph, options, runtime)).start()
            with self.stage("rewrite"):
                result = _rewrite(graph, options, self.new_trace())
            with staged(output, graph.model.files) as draft:
                with self.stage("write"):
                    self.write(graph, draft)
                if verifier is not None:
                    result, verdict = self.verified(result, draft, verifier)
                after = Summary.of(result.graph, _total_bytes([draft, data_path(draft)]))
        if result.trace.exhausted:
            last = ", ".join(sorted({name for name, _ in result.trace.steps[-20:]}))
            self.warnings.append(f"rewriting stopped at its step limit, because these rules undo each other: {last}")
        return Conversion(
            output,
            before,
            after,
            verdict,
            result.trace.fired(),
            result.left_unfolded,
            [*edits.notes, *result.notes, *self.warnings],
            _hints(result.graph),
            self.seconds,
            dict(result.trace.seconds or {}),
        )

    def read(self) -> Graph:
        return read_model(self.model, literal=names_tensors(self.options))

    def source_bytes(self, graph: Graph) -> int:
        if not isinstance(self.model, onnx.ModelProto):
            return _total_bytes(graph.model.files)
        weights = sum(tensor.ByteSize() for tensor in self.model.graph.initializer)
        return weights if weights > 1 << 30 else self.model.ByteSize()  # protobuf cannot measure past 2 GB

    def new_trace(self) -> Trace:
        return Trace(seconds=Counter() if self.profile else None)

    def write(self, graph: Graph, draft: Path) -> None:
        data_path(draft).unlink(missing_ok=True)
        write_onnx(graph, draft, external_data=self.options.external_data)

    def verified(self, result: Rewritten, draft: Path, verifier: Verifier) -> tuple[Rewritten, Verdict]:
        """The result that the draft holds in the end, which is another if a rule was at fault."""
        with self.stage("verify"):
            verdict = verifier.judge(draft)
        if verdict.status is Status.FAILED:
            with self.stage("bisect"):
                result, verdict = self.without_faulty_rule(result.trace, verdict, draft, verifier)
        if verdict.status is Status.UNVERIFIED and self.options.strict:
            raise VerificationError(f"could not verify, so nothing was written: {verdict.detail}")
        return result, verdict

    def without_faulty_rule(
        self, trace: Trace, failure: Verdict, draft: Path, verifier: Verifier
    ) -> tuple[Rewritten, Verdict]:
        from mo.verification import faulty_step

        def again(options: Options, most_steps: int | None = None) -> tuple[Rewritten, Verdict]:
            result = optimize_graph(self.read(), options, self.new_trace(), most_steps)
            self.write(result.graph, draft)
            return result, verifier.judge(draft)

        def fails_after(steps: int) -> bool:
            try:
                return again(self.options, steps)[1].status is Status.FAILED
            except ModelError:
                return False  # the target opset cannot express the graph until more of it has folded

        failed = f"verification failed, so nothing was written: {failure.detail}"
        if (step := faulty_step(len(trace.steps), fails_after)) is None:
            raise VerificationError(f"{failed}. It fails even without any optional rewrite")
        rule, node = trace.steps[step]
        try:
            result, verdict = again(replace(self.options, skip=[*names(self.options.skip), rule]))
        except ModelError as error:
            raise VerificationError(f"{failed}. The rule {rule} is at fault, at {node}; without it, {error}") from error
        if verdict.status is Status.FAILED:
            raise VerificationError(f"{failed}. The rule {rule} is at fault, at {node}, but it fails without that too")
        self.warnings.append(f"the rule {rule} gave a wrong result at {node}, and was left out: {failure.detail}")
        return result, verdict


def _total_bytes(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.exists())


def _hints(graph: Graph) -> list[str]:
    count = sum(entry.default is not None for entry in graph.inputs)
    what = "1 initializer is also an input" if count == 1 else f"{count} initializers are also inputs"
    return [f"{what}, which callers may override; if they never do, --freeze-defaults allows folding"] if count else []
