"""A Pad becomes the padding of the convolutions or pools that read it, and a Slice that of a transposed convolution."""

from __future__ import annotations

import math
from typing import Any

from mo.ir import Node, Value, Values
from mo.ops.conv_pool import Window, pads_to_same, windows
from mo.ops.movement import Pad, permutation
from mo.ops.slice import Slice
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import surely_at_least, surely_nonzero


@rule("Pad", stage=Stage.WEIGHTS, exact=True)
def pad_into_windows(node: Node, build: Rewrite) -> Values:
    """conv(pad(x, p), pads=q) = conv(x, pads=p + q), and the same for pools, where every reader takes it"""
    x, given = node.inputs[0], node.input(2)
    widths, padded = Pad().widths(node), node.output
    transpose = user if (user := padded.only_user) and user.kind == "Transpose" else None
    if widths and transpose:  # a network with channels last pads before it turns to channels first
        widths, padded = [widths[axis] for axis in permutation(transpose)], transpose.output
    if node["mode"] != "constant" or widths is None or len(widths) < 3 or widths[:2] != [(0, 0), (0, 0)]:
        return None
    added = [width for side in (0, 1) for pair in widths[2:] if isinstance(width := pair[side], int) and width >= 0]
    if len(added) < 2 * len(widths[2:]):
        return None
    fill = 0 if given is None else given.scalar
    uses = list(padded.uses)
    if transpose:
        x = build.like(transpose, [x]).output
    changes = [
        _changes(reader, x, added, fill) if position == 0 and reader.graph is node.graph else None
        for reader, position in uses
    ]
    if None not in changes:
        for (reader, _), attrs in zip(uses, changes, strict=True):
            build.replace(reader.output, build.like(reader, [x, *reader.inputs[1:]], **attrs or {}).output)
    return None


@rule("Slice", stage=Stage.WEIGHTS, exact=True)
def crop_into_transposed_convolution(node: Node, build: Rewrite) -> Values:
    """conv_transpose(x, pads=p)[a : -b] = conv_transpose(x, pads=p + [a, b])"""
    full = node.inputs[0]
    conv = full.made_only_for("ConvTranspose")
    if conv is None or pads_to_same(conv) or "output_shape" in conv.attrs or not (spans := Slice().spans(node)):
        return None
    if min(spans) < 2 or any(span.step != 1 or not surely_nonzero(span.length) for span in spans.values()):
        return None
    starts = [spans[axis].start if axis in spans else 0 for axis in range(2, full.rank)]
    ends = [
        size - left - start for size, left, start in zip(full.shape[2:], node.output.shape[2:], starts, strict=True)
    ]
    if not all(isinstance(width, int) for width in (*starts, *ends)):
        return None
    steps = windows(conv, conv.inputs[1].shape[2:])
    pads = [own + more for own, more in zip(_own_pads(steps), [*starts, *ends], strict=True)]
    # Fewer converters take uneven pads here than take a Slice, so an ONNX file does not get worse by them.
    if pads[: len(steps)] != pads[len(steps) :] and node.graph.model.source_format == "ONNX":
        return None
    return build.like(conv, conv.inputs, pads=pads, auto_pad=None).output


def _own_pads(steps: list[Window]) -> list[int]:
    return [step.before for step in steps] + [step.after for step in steps]


def _same_pads(conv: Node, steps: list[Window]) -> list[int] | None:
    """What `auto_pad` comes to, where that does not depend on the sizes. Runtimes differ on it for pools."""
    axes = zip(conv.inputs[0].shape[2:], conv.output.shape[2:], steps, strict=True)
    lacking = ((count - 1) * step.stride + step.extent - size for size, count, step in axes)
    totals = [total for total in lacking if isinstance(total, int) and total >= 0]
    if conv.kind != "Conv" or len(totals) < len(steps):
        return None
    halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return [*halves[0], *halves[1]] if conv["auto_pad"] == "SAME_UPPER" else [*halves[1], *halves[0]]


def _changes(reader: Node, x: Value, added: list[int], fill: Any) -> dict[str, Any] | None:
    """The attributes with which the reader does the padding itself."""
    if reader.kind not in ("Conv", "AveragePool", "MaxPool") or len(reader.outputs) > 1:
        return None
    kernel = reader.inputs[1].shape[2:] if reader.kind == "Conv" else reader["kernel_shape"]
    steps = windows(reader, kernel)
    if (own := _same_pads(reader, steps) if pads_to_same(reader) else _own_pads(steps)) is None:
        return None
    pads = [mine + more for mine, more in zip(own, added, strict=True)]
    changes = {"pads": pads, "auto_pad": None}
    if reader.kind == "Conv":
        return changes if fill == 0 else None
    # A pool takes no empty input, no padding as wide as its kernel, and no window that starts in the last padding.
    fits = all(surely_at_least(size, pad + 1) for pad, size in zip(pads, kernel * 2, strict=True)) and all(
        map(surely_nonzero, x.shape[2:])
    )
    if not fits or reader["ceil_mode"] or set(reader.attrs.get("dilations", ())) - {1}:
        return None
    if reader.kind == "MaxPool":
        return changes if fill == -math.inf or (fill == 0 and _is_non_negative(x)) else None
    covered = all(map(surely_at_least, reader.inputs[0].shape[2:], kernel))
    if fill == 0 and covered and (reader["count_include_pad"] or not any(own)):
        return changes | {"count_include_pad": 1}
    return None


def _is_non_negative(x: Value) -> bool:
    """Then a zero never wins a window that also holds an element of x."""
    node = (turn.inputs[0] if (turn := x.made_by("Transpose")) else x).producer
    if node is not None and node.kind == "Clip":
        low, high = node.input(1), node.input(2)
        return all(end is not None and end.scalar is not None and end.scalar >= 0 for end in (low, high or low))
    return node is not None and node.kind in ("Relu", "Sigmoid", "HardSigmoid", "Abs")
