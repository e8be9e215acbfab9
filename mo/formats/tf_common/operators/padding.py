"""Padding, and moving blocks between axes."""

from mo.formats.indexing import batch_to_space, mirrored, space_to_batch
from mo.formats.tf_common.arguments import Scalar
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes


def _sides(build: Scope, widths: Value) -> tuple[Value, Value]:
    """TensorFlow has a row for each axis, with the widths before and after."""
    widths = build.cast(widths, dtypes.INT64)
    return build.Gather(widths, 0, axis=1), build.Gather(widths, 1, axis=1)


@translates("Pad PadV2 PAD PADV2")
def pad(build: Scope, x: Value, widths: Value, fill: Scalar | None) -> Value:
    return build.pad(x, *_sides(build, widths), fill)


@translates("MirrorPad MIRROR_PAD")
def mirror(build: Scope, x: Value, widths: Value, *, mode: str) -> Value:
    before, after = _sides(build, widths)
    if mode == "REFLECT":
        return build.Pad(x, build.vector(before, after), mode="reflect")
    return mirrored(build, x, before, after)


@translates("DepthToSpace DEPTH_TO_SPACE")
def depth_to_space(build: Scope, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    return build.in_layout(build.DepthToSpace(build.images(x, data_format), blocksize=block_size), data_format)


@translates("SpaceToDepth SPACE_TO_DEPTH")
def space_to_depth(build: Scope, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    return build.in_layout(build.SpaceToDepth(build.images(x, data_format), blocksize=block_size), data_format)


@translates("SpaceToBatchND SPACE_TO_BATCH_ND BatchToSpaceND BATCH_TO_SPACE_ND")
def move_blocks(build: Scope, x: Value, blocks: list[int], widths: Value) -> Value:
    move = space_to_batch if build.operation.type.lower().startswith("space") else batch_to_space
    return move(build, x, blocks, *_sides(build, widths))


@translates("SpaceToBatch BatchToSpace")
def move_squares(build: Scope, x: Value, widths: Value, *, block_size: int) -> Value:
    return move_blocks(build, x, [block_size] * 2, widths)
