"""Plans int8 and int4: which form each layer takes."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping
from typing import TypeAlias

from mo.ir import Graph, Node, Value
from mo.precision.calibration import Calibration
from mo.precision.convolutions import channel_counts, integer_nodes, integer_region
from mo.precision.layers import Plan, Replacement, weights_of
from mo.precision.options import PrecisionOptions
from mo.precision.products import channels_of, families, int4_products, int8_products, is_product
from mo.precision.spool import Spool, largest
from mo.precision.storage import fits_blocks, int4_table, int8_storage

Calibrator: TypeAlias = Callable[[Mapping[Value, int], bool], Calibration]

_SMALL_TABLE = 1 / 50  # of all weights; positions and token types take little room, and reach every token
_MASKING = 1e9  # a magnitude that stands for infinity; beside it, all else would round to 0


def integer_plan(
    graph: Graph,
    request: PrecisionOptions,
    kept: Container[Node],
    calibrator: Calibrator | None,
    progress: Callable[[str], None],
) -> Plan:
    nodes, spool = [node for node in graph.walk() if node not in kept and _has_ordinary_weights(node)], Spool()
    planned = dict(_products(list(filter(is_product, nodes)), request, calibrator, spool, progress))
    if calibrator and request.mode == "int8":
        region = integer_region(nodes)
        planned.update(integer_nodes(region, calibrator(channel_counts(region), True), spool))
    counts = {node: sum(weight.size for weight in weights_of(node).values()) for node in nodes}
    small = _SMALL_TABLE * sum(counts.values())
    for node in nodes:
        if counts[node] and node not in planned:
            in_blocks = request.mode == "int4" and counts[node] > small and fits_blocks(node)
            planned[node] = (int4_table if in_blocks else int8_storage)(node, spool)
    return {node: planned[node] for node in nodes if node in planned}


def _has_ordinary_weights(node: Node) -> bool:
    return all(weight.derived(largest) < _MASKING for weight in weights_of(node, fewest=1).values())


def _products(
    nodes: list[Node],
    request: PrecisionOptions,
    calibrator: Calibrator | None,
    spool: Spool,
    progress: Callable[[str], None],
) -> Iterator[tuple[Node, Replacement]]:
    is_int8 = request.mode == "int8"
    calibration = calibrator({node.inputs[0]: channels_of(node) for node in nodes}, False) if calibrator else None
    # A fixed range must hold each channel's extremes. Rounded weights matter by what they usually multiply.
    seen = calibration.channels() if calibration else {}
    sizes = {x: channels.bounds if is_int8 else channels.sizes for x, channels in seen.items()}
    related, grids = list(families(nodes, sizes, mix=is_int8)), {}
    if calibration and is_int8:
        conditionings = {node.inputs[0]: family.conditioning for family in related for node in family.nodes}
        grids = calibration.grids(lambda x, rows: conditionings[x].of_rows(rows))
    rows = calibration.rows() if calibration and not is_int8 else {}
    for done, family in enumerate(related):
        progress(f"rounding weights, layer {done + 1} of {len(related)}")
        if is_int8:
            yield from int8_products(family, grids, spool)
        else:
            yield from int4_products(family, rows, request.for_onnxruntime, spool)
