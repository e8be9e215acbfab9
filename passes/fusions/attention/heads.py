"""Lets an Attention node take over the work around it: scaling, repeating heads, caching, splitting and merging."""

from __future__ import annotations

import math

from mo.ir import Node, Value, Values
from mo.ops.attention import SWAP_HEADS
from mo.ops.common import same_shape
from mo.ops.movement import permutation
from mo.passes.common.assumptions import never_empty
from mo.passes.common.formulas import reshape
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.scalar_arithmetic import private_source
from mo.passes.common.slicing import piece_of
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import surely_equal

_REACH = 12  # nodes searched for a dependency


def is_plain_scale(scale: float) -> bool:
    """onnxruntime takes only a positive scale, and the attribute is a float32."""
    return 1e-30 < scale < 1e30


def _has_cache(node: Node) -> bool:
    return len(node.inputs) > 4 or any(present.uses for present in node.outputs[1:3])


def _is_plain(node: Node) -> bool:
    """Whether it has separate heads, and neither reads nor gives a cache."""
    return node.inputs[0].rank == 4 and not _has_cache(node)


@rule("Attention", stage=Stage.FUSE)
def attention_absorbs_scale(node: Node, build: Rewrite) -> Values:
    """attention(q * c, k, v, scale) = attention(q, k, v, scale * c), and likewise for keys that are not cached."""
    for position in (0,) if _has_cache(node) else (0, 1):
        line = private_source(node.inputs[position])
        if line.nodes and node["scale"] and is_plain_scale(scale := node["scale"] * line.slope):
            operands = [line.value if at == position else operand for at, operand in enumerate(node.inputs)]
            return build.like(node, operands, scale=scale).outputs
    return None


def unrepeated(build: Rewrite, x: Value) -> Value | None:
    """The heads of which `x` repeats each in turn."""
    merge = x.made_by("Reshape")
    repeat = merge.inputs[0].made_by("Expand", "Tile") if merge else x.made_by("Expand", "Tile")
    if repeat is None:
        return None
    seed, (batch, _, length, size) = repeat.inputs[0], x.shape
    heads = seed.shape[1] if merge and seed.rank == 5 else 1
    wanted = (batch, heads, 1, length, size) if merge else (batch, 1, length, size)
    repeated = repeat.output.shape
    if not same_shape(seed.shape, wanted) or not same_shape((*repeated[:-3], 1, *repeated[-2:]), wanted):
        return None
    return reshape(build, seed, (batch, heads, length, size), x)


@rule("Attention", stage=Stage.FUSE)
def attention_groups_queries(node: Node, build: Rewrite) -> Values:
    """attention(q, repeat(k), repeat(v)) = attention(q, k, v)"""
    key, value = (unrepeated(build, x) for x in node.inputs[1:3]) if _is_plain(node) else (None, None)
    if key and value and key.shape[1] == value.shape[1]:
        return build.like(node, [node.inputs[0], key, value, *node.inputs[3:]], kv_num_heads=None).outputs
    return None


def _followers(node: Node) -> list[Node]:
    """The first few nodes that depend on this one."""
    found = [node]
    for member in found:
        if len(found) < _REACH:
            found += [user for user in member.output.users[:_REACH] if user.outputs and user not in found]
    return found[1:]


def _comes_after(user: Node, reader: Node) -> bool:
    """Whether `reader` surely does not depend on `user`, because all that the user gives goes to its followers."""
    followers, link = _followers(reader), user
    for _ in range(_REACH):
        if link in followers:
            return True
        if len(link.outputs) != 1 or link is reader or not (following := link.output.only_user):
            break
        link = following
    return False


def _appended(x: Value, reader: Node) -> list[Value] | None:
    """The past and the new part of a cache that nothing needs before `reader` runs."""
    concat = x.made_by("Concat")
    if not concat or len(concat.inputs) != 2 or concat["axis"] % 4 != 2 or concat.graph is not reader.graph:
        return None
    if reader.inputs.count(x) > 1 or not all(
        user in (reader, reader.graph.sink) or _comes_after(user, reader) for user in x.users
    ):
        return None
    whole = (surely_equal(part.shape[axis], x.shape[axis]) for part in concat.inputs for axis in (0, 1, 3))
    return concat.inputs if all(whole) else None


@rule("Attention", stage=Stage.FUSE)
def attention_absorbs_cache(node: Node, build: Rewrite) -> Values:
    """attention(q, concat(pk, k), concat(pv, v)) = attention(q, k, v, pk, pv), which gives both concatenations too."""
    positional = node["is_causal"] or max(node["left_window_size"], node["right_window_size"]) >= 0
    if not _is_plain(node) or positional:
        return None
    query, key, value = node.inputs[:3]
    keys, values = _appended(key, node), _appended(value, node)
    if not (keys and values and surely_equal(keys[0].shape[2], values[0].shape[2])):
        return None
    if not never_empty(build, keys[1].shape[2]):
        return None
    operands = [query, keys[1], values[1], node.input(3), keys[0], values[0]]
    cached = build.node(node.op, operands, node.attrs, outputs=max(len(node.outputs), 3))
    build.replace(key, cached.outputs[1])
    build.replace(value, cached.outputs[2])
    return cached.outputs


def _unpacked(build: Rewrite, x: Value) -> Value | None:
    """`x` with merged heads, where it is one of the queries, keys and values that a single projection gave."""
    item = piece_of(x)
    moved = item and item.whole.made_by("Transpose")
    if not (item and moved and item.drops_axis and isinstance(item.start, int)):
        return None
    perm, packed = list(permutation(moved)), moved.inputs[0]
    if perm.pop(item.axis) != 2 or perm != [0, 3, 1, 4]:
        return None
    batch, length, *hidden = packed.shape
    if not all(isinstance(size, int) for size in hidden):
        return None
    width = math.prod(hidden[1:])
    flat = reshape(build, packed, (batch, length, hidden[0] * width))
    return flat and build.Slice(flat, [item.start * width], [(item.start + 1) * width], [2])


def _merged(build: Rewrite, x: Value) -> Value | None:
    """[batch, heads, sequence, size] as [batch, sequence, heads * size], where that undoes what made it."""
    batch, heads, length, size = x.shape
    if (moved := x.made_by("Transpose")) and tuple(permutation(moved)) == SWAP_HEADS:
        return reshape(build, moved.inputs[0], (batch, length, heads * size))
    if 1 in (heads, length) and x.made_by(*RESHAPES):
        return reshape(build, x, (batch, length, heads * size))
    if rotary := x.made_only_for("RotaryEmbedding"):
        inner = _merged(build, rotary.inputs[0]) if isinstance(heads, int) else None
        return inner and build.like(rotary, [inner, *rotary.inputs[1:]], num_heads=heads).output
    return _unpacked(build, x)


@rule("Attention", stage=Stage.FUSE)
def attention_splits_heads(node: Node, build: Rewrite) -> Values:
    """attention(split_heads(q), split_heads(k), split_heads(v)) = split_heads(attention(q, k, v, heads))"""
    query, key = node.inputs[:2]
    if query.rank != 4 or not all(isinstance(x.shape[1], int) for x in (query, key)):
        return None
    operands = []
    for operand in node.inputs[:3]:
        if not (merged := _merged(build, operand)):
            return None
        operands.append(merged)
    counts = {"q_num_heads": query.shape[1], "kv_num_heads": key.shape[1]}
    y, *others = build.like(node, [*operands, *node.inputs[3:]], **counts).outputs
    split = reshape(build, y, [node.output.shape[axis] for axis in SWAP_HEADS])
    return split and [build.Transpose(split, perm=SWAP_HEADS), *others]
