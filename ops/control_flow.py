"""If and Loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mo import dtypes, symbolic
from mo.errors import ModelError
from mo.graph import Graph
from mo.inference import infer_body
from mo.info import Info, OptionalInfo, SequenceInfo
from mo.node import Node
from mo.op import Infos, Op
from mo.symbolic import Dim, Expr, Symbol


class If(Op):
    def taken(self, node: Node) -> Graph | None:
        """The branch that always runs, if the condition is known."""
        condition = node.inputs[0].scalar
        return None if condition is None else node["then_branch" if condition else "else_branch"]

    def infer(self, node: Node) -> Infos:
        then, otherwise = infer_body(node["then_branch"]), infer_body(node["else_branch"])
        if not len(then) == len(otherwise) >= len(node.outputs):
            raise ModelError("both branches must have as many outputs as the node")
        if (taken := self.taken(node)) is not None:
            return then if taken is node["then_branch"] else otherwise
        return [left.either(right) for left, right in zip(then, otherwise, strict=True)]


def _pattern(info: Info, own: Callable[[Symbol], bool]) -> object:
    """An info with every size that belongs to one trip blanked out."""

    def blank(dims: Sequence[Dim | None] | None) -> object:
        return dims and [None if isinstance(dim, Expr) and any(map(own, dim.symbols)) else dim for dim in dims]

    if isinstance(info, SequenceInfo):
        return info.item_dtype, blank(info.common), blank([info.length])
    return _pattern(info.content, own) if isinstance(info, OptionalInfo) else (info.dtype, blank(info.shape))


def infer_repeated(
    body: Graph, carried: list[Info], arrange: Callable[[list[Info]], list[Info]], first: int
) -> tuple[list[Info], list[Info]]:
    """Widen what is known of the carried values until it holds on every trip.

    `arrange` makes the body's inputs from the carried values, which are its outputs from `first` on.
    Returns the carried values after any number of trips, and the outputs that follow them.
    """
    birth = symbolic.unknown_size().terms[0][0][0].serial

    def own(symbol: Symbol) -> bool:
        return symbol.serial > birth

    start = [info.without_value() for info in carried]
    state = start
    while True:
        outputs = infer_body(body, lambda state=state: arrange([_renewed(info, own) for info in state]))[first:]  # type: ignore[misc]
        if len(outputs) < len(state):
            raise ModelError("its body has too few outputs")
        widened = [old.either(new) for old, new in zip(state, outputs, strict=False)]
        if [_pattern(info, own) for info in widened] == [_pattern(info, own) for info in state]:
            return [_renewed(info, own) for info in widened], [_renewed(info, own) for info in outputs[len(state) :]]
        state = widened


def _renewed(info: Info, own: Callable[[Symbol], bool]) -> Info:
    """The same, with a new symbol for each size that belongs to one trip."""

    def varies(dim: Dim | None) -> bool:
        return isinstance(dim, Expr) and any(map(own, dim.symbols))

    if isinstance(info, SequenceInfo):
        if info.items is not None and not any(varies(dim) for item in info.items for dim in item.shape or ()):
            return info
        common = info.common and [None if varies(dim) else dim for dim in info.common]
        return SequenceInfo(info.item_dtype, common, None if varies(info.length) else info.length)
    if isinstance(info, OptionalInfo):
        return OptionalInfo(_renewed(info.content, own))
    if info.shape is None:
        return info
    return Info(info.dtype, [symbolic.unknown_size() if varies(dim) else dim for dim in info.shape])


class Loop(Op):
    def infer(self, node: Node) -> Infos:
        body, limit, condition = node["body"], node.input(0), node.input(1)

        def arrange(carried: list[Info]) -> list[Info]:
            # A runtime passes these two as scalars or as vectors of one, whichever the body declares.
            shapes = [body.declared_info(entry.declared).shape for entry in body.inputs[:2]]
            counter, flag = (shape and (1,) * len(shape) for shape in (*shapes, None, None)[:2])
            return [Info(dtypes.INT64, counter), Info(dtypes.BOOL, flag), *carried]

        final, scanned = infer_repeated(body, [value.info for value in node.inputs[2:]], arrange, 1)
        goes_on = body.outputs[0] is body.inputs[1].value or body.outputs[0].scalar is True
        if passed := body.outputs[0].made_by("Identity"):
            goes_on = goes_on or passed.inputs[0] is body.inputs[1].value
        counted = limit and limit.dims and goes_on and (condition is None or condition.scalar is True)
        trips = symbolic.maximum(limit.dims[0], 0) if counted and limit and limit.dims else symbolic.unknown_size()
        return final + [stacked(info, trips) for info in scanned]


def stacked(item: Info, trips: Dim) -> Info:
    if item.shape is None:
        return Info(item.dtype)
    # After no trips, a runtime has seen no item, and gives 0 for each size that it could not infer.
    sure = symbolic.surely_nonzero(trips)
    return Info(
        item.dtype, [trips, *(d if sure or isinstance(d, int) else symbolic.unknown_size() for d in item.shape)]
    )
