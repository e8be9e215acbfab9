"""Fourier transforms and their windows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Form, Info, Infos, Node, Tensor, Value, checked_axis, dtypes
from mo.ops.common import require_rank, unknown_shape
from mo.ops.fallback import EvaluatedByReference
from mo.ops.operands import element_type, one_size, shape_of_rank
from mo.symbolic import Dim, require_at_least


def _bins(node: Node, length: Dim) -> Dim:
    return length // 2 + 1 if node["onesided"] else length


class DFT(EvaluatedByReference):
    """The default axis is 1 at opset 17, and the last of the signal's from opset 20 on."""

    defaults = {"inverse": 0, "onesided": 0}
    promoted = {"axis": (2, 20)}

    def infer(self, node: Node) -> Infos:
        x, given = node.inputs[0], node.input(1)
        signal = list(require_rank(x, 2)[:-1])
        to_real = node["inverse"] and node["onesided"]
        if axes := (node.inputs[2].ints if node.input(2) else [-2]):
            if (axis := checked_axis(axes[0], x.rank)) == len(signal):
                raise ModelError("the last axis holds the real and imaginary parts, and cannot be transformed")
            length = one_size(given, "the length") if given else 2 * signal[axis] - 2 if to_real else signal[axis]
            signal[axis] = length if to_real else _bins(node, length)
        elif given or node["onesided"]:
            signal = unknown_shape(len(signal))
        return Info(x.dtype, [*signal, 1 if to_real else 2])

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 20:
            form.attrs.setdefault("axis", 1)
        super().decode(form, opset, constant)

    def encode(self, node: Node, opset: int) -> Form | None:
        form = super().encode(node, opset)
        if form is not None and opset < 20:
            form.attrs = {"axis": -2, **form.attrs}
        return form


class STFT(EvaluatedByReference):
    batched = (0,)
    defaults = {"onesided": 1}

    def infer(self, node: Node) -> Infos:
        x, window, given = node.inputs[0], node.input(2), node.input(3)
        batch, samples = unknown_shape(2) if x.info.shape is None else require_rank(x, 2)[:2]
        if given:
            length = one_size(given, "the frame's length")
        else:
            length = shape_of_rank(window, 1, "the window")[0] if window else symbolic.unknown_size()
        require_at_least(samples, length, "the signal's length")
        frames = (samples - length) // one_size(node.inputs[1], "the step", 1) + 1
        return Info(x.dtype, [batch, frames, _bins(node, length), 2])


class _Window(EvaluatedByReference, register=False):
    defaults = {"output_datatype": dtypes.FLOAT, "periodic": 1}

    def infer(self, node: Node) -> Infos:
        return Info(element_type(node, "output_datatype"), [one_size(node.inputs[0], "the size")])


class BlackmanWindow(_Window):
    pass


class HammingWindow(_Window):
    """Opset 29 made the coefficients attributes, whose defaults differ from the fixed ones before it."""

    _OLD = {"alpha": float(np.float32(25 / 46)), "beta": float(np.float32(21 / 46))}

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 29:
            form.attrs.update(self._OLD)

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 29:
            return super().encode(node, opset)
        others = {name: held for name, held in node.attrs.items() if name not in self._OLD}
        return Form(self.name, node.inputs, others) if self._OLD.items() <= node.attrs.items() else None


class HannWindow(_Window):
    pass


class MelWeightMatrix(EvaluatedByReference):
    defaults = {"output_datatype": dtypes.FLOAT}

    def infer(self, node: Node) -> Infos:
        bands, length = one_size(node.inputs[0], "the number of bands"), one_size(node.inputs[1], "the length")
        return Info(element_type(node, "output_datatype"), [length // 2 + 1, bands])
