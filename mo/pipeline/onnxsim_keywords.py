"""onnxsim's keywords, as our options."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mo.errors import UsageError
from mo.ir import Graph
from mo.options import listed, names
from mo.rewriting.rule import all_rules

# mo always infers shapes, enters bodies and functions, and verifies at sizes of its own choosing.
_NEEDLESS = (
    *("check_n", "test_input_shapes", "dynamic_input_shape"),
    *("skip_shape_inference", "include_subgraph", "inline_functions"),
)
_POSITIONAL = ("check_n", "perform_optimization", "skip_fuse_bn", "overwrite_input_shapes", "test_input_shapes")
_RENAMED = {
    "input_data": "verify_with",
    "custom_lib": "custom_ops_library",
    "target_opset_version": "opset",
    "check_rtol": "rtol",
    "check_atol": "atol",
}
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


def as_options(arguments: Sequence[Any], keywords: Mapping[str, Any], graph: Graph, notes: list[str]) -> dict[str, Any]:
    """A keyword that is not onnxsim's is taken for one of ours."""
    if len(arguments) > len(_POSITIONAL):
        raise UsageError(f"simplify() takes all but {listed(_POSITIONAL)} as keywords")
    keywords = {**dict(zip(_POSITIONAL, arguments, strict=False)), **keywords}
    given = {
        _RENAMED.get(key, key): held for key, held in keywords.items() if held is not None and key not in _NEEDLESS
    }
    given.setdefault("freeze_defaults", not given.pop("mutable_initializer", False))
    if shapes := {**given.pop("input_shapes", {}), **given.pop("overwrite_input_shapes", {})}:
        order = [entry.name for entry in graph.inputs]
        named = {order[0] if name in (None, "") else name: list(shape) for name, shape in shapes.items()}
        given["input"] = {**{name: named[name] for name in order if name in named}, **named}
    if unused := given.pop("unused_output", ()):
        ends = graph.output_names
        if wrong := [name for name in unused if name not in ends]:
            raise UsageError(f"unused_output: no output is named {wrong[0]!r}; there are {listed(ends)}")
        given["output"] = [[name for name in ends if name not in unused]]
    if threshold := given.pop("tensor_size_threshold", None):
        if not (size := re.fullmatch(r"([0-9]+\.?[0-9]*) *([KMG]?)B", str(threshold).upper())):
            raise UsageError(f"tensor_size_threshold: expected a size like '1.5MB', not {threshold!r}")
        given["fold_limit"] = int(float(size[1]) * _UNITS[size[2]])
    if not given.pop("perform_optimization", True):
        given["only"] = "fold"
    if skipped := _skipped(given, notes):
        given["skip"] = skipped
    return given


def _skipped(given: dict[str, Any], notes: list[str]) -> list[str]:
    ours = {name for rule in all_rules() for name in (rule.name, rule.family)}
    theirs = list(given.pop("skipped_optimizers", ()))
    skipped = [*names(given.get("skip", ())), *(name for name in theirs if name in ours)]
    if given.pop("skip_fuse_bn", False) or "fuse_bn_into_conv" in theirs:
        skipped.append("linear")
    if given.pop("skip_constant_folding", False):
        skipped.append("fold_constant")
    if strange := [name for name in theirs if name not in ours and name != "fuse_bn_into_conv"]:
        notes.append(f"skipped_optimizers: mo has no rules named {listed(strange)}; `mo rules` lists its own")
    return skipped
