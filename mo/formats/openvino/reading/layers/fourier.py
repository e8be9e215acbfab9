"""Fourier transforms. A complex tensor has a last axis of size 2."""

from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value


def _length(build: Scope, sizes: Value | None, at: int, natural: Value) -> Value:
    """Of the signal along one of the axes. -1 asks for the natural one."""
    if sizes is None:
        return natural
    return build.Where(build.Less(given := build.Gather(build.vector(sizes), at), 0), natural, given)


def _transformed(build: Scope, x: Value, axes: list[int], sizes: Value | None, inverse: bool) -> Value:
    for at, axis in enumerate(axes):
        x = build.DFT(x, sizes and _length(build, sizes, at, build.size(x, axis)), axis, inverse=inverse)
    return x


@LAYERS.of("DFT IDFT")
def of_complex(build: Scope, x: Value, axes: Value, sizes: Value | None = None) -> Value:
    return _transformed(build, x, build.axes(axes, x.rank - 1), sizes, build.layer.kind == "idft")


@LAYERS.of("RDFT")
def of_real(build: Scope, x: Value, axes: Value, sizes: Value | None = None) -> Value:
    *others, last = build.axes(axes, x.rank)
    half = build.DFT(build.trailing(x, 1), sizes and _length(build, sizes, -1, build.size(x, last)), last, onesided=1)
    return _transformed(build, half, others, sizes, inverse=False)


@LAYERS.of("IRDFT")
def to_real(build: Scope, x: Value, axes: Value, sizes: Value | None = None) -> Value:
    *others, last = build.axes(axes, x.rank - 1)
    x = _transformed(build, x, others, sizes, inverse=True)
    stored = build.size(x, last)
    length = _length(build, sizes, -1, build.Mul(build.Sub(stored, 1), 2))
    # The second half of the spectrum is the conjugate of the first, and what is not stored is 0.
    places = build.Range(0, length, 1)
    sources = build.Min(places, build.Sub(length, places))
    signs = build.Where(build.trailing(build.Equal(sources, places), 1), [1, 1], [1, -1])
    factors = build.Mul(signs, build.trailing(build.cast(build.Less(sources, stored), signs.dtype), 1))
    factors = build.reshape(build.cast(factors, x.dtype), -1, *[1] * (x.rank - 2 - last), 2)
    whole = build.Mul(build.Gather(x, build.Min(sources, build.Sub(stored, 1)), axis=last), factors)
    return build.Gather(build.DFT(whole, None, last, inverse=1), 0, axis=-1)


@LAYERS.of("STFT")
def short_time(build: Scope, x: Value, window: Value, size: Value, step: Value, *, transpose_frames: bool) -> Value:
    size, step = (build.scalar(build.indices(each)) for each in (size, step))
    missing = build.Sub(size, build.size(window, 0))
    centered = build.Pad(window, build.vector(before := build.Div(missing, 2), build.Sub(missing, before)))
    y = build.STFT(build.trailing(build.Unsqueeze(x, [0]) if x.rank == 1 else x, 1), step, centered, size)
    y = build.move_axis(y, 1, 2) if transpose_frames else y
    return build.Squeeze(y, [0]) if x.rank == 1 else y
