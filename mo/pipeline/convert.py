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
from mo.edits import names_tensors
from mo.edits.reference import Reference
from mo.errors import ModelError, UsageError, VerificationError
from mo.formats.loading import ModelLike, read_model
from mo.formats.saving import Writer, writer_for
from mo.formats.staging import staged
from mo.ir import Graph
from mo.options import Options, names
from mo.pipeline.advice import explanations, hints_of, warnings_of
from mo.pipeline.job import Job, Step
from mo.pipeline.result import Conversion, Summary
from mo.pipeline.steps import new_job, run_steps, steps
from mo.rewriting.trace import Trace
from mo.verification.verdict import Status, Verdict

if TYPE_CHECKING:
    from mo.verification import Verifier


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
    with catalogue.fixed():
        return _Converter(model, writer_for(output), options, profile, on_stage).convert(output)


class _Converter:
    def __init__(
        self, model: ModelLike, writer: Writer, options: Options, profile: bool, on_stage: Callable[[str], None]
    ) -> None:
        self.model, self.options, self.profile, self.on_stage = model, options, profile, on_stage
        self.writer = writer
        self.written: list[Path] = []
        self.seconds: dict[str, float] = {}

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
            if options.verify:
                from mo import verification  # a conversion without it never loads it

                scratch = Path(resources.enter_context(TemporaryDirectory(prefix="mo-")))
                runtime = resources.enter_context(verification.Runtime(options.custom_ops_library))
            with self.stage("read"):
                job = self.read(options)
                before = Summary.declared(job.graph, self.source_bytes(job.graph))
            self.run(job, [first])
            if type(job.reference) is Reference and not options.freeze_defaults:  # still the source's interface
                before = before.with_interface_of(job.graph)
            if options.verify:
                with self.stage("prepare inputs"):
                    baseline = verification.Baseline(self.model, job.reference, runtime, scratch, options)
                    verifier = verification.Verifier(baseline, job.graph, options, runtime, job.settings.target.assumes)
                    verifier.start()
            self.run(job, [step for step in later if step.exact])
            with staged(output, job.graph.model.files, self.writer.put_in_place) as draft:
                if verifier is not None:
                    job, verdict = self.verified(job, draft, verifier)
                self.run(job, lossy := [step for step in later if not step.exact])
                if lossy or verifier is None:
                    self.write(job.graph, draft)
                if (
                    options.compress_to_fp16
                    and verifier
                    and verdict is not None
                    and (loss := verifier.largest_error(draft)) is not None
                ):
                    verdict = replace(verdict, detail=f"{verdict.detail}; at the lower precision it is {loss:.2g}")
                after = Summary.of(job.graph, _total_bytes(self.written))
                resources.close()  # Windows cannot move a file that the verifier has open
        return Conversion(
            output,
            before,
            after,
            verdict,
            fired=job.trace.fired(),
            left_unfolded={repr(node): why for node, why in job.trace.left_unfolded.items() if node.alive},
            warnings=warnings_of(job),
            hints=hints_of(job),
            stage_seconds=self.seconds,
            rule_seconds=dict(job.trace.seconds or {}),
            target=job.settings.target.name,
            assumptions=list(job.trace.assumed),
            outside={repr(node): why for node, why in job.settings.target.outside(job.graph).items()},
            why=explanations(job),
            loss=job.loss,
        )

    def read(self, options: Options, most_steps: int | None = None) -> Job:
        graph = read_model(self.model, options, literal=names_tensors(options))
        job = new_job(graph, options, self.writer, most_steps=most_steps)
        job.progress, job.verifies = self.on_stage, options.verify
        job.trace.seconds = defaultdict(float) if self.profile else None
        return job

    def run(self, job: Job, some: list[Step]) -> None:
        for step in some:
            with self.stage(step.name):
                step.run(job)

    def source_bytes(self, graph: Graph) -> int:
        if not isinstance(self.model, onnx.ModelProto):
            return _total_bytes(graph.model.files)
        weights = sum(tensor.ByteSize() for tensor in self.model.graph.initializer)
        return weights if weights > 1 << 30 else self.model.ByteSize()  # protobuf cannot measure past 2 GB

    def write(self, graph: Graph, draft: Path) -> None:
        with self.stage("write"):
            self.written = self.writer.write(graph, draft, self.options)

    def verified(self, job: Job, draft: Path, verifier: Verifier) -> tuple[Job, Verdict]:
        """The job whose graph the draft holds in the end, which is another if a rule was at fault."""
        self.write(job.graph, draft)
        with self.stage("verify"):
            verdict = verifier.judge(draft)
        if verdict.status is Status.FAILED:
            with self.stage("bisect"):
                job, verdict = self.without_faulty_rule(job.trace, verdict, draft, verifier)
        if verdict.status is Status.UNVERIFIED and self.options.strict:
            raise VerificationError(f"could not verify, so nothing was written: {verdict.detail}")
        return job, verdict

    def without_faulty_rule(
        self, trace: Trace, failure: Verdict, draft: Path, verifier: Verifier
    ) -> tuple[Job, Verdict]:
        from mo.verification import faulty_step

        def again(options: Options, most_steps: int | None = None) -> tuple[Job, Verdict]:
            job = run_steps(self.read(options, most_steps), lossy=False)
            self.write(job.graph, draft)
            return job, verifier.judge(draft)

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
            job, verdict = again(replace(self.options, skip=[*names(self.options.skip), rule]))
        except ModelError as error:
            raise VerificationError(f"{failed}. The rule {rule} is at fault, at {node}; without it, {error}") from error
        if verdict.status is Status.FAILED:
            raise VerificationError(f"{failed}. The rule {rule} is at fault, at {node}, but it fails without that too")
        job.notes.append(f"the rule {rule} gave a wrong result at {node}, and was left out: {failure.detail}")
        return job, verdict


def _total_bytes(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.exists())
