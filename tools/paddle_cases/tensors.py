"""Cases for the everyday tensor functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle as P

from .recording import PIR, bools, case, floats, given, ints

X, FIXED, MATRIX = floats(-2, 3, 4), floats(2, 3, 4), floats(-3, 4)
POSITIVE, UNIT = floats(-2, 3, 4, low=1.1), floats(-2, 3, 4, low=-0.9, high=0.9)
WHOLE, DIVISOR = ints(-2, 3, 4, low=-9, high=9), given([3, -2, 5, -4])
FLAGS, ODD = bools(-2, 3, 4), given([0, 1.5, np.inf, -np.inf, np.nan], "float32")
TWO = given([2], "int32")


def each(names: str, *arguments: Any, **options: Any) -> Callable[..., list[Any]]:
    """A model with one output for each named function."""
    return lambda *xs: [getattr(P, name)(*xs, *arguments, **options) for name in names.split()]


def stored(x: Any, index: Any, value: Any) -> Any:
    return P.static.setitem(P.assign(x), index, value)


# Element by element
case("unary", each("abs ceil floor sign exp expm1 erf square neg trunc frac stanh"), X)
case("trigonometry", each("sin cos tan asin acos atan sinh cosh tanh asinh atanh"), UNIT)
case("logarithms", each("log log2 log10 log1p sqrt rsqrt reciprocal acosh"), POSITIVE)
case("round", P.round, given([-2.5, -1.5, -0.5, 0.4, 0.5, 1.5, 2.5, 2.6], "float32"))
case("round_decimals", lambda x: P.round(x, 1), X, when=PIR)
case("unary_int", each("abs square neg"), WHOLE)
case("logit", lambda x: [P.logit(x, 0.1), P.logit(x * 0.4 + 0.5)], UNIT)
case("classify", each("isnan isinf isfinite nan_to_num"), ODD)
case("binary", each("add subtract multiply divide maximum minimum heaviside"), X, floats(3, 1))
case("classify_int", each("isnan isinf isfinite"), WHOLE)
case("atan2", P.atan2, given([1, -1, 0, 2, -2, 0, 0, 1], "float32"), given([2, -3, -1, -1, 1, 0, 1, 0], "float32"))
case("binary_int", each("add multiply divide maximum floor_divide remainder"), WHOLE, DIVISOR)
case("remainder_float", P.remainder, X, given([1.5, -0.7, 2, -2], "float32"))
case("floor_divide_float", P.floor_divide, X, given([1.5, -0.7, 2, -2], "float32"), when=PIR)
case("fmax", each("fmax fmin"), ODD, given([np.nan, 1, 2, 3, 4], "float32"))
case("copysign", lambda x, y: P.copysign(x, y), X, X, when=PIR)
case("pow", lambda x, y: [x**2, x**-0.5, x**y, 2**y], POSITIVE, X)
case("pow_int", lambda x: x**2, WHOLE)
case("compare", each("equal not_equal less_than less_equal greater_than greater_equal"), WHOLE, DIVISOR)
case("compare_whole", each("equal_all"), WHOLE, WHOLE)
case("close", each("isclose allclose", rtol=0.3, atol=0.5), X, X)
case("close_odd", lambda x: [P.isclose(x, x), P.isclose(x, x, equal_nan=True)], ODD)
case("logical", each("logical_and logical_or logical_xor"), FLAGS, bools(4))
case("logical_numbers", lambda x, y: [P.logical_and(x, y), P.logical_not(x)], WHOLE, DIVISOR)
case("bitwise_bool", lambda x, y: [x & y, x | y, x ^ y, ~x], FLAGS, FLAGS)
case("bitwise_int", lambda x, y: [x & y, x | y, x ^ y, ~x], WHOLE, DIVISOR)
case("scale", lambda x: [x * 2, x + 1, 3 - x, x / 4, P.scale(x, 2, 1), P.scale(x, 2, 1, False)], X)
case("scale_int", lambda x: [x * 2 + 1, -x, x / 2, x * 0.5], WHOLE)
case("scale_tensor", lambda x, s: P.scale(x, s, 1.0), X, floats(1))
case("clip", lambda x: [P.clip(x, -1, 2), P.clip(x, min=0), P.clip(x, max=1)], X)
case("clip_int", lambda x: [P.clip(x, -1, 2), P.clip(x, min=0)], WHOLE)
case("clip_tensors", P.clip, X, given([-1], "float32"), given([2], "float32"))
case("cast", lambda x: [x.astype(t) for t in ("int32", "bool", "float64", "float16", "int64")], X)
case("where", P.where, FLAGS, X, X)
case("where_broadcast", lambda x: P.where(x > 0, x, P.zeros([4])), X)
case("masked_fill", lambda x, mask: P.masked_fill(x, mask, 2.0), X, bools(3, 4))
case("add_n", lambda *xs: P.add_n(list(xs)), X, X, X)
case("lerp", lambda x, y, w: [P.lerp(x, y, w), P.lerp(x, y, 0.3)], X, X, UNIT)
case("increment", lambda x: P.increment(x * 2, 3), floats(1))
case("mixed_types", lambda x, y: x + y, X, floats(4, dtype="float64"))

# Reductions and scans
REDUCTIONS = "sum mean max min prod amax amin logsumexp"
case("reduce_axis", each(REDUCTIONS, axis=1), X)
case("reduce_keep", each(REDUCTIONS, axis=[0, -1], keepdim=True), X)
case("reduce_everything", each(REDUCTIONS), X)
case("reduce_int", each("sum max min", axis=-1), ints(-2, 3, high=9, dtype="int32"))
case("reduce_bool", lambda x: [P.all(x, 1), P.any(x, -1, True), P.any(x), P.sum(x, 0)], FLAGS)
case("sum_dtype", lambda x: P.sum(x, 1, "float64").astype("float32"), X)
case("moments", each("std var nansum nanmean", axis=1), X)
case("norms", lambda x: [P.linalg.norm(x, p, 1) for p in (0, 1, 2, 3, np.inf, -np.inf)], X)
case("norm_whole", lambda x: [P.linalg.norm(x), P.linalg.norm(x, "fro", [1, 2], True)], X)
case("dist", lambda x, y: [P.dist(x, y), P.dist(x, y, 1)], X, X)
case("argmax", lambda x: [P.argmax(x, 1), P.argmin(x, -1, True, "int32"), P.argmax(x)], X)
case("argmax_flat_keep", lambda x: P.argmax(x, keepdim=True), X)
case("cumsum", lambda x: [P.cumsum(x, 1), P.cumsum(x), P.cumsum(x, -1, "int64")], X)
case("cumprod", lambda x: [P.cumprod(x, 0), P.cumprod(x, -1)], X)
case("running", lambda x: [P.cummax(x, 1), P.cummin(x, -1), P.logcumsumexp(x, 0)], X)
case("running_ties", lambda x: P.cummax(x, 0), ints(-9, high=3))
case("renorm", lambda x: P.renorm(x, 2, 1, 5.0), X)
case("reduce_as", lambda x, y: P.reduce_as(x, y), FIXED, floats(3, 1), when=PIR)
case("runs", lambda x: [P.unique_consecutive(x, True, True), P.unique_consecutive(x, axis=0)], ints(-9, 2, high=2))
case("topk", lambda x: [P.topk(x, 2), P.topk(x, 1, 1, largest=False)], X)
case("topk_tensor", P.topk, X, TWO)
case("sort", lambda x: [P.sort(x), P.argsort(x, 0), P.argsort(x, 1, descending=True)], X)
case("kthvalue", lambda x: [P.kthvalue(x, 2), P.kthvalue(x, 1, 1, True)], X)
case("median", lambda x: P.median(x, 1), FIXED)
case("unique", lambda x: P.unique(x, True, True, True), WHOLE)
case("unique_rows", lambda x: P.unique(x, return_counts=True, axis=0), ints(9, 2, high=2))
case("count_nonzero", lambda x: P.count_nonzero(x, 1), WHOLE)
case("bincount", lambda x: [P.bincount(x), P.bincount(x, minlength=9)], ints(-8, high=5))
case(
    "searchsorted",
    lambda edges, x: [P.bucketize(x, edges), P.searchsorted(edges, x, True, True)],
    given([-4, 0, 0, 3]),
    WHOLE,
)
case("searchsorted_rows", lambda edges, x: P.searchsorted(P.sort(edges), x), MATRIX, floats(-3, 2))

# Linear algebra
case("matmul", lambda x, y: [x @ y.t(), P.matmul(x, y, False, True), P.matmul(x, x, True)], X, floats(5, 4))
case("matmul_vector", lambda x, v: [P.matmul(x, v, False, True), P.mv(x, v), P.dot(v, v)], MATRIX, floats(4))
case("baddbmm", lambda c, x, y: P.baddbmm(c, x, y, 0.5, 2.0), floats(2, 3, 2), FIXED, floats(2, 4, 2), when=PIR)
case("bmm", P.bmm, X, floats(-2, 4, 2))
case("dot_rows", P.dot, MATRIX, MATRIX)
case("addmm", lambda c, x, y: P.addmm(c, x, y, 0.5, 2.0), floats(1, 2), floats(3, 4), floats(4, 2))
case("outer", each("outer inner kron"), floats(2, 3), floats(4, 3))
case("einsum", lambda x, y: [P.einsum("bij,kj->bik", x, y), P.einsum("...j->...", x)], X, floats(5, 4))
case("tensordot", lambda x, y: P.tensordot(x, y, 1), FIXED, floats(4, 2))
case("cross", lambda x, y: [P.cross(x, y), P.cross(x, y, 1)], floats(2, 3, 4), FIXED)
case("triangles", lambda x: [P.tril(x), P.triu(x, 1), P.tril(x, -1)], X)
case("diagonal", lambda x: [P.diagonal(x, 1, 1, 2), P.diagonal(x, -1), P.trace(x, 0, 1, 2)], X)
case("diag", lambda v, m: [P.diag(v), P.diag(v, -1, 2.0), P.diag(m, 1)], floats(3), floats(3, 4))
case("diag_embed", lambda x: [P.diag_embed(x), P.diag_embed(x, 1, 2, 0)], X)
case("triangle_indices", lambda x: [x, P.tril_indices(3, 4, -1), P.triu_indices(3, 4, 1)], X)
case("matrix_chains", lambda x: [P.linalg.matrix_power(x, 5), P.linalg.multi_dot([x, x.t(), x])], floats(3, 3))
case("covariance", P.linalg.cov, floats(3, 4))
case("det", P.linalg.det, floats(2, 3, 3))

# Making tensors
case("full", lambda x: [x + P.ones([4]), P.full([2], 2**40 + 1, "int64"), P.full([], True, "bool")], X)
case("full_infinite", lambda x: P.maximum(x, P.full([1], -np.inf)), X)
case("full_dynamic", lambda x, v: [P.zeros(P.shape(x)), P.full([P.shape(x)[0], 2], v)], X, floats(1))
case("full_like", lambda x: [P.ones_like(x), P.full_like(x, 7, "int32")], X)
case("empty", lambda x: [P.shape(P.empty_like(x)), P.shape(P.empty([P.shape(x)[0], 2]))], X)
case("assign", lambda x: [P.assign(x), x + P.assign(np.arange(4, dtype="float32"))], X)
case("assign_types", lambda x: [x, *(P.assign(np.array([[1, 0]], t)) for t in ("bool", "int64"))], X)
case("arange", lambda x: [P.arange(P.shape(x)[0]), P.arange(1, 2, 0.3, "float32")], X)
case(
    "linspace",
    lambda x, n: [P.linspace(x, 5, n), P.linspace(0, 1, 1), P.linspace(0, 9, 4, "int32")],
    floats(1),
    given([5], "int32"),
)
case("logspace", lambda x: x + P.logspace(0, 2, 4), X)
case("eye", lambda x: [x @ P.eye(4, 2), P.eye(3, dtype="int32")], X)
case("meshgrid", P.meshgrid, floats(-2), floats(3))
case("one_hot", lambda x: P.nn.functional.one_hot(x, 5), ints(-2, 3, high=5))
case("sequence_mask", lambda x: [P.nn.functional.sequence_mask(x, n) for n in (6, None)], ints(-3, low=1, high=5))
case("sizes", lambda x: [P.shape(x), P.numel(x), P.shape(x)[1:], P.is_empty(x)], X)
case("uniform", lambda x: P.floor(P.uniform(P.shape(x), min=2, max=2.9)), X)
case("gaussian", lambda x: P.normal(100, 0.1, P.shape(x)) > 90, X)
case("bernoulli", lambda x: P.bernoulli(x.astype("float32")), FLAGS)
case("randperm", lambda x: x + P.sort(P.randperm(4)), WHOLE)
case("randint", lambda x: P.randint(4, 5, P.shape(x)), X)

# Moving elements
case("reshape", lambda x: [x.reshape([0, -1]), x.reshape([P.shape(x)[0], 2, 6]), x.reshape([-1])], X)
case("reshape_tensor", P.reshape, FIXED, given([4, -1], "int32"))
case("flatten", lambda x: [P.flatten(x), P.flatten(x, 1), P.flatten(x, 0, 1)], X)
case("flatten_dynamic", lambda x: [P.flatten(x, 2), P.flatten(x, 1, 2)], floats(-2, -3, -2, -4))
case("squeeze", lambda x: [P.squeeze(x), P.squeeze(x, [0, 1]), P.squeeze(x, -1)], floats(1, 3, 1))
case("unsqueeze", lambda x: [P.unsqueeze(x, axes) for axes in (-1, [1, 2], [2, 0], [-1, -1])], X)
case("transpose", lambda x: [P.transpose(x, [2, 0, 1]), P.moveaxis(x, 0, -1)], X)
case("concat", lambda x, y: [P.concat([x, y], -2), P.concat([x])], X, floats(-2, 1, 4))
case("stack", lambda x, y: [P.stack([x, y], axis) for axis in (0, 2, -1)], X, X)
case("split", lambda x: [P.split(x, 2, -1), P.split(x, [1, -1], 1), P.chunk(x, 3, 1)], X)
case("split_dynamic", lambda x, n: [P.split(x, [1, -1]), P.split(x, [n, -1], 2)], X, TWO)
case("split_dynamic_equal", lambda x: P.split(P.concat([x, x * 2]), 2), X)
case("unbind", lambda x: [P.unbind(x, 1), P.unstack(x, -1)], X)
case("tile", lambda x, n: [P.tile(x, [2, 1]), P.tile(x, [2, 1, 1, 2]), P.tile(x, [n, 1, 1])], X, TWO)
case("expand", lambda x, y: [P.expand(x, [2, -1, 4]), P.expand(x, P.shape(y))], floats(3, 1), X)
case("expand_as", P.expand_as, floats(3, 1), FIXED)
case("expand_fed", P.expand, floats(3, 1), given([2, -1, 4], "int32"))
case("broadcast_tensors", lambda *xs: P.broadcast_tensors(xs), floats(3, 1), floats(2, 1, 4))
case("flip", lambda x: [P.flip(x, [0, -1]), P.rot90(x, 1, [1, 2])], X)
case("roll", lambda x: [P.roll(x, 1), P.roll(x, [-1, 5], [0, 2]), P.roll(x, 0, 1)], X)
case("repeat_interleave", lambda x: [P.repeat_interleave(x, 2, 1), P.repeat_interleave(x, 3, 0)], X)
case("repeat_interleave_tensor", lambda x, n: P.repeat_interleave(x, n, 1), X, given([2, 0, 3]))
case("pad", lambda x: P.nn.functional.pad(x, [1, 0, 0, 2, 1, 1], value=2.0), X)

# Slices
case("slice", lambda x: [x[1:], x[:, -1], x[..., 1:-1], x[0, 1, 2], x[:, None, :2]], X)
case("slice_rows_twice", lambda x: [x[-1, 1:, -2], x[-1, ::-1, 0]], X)
case("slice_tensors", lambda x, n: [P.slice(x, [1, 2], [0, n], [n, 99]), x[:, n[0]]], X, TWO)
case("slice_backwards", lambda x: [x[::-1], x[:, 1::-1], x[..., ::-2], x[..., 3:0:-1], x[1, ::2]], X)
case("slice_past_front", lambda x: [P.strided_slice(x, [0], [-1], [end], [-1]) for end in (-1, -9)], X)
case(
    "slice_fed",
    lambda x, *bounds: P.strided_slice(x, [0, 1, 2], *bounds),
    X,
    *(given(v, "int32") for v in ([1, 0, 3], [-1, -1, -9], [-1, 1, -2])),
)
case("crop", lambda x, n: [P.crop(x, [-1, 2, -1], [1, 0, 1]), P.crop(x, [1, n, 2], [0, 1, n])], X, TWO)
case("crop_tensors", P.crop, X, given([1, -1, 2], "int32"), given([1, 1, 2], "int32"))
case("store_number", lambda x: [stored(x, np.s_[:, 1], 5.0), stored(x, np.s_[1:, :, ::2], -1)], X)
case("store_tensor", lambda x, y: [stored(x, np.s_[:, 1:], y), stored(x, np.s_[:, 0], y)], X, floats(4))
case("store_dropped_axis", lambda x, y: stored(x, np.s_[:, :, -1], y), X, floats(-2, 3))
case("store_backwards", lambda x, y: stored(x, np.s_[:, :, ::-1], y), X, floats(4))
case("store_mask", lambda x: stored(x, x > 0, 0.5), X)
case("store_index", lambda x, i, y: stored(x, i, y), FIXED, given([1]), floats(3, 4))

# Gathers and scatters
PICKS, PAIRS = given([2, 0, 2, 1]), given([[1, 2], [0, 0], [1, 2]])
case("gather", lambda x, i: [P.gather(x, i, 1), P.index_select(x, i, -1), P.gather(x, i[1])], X, PICKS)
case("gather_column", lambda x, i: P.gather(x, i), MATRIX, given([[2], [0]], "int32"))
case("gather_nd", P.gather_nd, X, given([[1, 2], [0, 0]], "int32"))
case("index_tensor", lambda x, i: [x[:, i], x[:, i, i]], X, PICKS)
case("index_mask", lambda x: [x[x > 0], P.masked_select(x, x < 1)], X)
case("index_sample", P.index_sample, MATRIX, ints(-3, 6, high=4, dtype="int32"))
case("take_along_axis", lambda x, i: P.take_along_axis(x, i, 1), FIXED, ints(2, 5, 4, high=3))
case("take", P.take, FIXED, PICKS)
case("nonzero", lambda x: [P.nonzero(x), P.nonzero(x > 0, as_tuple=True)], WHOLE)
case("scatter", P.scatter, MATRIX, given([2, 0]), floats(2, 4))
case("scatter_sum", lambda x, i, u: P.scatter(x, i, u, False), MATRIX, given([2, 0, 2]), floats(3, 4))
case("scatter_nd_add", P.scatter_nd_add, X, PAIRS, floats(3, 4))
case("scatter_nd", lambda i, u: P.scatter_nd(i, u, [2, 3]), PAIRS, floats(3))
case(
    "put_along_axis",
    lambda x, i, v: [P.put_along_axis(x, i, v, 1, how) for how in ("assign", "add", "mul")],
    FIXED,
    ints(2, 1, 4, high=3),
    floats(2, 1, 4),
)
case(
    "put_extreme",
    lambda x, i, v: [P.put_along_axis(x, i, v, 1, how, False) for how in ("amax", "add")],
    FIXED,
    ints(2, 3, 4, high=3),
    FIXED,
    when=PIR,
)
case("index_add", lambda x, i, v: P.index_add(x, i, 1, v), FIXED, PICKS, floats(2, 4, 4))
case("index_put", lambda x, i, v: P.index_put(x, (i[:, 0], i[:, 1]), v, True), FIXED, PAIRS, floats(3, 4))
case("multiplex", lambda x, y, i: P.multiplex([x, y], i), MATRIX, MATRIX, ints(-3, 1, high=2, dtype="int32"))


def flat_gather(x: Any, index: Any) -> Any:
    """take_along_axis over axis 1, as one lookup in flattened data."""
    rows = x.transpose([1, 0, 2])
    offsets = P.arange(8).reshape([1, 2, 4])
    picked = P.index_select(rows.flatten(), (index.transpose([1, 0, 2]) * 8 + offsets).flatten())
    return picked.reshape([-1, 2, 4]).transpose([1, 0, 2])


case("gather_by_hand", flat_gather, FIXED, ints(2, 5, 4, high=3))
