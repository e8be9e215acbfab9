"""How convolutions and pools slide over an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mo.errors import ModelError
from mo.formats.tf_common.scope import Scope
from mo.formats.windows import same_padding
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
    pads: list[int] | None  # all those before, then all those after; None for SAME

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
                pads = None
            case other:
                raise ModelError(f"{other!r} is no kind of padding")
        return Window(layout, kernel, strides, dilations, pads)

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True)]

    @property
    def attributes(self) -> dict[str, Any]:
        """All but the padding."""
        steps = {"strides": self.strides, "dilations": self.dilations}
        return {"kernel_shape": self.kernel} | {name: sizes for name, sizes in steps.items() if max(sizes) > 1}

    def padded(self, build: Scope, x: Value, fill: float = 0) -> tuple[Value, dict[str, Any]]:
        """The input, whose channels are first, and the attributes for a Conv or pool."""
        padding = {"pads": self.pads}
        if self.pads is None:
            x, padding = same_padding(build, x, self.kernel, self.strides, self.dilations, fill)
        return x, self.attributes | {name: held for name, held in padding.items() if held and any(held)}
