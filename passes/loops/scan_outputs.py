"""What a Loop collects trip by trip becomes a scan output."""

from __future__ import annotations

from mo.ir import Node, Value, Values
from mo.ops.control_flow import Loop
from mo.ops.slice import FAR
from mo.passes.loops.parts import Carried, carried_by, depends, is_trip, rebuild
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, surely_equal, surely_nonzero, symbols_of


@rule("ConcatFromSequence", exact=True)
def stacked_appends(node: Node, build: Rewrite) -> Values:
    """stack(loop that appends an item a trip to []) = the loop's scan output"""
    loop = node.inputs[0].made_only_for("Loop")
    items = next((each for each in carried_by(loop) if each.result is node.inputs[0]), None) if loop else None
    if loop is None or items is None or not node["new_axis"] or (item := _appended(items)) is None:
        return None
    axis = node["axis"] % (item.rank + 1)
    [stacked] = rebuild(loop, build, [items], items={item: False})
    return build.Transpose(stacked, perm=[*range(1, axis + 1), 0, *range(axis + 1, item.rank + 1)]) if axis else stacked


def _appended(items: Carried) -> Value | None:
    """The item that each trip appends to a carried sequence, if that starts empty and is not read otherwise."""
    insert = items.after.made_by("SequenceInsert")
    if not items.initial.made_by("SequenceEmpty") or len(items.before.uses) + len(items.after.uses) > 2:
        return None
    if insert is None or insert.inputs[0] is not items.before or insert.input(2):
        return None
    return insert.inputs[1] if insert.inputs[1].dtype else None


@rule("Loop", exact=True)
def filled_rows(node: Node, build: Rewrite) -> Values:
    """loop of len(x) trips that sets x[trip] = item, and reads x no further = the loop's scan output"""
    if (trips := Loop().trips(node)) is None:
        return None
    for table in carried_by(node):
        row = _scattered_row(table, node) or _spliced_row(table, node)
        if row is None or not _fills(table.initial, row, trips, node):
            continue
        others = [value for at, value in enumerate(node["body"].outputs) if at != table.result.index + 1]
        if not depends([row, *others], table.before):
            build.replace(table.result, *rebuild(node, build, [table], items={row: True}))
            break
    return None


def _scattered_row(table: Carried, loop: Node) -> Value | None:
    """The table may first be expanded to the shape of the row."""
    write = table.after.made_by("ScatterND")
    if write is None or write["reduction"] != "none" or write.inputs[1].shape != (1, 1):
        return None
    old, index, row = write.inputs
    if (grown := old.made_by("Expand")) and (grown.inputs[1].dims or [0])[0] == 1:
        old = grown.inputs[0]
    return row if old is table.before and is_trip(index, loop) else None


def _spliced_row(table: Carried, loop: Node) -> Value | None:
    """concat(x[:trip], row, x[trip + 1:])"""
    joined, trip = table.after.made_by("Concat"), loop["body"].inputs[0].value.dims
    if joined is None or joined["axis"] != 0 or len(joined.inputs) != 3 or not trip:
        return None
    head, row, tail = joined.inputs
    fits = _rows(head, table.before) == (0, trip[0]) and _rows(tail, table.before) == (trip[0] + 1, None)
    return row if fits and row.shape[0] == 1 else None


def _rows(part: Value, table: Value) -> tuple[Dim, Dim | None] | None:
    """The bounds of a slice of the table's first axis, with None for its end."""
    taken = part.made_by("Slice")
    if taken is None or taken.inputs[0] is not table or ((steps := taken.input(4)) and steps.scalar != 1):
        return None
    starts, ends = taken.inputs[1].dims, taken.inputs[2].dims
    axes = given.ints if (given := taken.input(3)) else list(range(len(starts or ())))
    if not starts or not ends or not axes:
        return None
    open_ends = [None if isinstance(end, int) and end >= FAR else end for end in ends]
    bounds = dict(zip(axes, zip(starts, open_ends, strict=True), strict=True))
    first = bounds.pop(0, None)
    return first if set(bounds.values()) <= {(0, None)} else None


def _fills(table: Value, row: Value, trips: Dim, loop: Node) -> bool:
    """Whether rows of one shape replace the whole table. After no trips, a scan output has 0 for each open size."""
    if not table.rank or table.rank != row.rank or not surely_equal(table.shape[0], trips):
        return False
    outside = {symbol for value in loop.dependencies() for dim in value.info.shape or () for symbol in symbols_of(dim)}
    pairs = list(zip(table.shape[1:], row.shape[1:], strict=True))
    if not all(outside.issuperset(symbols_of(size)) and old in (1, size) for old, size in pairs):
        return False
    return surely_nonzero(trips) or all(isinstance(size, int) and old == size for old, size in pairs)
