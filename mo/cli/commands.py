"""What each subcommand does. Each returns its exit status."""

from __future__ import annotations

import dataclasses
import os
from argparse import Namespace
from pathlib import Path

from mo.cli import terminal, views
from mo.errors import UsageError
from mo.formats.loading import read_annotated, read_model
from mo.formats.onnx.writer import save_onnx
from mo.formats.staging import staged
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.pipeline import convert as pipeline
from mo.pipeline.extensions import load_extensions
from mo.protos.encoding import Shapes
from mo.rewriting.rule import all_rules
from mo.targets import all_targets
from mo.verification.verdict import Status


def run(arguments: Namespace) -> int:
    load_extensions(arguments.extensions or ())
    commands = {
        "convert": _convert,
        "infer": _infer,
        "inspect": _inspect,
        "verify": _verify,
        "rules": _rules,
        "targets": _targets,
    }
    return commands[arguments.command](arguments)


def _options(arguments: Namespace) -> Options:
    given = {field.name: getattr(arguments, field.name, None) for field in dataclasses.fields(Options)}
    return Options(**{name: value for name, value in given.items() if value is not None})


def _destination(
    model: str, out: str | None, folder: str | None = None, name: str | None = None, suffix: str | None = None
) -> Path:
    if out is not None and folder is not None:
        raise UsageError("-o and --output-dir conflict: give one")
    if out is not None and out.lower().endswith((".onnx", ".xml")):
        if name is not None:
            raise UsageError(f"--model-name conflicts with -o {out}, which names the file already")
        if suffix is not None and not out.lower().endswith(suffix):
            raise UsageError(f"--format conflicts with -o {out}: that format's files end in {suffix}")
        return Path(out)
    folder, source, suffix = out or folder, Path(os.path.abspath(model)), suffix or ".onnx"
    if name is not None:
        return Path(folder or "", name + suffix)
    name = source.name if os.path.isdir(source) else source.stem
    path = Path(folder, name + suffix) if folder else Path(f"{name}.optimized{suffix}")
    if os.path.realpath(path) == os.path.realpath(source):
        raise UsageError(f"the result would replace the model; if that is meant, say -o {path}")
    return path


def _convert(arguments: Namespace) -> int:
    output = _destination(
        arguments.model, arguments.destination, arguments.output_dir, arguments.model_name, arguments.suffix
    )
    if arguments.report is not None and not arguments.report.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report takes a file ending in .html, not {arguments.report!r}")
    with terminal.progress("read") as announce:
        conversion = pipeline.convert(
            arguments.model, output, _options(arguments), profile=arguments.profile, on_stage=announce
        )
    if arguments.report is not None:
        from mo.cli.report import render

        with staged(Path(arguments.report)) as draft:
            draft.write_text(render(conversion, arguments.model), "utf-8", "backslashreplace")
    if arguments.json:
        views.show_json(conversion)
    else:
        views.show_conversion(conversion, verbose=arguments.verbose, profile=arguments.profile)
    views.tell_advice(conversion)
    return 0


def _infer(arguments: Namespace) -> int:
    from mo.pipeline.inspection import tensors_of

    output = None if arguments.destination is None else _destination(arguments.model, arguments.destination)
    with terminal.progress("infer") as announce:
        graph = read_annotated(arguments.model, _options(arguments), writable=output is not None)
        if output is not None:
            announce("write")
            save_onnx(graph, output, external_data=arguments.external_data, shapes=Shapes.ALL)
    if arguments.json:
        views.show_json(tensors_of(graph))
    elif output is None:
        views.show_tensors(tensors_of(graph))
    else:
        terminal.line(f"Wrote {output}")
    return 0


def _inspect(arguments: Namespace) -> int:
    from mo.pipeline.inspection import inspect

    with terminal.progress("infer"):
        infer_graph(graph := read_model(arguments.model, _options(arguments)))
        inspection = inspect(graph)
    (views.show_json if arguments.json else views.show_inspection)(inspection)
    return 0


def _verify(arguments: Namespace) -> int:
    from mo.verification import verify_models

    with terminal.progress("verify"):
        verdict = verify_models(arguments.model, arguments.other, _options(arguments))
    (views.show_json if arguments.json else views.show_verdict)(verdict)
    return int(verdict.status is Status.FAILED or (arguments.strict and verdict.status is not Status.PASSED))


def _rules(arguments: Namespace) -> int:
    rules = sorted(all_rules(), key=lambda rule: rule.family)
    if arguments.json:
        facts = ("name", "family", "identity", "required", "exact", "needs")
        views.show_json([{fact: getattr(rule, fact) for fact in facts} for rule in rules])
    else:
        views.show_rules(rules)
    return 0


def _targets(arguments: Namespace) -> int:
    if arguments.json:
        views.show_json([{"name": target.name, "summary": target.summary} for target in all_targets()])
    else:
        terminal.table([(target.name, target.summary) for target in all_targets()], "<<")
    return 0
