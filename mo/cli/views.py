"""How results are laid out on stdout."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from mo.cli.loss_views import loss_summary, loss_tables
from mo.cli.number_formats import byte_size, change, duration, error_rows, operator_counts, timing_rows
from mo.cli.terminal import line, one_line, styled, table, tell
from mo.pipeline.result import Conversion, Timing
from mo.rewriting.rule import Rule
from mo.verification.verdict import Status, Verdict

if TYPE_CHECKING:
    from mo.pipeline.inspection import Inspection, TensorFacts

_VERDICT_STYLES = {Status.PASSED: "green", Status.FAILED: "red", Status.UNVERIFIED: "yellow"}
_SLOWEST_RULES = 15
_LOSS_ROWS = 5


def _plain(thing: object) -> object:
    if dataclasses.is_dataclass(thing):
        return {field.name: _plain(getattr(thing, field.name)) for field in dataclasses.fields(thing)}
    match thing:
        case Mapping():
            return {key: _plain(item) for key, item in thing.items()}
        case list() | tuple():
            return [_plain(item) for item in thing]
        case Enum():
            return thing.value
        case Path():
            return str(thing)
        case float() if not math.isfinite(thing):
            return None  # JSON has no infinity
    return thing


def show_json(facts: object) -> None:
    print(json.dumps(_plain(facts), indent=2))


def _section(title: str, rows: Sequence[Sequence[str]], align: str) -> None:
    if rows:
        line(styled(title, "bold"))
        table([[f"  {first}", *others] for first, *others in rows], align)
        line()


def _change(before: int, after: int) -> str:
    return styled(change(before, after), "green" if after < before else "")


def show_conversion(conversion: Conversion, *, verbose: bool, profile: bool) -> None:
    before, after = conversion.before, conversion.after
    rows: list[Sequence[str]] = [[styled(title, "bold") for title in ("Operator", "Before", "After", "")]]
    counts = operator_counts(conversion)
    kept = [old for _, old, new in counts if old == new and not verbose]
    rows += [
        [kind, f"{old:,}", f"{new:,}", _change(old, new)] for kind, old, new in counts if old != new or len(kept) < 2
    ]
    if len(kept) > 1:
        rows.append([styled(cell, "dim") for cell in (f"{len(kept)} unchanged", *[f"{sum(kept):,}"] * 2, "")])
    old, new = before.operators.total(), after.operators.total()
    rows.append([*(styled(cell, "bold") for cell in ("Nodes", f"{old:,}", f"{new:,}")), _change(old, new)])
    sizes = ("Size", byte_size(before.bytes), byte_size(after.bytes))
    rows.append([*(styled(cell, "bold") for cell in sizes), _change(before.bytes, after.bytes)])
    if before.opset != after.opset:
        rows.append([*(styled(cell, "bold") for cell in ("Opset", str(before.opset), str(after.opset))), ""])
    table(rows, "<>>>")
    line()
    if verbose:
        _section("Inputs", list(after.inputs.items()), "<<")
        _section("Outputs", list(after.outputs.items()), "<<")
        _section("Errors", error_rows(conversion.verdict), "<>>")
        _section("Rules that fired", [(name, f"{count:,}") for name, count in conversion.fired.most_common()], "<>")
        _section("Left unfolded", list(conversion.left_unfolded.items()), "<<")
    _section(f"Outside the target {conversion.target}", list(conversion.outside.items()), "<<")
    for rule, reasons in conversion.why.items():
        line(
            styled(rule, "bold"),
            f"fired {conversion.fired[rule]:,} times;",
            "it declined at" if reasons else "it gave no reason for declining elsewhere",
        )
        table([(f"  {place}", why) for place, why in reasons.items()], "<<")
    if conversion.why:
        line()
    if conversion.timings:
        show_timings(conversion.timings)
    _section("Assumed of the inputs", [(text,) for text in conversion.assumptions], "<")
    if conversion.loss:
        for title, headings, losses, align in loss_tables(conversion.loss, None if verbose else _LOSS_ROWS):
            _section(title, [headings, *losses] if losses else [], align)
    if profile:
        slowest = sorted(conversion.rule_seconds.items(), key=lambda item: -item[1])[:_SLOWEST_RULES]
        _show_seconds("Time by stage", conversion.stage_seconds)
        _show_seconds("Slowest rules", dict(slowest))
    if conversion.verdict is None:
        line(styled("Not verified", "dim"))
    elif conversion.verdict.status is not Status.UNVERIFIED:  # that one is a warning
        show_verdict(conversion.verdict)
    if conversion.loss:
        line(styled("Then lowered:", "yellow"), one_line(loss_summary(conversion.loss)))
    line("Wrote", styled(str(conversion.output), "bold"))


def _show_seconds(title: str, seconds: Mapping[str, float]) -> None:
    _section(title, [(name, f"{spent:.3f} s") for name, spent in seconds.items()], "<>")


def tell_advice(conversion: Conversion, prefix: str = "") -> None:
    if (verdict := conversion.verdict) is not None and verdict.status is Status.UNVERIFIED:
        tell("warning", f"{prefix}{verdict.status.value}: {verdict.detail}")
    for warning in conversion.warnings:
        tell("warning", prefix + warning)
    for hint in conversion.hints:
        tell("hint", prefix + hint)


def show_verdict(verdict: Verdict) -> None:
    status = verdict.status
    label = "Could not verify:" if status is Status.UNVERIFIED else f"Verification {status.value}:"
    line(styled(label, _VERDICT_STYLES[status]), one_line(verdict.detail))


def show_comparison(verdict: Verdict) -> None:
    _section("Errors", error_rows(verdict), "<>>")
    show_verdict(verdict)


def show_timings(timings: Sequence[Timing]) -> None:
    _section("Time of one run", timing_rows(timings), "<>>>><")
    for timing in timings:
        total = sum(timing.operator_seconds.values()) or 1
        rows = [(kind, duration(spent), f"{spent / total:.0%}") for kind, spent in timing.operator_seconds.items()]
        _section(f"{timing.model} by operator", rows, "<>>")


def _typed(tensor: TensorFacts) -> str:
    return tensor.type + ("" if tensor.shape is None else f"[{', '.join(map(str, tensor.shape))}]")


def show_tensors(tensors: Sequence[TensorFacts]) -> None:
    table(
        [(styled("  " * tensor.depth + tensor.origin, "dim"), tensor.name, _typed(tensor)) for tensor in tensors], "<<<"
    )


def show_inspection(model: Inspection) -> None:
    _section("Inputs", [(tensor.name, _typed(tensor)) for tensor in model.inputs], "<<")
    _section("Outputs", [(tensor.name, _typed(tensor)) for tensor in model.outputs], "<<")
    _section("Operators", [(kind, f"{count:,}") for kind, count in model.operators.items()], "<>")
    cost = model.multiply_accumulates
    left_out = f", not counting {', '.join(model.uncounted)}" if model.uncounted else ""
    facts = {
        "Producer": model.producer or "unknown",
        "Opsets": ", ".join(f"{domain} {version}" for domain, version in model.opsets.items()),
        "Nodes": f"{sum(model.operators.values()):,}",
        "Parameters": f"{model.parameters:,}",
        "Size": byte_size(model.bytes),
        "Multiply-accumulates": (f"{cost:,}" if isinstance(cost, int) else cost) + left_out,
    }
    table([(styled(title, "bold"), fact) for title, fact in facts.items()], "<<")


def show_rules(rules: Sequence[Rule]) -> None:
    for family, members in groupby(rules, lambda rule: rule.family):
        rows = [(rule.name, rule.identity + _traits(rule)) for rule in members]
        _section(family, rows, "<<")


def _traits(rule: Rule) -> str:
    traits = ["cannot be skipped"] * rule.required + ["exact"] * rule.exact + [f"for {rule.needs}"] * bool(rule.needs)
    return f" ({', '.join(traits)})" if traits else ""
