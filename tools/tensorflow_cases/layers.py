"""Convolutions, pools, resizing and detection."""

import numpy as np
import tensorflow as tf

from .recording import case, real, v1, weights, whole

nn, raw = tf.nn, tf.raw_ops
IMAGE = real("n", "h", "w", 4)
FIXED = real(1, 7, 8, 4)


@case(x=IMAGE)
def convolutions(x):
    same = [
        nn.conv2d(x, weights(*kernel, 4, 2), strides, "SAME")
        for kernel, strides in [((3, 2), 1), ((4, 3), [2, 3]), ((1, 1), 2), ((2, 1), 4)]
    ]
    dilated = [
        nn.conv2d(x, weights(2, 3, 4, 2), 1, "SAME", dilations=[3, 2]),
        nn.atrous_conv2d(x, weights(3, 3, 4, 2), 2, "SAME"),
    ]
    depthwise = nn.relu6(nn.bias_add(nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1, 2, 2, 1], "SAME"), weights(8)))
    explicit = nn.conv2d(x, weights(3, 3, 2, 4), 2, [[0, 0], [1, 2], [0, 1], [0, 0]])
    return same, dilated, depthwise, explicit, nn.conv1d(x[:, 0], weights(2, 4, 3), 2, "VALID")


@case("graph", x=real("n", 3, "h", "w"))
def channels_first(x):
    y = nn.bias_add(nn.conv2d(x, weights(3, 2, 3, 4), [2, 1], "SAME", "NCHW"), weights(4), "NCHW")
    normalized = v1.nn.fused_batch_norm(
        x, weights(3), weights(3), weights(3), weights(3) + 1, data_format="NCHW", is_training=False
    )
    return y, normalized[0]


@case(x=real(1, 3, 4, 5, 2))
def volumes(x):
    spread = nn.conv3d_transpose(x, weights(2, 3, 2, 3, 2), [1, 6, 7, 5, 3], [1, 2, 2, 1, 1], "SAME")
    return nn.conv3d(x, weights(2, 3, 2, 2, 3), [1, 2, 1, 3, 1], "SAME"), spread


@case("graph", x=real("n", 3, "h", 5, 2))
def volumes_more(x):
    return nn.max_pool3d(x, 2, 2, "SAME"), nn.avg_pool3d(x, [2, 3, 1], [1, 2, 1], "SAME")


@case(x=real(1, 3, 4, 2))
def transposed(x):
    settings = [
        ((3, 4), [6, 7], 2, "SAME"),
        ((1, 2), [8, 12], 3, "SAME"),
        ((3, 2), [8, 13], [2, 3], "VALID"),
        ((3, 3), [3, 4], 1, "SAME"),
    ]
    return [
        nn.conv2d_transpose(x, weights(*kernel, 3, 2), [1, *size, 3], *rest) + weights(3)
        for kernel, size, *rest in settings
    ]


@case("graph", x=IMAGE)
def transposed_more(x):
    smaller = nn.conv2d(x, weights(3, 3, 4, 2), 3, "SAME")
    dilated = nn.atrous_conv2d_transpose(x[:1, :5, :5], weights(2, 3, 4, 4), [1, 5, 5, 4], 2, "SAME")
    return nn.conv2d_transpose(smaller, weights(5, 2, 4, 2), tf.shape(x), 3, "SAME"), dilated


@case(x=IMAGE)
def pools(x):
    settings = [(3, 2, "SAME"), ([2, 3], 1, "SAME"), (2, 2, "VALID"), (2, 5, "SAME"), (1, 3, "SAME")]
    return [pool(x - 1, *each) for pool in (nn.max_pool2d, nn.avg_pool2d) for each in settings]


@case("graph", x=IMAGE)
def pools_more(x):
    operands = raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME")
    settings = [([1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 1, 1], "VALID"), ([1, 3, 2, 1], [1, 2, 3, 1], [1, 2, 1, 1], "SAME")]
    explicit = nn.max_pool2d(x, 3, 2, [[0, 0], [2, 0], [1, 1], [0, 0]])
    return operands, explicit, [tf.image.extract_patches(x, *each) for each in settings]


@case(x=IMAGE)
def normalizations(x):
    scale, offset = weights(4) + 1, weights(4)[::-1]
    stored = v1.nn.fused_batch_norm(x, scale, offset, offset, scale, is_training=False)[0]
    own = v1.nn.fused_batch_norm(x, scale, offset, is_training=True)[0]
    return stored, own, nn.local_response_normalization(x, 1, 2, 0.4, 0.75), nn.l2_normalize(x, -1)


@case(x=IMAGE)
def resizing(x):
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    resizers = [raw.ResizeBilinear, raw.ResizeNearestNeighbor]
    doubled = tf.image.resize(x, tf.shape(x)[1:3] * 2, "nearest")
    return doubled, [resize(images=x[..., :1], size=[13, 5], **mode) for resize in resizers for mode in modes]


@case("graph", x=real(2, "h", "w", 2), boxes=real("t", 4, low=-0.2, high=1.2), images=whole("t", high=2))
def resizing_more(x, boxes, images):
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    cubic = [
        raw.ResizeBicubic(images=x[:, :5, :5], size=[9, 9] if mode.get("align_corners") else [10, 20], **mode)
        for mode in modes
    ]
    crops = [
        tf.image.crop_and_resize(x, boxes, images, size, how, 3)
        for size, how in [([3, 2], "bilinear"), ([1, 4], "nearest")]
    ]
    cubic += [raw.ResizeBicubic(images=x[:1], size=[9, 4], **mode) for mode in modes]
    return cubic, crops, tf.image.resize(tf.cast(x * 50 + 100, tf.uint8), [4, 4])


@case(x=real(1, 14, 2, 1), y=real(1, "h", "w", 1))
def nearest_ties(x, y):
    """At the first sizes, ONNX's Resize would pick other pixels."""
    settings = [
        ([2, 82], {}),
        ([5, 41], {"half_pixel_centers": True}),
        ([28, 3], {}),
        ([27, 5], {"align_corners": True}),
    ]
    return [raw.ResizeNearestNeighbor(images=each, size=size, **mode) for each in (x, y) for size, mode in settings]


def _corners(x):
    return tf.concat([x[..., :2], x[..., :2] + x[..., 2:] + 0.3], -1)


@case("graph saved lite", x=real(20, 4, low=0, high=0.5), scores=real(20, low=0, high=1, step=2**-20))
def suppression(x, scores):
    given = {"boxes": _corners(x), "scores": scores, "max_output_size": 9, "iou_threshold": 0.4, "score_threshold": 0.3}
    padded = raw.NonMaxSuppressionV4(**given, pad_to_max_output_size=True)
    return padded, raw.NonMaxSuppressionV5(**given, soft_nms_sigma=0.0, pad_to_max_output_size=True)


@case(scores=real(4, low=0.1, high=1))
def suppression_at_the_threshold(scores):
    """TensorFlow keeps a box that overlaps by just so much, and LiteRT drops it."""
    boxes = np.float32([[0, 0, 1, 1], [0, 0, 1, 2], [5, 5, 6, 6], [0, 0, 1, 1]])
    given = {"boxes": boxes, "scores": scores, "max_output_size": 4, "score_threshold": 0.0}
    return [raw.NonMaxSuppressionV4(**given, iou_threshold=each, pad_to_max_output_size=True) for each in (0, 0.5, 1)]


@case("graph saved", x=real("n", 12, 3, 4, low=0, high=0.5), scores=real("n", 12, 3, low=0, high=1, step=2**-20))
def suppression_more(x, scores):
    combined, boxes = tf.image.combined_non_max_suppression, _corners(x)
    shared = combined(boxes[:, :, :1], scores, 3, 40, 0.4, 0.4, clip_boxes=False)
    plain = tf.image.non_max_suppression(boxes[0, :, 0], scores[0, :, 0], 5)
    return shared, combined(boxes, scores, 2, 8, 0.3, 0.2, pad_per_class=True), plain


@case("graph", x=real("n", 4, 3, 4, low=0, high=0.5), scores=real("n", 4, 3, low=0, high=1, step=2**-20))
def suppression_of_nothing(x, scores):
    """With two images, one call gets no boxes and the other no image."""
    boxes, count = _corners(x), tf.shape(x)[0] - 2
    combined = tf.image.combined_non_max_suppression
    return combined(boxes[:, :count], scores[:, :count], 2, 5), combined(boxes[2:, :, :1], scores[2:], 2, 5)
