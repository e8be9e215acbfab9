"""Builds every form of GatherElements, Crop, Unbind and StridedSlice, and saves them as one ONNX model.

    python examples/high_level_operators.py OUT.onnx

ONNX has only GatherElements; `mo.save` lowers the others. Each comment says what numpy would write.
"""

import sys

import numpy as np

import mo
from mo.ops import Crop, GatherElements, StridedSlice, Unbind


def build_graph() -> mo.Graph:
    graph = mo.Graph(opset=17)
    build = mo.Builder(graph)
    x = graph.add_input("x", np.float32, ["batch", 3, "height", "width"])
    reference = graph.add_input("reference", np.float32, [1, 1, "rows", "columns"])
    indices = graph.add_input("indices", np.int64, ["batch", 2, "height", "width"])
    offsets, shape = (graph.add_input(name, np.int64, [4]) for name in ("offsets", "shape"))
    begin, end, strides = (graph.add_input(name, np.int32, [2]) for name in ("begin", "end", "strides"))

    results = {
        # take_along_axis(x, indices, 1)
        "picked": build.GatherElements(x, indices, axis=1),
        # x[:, 1:3, 2:, 1:4]
        "box": build.Crop(x, offsets=[0, 1, 2, 1], shape=[-1, 2, -1, 3]),
        # The same, with operands that arrive at run time.
        "computed_box": build.Crop(x, shape, offsets),
        # x[:, :, 1 : 1 + rows, 1 : 1 + columns]
        "like_reference": build.Crop(x, reference, axis=2, offset=1),
        # x[:, :, 1:3, 2:5]
        "window": build.Crop(x, axis=[2, 3], offset=[1, 2], dim=[2, 3]),
        # x[:, :, 1:-2, :-1]
        "trimmed": build.Crop(x, axis=[2, 3], crop_begin=[1, 0], crop_end=[2, 1]),
        # x[:, :, 0:100:2, -1:0:-1]
        "strided": build.StridedSlice(x, [0, -1], [100, 0], [2, -1], axes=[2, 3]),
        # The same, with operands that arrive at run time.
        "computed_strided": build.StridedSlice(x, begin, end, strides, axes=[2, 3]),
        # x[None, 1:, 2, ..., ::-1]
        "masked": build.StridedSlice(
            x,
            [0, 1, 2, 0, 0],
            [0, 0, 0, 0, 0],
            [1, 1, 1, 1, -1],
            new_axis_mask=[1],
            shrink_axis_mask=[0, 0, 1],
            ellipsis_mask=[0, 0, 0, 1],
            begin_mask=[1, 1, 1, 1, 0],
            end_mask=[1, 0, 1, 1, 0],
        ),
    }
    # x[:, 0], x[:, 1], x[:, 2]. `build.node` takes an operator's class, and the number of outputs.
    channels = build.node(Unbind, [x], {"axis": 1}, outputs=3).outputs
    results.update(zip(["red", "green", "blue"], channels, strict=True))

    for name, value in results.items():
        graph.add_output(value, name)
    return graph


def show_folding() -> None:
    """Inference gives the values too, where the operands are constants."""
    build = mo.Builder(mo.Graph())
    table = [[1, 2], [3, 4], [5, 6]]
    for node in (
        build.node(GatherElements, [table, [[2, 0]]]),
        build.node(Crop, [table], {"offsets": [1, 0], "shape": [-1, 1]}),
        build.node(StridedSlice, [table, [-1], [0], [-1]]),
        build.node(Unbind, [table], outputs=3),
    ):
        print(node.kind, *(np.asarray(value.array).tolist() for value in node.outputs))


if __name__ == "__main__":
    graph = build_graph()
    for declared, value in zip(graph.declared_outputs, graph.outputs, strict=True):
        print(f"{declared.name}: {value.info}")
    show_folding()
    mo.save(graph, sys.argv[1])
