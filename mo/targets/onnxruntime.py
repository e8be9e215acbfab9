"""The fastest result for onnxruntime's CPU provider."""

from __future__ import annotations

from mo.ir import Graph
from mo.targets.kernels import has_kernel
from mo.targets.portable import Portable

_ATTENTION_OPSET = 23  # it also has RotaryEmbedding and RMSNormalization


class OnnxRuntime(Portable):
    """Most of the gain comes from standard operators of newer opsets. The rest is in `passes.onnxruntime`."""

    def opset_for(self, graph: Graph) -> int:
        """No newer than is of use, nor than the model's kernels last: RoiAlign, for one, has none at opset 22."""
        source, nodes = graph.model.opset, list(graph.walk())
        called = {node.op_type for function in graph.model.functions.values() for node in function.node}
        inner = called | {node.kind for node in nodes if node.outputs and node.output.users != [graph.sink]}
        wanted = max(super().opset_for(graph), _ATTENTION_OPSET if "Softmax" in inner else 0)
        kinds = [kind for kind in called | {node.kind for node in nodes} if has_kernel(kind, source)]
        fitting = (opset for opset in range(wanted, source, -1) if all(has_kernel(kind, opset) for kind in kinds))
        return self.opset or next(fitting, source)


ONNXRUNTIME = OnnxRuntime(
    "onnxruntime",
    "the fastest result in onnxruntime on a CPU; raises the opset, and may use that runtime's own operators",
    least_opset=17,  # for HardSwish and LayerNormalization
    wants=frozenset({"onnxruntime"}),
    smooth=frozenset({"DynamicQuantizeLinear"}),
    assumes=frozenset({"nonempty", "finite"}),
)
