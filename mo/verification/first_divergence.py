"""Finds the first shared tensor at which two models part."""

from __future__ import annotations

from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.ir import Graph, Value
from mo.verification.comparison import Tolerance

_AT_ONCE = 400  # tensors held in memory together


def first_parting(
    graph: Graph, models: tuple[Runnable, Runnable], feed: Arrays, output: str, tolerance: Tolerance, runtime: Runtime
) -> str | None:
    """Describe the tensor of `graph`, which is the first model's, where the difference in `output` begins.

    A tensor that differs is passed over if later ones agree again: its name was merely given to another value.
    """
    first, second = (model.tensors() for model in models)
    order = [value for node in graph.sorted_nodes() for value in node.outputs]
    shared = [value.name for value in order if value.name and value.name in first and value.name in second]
    complaints: dict[str | None, str | None] = {}
    for start in range(0, len(shared), _AT_ONCE):
        names = shared[start : start + _AT_ONCE]
        try:
            want, got = (runtime.run(model.exposing(names), model.accepted(feed)) for model in models)
        except RunError:
            return None  # numpy has no type for one of them
        complaints.update({name: tolerance.compare(want[name], got[name]).complaint for name in names})
    origins: dict[Value, int] = {}  # places in `order`
    for at, value in enumerate(order):
        assert value.producer
        inherited = [origins[read] for read in value.producer.dependencies() if read in origins]
        if complaints.get(value.name) or (inherited and value.name not in complaints):
            origins[value] = min(inherited, default=at)
    end = next((value for value in origins if value.name == output), None)
    if end is None:
        return None
    origin = order[origins[end]]
    return f"they first part at {origin.name!r}, from {origin.producer}, which {complaints[origin.name]}"
