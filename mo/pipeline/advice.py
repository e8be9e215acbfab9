"""Turns what happened during a job into words for the user."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from mo.options import names
from mo.pipeline.extensions import blame
from mo.pipeline.job import Job
from mo.rewriting.rule import all_rules, chosen_rules, rules_named

_LAST_STEPS = 20  # enough to hold a whole round of rules that undo each other


def warnings_of(job: Job) -> list[str]:
    trace = job.trace
    lines = [*job.notes, *trace.warnings, *failures_of(job)]
    if trace.exhausted:
        last = ", ".join(sorted({name for name, _ in trace.steps[-_LAST_STEPS:]}))
        lines.append(f"rewriting stopped at its step limit, because these rules undo each other: {last}")
    return lines


def failures_of(job: Job) -> Iterator[str]:
    for rule, (node, error) in job.trace.failures.items():
        cause = blame(error) or f"{type(error).__name__}: {error}"
        [file] = (each.apply.__code__.co_filename for each in all_rules() if each.name == rule)
        where = "" if file in cause else f", of {file},"
        yield f"the rule {rule}{where} failed at {node}, and was left out from there on: {cause}"


def hints_of(job: Job) -> list[str]:
    lines = []
    if count := sum(entry.default is not None for entry in job.graph.inputs):
        what = "1 initializer is also an input" if count == 1 else f"{count} initializers are also inputs"
        lines.append(f"{what}, which callers may override; if they never do, --freeze-defaults allows folding")
    missed = Counter((rule, why) for rule, _, why in _declined(job) if why in job.trace.hinted)
    return lines + [f"{rule} declined {n} time{'s' * (n > 1)}: {why}" for (rule, why), n in missed.items()]


def explanations(job: Job) -> dict[str, dict[str, str]]:
    """For each rule that `--why` names: the nodes of the result at which it declined, with the reason."""
    options, found = job.options, {}
    for rule in rules_named(names(options.why)):
        is_chosen = rule in chosen_rules(names(options.only), names(options.skip))
        if excluded := rule.excluded_by(job.settings) if is_chosen else "it is turned off":
            found[rule.name] = {"everywhere": excluded}
        else:
            found[rule.name] = {place: why for name, place, why in _declined(job) if name == rule.name}
    return found


def _declined(job: Job) -> list[tuple[str, str, str]]:
    entries = job.trace.declined.items()
    return [(rule, repr(node) if node else "the graph", why) for (rule, node), why in entries if not node or node.alive]
