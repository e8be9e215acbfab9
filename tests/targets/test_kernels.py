import numpy as np
import pytest

import mo
from mo.targets import PORTABLE
from mo.testing import run
from tests.old_runtime import runnable


@pytest.mark.parametrize("kind", ["Relu", "Neg", "Erf", "Sin", "Tan", "Softmax", "Hardmax", "HardSwish", "Swish"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("opset", [opset for opset in (11, 24, 25) if runnable(opset) == opset])
def test_a_node_may_be_created_just_where_onnxruntime_runs_it(kind, dtype, opset):
    graph = mo.Graph(opset=opset)
    node = graph.add(kind, [graph.add_input("x", dtype, [2, 2])])
    graph.add_output(node.output, "y")
    if PORTABLE.obstacle(node):
        return  # not even the standard has it
    try:
        run(mo.to_proto(graph), {"x": np.ones((2, 2), dtype)})
    except Exception as refusal:
        assert PORTABLE.objection(node), refusal
    else:
        assert not PORTABLE.objection(node)
