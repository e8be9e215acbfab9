"""Writes docs/operators.md from the registry of operators: `python tools/operator_table.py`."""

from __future__ import annotations

from pathlib import Path

import onnx

from mo.ir.op import Op, registered_ops
from mo.ir.schemas import signature
from mo.ops.fallback import EvaluatedByReference, Fallback

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
MARK = "<!-- tools/operator_table.py writes the rest of this page. -->"
DOMAINS = {"": "Default domain", "ai.onnx.ml": "ai.onnx.ml", "com.microsoft": "com.microsoft"}


def _defines(op: Op, *members: str) -> bool:
    """Whether the operator has any of these members from a class other than the general bases."""
    general = (Op, EvaluatedByReference, Fallback)
    return any(member in vars(base) for base in type(op).__mro__ if base not in general for member in members)


def _is_function(op: Op) -> bool:
    known = signature(op.domain, op.name, onnx.defs.onnx_opset_version())
    flags = ("has_function", "has_context_dependent_function")
    return known is not None and any(getattr(known.schema, flag) for flag in flags)


def _row(op: Op) -> str:
    borrows = isinstance(op, EvaluatedByReference) and getattr(op, "is_known", True)
    cells = [
        ", ".join([op.name, *op.aliases]) + ("" if op.standard else " (mo's own)"),
        "numpy" if _defines(op, "evaluate") else "reference" if borrows else "",
        "yes" if _defines(op, "axes") else "",
        "yes" if _defines(op, "lower") or (borrows and _is_function(op)) else "",
    ]
    return f"| {' | '.join(cells)} |"


def tables() -> str:
    """A table for each domain. Operators that extensions define are left out."""
    ops = {op for op in registered_ops().values() if type(op).__module__.startswith("mo.ops.")}
    lines = []
    for domain, title in DOMAINS.items():
        members = sorted((op for op in ops if op.domain == domain and op.name != "Formula"), key=lambda op: op.name)
        lines += [f"### {title}", ""]
        if domain:
            lines += [", ".join(op.name for op in members) + ".", ""]
        else:
            lines += ["| Operator | Evaluated by | Transposes pass | Lowered |", "| --- | --- | --- | --- |"]
            lines += [*map(_row, members), ""]
    return "\n".join(lines)


def page() -> str:
    prose, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    return f"{prose}{MARK}\n\n{tables()}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
