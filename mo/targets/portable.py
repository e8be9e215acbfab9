"""The default target: standard ONNX, for whatever program comes next."""

from __future__ import annotations

from mo.ir import Node
from mo.passes.common.runtime_patterns import is_fused_by_runtimes
from mo.rewriting.target import Target
from mo.targets.kernels import has_kernel, lacking_type


class Portable(Target):
    """Results are verified in onnxruntime, so its kernels set the limit of what is made."""

    def obstacle(self, node: Node) -> str | None:
        if why := super().obstacle(node):
            return why
        opset = node.graph.model.opset
        # Without its kernel Attention still runs, from its definition, so lowering it would gain nothing.
        if node.opset == opset or node.op.domain or node.kind == "Attention" or not has_kernel(node.kind, node.opset):
            return None
        if node.opset < opset and not has_kernel(node.kind, opset):
            last = max(earlier for earlier in range(node.opset, opset) if has_kernel(node.kind, earlier))
            return f"onnxruntime runs it only up to opset {last}"
        return lacking_type(node) if has_kernel(node.kind, opset) and not lacking_type(node, node.opset) else None

    def objection(self, node: Node) -> str | None:
        return super().objection(node) or lacking_type(node)

    def offers(self, kind: str, opset: int) -> bool:
        return super().offers(kind, opset) and has_kernel(kind, opset)

    def keeps(self, node: Node) -> bool:
        return is_fused_by_runtimes(node)


PORTABLE = Portable("portable", "standard ONNX that is at least as usable as its source, in any program")
