"""Writes mo/targets/kernels.json from the installed onnxruntime: python tools/kernel_table.py"""

import json
from collections import defaultdict
from pathlib import Path

import onnx.defs
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def

from mo.ir import dtypes
from mo.ir.model import NEWEST_TARGET
from mo.ir.schemas import Signature, signature

TABLE = Path(__file__).parents[1] / "mo/targets/kernels.json"
OPEN_ENDED = 2**31 - 1  # such a kernel serves only the version that it starts at
# onnxruntime runs these from their definitions, so each has the types of the operator that does the work.
EXPANDED = {
    "HardSwish": "HardSigmoid",
    "Mish": "Softplus",
    "CastLike": "Cast",
    "GroupNormalization": "InstanceNormalization",
    "Bernoulli": "RandomUniformLike",
}


def serves(kernel, since: int) -> bool:
    first, last = kernel.version_range
    return first == since or first <= since <= last < OPEN_ENDED


def lacking(known: Signature, kernels: list) -> dict[str, str]:
    """bfloat16 is not listed: a model that computes in it is not meant for these kernels."""
    groups = {}
    for parameter in (*known.inputs, *known.outputs):
        if all(parameter.group in kernel.type_constraints for kernel in kernels):
            present = {name for kernel in kernels for name in kernel.type_constraints[parameter.group]}
            if "tensor(float)" in present:  # onnxruntime puts Casts around the kernel
                present.add("tensor(float16)")
            moves = "tensor(string)" in present
            names = [dtypes.name(dtype) for dtype in sorted(parameter.dtypes) if moves or dtype != dtypes.BFLOAT16]
            groups[parameter.group] = " ".join(name for name in names if f"tensor({name})" not in present)
    return {group: names for group, names in groups.items() if names}


def table() -> dict[str, list]:
    kernels, rows = defaultdict(list), defaultdict(list)
    for kernel in get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            kernels[kernel.op_name].append(kernel)
    for name in sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}):
        for opset in range(7, NEWEST_TARGET + 1):
            if (known := signature("", name, opset)) and not known.deprecated:
                runner = signature("", EXPANDED.get(name, name), opset)
                if serving := [kernel for kernel in kernels[runner.schema.name] if serves(kernel, runner.since)]:
                    row, groups = rows[name], lacking(known, serving)
                    if row and row[-1][1:] == [opset - 1, groups]:
                        row[-1][1] = opset
                    else:
                        row.append([opset, opset, groups])
    rows["Swish"] = [[24, 24, {}]]  # its definition is expanded, but only at its own opset
    return rows


def text() -> str:
    return "{\n" + ",\n".join(f'"{name}": {json.dumps(row)}' for name, row in sorted(table().items())) + "\n}\n"


if __name__ == "__main__":
    TABLE.write_text(text())
