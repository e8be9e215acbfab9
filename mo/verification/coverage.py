"""What runs of the source must have shown before a result that agrees with them can pass."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from mo.execution.trials import Run, Trial, TrialSearch, tensors_in
from mo.ir import Graph
from mo.verification.branches import TAKEN, Branch, Branches
from mo.verification.comparison import Tolerance
from mo.verification.silence import Dataflow, silent_outputs

_MOST_PURSUED = 12  # branches for which sizes are sought; each search may cost a few runs


@dataclass(frozen=True)
class Gaps:
    branches: list[Branch]  # never taken
    outputs: list[str]  # empty, NaN, constant or tiny
    axes: list[tuple[str, int]]  # of inputs; freed by the user, yet of one size in every run

    def __len__(self) -> int:
        return len(self.branches) + len(self.outputs) + len(self.axes)


class Coverage:
    """Keeps what it needs of a freshly inferred graph. `freed` names the inputs whose sizes the user made dynamic."""

    def __init__(self, graph: Graph, freed: Collection[str], tolerance: Tolerance) -> None:
        self.branches, self.flow, self._tolerance = Branches(graph), Dataflow(graph), tolerance
        shapes = {entry.name: entry.value.info.shape or () for entry in graph.inputs}
        self._axes = [
            (name, axis) for name in freed for axis, dim in enumerate(shapes.get(name, ())) if not isinstance(dim, int)
        ]

    def gaps(self, trials: list[Trial]) -> Gaps:
        axes = [(name, axis) for name, axis in self._axes if len({t.feed[name].shape[axis] for t in trials}) == 1]
        return Gaps(self.untaken(trials), silent_outputs(trials, self.flow.outputs, self._tolerance), axes)

    def untaken(self, trials: list[Trial]) -> list[Branch]:
        if not (flags := [trial.outputs[TAKEN] for trial in trials if TAKEN in trial.outputs]):
            return list(self.branches.all)
        return [branch for branch, taken in zip(self.branches.all, np.any(flags, 0), strict=True) if not taken]

    def completed(self, trials: list[Trial], search: TrialSearch, run: Run) -> list[Trial]:
        """With those of some further trials that close a gap."""
        trials, gaps = list(trials), self.gaps(trials)

        def further() -> Iterator[Trial]:
            for branch in gaps.branches[:_MOST_PURSUED]:
                if branch in gaps.branches:
                    yield from search.at_sizes_that_meet(run, branch.conditions)
            if gaps.branches or gaps.outputs:
                yield from search.with_other_values(run)
            if gaps.branches or gaps.axes:
                yield from search.at_other_sizes(run)

        finite, more = finite_outputs(trials[0]), further()
        while gaps and (trial := next(more, None)):
            # What overflows is left to each kernel's whim.
            if finite_outputs(trial) >= finite and len(fewer := self.gaps([*trials, trial])) < len(gaps):
                trials, gaps = [*trials, trial], fewer
        return trials


def finite_outputs(trial: Trial) -> set[str]:
    return {
        name
        for name, output in trial.outputs.items()
        if all(np.isfinite(array).all() for array in tensors_in(output) if array.dtype.kind == "f")
    }
