"""What a rule may take for granted, if the target allows it. The user is told of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mo.ir import Graph
from mo.rewriting.rule import Rewrite
from mo.symbolic import (
    Dim,
    Symbol,
    divide_exactly,
    substitute,
    surely_at_least,
    surely_nonzero,
    symbols_of,
    unknown_size,
)

WHO_ASSUMES = "--target onnxruntime assumes that this does not happen"


def _are_nonzero(sizes: Sequence[Dim], given: Mapping[Symbol, Dim]) -> bool:
    return all(surely_nonzero(substitute(size, given)) for size in sizes)


def _doubtful(graph: Graph, sizes: Sequence[Dim]) -> list[Dim]:
    """The sizes that may be 0 here. A body that fails on an empty tensor shows that only for its own nodes."""
    doubtful = [size for size in sizes if not surely_nonzero(size)]
    while graph.parent is not None:
        factors = [size for size in doubtful if size != 0 and any(divide_exactly(p, size) for p in graph.positive)]
        doubtful = [size for size in doubtful if not any(surely_at_least(size, factor) for factor in factors)]
        graph = graph.parent
    return doubtful


def never_empty(build: Rewrite, *sizes: Dim) -> bool:
    """Whether none of Attention's sizes is 0, on which onnxruntime's kernel fails."""
    if not (doubtful := _doubtful(build.graph, sizes)):
        return True
    named = sorted({s for size in doubtful for s in symbols_of(size) if s.name}, key=lambda symbol: symbol.serial)
    least = {symbol: int(max(symbol.low, 1)) for symbol in named}
    needed = {symbol: unknown_size(at_least=low) for symbol, low in least.items()}
    if _are_nonzero(doubtful, needed):
        for symbol in named:  # as few as will do, so that a cache may be empty
            if _are_nonzero(doubtful, fewer := {other: size for other, size in needed.items() if other is not symbol}):
                needed = fewer
        claims = [f"the size {symbol.name!r} is not 0" for symbol in needed]
    elif _are_nonzero(doubtful, least):
        claims = ["attention gets no empty batch or sequence, as it would past the end of a table of positions"]
    else:
        build.decline("a batch or sequence that the model computes may be empty, and onnxruntime would fail on that")
        return False
    if all(build.assume("nonempty", claim) for claim in claims):
        return True
    why = f"the batch or a sequence may be empty, and onnxruntime's Attention fails on that; {WHO_ASSUMES}"
    build.decline(why, hint=True)
    return False


def finite_scores(build: Rewrite) -> bool:
    return build.assume("finite", "attention scores are not NaN and do not overflow")
