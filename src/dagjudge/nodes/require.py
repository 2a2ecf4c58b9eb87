"""`require NAME: CONDITION "Reason."`. The compiler chains a metric's requirements."""

from dataclasses import dataclass
from typing import Self

from dagjudge.engine.codegen import compiled
from dagjudge.engine.expressions import truth_of
from dagjudge.engine.operators import as_truth
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed, Skipped
from dagjudge.engine.types import TRUTH, Type
from dagjudge.model.result import Step
from dagjudge.nodes.base import Kind
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Require(Kind):
    condition: Expression

    keyword = "require"
    summary = "A condition that must hold. If not, the metric ends with 0, labelled with its name."

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        context.reads_reason = True  # It belongs to the verdict that the compiler adds.
        for branch in context.branches[:1]:
            hint = "If it holds, the next one is tried. To choose a way, use a `check`."
            message = "A requirement has no branches."
            context.reporter.error("misplaced", branch.pattern.span, message, hint)
        return cls(context.resolver.condition(context.node.head))

    @property
    def gives(self) -> Type:
        return TRUTH

    def quick_answer(self, scope: Scope, step: Step) -> bool:
        return as_truth(compiled(self.condition)(scope), "")

    async def answer(self, scope: Scope, step: Step) -> bool:
        try:
            return await truth_of(self.condition, scope)
        except Skipped as skipped:
            # A skip would let the call through although nobody has checked it.
            cause = f"It cannot be decided, because what it reads is skipped: {skipped.reason}"
            raise Failed(cause) from None


KIND = Require
