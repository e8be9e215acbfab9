"""What detectors share: prior boxes, and the steps around NonMaxSuppression. Scores are [image, class, box]."""

import math
from collections.abc import Sequence

from mo.formats.translating import Translator
from mo.ir import Value


def prior_sizes(
    smallest: Sequence[float], largest: Sequence[float], aspects: Sequence[float], *, flip: bool, squares_first: bool
) -> list[tuple[float, float]]:
    """The widths and heights of the boxes that SSD lays around each cell."""
    ratios = [1.0]
    for ratio in aspects:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes: list[tuple[float, float]] = []
    for at, small in enumerate(smallest):
        square, *others = [(small * math.sqrt(ratio), small / math.sqrt(ratio)) for ratio in ratios]
        large = [(math.sqrt(small * each),) * 2 for each in largest[at : at + 1]]
        sizes += [square, *large, *others] if squares_first else [square, *others, *large]
    return sizes


def inclusive_limits(build: Translator, most: Value, overlap: Value) -> tuple[Value, Value]:
    """NonMaxSuppression's count and float32 threshold, for a source that also drops a box at just that overlap."""
    return build.Where(build.Greater(overlap, 0), most, build.Min(most, 1)), build.Mul(overlap, 1 - 2.0**-24)


def without_swaps(build: Translator, low: Value, high: Value) -> Value:
    """Boxes from their corners. One whose corners are swapped has no area, where onnxruntime would turn it round."""
    return build.Concat(low, build.Max(low, high), axis=-1)


def best(build: Translator, scores: Value, count: int) -> list[Value]:
    """The `count` best along the last axis, and their positions; all if there are fewer or `count` is -1."""
    size = build.sizes(scores, -1)
    return build.node("TopK", [scores, size if count < 0 else build.Min(size, count)], {}, 2).outputs


def candidates_of(build: Translator, scores: Value, background: int, count: int = -1) -> Value:
    """The scores, with -inf for the background's class and for all but the `count` best of each class."""
    if background >= 0:
        scores = build.Where(build.trailing(build.Equal(build.positions(scores, 1), background), 1), -math.inf, scores)
    if count < 0:
        return scores
    values, places = best(build, scores, count)
    return build.ScatterElements(build.fill(build.Shape(scores), -math.inf, scores.dtype), places, values, axis=2)


def belongs(build: Translator, picks: Value, scores: Value) -> Value:
    """[image, pick]: whether the pick, a row of (image, class, box), is in that image."""
    return build.Equal(build.trailing(build.positions(scores, 0), 1), build.Gather(picks, 0, axis=1))


def best_in_each_image(build: Translator, picks: Value, scores: Value, count: int) -> Value:
    """They stay in their order."""
    if count < 0:
        return picks
    by_image = build.Where(belongs(build, picks, scores), build.GatherND(scores, picks), -math.inf)
    values, places = best(build, by_image, count)
    return build.Gather(picks, build.Unique(build.Compress(places, build.flat(build.Greater(values, -math.inf)))))
