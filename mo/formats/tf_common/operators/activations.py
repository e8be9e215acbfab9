"""Activation functions."""

from mo.formats.tf_common.operators.unary import unary
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

unary("Relu RELU", lambda build, x: build.Relu(x) if x.dtype in dtypes.FLOATS else build.Max(x, 0))
unary("Relu6 RELU6", lambda build, x: build.Clip(x, 0, 6))
unary("RELU_N1_TO_1", lambda build, x: build.Clip(x, -1, 1))
unary("RELU_0_TO_1", lambda build, x: build.Clip(x, 0, 1))
unary("Sigmoid LOGISTIC", "Sigmoid")
unary("Tanh TANH", "Tanh")
unary("Elu ELU", "Elu")
unary("Selu", "Selu")
unary("Softplus", "Softplus")
unary("Softsign", "Softsign")
unary("HARD_SWISH", "HardSwish")
unary("LogSoftmax LOG_SOFTMAX", lambda build, x: build.LogSoftmax(x, axis=-1))


@translates("Softmax SOFTMAX")
def softmax(build: Scope, x: Value, *, beta: float = 1.0) -> Value:
    return build.Softmax(x if beta == 1 else build.Mul(x, beta), axis=-1)


@translates("LeakyRelu LEAKY_RELU")
def leaky_relu(build: Scope, x: Value, *, alpha: float = 0.2) -> Value:
    return build.LeakyRelu(x, alpha=alpha)


@translates("PRELU")
def parametric_relu(build: Scope, x: Value, slope: Value) -> Value:
    return build.PRelu(x, slope)


@translates("GELU")
def gelu(build: Scope, x: Value, *, approximate: bool = False) -> Value:
    return build.Gelu(x, approximate="tanh" if approximate else None)
