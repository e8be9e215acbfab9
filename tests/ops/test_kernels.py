from collections import defaultdict

import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def

from mo.ir import dtypes
from mo.ir.op import registered_ops
from mo.ir.schemas import signature

FAMILIES = {
    "elementwise",
    "gather",
    "concat_split",
    "cumsum_topk",
    "logic",
    "movement",
    "reduce",
    "scatter",
    "slice",
    "softmax",
}
OPS = [op for kind, op in registered_ops().items() if kind == op.kind and op.standard]
KERNELS = defaultdict(list)
for kernel in get_all_opkernel_def():
    if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
        KERNELS[kernel.op_name].append(kernel)


@pytest.mark.parametrize("op", [op for op in OPS if type(op).__module__.rpartition(".")[2] in FAMILIES], ids=repr)
@pytest.mark.parametrize("opset", [13, 23])
def test_onnxruntime_has_a_kernel_for_every_type_that_rules_may_use(op, opset):
    known = signature("", op.name, opset) or signature("", op.name, 23)
    parameter = known.input(op.kernel_input)
    current = [one for one in KERNELS[op.name] if one.version_range[0] <= known.since <= one.version_range[1]]
    present = {name for one in current for name in one.type_constraints[parameter.group]}
    if "tensor(float)" in present:  # onnxruntime puts Casts around it
        present.add("tensor(float16)")
    ordinary = {dtype for dtype in parameter.dtypes if dtype <= dtypes.UINT64}
    allowed = ordinary if op.kernel_types is None else ordinary & op.kernel_types
    assert {f"tensor({dtypes.name(dtype)})" for dtype in allowed} <= present
