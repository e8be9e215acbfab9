"""IR's spellings of element types and shapes."""

from mo.errors import ModelError
from mo.formats.openvino.element_types import ELEMENT_TYPES
from mo.ir import dtypes
from mo.protos.decoding import MOST_AXES

_TYPES = {spelling.lower(): dtype for dtype, spellings in ELEMENT_TYPES.items() for spelling in spellings}
_TYPES["string"] = dtypes.STRING


def element_type(text: str) -> int:
    """For an `element_type` or a `precision`."""
    if text.lower() not in _TYPES:
        raise ModelError(f"the element type {text!r} is not supported")
    return _TYPES[text.lower()]


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def declared_shape(text: str) -> list[int | None]:
    """Any size but a plain number is dynamic, whatever its bounds."""
    sizes = items(text.strip("[]"))
    if sizes == ["..."]:
        raise ModelError("its rank is not known; convert the model to IR again with an input shape")
    if len(sizes) > MOST_AXES:
        raise ModelError(f"it has {len(sizes)} axes, and the limit is {MOST_AXES}")
    return [None if size in ("?", "-1") or ".." in size else whole_number(size, least=0) for size in sizes]


def whole_number(text: str, least: int = -(1 << 63)) -> int:
    if not least <= (number := int(text)) < 1 << 63:
        raise ModelError(f"{number} is out of range")
    return number
