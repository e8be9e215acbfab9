"""Gives a graph other inputs and outputs, and removes what they no longer need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mo.edits.name_lookup import Place
from mo.errors import UsageError
from mo.flags.request import InputSpec
from mo.ir import Graph, Info, Input, dtypes
from mo.ir.graph import dim_name
from mo.ir.inference import infer_body
from mo.ir.schemas import signature
from mo.ir.type_protos import DeclaredDim
from mo.symbolic import Dim, Facts


def set_outputs(graph: Graph, places: Iterable[Place]) -> None:
    declared = {end.name: end for end in graph.declared_outputs}
    graph.clear_outputs()
    for name, value in {place.name: place.value for place in places}.items():
        graph.add_output(value, declared.get(name, name))


def cut_inputs(graph: Graph, cuts: Mapping[str, tuple[Place, InputSpec]]) -> dict[str, Input]:
    """Make an input, under its key, of each place. It is declared as the source computes it, as far as is known."""
    if not cuts:
        return {}
    # What lies before a cut may be broken, and the lenient inference of bodies steps over that.
    graph.remove_unused()
    with Facts.scope(nested=False):
        infer_body(graph, graph.fresh_input_infos)
    names: dict[Dim, str] = {size: name for name, size in graph.model.sizes.items()}
    made = {}
    for name, (place, spec) in cuts.items():
        old = place.value
        if not old.uses:
            raise UsageError(f"no output depends on {place.name!r}")
        if type(old.info) is not Info:
            raise UsageError(f"{place.name!r} is not a tensor, so the graph cannot be cut there")
        if old.const and place.port is None and len(old.uses) > 1 and graph.constant(old.const) is old:
            raise UsageError(
                f"{place.name!r} stands for all the constants that equal it: cut at a port, as in '1:node'"
            )
        dims: list[DeclaredDim] | None = None if spec.shape is None else [None] * len(spec.shape)
        if old.info.shape is not None:
            dims = [
                dim if isinstance(dim, int) else names.setdefault(dim, dim_name(name, axis))
                for axis, dim in enumerate(old.shape)
            ]
        elif dims is None and spec.value is None:
            raise UsageError(f"the shape of {place.name!r} cannot be inferred: give it, as in '{name}[1,3,?,?]'")
        new = graph.add_input(name, old.dtype or spec.dtype or _dtype_wanted(place), dims)
        made[name] = graph.inputs[-1]
        if place.port is not None:
            graph.set_input(*place.port, new)
        else:
            graph.replace(old, new)
    return made


def _dtype_wanted(place: Place) -> int:
    """The type of a reader's other operand, where the standard makes the two equal; else float32."""
    for reader, port in place.value.uses:
        if (known := signature(reader.op.domain, reader.op.name, reader.opset)) and known.inputs:
            wanted = known.input(port)
            if len(wanted.dtypes) == 1:
                return min(wanted.dtypes)
            for at, other in enumerate(reader.inputs):
                if other.dtype and wanted.uniform and known.input(at).group == wanted.group:
                    return other.dtype
            if wanted.dtypes and dtypes.FLOAT not in wanted.dtypes:
                raise UsageError(f"the type of {place.name!r} cannot be inferred: give it, as in '{{i64}}'")
    return dtypes.FLOAT


def pool_constants(graph: Graph) -> None:
    """Make one value of equal small constants, which were read apart so that each could be named."""
    for node in [node for scope in graph.scopes() for node in scope if node.kind == "Constant"]:
        graph.replace(node.output, graph.constant(node["value"], name=node.output.name))
        node.graph.remove(node)
    for value in graph.constants():
        if value.const is not None and (pooled := graph.constant(value.const, name=value.name)) is not value:
            graph.replace(value, pooled)
