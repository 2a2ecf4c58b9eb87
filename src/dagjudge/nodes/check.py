from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dagjudge.engine.expressions import Expression
from dagjudge.engine.graph import Kind
from dagjudge.engine.operators import as_score
from dagjudge.engine.scope import Member, Note, Scope
from dagjudge.engine.types import NUMERIC, TEXT, Type
from dagjudge.model.result import Step
from dagjudge.model.values import brief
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

    async def answer(self, scope: Scope, step: Step) -> Any:
        if self._is_number:
            value = await self.expression.evaluate(scope)
        else:
            value, scope.origin = await self.expression.locate(scope)
        if isinstance(value, str) and not self.gives.may_be(TEXT):
            step.label = value
        step.reason = self._reason(value, scope)
        return value

    @cached_property
    def _is_number(self) -> bool:
        return self.expression.type.is_always(NUMERIC)

    def _reason(self, value: Any, scope: Scope) -> str:
        if any(scope.notes) or not isinstance(value, int | float):
            return scope.reason()
        reason = f"{self.expression.text} is {brief(value)}"
        scope.notes.append(Note.of(reason, shown="") if self.expression.has_loop else reason)
        return reason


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

    async def answer(self, scope: Scope, step: Step) -> Any:
        score = await self.each.run(self._of_unit, scope, step, concurrently=self.expression.waits)
        if not self.each.weight:
            # It quotes no unit, since one may hold the very secret that the check looks for.
            results = [unit.answer for unit in step.units if unit.status == "answered"]
            step.reason = f"It holds for {results.count(1)} of {len(results)}."
        return score

    async def _of_unit(self, member: Member) -> float | bool:
        result = as_score(await self.expression.evaluate(member.scope), self.expression.text)
        member.record.reason = member.scope.reason()
        return result


KIND = Check
