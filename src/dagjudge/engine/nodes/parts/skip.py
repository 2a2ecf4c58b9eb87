from dataclasses import dataclass
from typing import Any, Self

from dagjudge.compiler.resolving.context import NodeContext
from dagjudge.engine.expressions.core import Expression
from dagjudge.engine.kind import Kind
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Skipped
from dagjudge.engine.types import NOTHING, Type
from dagjudge.model.result import Step


@dataclass(frozen=True)
class Skip(Kind):
    """The leaf that says a metric does not apply. It is a target only, never a named node."""

    reason: Expression | None

    keyword = "skip"
    summary = "The metric does not apply to this case."

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        return cls(context.reason())

    @property
    def gives(self) -> Type:
        return NOTHING

    async def answer(self, scope: Scope, step: Step) -> Any:
        raise Skipped(await self.reason.evaluate(scope) if self.reason else "")
