"""Rules on what a Loop carries."""

from __future__ import annotations

import onnx

from mo.ir import ABSENT, Graph, Node, Value, Values
from mo.rewriting.rule import Rewrite, rule


@rule("ConcatFromSequence")
def stacked_appends(node: Node, build: Rewrite) -> Values:
    """stack(loop that appends an item a trip to []) = the loop's scan output"""
    sequence = node.inputs[0]
    loop = sequence.made_only_for("Loop")
    if loop is None or not node["new_axis"] or (item := _appended(loop, sequence.index)) is None:
        return None
    axis = node["axis"] % (item.rank + 1)
    carried = [value for at, value in enumerate(loop.inputs) if at != sequence.index + 2]
    body = _scanning_body(loop["body"], sequence.index, item, build.graph)
    scanning = build.node("Loop", carried, {"body": body}, len(body.outputs) - 1)
    for old, new in zip((value for value in loop.outputs if value is not sequence), scanning.outputs, strict=False):
        build.replace(old, new)
    stacked = scanning.outputs[-1]
    return build.Transpose(stacked, perm=[*range(1, axis + 1), 0, *range(axis + 1, item.rank + 1)]) if axis else stacked


def _appended(loop: Node, index: int) -> Value | None:
    """The item that each trip appends to a carried sequence, if that starts empty and is not read otherwise."""
    body = loop["body"]
    if index + 2 >= len(loop.inputs) or not loop.inputs[index + 2].made_by("SequenceEmpty"):
        return None
    before, after = body.inputs[index + 2].value, body.outputs[index + 1]
    insert = after.made_by("SequenceInsert")
    if insert is None or insert.inputs[0] is not before or insert.input(2) or len(before.uses) + len(after.uses) > 2:
        return None
    item: Value = insert.inputs[1]
    return item if item.dtype else None


def _scanning_body(body: Graph, index: int, item: Value, parent: Graph) -> Graph:
    """The body without the carried sequence, and with the item as its last output."""
    copies = {body.inputs[index + 2].value: ABSENT}
    copy = body.copy_into(Graph(parent=parent), copies)
    ends = list(zip(copy.outputs, copy.declared_outputs, strict=True))
    copy.clear_outputs()
    for end in ends[: index + 1] + ends[index + 2 :]:
        copy.add_output(*end)
    shape = [dim if isinstance(dim, int) else None for dim in item.shape]
    copy.add_output(copies.get(item, item), onnx.helper.make_tensor_value_info(item.name or "item", item.dtype, shape))
    copy.remove_unused()
    return copy
