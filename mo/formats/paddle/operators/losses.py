"""Losses, which some models give as a score."""

from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value


@translates("huber_loss", "X Y -> Out")
def huber_loss(build: Scope, x: Value, y: Value, *, delta: float) -> Value:
    error = build.Abs(build.Sub(y, x))
    capped = build.Min(error, delta)
    return build.Mul(capped, build.Sub(error, build.Mul(capped, 0.5)))


@translates("bce_loss", "X Label -> Out")
def binary_cross_entropy(build: Scope, x: Value, label: Value) -> Value:
    hit, miss = (build.Max(build.Log(chance), -100) for chance in (x, build.Sub(1, x)))
    return build.Sub(build.Mul(build.Sub(label, 1), miss), build.Mul(label, hit))


@translates("sigmoid_cross_entropy_with_logits", "X Label pos_weight -> Out")
def binary_cross_entropy_of_logits(
    build: Scope, x: Value, label: Value, weight: Value | None, *, ignore_index: int = -100, normalize: bool = False
) -> Value:
    counted = build.cast(build.Not(build.Equal(label, ignore_index)), x.dtype)
    # Softplus(x) is split in two, and Paddle 2 and 3 disagree on the part that the weight applies to.
    is_old = build.program.release < (3, 0)
    plain = build.Relu(x) if is_old else x
    rest = build.Softplus(build.Neg(build.Abs(x) if is_old else x))
    loss = build.Mul(
        build.Add(build.Sub(plain, build.Mul(x, label)), build.Mul(rest, weight) if weight else rest), counted
    )
    return build.Div(loss, build.Max(build.ReduceSum(counted, keepdims=0), 1e-5)) if normalize else loss


@translates("kldiv_loss", "X Target -> Loss")
def divergence(build: Scope, x: Value, target: Value, *, reduction: str = "mean", log_target: bool = False) -> Value:
    if log_target:
        loss = build.Mul(build.Exp(target), build.Sub(target, x))
    else:
        loss = build.Where(build.Greater(target, 0), build.Mul(target, build.Sub(build.Log(target), x)), 0)
    if reduction == "none":
        return loss
    total = build.ReduceMean(loss, keepdims=0) if reduction == "mean" else build.ReduceSum(loss, keepdims=0)
    return build.Div(total, build.cast(build.size(x, 0), x.dtype)) if reduction == "batchmean" else total


@translates("cross_entropy_with_softmax", "Logits Label -> Softmax Loss", legacy="softmax_with_cross_entropy")
def cross_entropy(
    build: Scope,
    x: Value,
    label: Value,
    *,
    soft_label: bool = False,
    use_softmax: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> tuple[Value, Value]:
    logs = build.LogSoftmax(x, axis=axis) if use_softmax else build.Log(x)
    if soft_label:
        likelihood = build.ReduceSum(build.Mul(logs, label), [axis])
    else:
        ignored = build.Equal(label, ignore_index)
        likelihood = build.Where(ignored, 0, build.GatherElements(logs, build.Where(ignored, 0, label), axis=axis))
    return build.Exp(logs), build.Neg(likelihood)


@translates("nll_loss", "X Label Weight -> Out")
def negative_log_likelihood(
    build: Scope, x: Value, label: Value, weight: Value | None, *, ignore_index: int = -100, reduction: str = "mean"
) -> Value:
    return build.NegativeLogLikelihoodLoss(x, label, weight, ignore_index=ignore_index, reduction=reduction)


@translates("label_smooth", "X PriorDist -> Out")
def smooth_labels(build: Scope, x: Value, prior: Value | None, *, epsilon: float = 0) -> Value:
    prior = build.flat(prior) if prior else build.Reciprocal(build.cast(build.size(x, -1), x.dtype))
    return build.Add(build.Mul(x, 1 - epsilon), build.Mul(prior, epsilon))
