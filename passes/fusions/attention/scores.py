"""Finds the two products around a Softmax that make it attention, and what happens to the scores in between."""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

from mo.ir import Node, Shape, Value
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.common import same_shape
from mo.ops.softmax import Normalized
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.scalar_arithmetic import private_source
from mo.rewriting.rule import Rewrite

_LONGEST_CHAIN = 8  # nodes between the product and the Softmax, beside scaling


class Masking(NamedTuple):
    """An Add or a Where, and which of its inputs holds the scores."""

    node: Node
    position: int

    @property
    def operand(self) -> Value:
        """What is added, or filled in."""
        return self.node.inputs[(1 if self.node.kind == "Add" else 3) - self.position]


class Scores(NamedTuple):
    """The product of queries and keys, then scaled, capped and masked."""

    product: Node
    scale: float = 1
    softcap: float | None = None
    maskings: tuple[Masking, ...] = ()


class Pattern(NamedTuple):
    scores: Scores
    softmax: Node
    guard: Node | None  # the Where that turns NaN weights into 0
    total: Node  # the product of weights and values

    @property
    def shows_weights(self) -> bool:
        """Whether the weights are an output of the graph too."""
        return any(map(_only_shows, self.softmax.output.users))

    @property
    def values(self) -> Value:
        return self.total.inputs[1]

    def batch_and_heads(self) -> Shape | None:
        """From wherever the source shows them apart. Failing that, each batch entry is one head."""
        query = self.scores.product.inputs[0].producer
        seen = [masking.node.output for masking in reversed(self.scores.maskings)]
        seen += [self.scores.product.output, self.total.output, *(query.inputs[:1] if regroups(query) else [])]
        unsplit = (self.total.output.shape[0], 1) if self.total.output.rank == 3 else None
        return next((value.shape[:2] for value in seen if value.rank == 4), unsplit)


def regroups(node: Node | None) -> TypeGuard[Node]:
    """Whether it reshapes only the axes before the last two."""
    if node is None or node.kind not in RESHAPES:
        return False
    return node.output.rank > 2 and same_shape(node.inputs[0].shape[-2:], node.output.shape[-2:])


def _changes_precision(node: Node) -> bool:
    return node.kind == "Cast" and {node.inputs[0].dtype, node.output.dtype} == SINGLE_AND_HALF


def _is_product(node: Node) -> bool:
    """A MatMul, or an Einsum that multiplies by its second operand transposed."""
    if node.kind == "Einsum":
        operands, _, result = node["equation"].replace(" ", "").partition("->")
        left, _, right = operands.partition(",")
        summed = left[-1:]
        distinct = (result + summed).isalpha() and len(set(result + summed)) == len(result) + 1
        return distinct and (left, right) == (result[:-1] + summed, result[:-2] + result[-1:] + summed)
    return node.kind == "MatMul" and node.inputs[0].rank == node.inputs[1].rank


def _scores(value: Value, depth: int = _LONGEST_CHAIN) -> Scores | None:
    source, slope, _, _ = private_source(value)
    node = source.producer if source.only_user and depth else None
    if node is None:
        return None
    found = None
    if _is_product(node):
        found = Scores(node)
    elif regroups(node) or _changes_precision(node):
        found = _scores(node.inputs[0], depth - 1)
    elif node.kind == "Tanh" and slope > 0 and (found := _scores(node.inputs[0], depth - 1)):
        return None if found.maskings or found.softcap else Scores(found.product, found.scale * slope, slope)
    elif node.kind in ("Add", "Where") and slope == 1:
        for position in (0, 1) if node.kind == "Add" else (1, 2):
            operand = node.inputs[position]
            if same_shape(operand.shape, source.shape) and (found := _scores(operand, depth - 1)):
                return found._replace(maskings=(*found.maskings, Masking(node, position)))
    if found is None or (slope != 1 and (found.maskings or found.softcap)):
        return None
    return found._replace(scale=found.scale * slope)


def _nan_guard(weights: Value) -> Node | None:
    """The Where of where(isnan(weights), 0, weights)."""
    choice = next((user for user, _ in weights.uses if user.kind == "Where"), None) if len(weights.uses) == 2 else None
    if choice is None or choice.graph is not weights.graph or choice.output.shape != weights.shape:
        return None
    condition, zero, kept = choice.inputs
    test = condition.made_only_for("IsNaN")
    return choice if test and test.inputs[0] is kept is weights and zero.scalar == 0 else None


def _only_shows(user: Node) -> bool:
    """Whether all that the reader does is to give its input as an output of the graph."""
    sink = user.graph.sink
    return user is sink or (user.kind in RESHAPES and user.output.users == [sink])


def _weighted_sum(weights: Value, user: Node | None) -> Node | None:
    while user and user.inputs[0] is weights:
        if user.kind == "MatMul":
            return user if user.inputs[1] is not weights and user.inputs[1].rank == weights.rank else None
        if not (regroups(user) or _changes_precision(user)):
            break
        weights, user = user.output, user.output.only_user
    return None


def attention_around(softmax: Node, build: Rewrite) -> Pattern | None:
    """Nothing else reads the values between the two products, except that the weights may be an output."""
    op, weights = softmax.op, softmax.output
    if weights.rank < 3 or not isinstance(op, Normalized) or op.spanned_axes(softmax) != [weights.rank - 1]:
        return None
    if guard := _nan_guard(weights):
        total = _weighted_sum(guard.output, guard.output.only_user)
    else:
        readers = [user for user in weights.users if user.graph is not weights.graph or not _only_shows(user)]
        total = _weighted_sum(weights, readers[0]) if len(readers) == 1 and readers[0].graph is weights.graph else None
    scores = _scores(softmax.inputs[0])
    if scores and not total:
        build.decline("its weights do not go straight, and only, into a product with values")
    elif total and not scores:
        build.decline("its scores are more than one product that is scaled and then masked, or are read elsewhere too")
    return Pattern(scores, softmax, guard, total) if scores and total else None
