"""A custom operator: `mo convert MODEL --extensions examples/extensions/rms_pool.py`."""

from mo.extend import Axes, Builder, Info, Node, Op, Rank, Value, checked_axis


class RmsPool(Op):
    """The root mean square along `axis`, which is dropped. In a file it is `com.example.RmsPool`."""

    domain = "com.example"
    defaults = {"axis": -1}
    standard = False  # no runtime has it, so it is always lowered

    def infer(self, node: Node) -> Info:
        x = node.inputs[0]
        axis = checked_axis(node["axis"], x.rank)
        return Info(x.dtype, x.shape[:axis] + x.shape[axis + 1 :])

    def axes(self, node: Node) -> Axes:
        return Axes(names="axis", rank=Rank.DROPPED)

    def lower(self, node: Node, build: Builder) -> Value:
        x = node.inputs[0]
        return build.Sqrt(build.ReduceMean(build.Mul(x, x), [node["axis"]], keepdims=0))
