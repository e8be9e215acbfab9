"""What lowering the precision cost, for the terminal, the report and the caller."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class OutputLoss:
    name: str
    error: float  # relative, over all the inputs; infinite if its shape changed or it is no longer finite
    worst: float  # on one of them


@dataclass(frozen=True)
class LayerLoss:
    name: str  # of a very large model's run of layers: the first and the last
    operator: str
    error: float  # of the worst output, when nothing else is lowered
    precision: str  # the one asked for, or "int8" or "float" to meet `max_error`


@dataclass(frozen=True)
class Loss:
    precision: str
    lowered: int  # layers
    kept: list[str]  # the nodes at a higher precision, by request or to meet `max_error`
    inputs: str | None = None  # "real" or "generated"; None if nothing was measured
    detail: str = ""  # which inputs, or why there were none
    outputs: list[OutputLoss] = field(default_factory=list)
    layers: list[LayerLoss] = field(default_factory=list)  # the most harmful first
