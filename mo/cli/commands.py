"""What each subcommand does. Each returns its exit status."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mo.cli import terminal, views
from mo.cli.destinations import destination, folder_destination, report_destination
from mo.errors import Error, UsageError
from mo.formats.loading import read_annotated, read_model
from mo.formats.onnx.writer import save_onnx
from mo.formats.staging import staged
from mo.ir.inference import infer_graph
from mo.options import Options, asks_for_edits
from mo.pipeline import convert as pipeline
from mo.pipeline.extensions import load_extensions
from mo.pipeline.folders import copy_other_files, models_in, options_by_model
from mo.pipeline.result import Conversion
from mo.protos.encoding import Shapes
from mo.rewriting.rule import all_rules
from mo.targets import all_targets
from mo.verification.verdict import Status


def run(arguments: Namespace) -> int:
    load_extensions(arguments.extensions or ())
    commands = {
        "convert": _convert,
        "merge": _merge,
        "bench": _bench,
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


def _output(arguments: Namespace) -> Path:
    models = [arguments.model, arguments.other] if arguments.command == "merge" else [arguments.model]
    return destination(models, arguments.destination, arguments.output_dir, arguments.model_name, arguments.suffix)


def _convert(arguments: Namespace) -> int:
    if models := models_in(Path(arguments.model)):
        return _convert_folder(arguments, models)
    output = _output(arguments)
    if arguments.bench and (output.suffix.lower() != ".onnx" or output.resolve() == Path(arguments.model).resolve()):
        raise UsageError("--bench times the source and the result in onnxruntime, so it needs both, the result as ONNX")
    return _carry_out(arguments, partial(pipeline.convert, arguments.model, output))


def _merge(arguments: Namespace) -> int:
    from mo.pipeline.merge import merge_models

    if arguments.bench:
        raise UsageError("--bench does not apply to two sources; `mo bench` times the result")
    return _carry_out(
        arguments, partial(merge_models, arguments.model, arguments.other, arguments.connect, _output(arguments))
    )


def _carry_out(arguments: Namespace, convert: Callable[..., Conversion]) -> int:
    report = None if arguments.report is None else report_destination(arguments.report)
    options = _options(arguments)
    with terminal.progress("read") as announce:
        conversion = convert(options, profile=arguments.profile, on_stage=announce)
        if arguments.bench:
            _add_timings(conversion, arguments.model, options, announce)
    if report is not None:
        from mo.cli.report import render

        with staged(report) as draft:
            draft.write_text(render(conversion, arguments.model, arguments.words), "utf-8", "backslashreplace")
    if arguments.json:
        views.show_json(conversion)
    else:
        views.show_conversion(conversion, verbose=arguments.verbose, profile=arguments.profile)
    views.tell_advice(conversion)
    return 0


def _add_timings(conversion: Conversion, source: str, options: Options, announce: Callable[[str], None]) -> None:
    from mo.pipeline.bench import bench

    feeds = None if asks_for_edits(options) else options.verify_with  # after edits they suit the result alone
    running = dataclasses.replace(options, input=None, dim=None, verify_with=feeds, expect=None)
    try:
        conversion.timings = bench([source, str(conversion.output)], running, on_stage=announce)
    except Error as error:  # the result is written by now
        conversion.warnings.append(f"nothing was timed: {error}")


def _convert_folder(arguments: Namespace, models: list[Path]) -> int:
    for flag in ("model_name", "report", "bench", "dump"):
        if getattr(arguments, flag):
            raise UsageError(f"--{flag.replace('_', '-')} is for one model, and {arguments.model} is a folder of them")
    source, conversions = Path(arguments.model), []
    folder = folder_destination(source, arguments.destination or arguments.output_dir)
    outputs = {model: (folder / model).with_suffix(arguments.suffix or model.suffix) for model in models}
    for model, options in options_by_model(source, models, _options(arguments)).items():
        with terminal.progress("read") as announce:
            try:
                conversion = pipeline.convert(
                    source / model, outputs[model], options, profile=arguments.profile, on_stage=announce
                )
            except Error as error:
                raise type(error)(f"{model}: {error}") from error
        conversions.append(conversion)
        if not arguments.json:
            views.show_conversion(conversion, verbose=arguments.verbose, profile=arguments.profile)
        views.tell_advice(conversion, f"{model}: ")
    for file in copy_other_files(source, outputs, folder):
        terminal.tell("warning", f"{source / file} was not copied, as a result has that name")
    if arguments.json:
        views.show_json(conversions)
    return 0


def _bench(arguments: Namespace) -> int:
    from mo.pipeline.bench import bench

    how = {name: getattr(arguments, name) for name in ("threads", "seconds", "by_operator")}
    with terminal.progress("read") as announce:
        timings = bench(arguments.models, _options(arguments), on_stage=announce, **how)
    if arguments.json:
        views.show_json({"models": timings})
    else:
        views.show_timings(timings)
    return 0


def _infer(arguments: Namespace) -> int:
    from mo.pipeline.inspection import tensors_of

    output = None if arguments.destination is None else destination([arguments.model], arguments.destination)
    if output is not None and output.suffix.lower() != ".onnx":
        raise UsageError(f"mo infer stores shapes in ONNX; `mo convert` writes {output}")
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
    from mo.verification.compare_models import verify_models

    with terminal.progress("verify"):
        verdict = verify_models(arguments.model, arguments.other, _options(arguments))
    (views.show_json if arguments.json else views.show_comparison)(verdict)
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
