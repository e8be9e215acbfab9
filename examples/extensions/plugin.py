"""A target whose runtime has a kernel of its own, and the rule that makes its node: `--target acme`."""

from mo.extend import Builder, Info, Node, Op, Rewrite, Stage, Value, define_target, rule


def too_wide(node: Node) -> str | None:
    return "it joins at most 16 tensors" if node.kind == "Concat" and len(node.inputs) > 16 else None


define_target("acme", summary="an example of an accelerator", avoid_types=["float64"], refuse=too_wide)


class ReluPool(Op):
    domain = "com.acme"

    def infer(self, node: Node) -> Info:
        x = node.inputs[0]
        return Info(x.dtype, [*x.shape[:2], *[1] * (x.rank - 2)])

    def lower(self, node: Node, build: Builder) -> Value:
        """Verification runs this in place of the kernel."""
        return build.GlobalAveragePool(build.Relu(node.inputs[0]))


@rule("GlobalAveragePool", stage=Stage.MERGE, needs="acme")
def fuse_relu_pool(node: Node, build: Rewrite) -> Value | None:
    """pool(relu(x)) = ReluPool(x)"""
    if relu := node.inputs[0].made_by("Relu"):
        if relu.output.only_user is None:
            return build.decline("the Relu has other readers")
        return build.node(ReluPool, relu.inputs).output
    return None
