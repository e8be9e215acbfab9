"""Makes sure that a size which the user frees can really vary."""

from __future__ import annotations

from typing import TypeAlias

from mo.edits.inputs import redeclared
from mo.edits.state import Editing
from mo.errors import ModelError, UsageError
from mo.flags.syntax import shape_text
from mo.ir.inference import infer_graph

Sizes: TypeAlias = dict[tuple[str, int], int]  # by input and axis


def require_free(edit: Editing, freed: Sizes) -> None:
    """`freed` holds the sizes that were fixed. The graph is inferred before and after."""
    pinned = {at: size for at, size in freed.items() if isinstance(edit.inputs[at[0]].value.shape[at[1]], int)}
    loose = {at: size for at, size in freed.items() if at not in pinned}
    # That weights fix a size, such as the channels, is no surprise. A Reshape does so only because it was traced.
    if pinned and (why := _obstacle(edit, pinned)) and why.startswith("Reshape"):
        raise _refusal(edit, pinned, why)
    if loose and (why := _obstacle(edit, loose)):
        raise _refusal(edit, loose, why)
    for (name, axis), size in pinned.items():
        edit.notes.append(f"Axis {axis} of {name!r} is now dynamic, but the model runs only if it is {size}")
    edit.reference.freed = frozenset(name for name, _ in loose)
    infer_graph(edit.graph)


def _obstacle(edit: Editing, sizes: Sizes) -> str | None:
    """What fails at twice these sizes, if the model runs at no size that is far from them."""
    most = max(sizes.values())
    failures = []
    # The later ones serve sizes of 32n + 1, a table of positions that is full, and a mask as long as a cache plus 1.
    for factor, offset in ((2, 0), (2, -1), (0.5, 0), (1, most)):
        other = {at: int(factor * size) + offset for at, size in sizes.items()}
        if all(other[at] not in (0, size) for at, size in sizes.items()):
            if (failure := _failure_at(edit, other)) is None:
                return None
            failures.append(failure)
    return failures[0] if failures else None


def _failure_at(edit: Editing, sizes: Sizes) -> str | None:
    inputs = edit.inputs
    declared = {name: inputs[name].declared for name, _ in sizes}
    for name in declared:
        dims = [sizes.get((name, axis), dim) for axis, dim in enumerate(inputs[name].shape or ())]
        inputs[name].declared = redeclared(declared[name], inputs[name].dtype, dims)
    try:
        infer_graph(edit.graph)
    except ModelError as error:
        return str(error)
    finally:
        for name, before in declared.items():
            inputs[name].declared = before
    return None


def _refusal(edit: Editing, sizes: Sizes, why: str) -> UsageError:
    shapes = ", ".join(name + shape_text(edit.inputs[name].shape or ()) for name in dict(sizes.keys()))
    return UsageError(f"the model cannot run on {shapes}, as it has the old sizes built in. At twice those, {why}")
