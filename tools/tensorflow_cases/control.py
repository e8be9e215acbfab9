"""Branches, loops, lists and variables."""

import tensorflow as tf

from .recording import case, real, v1, weights, whole

EVERY_FORM = "graph switches saved frozen lite"
ROWS = real("n", 3)
STEPS = real("t", 2, 3)


@case(EVERY_FORM, x=ROWS)
def branches(x):
    many, large = tf.shape(x)[0] > 2, tf.reduce_sum(x) > 0

    def inner():
        return tf.cond(large, lambda: x + 1, lambda: x * 3), tf.cond(
            many, lambda: tf.constant(1), lambda: tf.constant(2)
        )

    first, count = tf.cond(many, inner, lambda: (x @ weights(3, 3), tf.constant(5)))
    return tf.cond(many, lambda: -first, lambda: first * first), count


@case("graph saved", x=ROWS)
def cases(x):
    options = [lambda: x + 1, lambda: x * 2, lambda: x[:1]]
    return [tf.switch_case(tf.shape(x)[0] + shift, options) for shift in (-2, -3, 7)]


@case(EVERY_FORM, x=ROWS)
def loops(x):
    def row(i, total):
        _, total = tf.while_loop(lambda j, _: j < i, lambda j, y: (j + 1, tf.tanh(y @ weights(3, 3)) + x), [0, total])
        return i + 1, tf.cond(i % 2 > 0, lambda: total * 0.5, lambda: total + 1)

    nested = tf.while_loop(lambda i, _: i < tf.shape(x)[0] + 1, row, [0, x])
    never = tf.while_loop(lambda i, _: i < tf.shape(x)[0] - 5, lambda i, y: (i + 1, y * 2), [0, x])
    by_data = tf.while_loop(lambda y: tf.reduce_max(y) < 9, lambda y: [tf.abs(y) * 2 + 0.1], [x])
    chosen = tf.cond(
        tf.shape(x)[0] > 2, lambda: tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * y), [0, x])[1], lambda: x
    )
    return nested, never, by_data, chosen


@case("graph switches", x=ROWS)
def growing(x):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.concat([y, y[:1] + 1], 0)), [0, x], shapes)


@case("graph switches saved lite flex", x=STEPS)
def scans(x):
    forwards = tf.scan(lambda state, row: tf.tanh(state @ weights(3, 3) + row), x, tf.zeros([2, 3]))
    return forwards, tf.map_fn(lambda row: tf.reduce_sum(row * row, 1), x)


@case("graph switches", x=real("t", "n", 3))
def lists(x):
    count = tf.shape(x)[0]

    def keep_some(i, kept, size):
        write = tf.reduce_sum(x[i]) > -1
        return i + 1, *tf.cond(write, lambda: (kept.write(size, x[i]), size + 1), lambda: (kept, size))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    kept = tf.while_loop(lambda i, *_: i < count, keep_some, [0, start, 0])[1]
    shuffled = tf.TensorArray(tf.float32, 3, clear_after_read=False).scatter([2, 0], x[:2]).write(1, -x[3])
    unshaped = tf.TensorArray(tf.float32, count, infer_shape=False)
    backwards = tf.while_loop(
        lambda i, _: i < count, lambda i, a: (i + 1, a.write(count - 1 - i, x[i] * 2)), [0, unshaped]
    )[1]
    return kept.stack(), kept.size(), shuffled.gather([1, 2]), shuffled.read(0), backwards.stack()


@case("graph", x=ROWS)
def stacks(x):
    raw, kind = tf.raw_ops, {"element_dtype": tf.float32}
    items = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **kind)
    for item in (x, x * 2, x + 1):
        items = raw.TensorListPushBack(input_handle=items, tensor=item)
    items, last = raw.TensorListPopBack(input_handle=items, element_shape=[-1, 3], **kind)
    scattered = raw.TensorListScatterV2(tensor=x[:2], indices=[2, 0], element_shape=[3], num_elements=-1)
    joined, _ = raw.TensorListConcatV2(
        input_handle=scattered, element_shape=[3], leading_dims=tf.zeros(0, tf.int64), **kind
    )
    return joined, last, raw.TensorListStack(input_handle=items, element_shape=[-1, 3], **kind)


@case("switches", x=ROWS)
def training_flag(x):
    """The side for training has an operator that is not supported."""
    training = v1.placeholder_with_default(False, [], "training")
    with tf.control_dependencies([tf.debugging.assert_positive(tf.size(x))]):
        return tf.cond(training, lambda: tf.random.shuffle(x), lambda: x + 1)


@case("saved1", x=ROWS)
def variables(x):
    old = v1.Variable(weights(3, 4), name="old", use_resource=False)
    new = v1.Variable(weights(4), name="new", use_resource=True)
    parted = v1.get_variable(
        "parted",
        [4, 70],
        initializer=v1.random_normal_initializer(seed=1),
        partitioner=v1.fixed_size_partitioner(2, axis=1),
    )
    return (x @ old + new) @ tf.convert_to_tensor(parted)


@case("saved lite", x=ROWS, ids=whole("t", high=70))
class Module(tf.Module):
    """Variables of one name, read in a call and in a loop; split over files; and a second signature."""

    def __init__(self):
        self.matrices = [tf.Variable(weights(3, 3) + k / 8, name="same") for k in range(3)]
        self.table = tf.Variable(weights(70, 20), name="same")
        self.layer = tf.function(lambda x: tf.tanh(x @ self.matrices[2]), autograph=False)
        policy = tf.train.experimental.MaxShardSizePolicy(2500)
        self.options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)

    def __call__(self, x, ids):
        y = tf.while_loop(lambda i, _: i < tf.size(ids), lambda i, y: (i + 1, self.layer(y @ self.matrices[0])), [0, x])
        return y[1], tf.gather(self.table, ids)

    def others(self):
        return {"doubled": lambda x, ids: (x * 2, ids * 2)}
