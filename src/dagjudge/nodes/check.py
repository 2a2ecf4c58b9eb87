from dataclasses import dataclass
from typing import Any

from dagjudge.engine.codegen import compiled
from dagjudge.engine.expressions import side_of
from dagjudge.engine.graph import Vertex
from dagjudge.engine.operators import as_score
from dagjudge.engine.scope import Expression, Member, Scope, Valued
from dagjudge.engine.types import NUMERIC, TEXT, Type
from dagjudge.model.result import Step
from dagjudge.nodes.base import Kind, nodes_passed_on
from dagjudge.nodes.each import EACH_PARTS, EACH_SETTINGS, Each
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Check(Kind):
    expression: Expression

    keyword = "check"
    summary = "The value of an expression, or with `each` a score over units. It needs no judge."
    settings = EACH_SETTINGS
    exits = ("empty",)
    scores = False

    @classmethod
    def build(cls, context: NodeContext) -> "Check":
        if not (each := Each.build(context)):
            return Check(context.resolver.resolve(context.node.head))
        hint = "For each unit it must give yes or no, or a score."
        with context.resolver.inside(each.loop):
            return CheckOfUnits(context.resolver.resolve(context.node.head, NUMERIC, hint), each)

    @property
    def gives(self) -> Type:
        return self.expression.type

    def bounds(self) -> tuple[float, float] | None:
        return self.expression.bounds()

    @property
    def passes_on(self) -> list[Vertex] | None:
        return nodes_passed_on(self.expression)

    @property
    def whole_answer(self) -> Expression | None:
        return self.expression

    def quick_answer(self, scope: Scope, step: Step) -> Any:
        return self._labelled(compiled(self.expression)(scope), step)

    async def answer(self, scope: Scope, step: Step) -> Any:
        if self.expression.type.is_always(NUMERIC):
            value = await self.expression.evaluate(scope)
        else:
            value, scope.origin = await self.expression.locate(scope)
        if isinstance(value, int | float) and not scope.notes:
            scope.notes.append(Valued(side_of(self.expression, value)))
        return self._labelled(value, step)

    def _labelled(self, value: Any, step: Step) -> Any:
        if isinstance(value, str) and not self.gives.may_be(TEXT):
            step.label = value
        return value


@dataclass(frozen=True)
class CheckOfUnits(Check):
    each: Each

    scores = True
    parts = Kind.parts | EACH_PARTS

    @property
    def gives(self) -> Type:
        return self.each.gives

    def bounds(self) -> None:
        return None

    @property
    def is_share(self) -> bool:
        return self.each.is_share

    @property
    def passes_on(self) -> None:
        return None

    @property
    def whole_answer(self) -> None:
        return None

    def quick_answer(self, scope: Scope, step: Step) -> Any:
        of_unit = compiled(self.expression, self.each.loop.variables)
        return self._tallied(self.each.run_quickly(of_unit, scope, step), step)

    async def answer(self, scope: Scope, step: Step) -> Any:
        score = await self.each.run(self._of_unit, scope, step, concurrently=self.expression.waits)
        return self._tallied(score, step)

    def _tallied(self, score: Any, step: Step) -> Any:
        if not self.each.weight:
            results = [unit.answer for unit in step.units if unit.status == "answered"]
            step.reason = f"It holds for {results.count(1)} of {len(results)}."
        return score

    async def _of_unit(self, member: Member) -> float | bool:
        return as_score(await self.expression.evaluate(member.scope), self.expression.text)


KIND = Check
