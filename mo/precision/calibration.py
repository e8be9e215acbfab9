"""What the activations look like on the user's inputs. One pass sees the channels, and a second the ranges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mo.ir import Array, Builder, Graph, Tensor, Value
from mo.precision.options import FeedSource
from mo.precision.rounding import TINY, Grid
from mo.precision.runner import Runner
from mo.precision.spool import Spool

_MOST_ROWS = 4096  # of one value, over all inputs
_QUIETEST = 1 / 64  # of the loudest channel


class Channels:
    """Statistics of each channel of one activation."""

    def __init__(self) -> None:
        self._count = self._feeds = 0
        self._sums = self._squares = self._peaks = self._summed_peaks = np.zeros(1)

    def add(self, rows: Array) -> None:
        self._count += len(rows)
        self._sums = self._sums + rows.sum(0, np.float64)
        self._squares = self._squares + np.einsum("rc,rc->c", rows, rows, dtype=np.float64)
        peaks = np.abs(rows).max(0)
        self._feeds, self._summed_peaks = self._feeds + 1, self._summed_peaks + peaks
        self._peaks = np.maximum(self._peaks, peaks)

    @property
    def bounds(self) -> Array:
        """The magnitudes to be prepared for.

        Where channels fire only on some inputs, as in a classifier's last layers, any of them may be the next to.
        """
        top = max(self._peaks.max(), TINY)
        floor = top * _QUIETEST
        peaks = np.maximum(self._peaks, floor)
        swing = np.quantile(peaks / np.maximum(self._summed_peaks / self._feeds, floor), 0.9)
        return np.asarray(np.minimum(peaks * swing**2, top))

    @property
    def means(self) -> Array:
        return self._sums / self._count

    @property
    def sizes(self) -> Array:
        """Root mean squares."""
        return np.sqrt(self._squares / self._count)


@dataclass(frozen=True)
class Calibration:
    """Watches some values, each with its number of channels. Those that no input reaches get no statistics."""

    graph: Graph
    feeds: Sequence[FeedSource]
    runner: Runner
    counts: Mapping[Value, int]
    channels_first: bool

    def channels(self) -> dict[Value, Channels]:
        found: dict[Value, Channels] = defaultdict(Channels)
        for value, rows in self._rows("calibrating channels"):
            found[value].add(rows)
        return dict(found)

    def rows(self) -> dict[Value, list[Tensor]]:
        """Some rows of each value from every input, kept on disk."""
        found: dict[Value, list[Tensor]] = defaultdict(list)
        spool, share = Spool(), -(-_MOST_ROWS // len(self.feeds))
        for value, rows in self._rows("calibrating correlations"):
            found[value].append(spool.whole(rows[:: -(-len(rows) // share)]))
        return dict(found)

    def grids(self, prepared: Callable[[Value, Array], Array]) -> dict[Value, Grid]:
        """`prepared` gives a value's rows as they will be when they are rounded. Nothing that is seen is clipped."""
        extremes: dict[Value, tuple[float, float]] = {}
        for value, rows in self._rows("calibrating ranges"):
            ready, (low, high) = prepared(value, rows), extremes.get(value, (0, 0))
            extremes[value] = min(low, float(ready.min())), max(high, float(ready.max()))
        return {value: Grid.between(low, high) for value, (low, high) in extremes.items()}

    def _rows(self, title: str) -> Iterator[tuple[Value, Array]]:
        for value, flat in self.runner.observe(self.graph, self.feeds, self.counts, self._channels_last, title):
            rows = flat.reshape(-1, self.counts[value])
            if (finite := np.isfinite(rows).all(1)).any():
                yield value, rows if finite.all() else rows[finite]

    def _channels_last(self, build: Builder, x: Value) -> Value:
        return build.Transpose(x, perm=[0, *range(2, x.rank), 1]) if self.channels_first else x
