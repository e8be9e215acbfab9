"""The fastest result for onnxruntime's CPU provider."""

from __future__ import annotations

from mo.ir import Graph
from mo.targets.kernels import has_kernel
from mo.targets.portable import Portable


class OnnxRuntime(Portable):
    """Most of the gain comes from standard operators of newer opsets. The rest is in `passes.onnxruntime`."""

    def opset_for(self, graph: Graph) -> int:
        """Stops short of an opset at which an operator of the model has lost its kernel, as RoiAlign has at 22."""
        source, wanted = graph.model.opset, super().opset_for(graph)
        kinds = {node.kind for node in graph.walk() if has_kernel(node.kind, source)}
        fitting = (opset for opset in range(wanted, source, -1) if all(has_kernel(kind, opset) for kind in kinds))
        return self.opset or next(fitting, source)


ONNXRUNTIME = OnnxRuntime(
    "onnxruntime",
    "the fastest result in onnxruntime on a CPU; raises the opset, and may use that runtime's own operators",
    least_opset=23,  # for Attention, RotaryEmbedding and RMSNormalization
    wants=frozenset({"onnxruntime"}),
    smooth=frozenset({"DynamicQuantizeLinear"}),
    assumes=frozenset({"nonempty", "finite"}),
)
