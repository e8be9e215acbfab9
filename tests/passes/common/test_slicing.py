import numpy as np
import pytest

import mo
from mo.testing import parse


@pytest.mark.parametrize(
    "nodes",
    [
        "b = Slice(x, zero, one, five)",
        "b = Slice(x, zero, one, zero, zero)",
        "b = Gather<axis=5>(x, index)",
        "b = Gather(scalar, one)",
        "b, c = Split(scalar)",
        "a = Pad(x, pair) b = Slice(a, zero, one)",
        "a = ReduceSum(x, five) b = Unsqueeze(a, zero)",
        "a = Transpose(x) b = Transpose<perm=[0,2,1]>(a)",
        "a = Transpose<perm=[0,2,1]>(x) b = Transpose<perm=[1,0]>(a)",
        "a = Transpose(x) c = Softmax<axis=4>(a) b = Transpose(c)",
        "q = SplitToSequence(scalar) b = SequenceAt(q, index)",
    ],
)
def test_rules_pass_over_nonsense_in_a_branch_that_may_never_run(nodes):
    text = f"""(float[2,3] x, float scalar, bool c0) => (float y) {{
        y = If(c0) <then_branch = p () => (float b) {{ {nodes} }},
                    else_branch = q () => (float n) {{ n = Neg(scalar) }}> }}"""
    result = mo.optimize(parse(text, zero=[0], one=[1], five=[5], pair=[1, 1], index=np.int64(7)))
    assert {node.op_type for node in result.graph.node} & {"If", "Neg"}
