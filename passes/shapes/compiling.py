"""Turns the formulas that are left after the last rule back into standard operators."""

from __future__ import annotations

from collections.abc import Iterator

from mo.ir import Builder, Graph, Info, Node, Value, dtypes
from mo.ops.formula import Formula
from mo.passes.common.shape_operands import ShapeOperand, expand_targets, reshape_targets
from mo.passes.shapes.formula_search import Call, Planner, Program, Stock, Wanted
from mo.rewriting.rule import Rewrite, Stage, graph_rule
from mo.rewriting.target import Target
from mo.symbolic import Dim


@graph_rule(stage=Stage.FINISH, required=True, exact=True)
def compile_formulas(graph: Graph, build: Rewrite) -> None:
    """A formula = the cheapest Shape, Gather, Concat and arithmetic that yield it, shared across the graph."""
    if any(isinstance(node.op, Formula) for scope in graph.scopes() for node in scope):
        _Compiler(graph, Stock(), build.target).run()
        graph.remove_unused()


class _Compiler:
    """Walks one scope in order, so that whatever it has passed can be read without making a cycle."""

    def __init__(self, graph: Graph, stock: Stock, target: Target) -> None:
        self.target = target
        self.graph = graph
        self.stock = stock
        self.build = Builder(graph)
        self.converted: dict[object, Value] = {}

    def run(self) -> None:
        for entry in self.graph.inputs:
            self.stock.add_tensor(entry.value, entry.value.info.shape)
        for node in [*self.graph.sorted_nodes(), self.graph.sink]:
            if isinstance(node.op, Formula):
                continue
            for position, value in enumerate(node.inputs):
                if value.producer is not None and isinstance(value.producer.op, Formula):
                    self._compile(value.producer, node, position)
            for body in node.bodies:
                # Outside a loop a formula is computed once, and outside a branch once for both.
                for value in list(body.captures):
                    if value.producer is not None and isinstance(value.producer.op, Formula):
                        self._emit_for(value.producer)
                _Compiler(body, Stock(self.stock), self.target).run()
            for value in node.outputs:
                if value.name != "":
                    self.stock.add_tensor(value, value.info.shape)

    def _compile(self, formula: Node, reader: Node, position: int) -> None:
        result = self._value(formula, *self._choose(formula, reader, position))
        self.graph.set_input(reader, position, result)

    def _emit_for(self, formula: Node) -> None:
        self._value(formula, *self._choose(formula, None, 0))

    def _choose(self, formula: Node, reader: Node | None, position: int) -> tuple[Wanted, Program]:
        """The cheapest operand that serves the reader, which is adjusted to it."""
        self.stock.reductions.update(formula["reductions"])
        planner, scalar = Planner(self.stock, self.build.opset), formula.output.shape == ()
        best: tuple[ShapeOperand, Program] | None = None
        for target in self._targets(formula, reader, position):
            plan = planner.plan(Wanted(target.entries, scalar))
            if plan is not None and (best is None or len(plan) < len(best[1])):
                best = target, plan
                if not plan:
                    break
        if best is None:
            # A later inference restated it in sizes that no tensor here has. Its own terms always serve.
            for symbol, source, axis in formula["sources"]:
                shape: list[Dim] = list(Formula.source_shape(formula, source))
                shape[axis] = symbol.expr
                self.stock.add_tensor(formula.inputs[source], tuple(shape))
            wanted = Wanted(formula["elements"], scalar)
            plan = Planner(self.stock, self.build.opset).plan(wanted)
            assert plan is not None, f"no plan for {wanted}"
            return wanted, plan
        if reader is not None and reader.kind == "Reshape" and position == 1:
            reader.attrs = {"allowzero": 1} if best[0].allowzero else {}
        return Wanted(best[0].entries, scalar), best[1]

    def _targets(self, formula: Node, reader: Node | None, position: int) -> Iterator[ShapeOperand]:
        if (dims := formula.output.dims) is not None:
            yield ShapeOperand(tuple(dims), reader is not None and bool(reader.attrs.get("allowzero")))
        if reader is not None and position == 1 and reader.kind in ("Reshape", "Expand"):
            if dims is not None and self.target.keeps(reader):
                return
            before, after = reader.inputs[0].info.shape, reader.output.info.shape
            if before is not None and after is not None and formula.output.rank == 1:
                is_reshape = reader.kind == "Reshape"
                yield from (
                    reshape_targets(before, after, self.build.opset) if is_reshape else expand_targets(before, after)
                )

    def _value(self, formula: Node, wanted: Wanted, plan: Program) -> Value:
        for made, step in plan.items():
            value = self._emit(step)
            value.info = Info.of_elements(dtypes.INT64, made.dims[0] if made.scalar else made.dims)
            self.stock.add_built(made, value)
        value, dtype, shape = self._operand(wanted), formula["dtype"], formula["shape"]
        if (key := (wanted, dtype, shape)) not in self.converted:
            value = self.build.Reshape(value, list(shape)) if len(shape) > 1 else value
            self.converted[key] = value if dtype == dtypes.INT64 else self.build.Cast(value, to=dtype)
        return self.converted[key]

    def _operand(self, operand: object) -> Value:
        if not isinstance(operand, Wanted):
            return self.build.value(operand)  # type: ignore[arg-type]
        if operand.is_constant:
            return self.build.constant(operand.dims[0] if operand.scalar else operand.dims, dtypes.INT64)  # type: ignore[arg-type]
        return self.stock.built[operand]

    def _emit(self, step: Call) -> Value:
        build, operands = self.build, [self._operand(operand) for operand in step.operands]
        match step.kind:
            case "FloorDiv":  # Div truncates, but Mod takes the divisor's sign
                return build.Div(build.Sub(operands[0], build.Mod(*operands)), operands[1])
            case "Broadcast":
                return build.Where(build.Equal(operands[0], 1), operands[1], operands[0])
            case "Min" | "Max" if build.opset < 12:  # not yet for integers
                return build.Where(build.Less(*operands), *operands[:: 1 if step.kind == "Min" else -1])
        return build.node(step.kind, operands, dict(step.attrs)).output
