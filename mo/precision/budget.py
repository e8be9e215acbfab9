"""Measures a lowered model, and finds the fewest layers that need more precision to meet `--max-error`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mo.errors import VerificationError
from mo.execution.runtime import RunError
from mo.execution.supplied import read_feed
from mo.ir import Node
from mo.precision.layers import copied
from mo.precision.loss import OutputLoss
from mo.precision.measuring import output_losses
from mo.precision.runner import Runner
from mo.precision.samples import Samples
from mo.precision.scheme import Exceptions, Scheme


class Outcome(NamedTuple):
    exceptions: Exceptions
    outputs: list[OutputLoss]


def worst(outcome: Outcome) -> float:
    """A budget holds for every output on every input, which leaves a margin for inputs that were not tried."""
    return max(output.worst for output in outcome.outputs)


def outcome_of(scheme: Scheme, exceptions: Exceptions, runner: Runner, samples: Samples) -> Outcome:
    lowered, nodes = copied(scheme.graph)
    scheme.lower(lowered, nodes, exceptions)
    with runner.loaded(lowered, optimized=True) as model:
        try:
            # Reading a feed gives it the lowered model's types.
            found = [runner.runtime.run(model, read_feed(feed, lowered, "--calibrate")) for feed in samples.feeds]
        except RunError as error:
            raise VerificationError(
                f"the {scheme.request.mode} model does not run, so nothing was written: {error}. "
                "--keep-precision leaves a node or an operator alone"
            ) from error
    return Outcome(exceptions, output_losses(samples.outputs, found))


def meeting_budget(
    scheme: Scheme, layers: list[Node], budget: float, first: Outcome, runner: Runner, samples: Samples
) -> Outcome:
    """`layers` has the most harmful first, and one at least stays lowered. In int4 they go to int8, if that will do."""
    tried, mode = [first], scheme.request.mode

    def attempt(exceptions: Exceptions) -> Outcome:
        runner.progress(f"meeting --max-error, with {sum(map(len, exceptions))} layers kept")
        tried.append(outcome_of(scheme, exceptions, runner, samples))
        return tried[-1]

    found = None
    if mode == "int4":
        found = _fewest(lambda count: attempt(Exceptions(in_int8=layers[:count])), len(layers) - 1, budget)
    if found := found or _fewest(lambda count: attempt(Exceptions(in_float=layers[:count])), len(layers) - 1, budget):
        return found
    best = min(tried, key=worst)
    raise VerificationError(
        f"--max-error {budget:g} cannot be met, so nothing was written: the least error was {worst(best):.2g}, "
        f"with {len(layers) - sum(map(len, best.exceptions))} of {len(layers)} layers in {mode}"
    )


def _fewest(attempt: Callable[[int], Outcome], most: int, budget: float) -> Outcome | None:
    """Bisects for the least count from 1 to `most` that meets the budget."""
    if most < 1 or worst(found := attempt(most)) > budget:
        return None
    fails, meets = 0, most
    while meets - fails > 1:
        if worst(outcome := attempt(count := (fails + meets) // 2)) > budget:
            fails = count
        else:
            meets, found = count, outcome
    return found
