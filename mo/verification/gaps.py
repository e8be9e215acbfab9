"""Holds a pass back for what the runs did not show, unless it can be compared in another way."""

from __future__ import annotations

from mo.execution.trials import Trial
from mo.options import listed
from mo.verification.comparison import Tolerance
from mo.verification.findings import SUPPLY, Findings
from mo.verification.probing import Probe
from mo.verification.silence import silent_outputs
from mo.verification.source_runs import SourceRuns


def look_into_gaps(source: SourceRuns, probe: Probe | None, found: Findings) -> None:
    trials = list(found.got)
    gaps = source.coverage.gaps(trials)
    if silent := [name for name in gaps.outputs if not _agrees_though_tiny(name, found)]:
        trials += _probed(silent, probe, found)
    if (untaken := source.coverage.untaken(trials)) and not source.has_expected:
        never = f"no input took {untaken[0].description}" + f" or {len(untaken) - 1} more" * (len(untaken) > 1)
        if source.supplied:  # they say which branches matter
            found.remarks.append(never)
        else:
            found.doubts.append(f"{never}; {SUPPLY}")
    if gaps.axes and not source.supplied:
        name, axis = gaps.axes[0]
        size = trials[0].feed[name].shape[axis]
        found.doubts.append(f"axis {axis} of {name!r} is now dynamic, but the source ran only where it is {size}")


def _agrees_though_tiny(name: str, found: Findings) -> bool:
    tolerance = Tolerance(least_scale=0)
    pairs = [(trial.outputs[name], got[name]) for trial, got in found.got.items() if name in trial.outputs]
    agree = not any(tolerance.compare(*pair).complaint for pair in pairs)
    return agree and not silent_outputs(list(found.got), [name], tolerance)


def _probed(silent: list[str], probe: Probe | None, found: Findings) -> list[Trial]:
    first = next(iter(found.got))
    runs = probe.agreeing_runs(first, silent) if probe else []
    if still := silent_outputs([first, *runs], silent, Tolerance()) if runs else silent:
        state = "is empty, NaN, constant or tiny in every run of the source"
        differ = ", and the models differ once the tensors before it get other values" if runs is None else ""
        found.doubts.append(f"the output {still[0]!r} {state}{differ}; {SUPPLY}")
    else:
        found.remarks.append(f"{listed(silent)} never varied, so the models were compared in two parts")
    return runs or []
