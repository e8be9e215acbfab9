"""Tells a fault from a difference that chance or rounding accounts for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mo.execution.trials import Trial
from mo.verification.comparison import Difference, Tolerance
from mo.verification.conditioning import Conditioning
from mo.verification.findings import SUPPLY, Findings, Mismatch

WIDEST = 0.25  # a larger error never passes, however noisy the source
_SAME_TREND = 0.9  # a cosine; 8-bit kernels that saturate, as they do without VNNI, stay above it


@dataclass
class Weighing:
    outputs: list[str]
    random: Mapping[str, bool]  # outputs, each with whether its shape may be random too
    tolerance: Tolerance
    conditioning: Conditioning

    def weigh(self, found: Findings, seconds: float | None) -> None:
        """Adds to the findings, or raises a Mismatch."""
        each = [
            (trial, name, self.tolerance.compare(trial.outputs[name], got[name]))
            for trial, got in found.got.items()
            for name in self.outputs
            if name in trial.outputs
        ]
        for _, name, difference in each:
            found.worst[name] = found.worst.get(name, difference).worst(difference)
        for trial, name, difference in each:
            if difference.complaint is not None:
                self._account_for(trial, name, difference, found, seconds)

    def _account_for(
        self, trial: Trial, name: str, difference: Difference, found: Findings, seconds: float | None
    ) -> None:
        mismatch = Mismatch(f"the output {name!r} {difference.complaint}", trial, name)
        if name in self.random and (self.random[name] or not difference.structural):
            advice = "supply inputs that turn the noise off with --verify-with"
            found.doubts.append(f"the output {name!r} is random; {advice}")
        elif self.tolerance.chosen:
            raise mismatch
        elif not self.conditioning.explains(trial, name, difference, seconds):
            if not self.tolerance.coarse or difference.cosine < _SAME_TREND:
                raise mismatch
            found.doubts.append(f"{mismatch.detail}, as another framework's 8-bit kernels may; {SUPPLY}")
        elif difference.largest > WIDEST:
            found.unstable.add(name)
            found.doubts.append(
                f"the source is ill-conditioned: rounding errors alone move its output {name!r} as far as the "
                f"result differs; {SUPPLY}, or cut the unstable part off with --output"
            )
        else:
            found.noisy = True
