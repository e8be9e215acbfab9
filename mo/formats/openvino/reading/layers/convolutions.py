"""Convolutions."""

from collections.abc import Sequence
from typing import Any

from mo.errors import ModelError
from mo.formats.openvino.reading.elements import items, whole_number
from mo.formats.openvino.reading.layers.quantization import joined_groups
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.formats.windows import same_padding
from mo.ir import Value


def padded(build: Scope, x: Value, kernel: Sequence[Any], fill: float = 0) -> tuple[Value, dict[str, Any]]:
    """ONNX's attributes for the layer's strides, dilations and padding, and `x` with what they cannot say."""
    strides, dilations, pads, auto_pad = _window(build, len(kernel))
    attributes: dict[str, Any] = {"strides": strides, "dilations": dilations if set(dilations) != {1} else None}
    if auto_pad.startswith("same"):
        x, padding = same_padding(build, x, kernel, strides, dilations, fill, odd_at_start=auto_pad == "same_lower")
        return x, attributes | padding
    return x, attributes | {"pads": pads}


def _window(build: Scope, rank: int) -> tuple[list[int], list[int], list[int], str]:
    def listed(name: str, default: int) -> list[int]:
        return [whole_number(item) for item in items(build.layer.attributes.get(name, ""))] or [default] * rank

    auto_pad = build.layer.attributes.get("auto_pad", "explicit").lower()
    is_explicit = {"explicit": True, "notset": True, "valid": False, "same_upper": False, "same_lower": False}[auto_pad]
    pads = listed("pads_begin", 0) + listed("pads_end", 0) if is_explicit else [0] * 2 * rank
    return listed("strides", 1), listed("dilations", 1), pads, auto_pad


def _ungrouped(build: Scope, weight: Value) -> tuple[Value, int | None]:
    """Grouped weights have an axis of their own for the groups."""
    if not build.layer.kind.startswith("group"):
        return weight, None
    if not isinstance(groups := weight.shape[0], int):
        raise ModelError("its number of groups is not fixed")
    return joined_groups(build, weight) or build.merge_axes(weight, 0, 2), groups


@LAYERS.of("Convolution GroupConvolution")
def convolution(build: Scope, x: Value, weight: Value) -> Value:
    weight, groups = _ungrouped(build, weight)
    x, window = padded(build, x, weight.shape[2:])
    if min(pads := window.get("pads") or [0]) < 0:
        x, window["pads"] = build.Pad(x, [0, 0, *pads[: x.rank - 2], 0, 0, *pads[x.rank - 2 :]]), None
    return build.Conv(x, weight, group=groups, **window)


@LAYERS.of("ConvolutionBackpropData GroupConvolutionBackpropData")
def transposed(
    build: Scope, x: Value, weight: Value, sizes: Value | None = None, *, output_padding: Sequence[int] = ()
) -> Value:
    weight, groups = _ungrouped(build, weight)
    strides, dilations, pads, auto_pad = _window(build, rank := x.rank - 2)
    window = {"strides": strides, "dilations": dilations, "group": groups}
    extra = list(output_padding) or [0] * rank
    if not sizes and min(pads) >= 0 and all(more < stride for more, stride in zip(extra, strides, strict=True)):
        return build.ConvTranspose(x, weight, pads=pads, output_padding=extra if any(extra) else None, **window)
    y = build.ConvTranspose(x, weight, **window)
    whole, before = build.sizes(y, 2), build.vector(*pads[:rank])
    if not sizes:
        after = build.Sub(pads[rank:], build.vector(*extra))
    else:
        if auto_pad.startswith("same"):
            total = build.Max(build.Sub(build.Add(whole, extra), build.vector(sizes)), 0)
            before = build.Div(build.Add(total, int(auto_pad == "same_upper")), 2)
        after = build.Sub(build.Sub(whole, before), build.vector(sizes))
    return build.Pad(y, build.Neg(build.vector(0, 0, before, 0, 0, after)))


@LAYERS.of("DeformableConvolution")
def deformable(
    build: Scope,
    x: Value,
    offsets: Value,
    weight: Value,
    mask: Value | None = None,
    *,
    group: int = 1,
    deformable_group: int = 1,
    bilinear_interpolation_pad: bool = False,
) -> Value:
    build.prefer_opset(19)
    strides, dilations, pads, auto_pad = _window(build, 2)
    if auto_pad.startswith("same"):
        raise ModelError("automatic padding is not supported")
    if not bilinear_interpolation_pad:
        offsets, is_inside = _kept_inside(build, x, offsets, weight, strides, dilations, pads)
        mask = build.Mul(mask, is_inside) if mask else is_inside
    window = {"strides": strides, "dilations": dilations, "pads": pads}
    return build.DeformConv(x, weight, offsets, None, mask, group=group, offset_group=deformable_group, **window)


def _kept_inside(
    build: Scope, x: Value, offsets: Value, weight: Value, strides: list[int], dilations: list[int], pads: list[int]
) -> tuple[Value, Value]:
    """A point outside the image gives 0, and one past the last pixel gives that pixel. ONNX would blend both with 0."""
    pairs = build.reshape(offsets, 0, -1, build.sizes(weight, 2), 2, build.sizes(offsets, 2))
    moved, inside = [], []
    for at in range(2):
        shift, size = build.Gather(pairs, at, axis=4), build.cast(build.size(x, at + 2), x.dtype)
        taps = build.trailing(build.Mul(build.positions(weight, at + 2), dilations[at]), 3 - at)
        starts = build.trailing(build.Sub(build.Mul(build.positions(offsets, at + 2), strides[at]), pads[at]), 1 - at)
        base = build.cast(build.Add(taps, starts), x.dtype)
        point = build.Add(base, shift)
        inside.append(build.And(build.GreaterOrEqual(point, 0), build.Less(point, size)))
        moved.append(build.Min(shift, build.Sub(build.Sub(size, 1), base)))
    return build.merge_axes(build.stack(moved, 4), 1, 5), build.merge_axes(
        build.cast(build.And(*inside), x.dtype), 1, 4
    )


@LAYERS.of("Col2Im")
def fold(build: Scope, x: Value, sizes: Value, kernel: Value) -> Value:
    build.prefer_opset(18)
    strides, dilations, pads, _ = _window(build, 2)
    batched = build.Unsqueeze(x, [0]) if x.rank == 2 else x
    y = build.Col2Im(
        batched, build.vector(sizes), build.vector(kernel), strides=strides, dilations=dilations, pads=pads
    )
    return build.Squeeze(y, [0]) if x.rank == 2 else y
