"""Functions of tensors. Those named `more` are of operators that TensorFlow Lite lacks."""

import numpy as np
import tensorflow as tf

from .recording import Input, case, real, v1, weights, whole

raw, math = tf.raw_ops, tf.math
HALVES = real("n", 12, low=-3, high=3, step=0.5)


@case(x=HALVES, p=real("n", 5, low=0.1, high=3))
def unary(x, p):
    plain = [tf.abs, math.ceil, tf.cos, tf.exp, tf.floor, tf.negative, tf.sign, tf.sin, tf.round, tf.square]
    casts = [tf.cast(x, kind) for kind in (tf.int32, tf.int64, tf.bool)]
    return (
        [f(x) for f in plain],
        math.log(p),
        tf.sqrt(p),
        math.rsqrt(p),
        casts,
        raw.Bucketize(input=x, boundaries=[-1, 0, 2]),
    )


@case("graph", x=real("n", 9, low=-0.9, high=0.9))
def unary_more(x):
    plain = [tf.acos, tf.asin, tf.asinh, tf.atan, tf.atanh, tf.cosh, tf.sinh, tf.tan, math.erf, math.erfc, math.expm1]
    odd = tf.concat([math.log(x), x / 0], 1)
    tests = [math.is_nan(odd), math.is_inf(odd), math.is_finite(odd)]
    return [f(x) for f in plain], tf.acosh(x + 2), math.log1p(x), math.reciprocal(x + 1), math.rint(x * 4), tests


@case(x=real("n", 6, low=-8, high=8))
def activations(x):
    plain = [
        tf.nn.relu,
        tf.nn.relu6,
        tf.sigmoid,
        tf.tanh,
        tf.nn.elu,
        tf.nn.leaky_relu,
        tf.nn.softmax,
        tf.nn.log_softmax,
    ]
    clamps = [tf.maximum(tf.minimum(x, 1.0), low) for low in (-1.0, 0.0)]
    prelu = tf.nn.relu(x) + weights(6) * -tf.nn.relu(-x)
    return [f(x) for f in plain], clamps, prelu, tf.nn.gelu(x, approximate=True), x * tf.nn.relu6(x + 3) * (1 / 6)


@case("graph flex", x=real("n", 6, low=-8, high=8))
def activations_more(x):
    return tf.nn.selu(x), tf.nn.softplus(x), tf.nn.softsign(x), tf.nn.gelu(x), tf.nn.silu(x)


@case(x=HALVES, y=real(12, low=-3, high=3, step=0.5))
def binary(x, y):
    divisor = y + 0.25
    arithmetic = [
        x + y,
        x - y,
        x * y,
        x / divisor,
        x // divisor,
        x % divisor,
        tf.abs(x) ** tf.abs(y),
        tf.add_n([x, x * x, -x]),
    ]
    comparisons = [x < y, x <= y, x > y, x >= y, tf.equal(x, y), tf.not_equal(x, y)]
    logic = [(x < 0) & (y < 0), (x < 0) | (y < 0), tf.logical_not(x < 1), tf.where(x < y, x > 0, y > 0)]
    choices = [tf.where(x < y, x, y), v1.where(x[:, 0] > 0, x, -x), tf.maximum(x, y), tf.minimum(x, y)]
    return arithmetic, comparisons, logic, choices, math.squared_difference(x, y), tf.atan2(x, -x * y)


@case("graph", x=HALVES, y=real(12, low=-2, high=2, step=1))
def binary_more(x, y):
    guarded = [math.divide_no_nan(x, y), math.multiply_no_nan(x / y, y), math.xdivy(y, y * y)]
    logarithms = [math.xlogy(y, tf.abs(y)), math.xlog1py(y, tf.abs(y) - 1)]
    truncating = [tf.truncatediv(x, y + 0.25), tf.truncatemod(x, y + 0.25)]
    return guarded, logarithms, truncating, raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=0.5)


@case(i=whole("n", 8, low=-50, high=50), j=whole(8, low=-4, high=4))
def integers(i, j):
    odd = 2 * j + 1
    return (
        i // odd,
        i % odd,
        tf.abs(i),
        tf.maximum(i, j),
        tf.bitwise.bitwise_xor(i, j),
        tf.bitwise.right_shift(i, j + 4),
    )


@case("graph", i=whole("n", 8, low=-(2**31), high=2**31), j=whole(8, low=-4, high=4))
def integers_more(i, j):
    bits, small = tf.bitwise, tf.cast(i % 256, tf.uint8)
    masks = [bits.bitwise_and(i, j), bits.bitwise_or(i, j), bits.invert(i)]
    shifts = [bits.left_shift(i, j + 4), bits.right_shift(i, j + 30), bits.right_shift(small, tf.cast(j + 4, tf.uint8))]
    long = tf.cast(i, tf.int64)
    longs = [tf.nn.relu(long), tf.truncatemod(long * 2**31 + 1, 7), tf.argmax(long, 1), tf.reduce_max(long, 1)]
    narrow = [
        tf.reduce_max(small, 1),
        tf.argmax(small, 1),
        tf.where(j > 0, tf.cast(j, tf.int8), 1),
        tf.argmax(i > 0, 1),
    ]
    return masks, shifts, tf.truncatediv(i, 2 * j + 1), longs, narrow


@case(x=real("n", 4, 6, step=0.5))
def reductions(x):
    numbers = [tf.reduce_sum(x, [0, -1]), tf.reduce_mean(x, 1, True), tf.reduce_prod(x, 2), tf.reduce_max(x)]
    truths = [tf.reduce_any(x > 1, 1), tf.reduce_all(x > -2, [1, 2]), tf.reduce_min(x, [])]
    running = [tf.cumsum(x, 1), tf.cumsum(x, -1, exclusive=True, reverse=True)]
    places = [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32), math.top_k(x, 3), tf.unique(tf.reshape(x, [-1]))]
    return numbers, truths, running, places


@case("graph saved", x=real("n", 4, 6, step=0.5), axis=whole(1, high=3))
def reductions_more(x, axis):
    running = [math.cumprod(x, 1), math.cumprod(x, -1, exclusive=True, reverse=True)]
    searches = [tf.searchsorted(tf.sort(x[0]), x[1], side) for side in ("left", "right")]
    empty = [tf.reduce_any(x[:, :0] > 0, 1), tf.reduce_all(x[:, :0] > 0, 1), tf.reduce_sum(x[:, :0], 1)]
    counted = tf.unique_with_counts(tf.cast(x[0, 0], tf.int32))
    others = [math.reduce_euclidean_norm(x, 1), tf.nn.l2_loss(x), tf.reduce_logsumexp(x, 1), tf.argsort(x)]
    return running, searches, empty, counted, others, tf.reduce_sum(x, axis, keepdims=True), math.top_k(x, 2)


@case(x=real("n", 4, 6))
def shapes(x):
    n = tf.shape(x)[0]
    reshaped = [tf.reshape(x, [n, -1]), tf.squeeze(x[:, :1], 1), tf.expand_dims(x, -2), tf.transpose(x, [2, 0, 1])]
    parts = [tf.split(x, 2, 1), tf.split(x, [1, -1, 2], -1), tf.unstack(x, axis=1), tf.stack([x, -x], -1)]
    repeated = [tf.tile(x, [1, n, 2]), tf.broadcast_to(x[0, 0], [n, 2, 6]), tf.concat([x, x * 2], -2)]
    made = [tf.fill([n, 2], x[0, 0, 0]), tf.zeros_like(x), tf.range(n, -2, -2), tf.shape(x, tf.int64), tf.size(x)]
    return reshaped, parts, repeated, made, tf.broadcast_dynamic_shape(tf.shape(x[:, :1]), [n, 1, 5, 1])


@case("graph", x=real("n", 4, 6))
def shapes_more(x):
    n = tf.shape(x)[0]
    made = [
        raw.OnesLike(x=x),
        raw.Rank(input=x),
        raw.LinSpace(start=x[0, 0, 0], stop=3.0, num=n),
        tf.shape_n([x, x[0]]),
    ]
    passed = [
        tf.stop_gradient(x),
        tf.debugging.check_numerics(x, "x"),
        tf.ensure_shape(x, [None, 4, 6]),
        tf.identity_n([x]),
    ]
    moved = [
        tf.roll(x, [n, -7], [1, -1]),
        raw.Concat(concat_dim=1, values=[x, x]),
        math.invert_permutation(tf.argsort(x[0, 0])),
    ]
    listed = tf.make_tensor_proto([1.0], shape=[40, 30])
    listed.float_val.extend([2, 3])
    constants = [
        raw.Const(value=listed, dtype=tf.float32),
        v1.constant(0.5, shape=[40, 30]),
        v1.constant(-2, tf.float16, [3]),
    ]
    return (
        made,
        passed,
        moved,
        [tf.cast(each[-1], tf.float32) + x[0, 0, 0] for each in constants],
        tf.reshape(x[:0], [6, 0, n]),
    )


@case(x=real(3, 5, 6), at=whole(2, low=-3, high=3))
def slices(x, at):
    fixed = [x[1:, ::-2, -1], x[..., None, 2:0:-1], x[None, -1], x[:, 9:-9:-1], tf.slice(x, [1, 0, 2], [-1, 2, 3])]
    reversed_ = [
        tf.reverse(x, [1]),
        tf.reverse_sequence(x, [2, 6, 1], 2, 0),
        tf.reverse_sequence(x, [1, 3, 2, 3, 1], 0, 1),
    ]
    return fixed, x[at[0], at[1] :], reversed_, tf.slice(x, [0, at[0] + 3, 0], [2, -1, -1])[:, :0:-1]


@case("graph", x=real("n", 5, 6))
def slices_more(x):
    return raw.TensorStridedSliceUpdate(input=x, begin=[0, 1], end=[2, 5], strides=[1, 2], value=-x[:2, :2])


@case(x=real("n", "h", 6, 4))
def padding(x):
    widths = [[0, 0], [2, 1], [0, 3], [0, 0]]
    padded = [tf.pad(x, widths, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")]
    others = [tf.pad(x, widths, constant_values=1.5), tf.pad(x, [[0, 0], [1, 0], [1, 1], [0, 0]], "SYMMETRIC")]
    dealt = tf.space_to_batch(x[:, :5], [3, 2], [[1, 0], [0, 2]])
    blocks = [tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x[:, :4], 2), dealt]
    return padded, others, blocks, tf.batch_to_space(dealt, [2, 3], [[0, 1], [2, 0]])


@case(x=real("n", 4, 5), at=whole("n", 3, high=4))
def gathers(x, at):
    plain = [tf.gather(x, at, axis=1), tf.gather(weights(4, 3), at), tf.gather_nd(x[0], at[:, :2])]
    batched = [tf.gather(x, at, batch_dims=1), tf.gather(x, at, axis=2, batch_dims=1)]
    return plain, batched, tf.where(x > 1), tf.one_hot(at - 1, 2), tf.one_hot(at, 5, 3, -1, axis=0)


@case(x=real(6, 3), at=whole(6, high=4))
def scatters(x, at):
    unsorted = [getattr(math, f"unsorted_segment_{how}")(x, at - 1, 4) for how in ("sum", "prod", "max", "min")]
    dense = raw.SparseToDense(
        sparse_indices=[[0, 1], [2, 0]], output_shape=[3, 2], sparse_values=x[0, :2], default_value=7.0
    )
    return unsorted, tf.scatter_nd(at[:, None], x, [5, 3]), math.segment_sum(x, [0, 0, 1, 1, 1, 2]), dense


@case("graph", x=real(6, 3), at=whole(6, high=4))
def scatters_more(x, at):
    ids = tf.sort(at * 2)
    ordered = [getattr(math, f"segment_{how}")(x, ids) for how in ("prod", "max", "min", "mean")]
    sparse = [tf.sparse.segment_sum(x, at, ids), tf.sparse.segment_mean(x, at, ids)]
    updated = [getattr(tf, f"tensor_scatter_nd_{how}")(x, at[:, None], x * x) for how in ("add", "sub", "max", "min")]
    parts, places = (tf.dynamic_partition(each, at % 2, 2) for each in (x, tf.range(6)))
    counts = [
        math.bincount(at, minlength=3, maxlength=3),
        math.bincount(at, x[:, 0], 5, 5),
        math.bincount(at, binary_output=True),
    ]
    written = tf.tensor_scatter_nd_update(x, [[4], [1]], x[:2] + 1)
    return ordered, sparse, updated, written, parts, tf.dynamic_stitch(places, [parts[0], -parts[1]]), counts


@case(x=real("n", 4, 3), y=real(5, 4))
def products(x, y):
    dense = tf.nn.relu(tf.matmul(x, weights(3, 5)) + weights(5))
    batched = tf.matmul(x, y[None], adjoint_a=True, adjoint_b=True)
    diagonals = [tf.linalg.diag(x), tf.linalg.set_diag(x, x[:, 0])]
    return dense, batched, tf.matmul(y, weights(5, 2), transpose_a=True), tf.einsum("nab,ca->ncb", x, y), diagonals


@case("graph", x=real("n", 4, 3))
def products_more(x):
    bands = [tf.linalg.band_part(x, *widths) for widths in ((-1, 0), (0, -1), (1, 0))]
    heads = tf.einsum("abc,cde->abde", x, weights(3, 2, 5))
    sums = [heads, tf.einsum("...de,def->...f", heads, weights(2, 5, 3)), tf.einsum("abde,acde->adbc", heads, heads)]
    return sums, bands, tf.linalg.diag_part(x), tf.linalg.diag(x[0], num_rows=3, num_cols=5, padding_value=2.0)


@case(x=real(2, 40))
def spectra(x):
    frames, plane = tf.signal.stft(x, 12, 6, 16), tf.signal.rfft2d(tf.reshape(x, [2, 5, 8]), [4, 8])
    return tf.abs(frames), math.real(plane), math.imag(plane)


@case("graph", x=real("n", 12))
def spectra_more(x):
    signal, z = tf.signal, tf.complex(x, x[:, ::-1])
    found = [
        signal.fft(z),
        signal.ifft(math.conj(z))[:, 1:],
        signal.fft2d(z),
        signal.rfft(x[0], [10]),
        signal.fft(tf.cast(x, tf.complex64)),
    ]
    return (
        [(math.real(each), math.imag(each)) for each in found],
        signal.irfft(z[:, :5]),
        signal.irfft(z, [7]),
        math.angle(z),
    )


@case("graph", x=real("n", 20, 3))
def fake_quantization(x):
    quantization = tf.quantization
    return [
        quantization.fake_quant_with_min_max_args(x, -0.7, 1.9, 5),
        quantization.fake_quant_with_min_max_vars(x, 0.3, 1.3, narrow_range=True),
        quantization.fake_quant_with_min_max_vars_per_channel(x, [-1.1, -3, -0.2], [0.7, -0.4, 1.7]),
    ]


@case(x=Input(("n", 3), dtype=np.float32))
def random(x):
    """Only their shapes and ranges can be compared."""
    shape = tf.shape(x)
    return tf.floor(tf.random.uniform(shape)), tf.abs(tf.random.normal(shape)) < 100


@case("graph", x=real("n", 5, low=0.1))
def random_more(x):
    drawn = tf.random.uniform(tf.shape(x), 3, 6, tf.int32)
    return (drawn >= 3) & (drawn < 6), tf.random.categorical(tf.pad(x, [[0, 0], [0, 1]], constant_values=900), 2)


@case("graph saved", x=real("n", 6, step=0.5), at=whole("n", high=6))
def memberships(x, at):
    return math.in_top_k(at, x, 2), raw.ListDiff(x=x[0], y=x[1])


@case("graph", x=real("n", 3, 9))
def symmetric_rounding(x):
    rounded = tf.quantization.quantize_and_dequantize
    return [
        tf.quantization.quantize_and_dequantize_v2(x, 0.0, 0.0),
        rounded(x, -1.3, 0.7, range_given=True, num_bits=4, round_mode="HALF_UP"),
        rounded(x, -0.9, 0.4, range_given=True, narrow_range=True),
        rounded(tf.abs(x), [0.0] * 3, [0.0] * 3, signed_input=False, num_bits=3, axis=1),
    ]


@case("graph", x=real("n", 48))
def masked_spectrum(x):
    frames = tf.signal.stft(x, 16, 8)
    changed = frames * tf.cast(tf.sigmoid(tf.abs(frames)), tf.complex64) + frames * frames - math.conj(frames)
    return tf.signal.inverse_stft(changed, 16, 8)


@case("graph", x=real("n", 4, 2), at=whole(2, 3, 2, high=2))
def deep_scatters(x, at):
    old = raw.BatchToSpace(
        input=raw.SpaceToBatch(input=x[..., None], paddings=[[0, 2], [1, 1]], block_size=2),
        crops=[[1, 0], [0, 1]],
        block_size=2,
    )
    return tf.tensor_scatter_nd_add(x, at, weights(2, 3, 2)), math.unsorted_segment_sum(x[:2, :3], at[..., 0], 2), old
