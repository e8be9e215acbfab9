"""Reductions, running sums and sorting."""

from mo.formats.indexing import distinct, edges_before
from mo.formats.tf_common.arguments import Scalar, Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, checked_axes, checked_axis, dtypes


def _reduced(build: Scope, kind: str, x: Value, axes: Value, keep: bool) -> Value:
    """No axes mean no reduction, and an axis may be listed twice."""
    if (listed := axes.ints) == []:
        return x
    if listed is None:
        build.prefer_opset(18)
        return build.node(kind, [x, axes], {"keepdims": keep, "noop_with_empty_axes": 1}).output
    if len(listed) > 1 and x.info.shape is not None:
        listed = sorted({checked_axis(axis, x.rank) for axis in listed})
    return build.node(kind, [x, listed], {"keepdims": keep}).output


def _reduction(names: str, kind: str) -> None:
    @translates(names)
    def translate(build: Scope, x: Value, axes: Vector, *, keep_dims: bool = False) -> Value:
        return build.cast(_reduced(build, kind, build.widened(x), axes, keep_dims), x.dtype)


_reduction("Sum SUM", "ReduceSum")
_reduction("Mean MEAN", "ReduceMean")
_reduction("Prod REDUCE_PROD", "ReduceProd")
_reduction("Max REDUCE_MAX", "ReduceMax")
_reduction("Min REDUCE_MIN", "ReduceMin")
_reduction("All REDUCE_ALL", "ReduceMin")
_reduction("EuclideanNorm", "ReduceL2")


@translates("Any REDUCE_ANY")
def any_true(build: Scope, x: Value, axes: Vector, *, keep_dims: bool = False) -> Value:
    """A count, since the greatest of no elements would not be 0."""
    return build.cast(_reduced(build, "ReduceSum", build.widened(x), axes, keep_dims), dtypes.BOOL)


@translates("L2Loss")
def half_sum_of_squares(build: Scope, x: Value) -> Value:
    return build.Mul(build.ReduceSumSquare(x, keepdims=0), 0.5)


def _position(names: str, kind: str) -> None:
    @translates(names)
    def translate(build: Scope, x: Value, axis: int, *, output_type: int = dtypes.INT64) -> Value:
        return build.cast(build.node(kind, [build.widened(x)], {"axis": axis, "keepdims": 0}).output, output_type)


_position("ArgMax ARG_MAX", "ArgMax")
_position("ArgMin ARG_MIN", "ArgMin")


@translates("Cumsum CUMSUM")
def running_sum(build: Scope, x: Value, axis: Scalar, *, exclusive: bool = False, reverse: bool = False) -> Value:
    return build.CumSum(x, axis, exclusive=exclusive or None, reverse=reverse or None)


@translates("Cumprod")
def running_product(build: Scope, x: Value, axis: int, *, exclusive: bool = False, reverse: bool = False) -> Value:
    axes = checked_axes([axis], x.rank)
    step = build.nested()
    before, factor = (step.graph.add_input(name, x.dtype, [None] * (x.rank - 1)) for name in ("product", "factor"))
    after = step.Mul(before, factor)
    ones = build.fill(build.vector(build.sizes(x, 0, axes[0]), build.sizes(x, axes[0] + 1)), 1, x.dtype)
    attributes = {"body": step.body([after, before if exclusive else after]), "num_scan_inputs": 1}
    for side in ("input", "output"):
        attributes |= {f"scan_{side}_axes": axes, f"scan_{side}_directions": [reverse]}
    return build.node("Scan", [ones, x], attributes, 2).outputs[1]


@translates("TopKV2 TopK TOPK_V2")
def top(build: Scope, x: Value, k: Vector, *, index_type: int = dtypes.INT32) -> tuple[Value, Value]:
    values, indices = build.node("TopK", [build.widened(x), k], outputs=2).outputs
    return build.cast(values, x.dtype), build.cast(indices, index_type)


@translates("Unique UniqueWithCounts UNIQUE")
def unique(build: Scope, x: Value, *, out_idx: int = dtypes.INT32) -> list[Value]:
    values, _, *numbers = distinct(build, x, is_sorted=False)
    return [values, *(build.cast(each, out_idx) for each in numbers)]


@translates("InTopKV2")
def is_among_top(build: Scope, scores: Value, targets: Vector, k: Scalar) -> Value:
    """All that tie at the last place count."""
    own = build.GatherElements(scores, build.trailing(targets, 1), axis=1)
    return build.Less(build.ReduceSum(build.cast(build.Greater(scores, own), k.dtype), [1], keepdims=0), k)


@translates("ListDiff")
def without(build: Scope, x: Value, y: Value, *, out_idx: int = dtypes.INT32) -> tuple[Value, Value]:
    matches = build.ReduceSum(build.cast(build.Equal(build.trailing(x, 1), y), dtypes.INT32), [1], keepdims=0)
    places = build.flat(build.NonZero(build.Equal(matches, 0)))
    return build.Gather(x, places), build.cast(places, out_idx)


def _search(name: str, *, or_equal: bool) -> None:
    @translates(name)
    def translate(build: Scope, rows: Value, sought: Value, *, out_type: int = dtypes.INT32) -> Value:
        build.assume_rank(rows, 2)
        return edges_before(build, rows, sought, out_type, or_equal=or_equal)


_search("LowerBound", or_equal=False)
_search("UpperBound", or_equal=True)
