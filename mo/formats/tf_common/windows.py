"""How convolutions and pools slide over an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mo.errors import ModelError
from mo.formats.tf_common.scope import Scope
from mo.ir import Value


def spatial(numbers: Sequence[int] | None, layout: str) -> list[int]:
    """Of a number for each axis of the layout, those of the spatial axes. None means ones."""
    by_axis = dict(zip(layout, numbers or [1] * len(layout), strict=True))
    if by_axis.pop("N") != 1 or by_axis.pop("C") != 1:
        raise ModelError("a window across the batch or the channels is not supported")
    if min(by_axis.values()) < 1:
        raise ModelError(f"{numbers} must be positive")
    return list(by_axis.values())


def kernel_of(weights: Value) -> list[int]:
    """The spatial sizes of weights that are laid out as ONNX wants them."""
    sizes = [size for size in weights.shape[2:] if isinstance(size, int)]
    if len(sizes) != weights.rank - 2:
        raise ModelError("the size of its kernel is not known")
    return sizes


@dataclass(frozen=True)
class Window:
    layout: str
    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int] | None  # all those before, then all those after; None where they follow from the image's size

    @staticmethod
    def of(build: Scope, layout: str, kernel: list[int], **overrides: list[int]) -> "Window":
        """As the attributes of the operation in hand describe it."""
        given = build.operation.attributes
        names = ("strides", "dilations", "explicit_paddings")
        lists = [overrides.get(name) or given.get(name, []) for name in names]
        if not all(isinstance(held, list) and all(isinstance(number, int) for number in held) for held in lists):
            raise ModelError("its strides, dilations and paddings must be lists of integers")
        strides, dilations, explicit = spatial(lists[0], layout), spatial(lists[1], layout), lists[2]
        pads: list[int] | None
        match given.get("padding"):
            case "VALID":
                pads = [0] * 2 * len(kernel)
            case "EXPLICIT":
                pads = [
                    explicit[2 * at + side] for side in (0, 1) for at, axis in enumerate(layout) if axis not in "NC"
                ]
            case "SAME":
                pads = _same_at_any_size(kernel, strides, dilations)
            case other:
                raise ModelError(f"{other!r} is no kind of padding")
        return Window(layout, kernel, strides, dilations, pads)

    @property
    def spans(self) -> list[int]:
        return _spans(self.kernel, self.dilations)

    @property
    def pads_itself(self) -> bool:
        """Runtimes get `auto_pad` wrong with dilations, and with a kernel smaller than the stride."""
        simple = all(
            span == size >= step for span, size, step in zip(self.spans, self.kernel, self.strides, strict=True)
        )
        return self.pads is not None or simple

    def attributes(self) -> dict[str, Any]:
        """For a Conv or pool whose input is `padded`."""
        return {
            "kernel_shape": self.kernel,
            "strides": self.strides if max(self.strides) > 1 else None,
            "dilations": self.dilations if max(self.dilations) > 1 else None,
            "pads": self.pads if any(self.pads or ()) else None,
            "auto_pad": "SAME_UPPER" if self.pads is None and self.pads_itself else None,
        }

    def padded(self, build: Scope, x: Value, fill: float = 0) -> Value:
        """`x`, whose channels are first, with the padding that the operator cannot add by itself."""
        return x if self.pads_itself else self.always_padded(build, x, fill)

    def always_padded(self, build: Scope, x: Value, fill: float = 0) -> Value:
        if self.pads is not None:
            count = len(self.kernel)
            return build.Pad(x, [0, 0, *self.pads[:count], 0, 0, *self.pads[count:]], fill or None)
        left_over = build.Mod(build.Add(build.sizes(x, 2), [step - 1 for step in self.strides]), self.strides)
        total = build.Max(build.Sub([span - 1 for span in self.spans], left_over), 0)
        before = build.Div(total, 2)
        return build.pad(x, build.vector(0, 0, before), build.vector(0, 0, build.Sub(total, before)), fill or None)


def _spans(kernel: list[int], dilations: list[int]) -> list[int]:
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def _same_at_any_size(kernel: list[int], strides: list[int], dilations: list[int]) -> list[int] | None:
    totals = [span - 1 for span in _spans(kernel, dilations)]
    if any(total and stride > 1 for total, stride in zip(totals, strides, strict=True)):
        return None
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]
