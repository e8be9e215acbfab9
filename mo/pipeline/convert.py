"""The path of a model: read, edit, infer, rewrite, write, verify."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TYPE_CHECKING

import onnx

from mo import catalogue
from mo.errors import ModelError, UsageError, VerificationError
from mo.formats.loading import ModelLike, read_model
from mo.formats.prefetch import prefetch
from mo.formats.saving import Writer, writer_for
from mo.formats.staging import staged
from mo.ir import Graph
from mo.ir.provenance import Origins, name_nodes
from mo.options import Options, asks_for_edits, names, names_tensors
from mo.pipeline.advice import explanations, hints_of, warnings_of
from mo.pipeline.dumping import Dump
from mo.pipeline.job import Job, Step
from mo.pipeline.recovery import with_exact_rules, without_faulty_rule
from mo.pipeline.result import Conversion, Summary
from mo.pipeline.steps import new_job, run_steps, steps
from mo.rewriting.rule import rules_named
from mo.verification.verdict import Status, Verdict

if TYPE_CHECKING:
    from mo.execution.runtime import Runtime
    from mo.verification.verifier import Verifier


def convert(
    model: Graph | ModelLike,
    output: Path,
    options: Options,
    *,
    profile: bool = False,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Conversion:
    """Nothing is written unless this returns, but for what `dump` asks for."""
    if not options.verify:
        for name in ("strict", "verify_with", "expect"):
            if getattr(options, name):
                raise UsageError(f"--{name.replace('_', '-')} conflicts with --no-verify")
    with catalogue.fixed():
        rules_named(names(options.why))  # a misspelled name is refused before the work
        return _Converter(model, writer_for(output), options, profile, on_stage).convert(output)


def read_job(
    model: Graph | ModelLike, options: Options, writer: Writer | None = None, most_steps: int | None = None
) -> Job:
    graph = model.copy() if isinstance(model, Graph) else read_model(model, options, literal=names_tensors(options))
    return new_job(graph, options, writer, most_steps=most_steps)


class _Converter:
    def __init__(
        self, model: Graph | ModelLike, writer: Writer, options: Options, profile: bool, on_stage: Callable[[str], None]
    ) -> None:
        self.model, self.options, self.profile, self.on_stage = model, options, profile, on_stage
        self.writer = writer
        self.written: list[Path] = []
        self.seconds: dict[str, float] = {}
        self.dump = None if options.dump is None else Dump(Path(options.dump))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.on_stage(name)
        start = perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - start

    def convert(self, output: Path) -> Conversion:
        options, verifier, verdict = self.options, None, None
        first, *later = steps(options)
        with ExitStack() as resources:
            # The worker starts now, and imports onnxruntime while the model is read.
            runtime = resources.enter_context(_runtime(options)) if options.verify else None
            with self.stage("read"):
                job = self.read(options)
                before = Summary.declared(job.graph, self.source_bytes(job.graph))
                prefetch(job.graph.model.files, before.bytes)
            self.run(job, [first])
            if not asks_for_edits(options) and not options.freeze_defaults:  # still the source's interface
                before = before.with_interface_of(job.graph)
            if runtime is not None:
                with self.stage("prepare inputs"):
                    verifier = self.verifier(job, *runtime)
            self.run(job, [step for step in later if step.exact])
            with staged(output, job.graph.model.files, self.writer.put_in_place) as draft:
                if verifier is not None:
                    job, verdict = self.verified(job, draft, verifier)
                self.run(job, lossy := [step for step in later if not step.exact])
                if lossy or verifier is None:
                    self.write(job, draft)
                if options.compress_to_fp16 and verifier is not None and verdict is not None:
                    verdict = _with_error_of_halves(verdict, verifier.largest_error(draft))
                conversion = self.facts(job, output, before, verdict)
                if options.strict and conversion.outside:
                    nodes = "; ".join(f"{node}: {why}" for node, why in conversion.outside.items())
                    raise ModelError(f"nothing was written, as nodes lie outside the target: {nodes}")
                resources.close()  # Windows cannot move a file that the verifier has open
        return conversion

    def read(self, options: Options, most_steps: int | None = None) -> Job:
        job = read_job(self.model, options, self.writer, most_steps)
        job.progress, job.verifies = self.on_stage, options.verify
        job.trace.seconds = defaultdict(float) if self.profile else None
        return job

    def run(self, job: Job, some: list[Step]) -> None:
        if dump := self.dump:
            job.trace.after_stage = lambda stage: dump.write(job, stage)
        for step in some:
            with self.stage(step.name):
                step.run(job)
            if dump:
                dump.write(job, step.name)

    def source_bytes(self, graph: Graph) -> int:
        if not isinstance(self.model, onnx.ModelProto):
            return _total_bytes(graph.model.files)
        weights = sum(tensor.ByteSize() for tensor in self.model.graph.initializer)
        return weights if weights > 1 << 30 else self.model.ByteSize()  # protobuf cannot measure past 2 GB

    def write(self, job: Job, draft: Path) -> None:
        with self.stage("write"):
            name_nodes(job.graph)
            self.written = self.writer.write(job.graph, draft, self.options)

    def verifier(self, job: Job, runtime: Runtime, scratch: Path) -> Verifier:
        from mo.verification.baseline import Baseline  # a conversion without verification never loads these
        from mo.verification.translation import written_for_running
        from mo.verification.verifier import Verifier

        source = written_for_running(self.model.copy(), scratch) if isinstance(self.model, Graph) else self.model
        baseline = Baseline(source, job.reference, runtime, scratch, self.options)
        (verifier := Verifier(baseline, job.graph, self.options, runtime, job.settings.target.assumes)).start()
        return verifier

    def verified(self, job: Job, draft: Path, verifier: Verifier) -> tuple[Job, Verdict]:
        """The job whose graph the draft holds in the end, which is another if fewer rules had to be used."""

        def again(options: Options, most_steps: int | None = None) -> tuple[Job, Verdict]:
            self.write(other := run_steps(self.read(options, most_steps), lossy=False), draft)
            return other, verifier.judge(draft)

        self.write(job, draft)
        with self.stage("verify"):
            verdict = verifier.judge(draft)
        if verdict.status is Status.FAILED:
            with self.stage("bisect"):
                job, verdict = without_faulty_rule(job, verdict, again)
        if verifier.ill_conditioned and not self.options.exact:
            with self.stage("verify"):
                if exact := with_exact_rules(job, again):
                    return exact
                self.write(job, draft)
        if verdict.status is Status.UNVERIFIED and self.options.strict:
            raise VerificationError(f"could not verify, so nothing was written: {verdict.detail}")
        return job, verdict

    def facts(self, job: Job, output: Path, before: Summary, verdict: Verdict | None) -> Conversion:
        trace, target = job.trace, job.settings.target
        return Conversion(
            output,
            before,
            Summary.of(job.graph, _total_bytes(self.written)),
            verdict,
            fired=trace.fired(),
            left_unfolded={repr(node): why for node, why in trace.left_unfolded.items() if node.alive},
            warnings=warnings_of(job),
            hints=hints_of(job),
            stage_seconds=self.seconds,
            rule_seconds=dict(trace.seconds or {}),
            target=target.name,
            assumptions=list(trace.assumed),
            outside={repr(node): why for node, why in target.outside(job.graph).items()},
            why=explanations(job),
            loss=job.loss,
            origins=Origins(job.graph),
        )


@contextmanager
def _runtime(options: Options) -> Iterator[tuple[Runtime, Path]]:
    """With a scratch folder that outlives it."""
    from mo.execution.runtime import Runtime

    with TemporaryDirectory(prefix="mo-") as scratch, Runtime(options.custom_ops_library) as runtime:
        yield runtime, Path(scratch)


def _with_error_of_halves(verdict: Verdict, error: float | None) -> Verdict:
    return (
        verdict
        if error is None
        else replace(verdict, detail=f"{verdict.detail}; at the lower precision it is {error:.2g}")
    )


def _total_bytes(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.exists())
