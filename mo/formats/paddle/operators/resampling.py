"""Interpolation, sampling on a grid, and moves between channels and space."""

from mo.errors import ModelError
from mo.formats.paddle.arguments import Vector
from mo.formats.paddle.operators.creation import linspace
from mo.formats.paddle.program import Format
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.translating import END
from mo.ir import Value, dtypes

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}
_NAMES = " ".join(f"{method}_interp" for method in _MODES)


@translates(
    _NAMES,
    "X OutSize SizeTensor Scale -> Out",
    legacy=f"{_NAMES} {_NAMES.replace('_interp', '_interp_v2')}",
    layout="data_format|data_layout",
)
def interpolate(
    build: Scope,
    x: Value,
    size: Vector | None,
    size_list: Vector | None,
    factors: Value | None,
    *,
    interp_method: str,
    scale: list[float] | None,
    out_d: int = -1,
    out_h: int = -1,
    out_w: int = -1,
    align_corners: bool = True,
    align_mode: int = 1,
    layout: str = "NCHW",
) -> Value:
    x, mode = build.channels_first(x, layout), _MODES[interp_method]
    rank, sizes, scales = x.rank - 2, size_list or size, None
    if not factors and scale and scale[0] > 0:
        factors = build.constant(scale, dtypes.FLOAT)
    if not sizes and factors:
        scales = build.Concat([1, 1], build.Expand(build.cast(factors, dtypes.FLOAT), [rank]), axis=0)
        if _samples_by_size(build, scales):
            sizes, scales = build.Mul(build.cast(build.sizes(x, 2), dtypes.FLOAT), factors), None
    elif not sizes:
        sizes = build.vector(*[out_d, out_h, out_w][-rank:])
    if align_corners:
        coordinates = "align_corners"
    elif mode == "nearest" or (mode == "linear" and align_mode == 1):
        coordinates = "asymmetric"
    else:
        coordinates = "pytorch_half_pixel"
        if mode == "cubic" and sizes and 1 in (sizes.ints or []):
            raise ModelError("bicubic interpolation to size 1 samples outside the image, which ONNX cannot")
    y = build.Resize(
        x,
        None,
        scales,
        sizes and build.vector(build.sizes(x, 0, 2), sizes),
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode=None if mode != "nearest" else "round_prefer_ceil" if align_corners else "floor",
    )
    return build.in_layout(y, layout)


def _samples_by_size(build: Scope, scales: Value) -> bool:
    """The operators of Paddle 1 round the size down first, and then step by the ratio of the sizes."""
    is_old = build.program.format is Format.LEGACY and not build.operation.type.endswith("_v2")
    return is_old and (scales.array is None or bool((scales.array % 1).any()))


@translates("grid_sample", "X Grid -> Output", legacy="grid_sampler")
def grid_sample(
    build: Scope,
    x: Value,
    grid: Value,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
) -> Value:
    if x.rank > 4:
        build.prefer_opset(20)
    if mode == "nearest" and (padding_mode == "reflection" or build.program.release < (3, 2)):
        grid, align_corners = _on_pixels(build, x, grid, padding_mode == "reflection", align_corners), False
        padding_mode = "zeros" if padding_mode == "zeros" else "border"
    return build.GridSample(x, grid, mode=_MODES[mode], padding_mode=padding_mode, align_corners=align_corners)


def _on_pixels(build: Scope, x: Value, grid: Value, reflects: bool, align_corners: bool) -> Value:
    """Moves points to pixels' centers. Paddle rounds after reflecting, and halves away from zero before 3.2."""
    sizes = build.cast(build.Gather(build.Shape(x), list(range(x.rank - 1, 1, -1))), grid.dtype)
    span = build.Sub(sizes, 1) if align_corners else sizes
    place = build.Mul(build.Add(grid, 1), build.Mul(span, 0.5))
    if reflects:
        period = build.Max(build.Mul(span, 2), 1)
        place = build.Mod(build.Abs(place), period, fmod=1)
        place = build.Min(place, build.Sub(period, place))
    nearest = build.round_half_away if build.program.release < (3, 2) else build.Round
    pixel = nearest(place if align_corners else build.Sub(place, 0.5))
    return build.Sub(build.Div(build.Add(build.Mul(pixel, 2), 1), sizes), 1)


@translates("affine_grid", "Theta OutputShape|output_shape -> Output")
def affine_grid(build: Scope, theta: Value, shape: Vector, *, align_corners: bool = True) -> Value:
    rank, space = len(build.declared("Output").shape) - 2, build.Slice(shape, [2], [END])
    coordinates = [build.fill(space, 1, theta.dtype)]
    for axis in range(rank):
        count = build.cast(build.Gather(space, axis), theta.dtype)
        reach = build.constant(1, theta.dtype) if align_corners else build.Div(build.Sub(count, 1), count)
        steps = linspace(build, build.Neg(reach), reach, count, dtype=theta.dtype)
        coordinates.insert(0, build.Expand(build.trailing(steps, rank - 1 - axis), space))
    points = build.MatMul(build.reshape(build.stack(coordinates, -1), -1, rank + 1), build.move_axis(theta, 1, 2))
    return build.reshape(points, 0, space, rank)


@translates("pixel_shuffle")
def pixel_shuffle(build: Scope, x: Value, *, upscale_factor: int, data_format: str = "NCHW") -> Value:
    y = build.DepthToSpace(build.channels_first(x, data_format), blocksize=upscale_factor, mode="CRD")
    return build.in_layout(y, data_format)


@translates("pixel_unshuffle")
def pixel_unshuffle(build: Scope, x: Value, *, downscale_factor: int, data_format: str = "NCHW") -> Value:
    by_offset = build.SpaceToDepth(build.channels_first(x, data_format), blocksize=downscale_factor)
    return build.in_layout(channel_shuffle(build, by_offset, groups=downscale_factor**2), data_format)


@translates("channel_shuffle")
@translates("shuffle_channel", groups="group")
def channel_shuffle(build: Scope, x: Value, *, groups: int, data_format: str = "NCHW") -> Value:
    axis = -1 if data_format.endswith("C") else 1
    order = build.Transpose(build.reshape(build.positions(x, axis), groups, -1), perm=[1, 0])
    return build.Gather(x, build.flat(order), axis=axis)


@translates("temporal_shift")
def temporal_shift(
    build: Scope, x: Value, *, seg_num: int, shift_ratio: float = 0.25, data_format: str = "NCHW"
) -> Value:
    x = build.channels_first(x, data_format)
    clips = build.Pad(build.reshape(x, -1, seg_num, build.sizes(x, 1)), [0, 1, 0, 0, 0] * 2)
    channels = build.cast(build.size(x, 1), dtypes.FLOAT)
    cuts: list[Value | int] = [0, build.Mul(channels, shift_ratio), build.Mul(channels, 2 * shift_ratio), END]
    parts = [
        build.Slice(clips, build.vector(start, low), build.vector(start + seg_num, high), [1, 2])
        for start, low, high in zip((0, 2, 1), cuts, cuts[1:], strict=False)
    ]
    return build.in_layout(build.reshape(build.concat(parts, 2), build.Shape(x)), data_format)
