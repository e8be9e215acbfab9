"""How the source model gives the outputs that an edited result must have."""

from __future__ import annotations

from collections.abc import Callable

import onnx

from mo.execution.arrays import Arrays


class Reference:
    """For a conversion without edits. A subclass redoes the edits in numpy, apart from the graph's own code."""

    freed: frozenset[str] = frozenset()  # the inputs of which the user made a fixed size dynamic

    def prepare(self, source: onnx.ModelProto) -> None:
        """Cut the source, or loosen its declared shapes, in place. Its large weights are external data."""

    def run(self, run_source: Callable[[Arrays], Arrays], feed: Arrays) -> Arrays:
        """The outputs that the result must give for `feed`, which holds the result's inputs."""
        return run_source(feed)
