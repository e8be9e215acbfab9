"""Keras layers, and each way to store weights."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from .recording import case, real, weights, whole


class _Network(tf.Module):
    """`build` applies layers to an input of the `shape`."""

    shape: tuple[int | None, ...]
    dtype = "float32"

    def __init__(self):
        x = keras.Input(batch_shape=self.shape, dtype=self.dtype)
        network = keras.Model(x, self.build(x))
        for at, variable in enumerate(network.weights):
            values = np.roll(weights(*variable.shape), at)
            variable.assign(values + 1 if variable.name in ("gamma", "moving_variance") else values)
        self.stored = [variable.value for variable in network.variables]
        self.run = lambda x: network(x, training=False)

    def __call__(self, x):
        return self.run(x)


@case("frozen saved lite float16 dynamic int8 int16 offsets", x=real("n", 8, 8, 3))
class Classifier(_Network):
    shape = (None, 8, 8, 3)

    def build(self, x):
        x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(16, 3, 2, "same")(x)))
        x = x + layers.DepthwiseConv2D(3, padding="same", activation="relu")(x)
        x = layers.Conv2D(12, 3, padding="same")(layers.MaxPooling2D(2, 1)(x))
        return layers.Dense(5)(layers.Reshape([12])(layers.GlobalAveragePooling2D(keepdims=True)(x)))


@case("frozen int8", x=real("n", 9, 8, 2))
class Dilated(_Network):
    shape = (None, 9, 8, 2)

    def build(self, x):
        x = layers.DepthwiseConv2D(3, padding="same", dilation_rate=3, activation="relu")(x)
        return layers.Conv2D(3, 3, padding="same", dilation_rate=2)(x)


@case("dynamic", ids=whole("n", 3, high=80))
class Embedding(_Network):
    shape, dtype = (None, 3), "int32"

    def build(self, x):
        return layers.Embedding(80, 16)(x)


@case("sparse", x=real("n", 2, 2, 16))
def pruned(x):
    kernel, matrix = (
        weights(*shape) * (np.arange(shape[-2]) // 4 % 4 == 1)[:, None] for shape in [(1, 1, 16, 16), (64, 8)]
    )
    return tf.reshape(tf.nn.conv2d(x, kernel, 1, "SAME"), [-1, 64]) @ matrix


class _Recurrent(_Network):
    def build(self, x):
        both = layers.Bidirectional(layers.LSTM(4, return_sequences=True))(x)
        old = layers.GRU(3, reset_after=False, return_sequences=True)(x)
        return [
            layers.GRU(5, return_sequences=True, return_state=True)(both),
            old,
            layers.LSTM(2)(x),
            layers.SimpleRNN(3)(x),
        ]


@case("saved frozen", x=real("n", "t", 3))
class Recurrent(_Recurrent):
    shape = (None, None, 3)


@case("lite", x=real(2, 5, 3))
class RecurrentFixed(_Recurrent):
    shape = (2, 5, 3)


@case("saved", ids=whole("n", "t", high=4))
class Masked(_Network):
    shape, dtype = (None, None), "int32"

    def build(self, x):
        return layers.LSTM(3, return_sequences=True)(layers.Embedding(4, 2, mask_zero=True)(x))
