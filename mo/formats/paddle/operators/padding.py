"""Padding."""

from mo.formats.paddle.arguments import Scalar, Vector
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value


@translates("pad", "X pad_value -> Out")
def pad(build: Scope, x: Value, value: Scalar, *, paddings: list[int]) -> Value:
    return build.Pad(x, paddings[::2] + paddings[1::2], build.cast(value, x.dtype))


@translates("pad3d", "X Paddings|paddings -> Out", value="pad_value")
def pad_volume(
    build: Scope, x: Value, paddings: Vector, *, mode: str = "constant", value: float = 0, data_format: str = "NCDHW"
) -> Value:
    """`paddings` holds each axis's two sides, from the last axis to the first."""
    first = 1 if data_format.endswith("C") else 2
    if mode == "circular":
        for axis, at in zip(range(first, first + 3), (4, 2, 0), strict=True):
            size = build.size(x, axis)
            places = build.Range(
                build.Neg(build.Gather(paddings, at)), build.Add(size, build.Gather(paddings, at + 1)), 1
            )
            x = build.Gather(x, build.Mod(places, size), axis=axis)
        return x
    order = [at for side in ([4, 2, 0], [5, 3, 1]) for at in [6] * first + side + [6] * (2 - first)]
    pads = build.Gather(build.vector(paddings, 0), order)
    mode = {"constant": "constant", "reflect": "reflect", "replicate": "edge"}[mode]
    return build.Pad(x, pads, value if value and mode == "constant" else None, mode=mode)
