"""Random tensors."""

from mo.formats.paddle.arguments import DType, Vector
from mo.formats.paddle.operators.creation import SHAPE
from mo.formats.paddle.operators.sorting import sort
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes


@translates("uniform", f"{SHAPE} min max -> Out", legacy="uniform_random")
def uniform(build: Scope, shape: Vector, low: float, high: float, *, dtype: DType) -> Value:
    return build.cast(build.RandomUniformLike(build.ConstantOfShape(shape), low=float(low), high=float(high)), dtype)


@translates("gaussian", f"{SHAPE} -> Out", legacy="gaussian_random")
def gaussian(build: Scope, shape: Vector, *, mean: float = 0, std: float = 1, dtype: DType) -> Value:
    return build.cast(build.RandomNormalLike(build.ConstantOfShape(shape), mean=float(mean), scale=float(std)), dtype)


@translates("randint", f"{SHAPE} -> Out")
def random_integers(build: Scope, shape: Vector, *, low: int = 0, high: int, dtype: DType) -> Value:
    drawn = build.cast(build.Floor(uniform(build, shape, low, high, dtype=dtypes.FLOAT)), dtype)
    return build.Min(drawn, high - 1)  # rounding can reach the open end


@translates("bernoulli")
def bernoulli(build: Scope, chances: Value) -> Value:
    return build.cast(build.Less(build.RandomUniformLike(chances), chances), chances.dtype)


@translates("randperm", "-> Out")
def permutation(build: Scope, *, n: int, dtype: DType) -> Value:
    _, order = sort(build, uniform(build, build.vector(n), 0, 1, dtype=dtypes.FLOAT))
    return build.cast(order, dtype)
