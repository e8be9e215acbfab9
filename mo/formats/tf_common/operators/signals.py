"""Fourier transforms and complex numbers."""

from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.scope import Complex, Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value


def _paired(build: Scope, x: Complex) -> Value:
    return build.stack([x.real, x.imaginary], -1)


def _parts(build: Scope, pairs: Value) -> Complex:
    return Complex(*build.node("Unbind", [pairs], {"axis": -1}, 2).outputs)


def _transformed(build: Scope, pairs: Value, axis: int, length: Value | None = None, **attributes: int) -> Value:
    """The DFT along an axis that is counted from the end. Runtimes want a batch axis before it."""
    if pairs.rank + axis == 0:
        return build.Squeeze(_transformed(build, build.Unsqueeze(pairs, [0]), axis, length, **attributes), [0])
    return build.DFT(pairs, length, pairs.rank + axis, **attributes)


@translates("RFFT RFFT2D")
def real_transform(build: Scope, x: Value, lengths: Vector) -> Complex:
    pairs = _transformed(build, build.trailing(x, 1), -2, build.Gather(lengths, -1), onesided=1)
    if lengths.shape == (2,):
        rows = build.Gather(lengths, 0)
        # TensorFlow Lite spells a transform of vectors so, with one row.
        pairs = build.Slice(pairs, [0], [1], [-3]) if rows.scalar == 1 else _transformed(build, pairs, -3, rows)
    return _parts(build, pairs)


@translates("IRFFT")
def inverse_real_transform(build: Scope, x: Complex, lengths: Vector) -> Value:
    """The missing half of the spectrum is the mirrored conjugate of the given one."""
    pairs, length = _paired(build, x), build.Gather(lengths, 0)
    axis, bins = pairs.rank - 2, build.Range(0, length, 1)
    lacking = build.Max(build.Sub(build.Add(build.Div(length, 2), 1), build.size(pairs, axis)), 0)
    mirrored = build.Min(bins, build.Sub(length, bins))
    whole = build.Gather(build.pad_axis(pairs, axis, lacking), mirrored, axis=axis)
    signs = build.Where(build.trailing(build.Equal(bins, mirrored), 1), build.constant([1, 1], pairs.dtype), [1, -1])
    return _parts(build, _transformed(build, build.Mul(whole, signs), -2, inverse=1)).real


@translates("FFT IFFT FFT2D IFFT2D")
def transform(build: Scope, x: Complex) -> Complex:
    name, pairs = build.operation.type, _paired(build, x)
    for axis in (-2, -3) if name.endswith("2D") else (-2,):
        pairs = _transformed(build, pairs, axis, inverse=name.startswith("I"))
    return _parts(build, pairs)


@translates("Complex")
def make_complex(build: Scope, real: Value, imaginary: Value) -> Complex:
    return Complex(build.Expand(real, build.Shape(imaginary)), build.Expand(imaginary, build.Shape(real)))


@translates("Real REAL")
def real_part(build: Scope, x: Complex) -> Value:
    return x.real


@translates("Imag IMAG")
def imaginary_part(build: Scope, x: Complex) -> Value:
    return x.imaginary


@translates("Conj")
def conjugate(build: Scope, x: Complex) -> Complex:
    return Complex(x.real, build.Neg(x.imaginary))


@translates("ComplexAbs COMPLEX_ABS")
def magnitude(build: Scope, x: Complex) -> Value:
    return build.Sqrt(build.Add(build.Mul(x.real, x.real), build.Mul(x.imaginary, x.imaginary)))


@translates("Angle")
def phase(build: Scope, x: Complex) -> Value:
    return build.atan2(x.imaginary, x.real)
