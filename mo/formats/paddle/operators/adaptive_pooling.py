"""Pooling to a given size, where window i spans floor(i * n / size) up to ceil((i + 1) * n / size)."""

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.translating import END
from mo.ir import Builder, Info, Node, Op, Value, dtypes


def adaptive_pool(build: Scope, x: Value, sizes: list[int], mode: str) -> Value:
    if all(size == 1 for size in sizes):
        return build.GlobalMaxPool(x) if mode == "max" else build.GlobalAveragePool(x)
    return build.AdaptivePool(x, sizes=sizes, mode=mode)


def adaptive_pool_indices(build: Scope, x: Value, sizes: list[int]) -> Value:
    """Where in its plane each window's first largest element is."""
    places = build.Reshape(build.Range(0, build.ReduceProd(build.sizes(x, 2), keepdims=0), 1), build.sizes(x, 2))
    places = build.Expand(places, build.Shape(x))
    for axis, size in reversed(list(enumerate(sizes, 2))):
        members, _ = _windows(build, x, axis, size)
        x, places = build.Gather(x, members, axis=axis), build.Gather(places, members, axis=axis)
        best = build.ArgMax(x, axis=axis + 1)
        x, places = (build.Squeeze(build.GatherElements(each, best, axis=axis + 1), [axis + 1]) for each in (x, places))
    return places


class AdaptivePool(Op):
    """Pools to `sizes` by `mode`, "max" or "avg". It is lowered late, when the input's size is final."""

    standard = False

    def infer(self, node: Node) -> Info:
        x = node.inputs[0]
        if x.rank != len(node["sizes"]) + 2 or min(node["sizes"]) < 1:
            raise ModelError(f"it cannot pool to the sizes {list(node['sizes'])}")
        return Info(x.dtype, [*x.shape[:2], *node["sizes"]])

    def lower(self, node: Node, build: Builder) -> Value:
        x, is_max = node.inputs[0], node["mode"] == "max"
        kernel, strides = [], []
        for axis, size in enumerate(node["sizes"], 2):
            window = _regular_window(x.shape[axis], size)
            if window is None:
                x = _pool_axis(build, x, axis, size, is_max)
            kernel.append(window[0] if window else 1)
            strides.append(window[1] if window else 1)
        if max(kernel) == 1:
            return x
        return build.node(
            "MaxPool" if is_max else "AveragePool", [x], {"kernel_shape": kernel, "strides": strides}
        ).output


def _regular_window(length: object, size: int) -> tuple[int, int] | None:
    """The kernel and stride of a plain pooling that has the same windows."""
    if not isinstance(length, int) or length < size or length % size > 1:
        return None
    return length // size + length % size, length // size


def _windows(build: Builder, x: Value, axis: int, size: int) -> tuple[Value, Value]:
    """A row of positions for each window, its last one repeated to fill the row, and which are no repeats."""
    length = build.Gather(build.Shape(x), axis)
    scaled = build.Mul(build.Unsqueeze(build.Range(0, size, 1), [1]), length)
    first, last = build.Div(scaled, size), build.Div(build.Sub(build.Add(scaled, length), 1), size)
    return _rows(build, first, last)


def _rows(build: Builder, first: Value, last: Value) -> tuple[Value, Value]:
    widest = build.Add(build.ReduceMax(build.Sub(last, first), keepdims=0), 1)
    members = build.Add(first, build.Range(0, widest, 1))
    return build.Min(members, last), build.LessOrEqual(members, last)


def _pool_axis(build: Builder, x: Value, axis: int, size: int, is_max: bool) -> Value:
    members, counts = _windows(build, x, axis, size)
    windows = build.Gather(x, members, axis=axis)
    if is_max:
        return build.ReduceMax(windows, [axis + 1], keepdims=0)
    shares = build.Cast(counts, to=x.dtype)
    shares = build.Reshape(build.Div(shares, build.ReduceSum(shares, [1])), [0, 0] + [1] * (x.rank - 1 - axis))
    return build.ReduceSum(build.Mul(windows, shares), [axis + 1], keepdims=0)


@translates("fractional_max_pool2d fractional_max_pool3d", legacy="", sizes="output_size")
def fractional_max_pool(build: Scope, x: Value, *, sizes: list[int], kernel_size: list[int], random_u: float) -> Value:
    if not random_u:
        raise ModelError("its windows are random; give the layer a random_u")
    for axis, (size, kernel) in enumerate(zip(sizes, kernel_size, strict=True), 2):
        length = build.cast(build.size(x, axis), dtypes.FLOAT)
        step, phase = build.Div(build.Sub(length, kernel), size - bool(kernel)), build.constant(float(random_u))
        if not kernel:  # keep every window within one of the mean length
            base = build.Floor(step)
            most = build.Sub(build.Div(build.Sub(build.Add(length, 1), base), step), size - 1)
            phase = build.Mul(phase, build.Min(build.Sub(build.Div(build.Add(base, 2), step), 1), most))
        edges = build.cast(build.Mul(build.Add(build.Range(0.0, size + 1.0, 1.0), phase), step), dtypes.INT64)
        edges = build.trailing(build.Sub(edges, build.Gather(edges, 0)), 1)
        first = build.Slice(edges, [0], [-1])
        end = build.Add(first, kernel) if kernel else build.Slice(edges, [1], [END])
        members, _ = _rows(build, first, build.Sub(build.Min(end, build.size(x, axis)), 1))
        x = build.ReduceMax(build.Gather(x, members, axis=axis), [axis + 1], keepdims=0)
    return x
