"""The ends of a walk: a verdict, and a skip."""

from dataclasses import dataclass
from typing import Any, Self

from dagjudge.engine.codegen import compiled
from dagjudge.engine.expressions import Constant
from dagjudge.engine.graph import Vertex
from dagjudge.engine.operators import as_score
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed, Skipped, Stop, values_of
from dagjudge.engine.types import LABEL, NOTHING, NULL, NUMBER, NUMERIC, SCORE, TEXTUAL, TRUTH, Type
from dagjudge.model.result import Step
from dagjudge.model.values import DECIMALS, describe
from dagjudge.nodes.base import Kind, nodes_passed_on
from dagjudge.resolver.settings import NodeContext

_ABSENT = Constant(None, type=NULL)


@dataclass(frozen=True)
class Verdict(Kind):
    score: Expression
    reason: Expression = _ABSENT
    label: Expression = _ABSENT
    is_certain: bool = False
    """It stands even if its reason is in error, as the breach of a requirement does."""

    keyword = "verdict"
    summary = "A score from 0 to 1, a label or both, with a reason."
    settings = ("label",)

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        head, clause = context.node.head, context.settings.clause("label")
        label = context.resolver.resolve(clause.value, TEXTUAL) if clause else _ABSENT
        score = context.resolver.resolve(head)
        if score.type != NULL:
            hint = 'A label alone is `verdict null { label "…" }`.'
            context.resolver.require(score, NUMBER | NUMERIC, head.span, hint)
        elif not context.settings.span("label"):
            context.lacks("label")
        if (bounds := score.bounds()) and bounds[0] == bounds[1]:
            context.settings.check_share(round(bounds[0], DECIMALS), "A score", head.span)
        return cls(score, context.reason() or _ABSENT, label)

    @property
    def gives(self) -> Type:
        written = self.score.type
        gives = LABEL if "null" in written.kinds and self.label != _ABSENT else NOTHING
        if written.may_be(NUMBER | SCORE) and written.kinds:
            gives |= SCORE
        all_or_nothing = self.score.bounds() in ((0, 0), (1, 1))
        return gives | TRUTH if "truth" in written.kinds or all_or_nothing else gives

    def bounds(self) -> tuple[float, float] | None:
        return self.score.bounds()

    @property
    def passes_on(self) -> list[Vertex] | None:
        return nodes_passed_on(self.score)

    def quick_answer(self, scope: Scope, step: Step) -> Any:
        parts = [compiled(part)(scope) for part in (self.score, self.reason, self.label)]
        return self._given(scope, step, *parts)

    async def answer(self, scope: Scope, step: Step) -> Any:
        score, reason, label = await scope.settle((self.score, self.reason, self.label))
        # A reason that has nothing to say must not turn a failure into a skip.
        if isinstance(reason, Stop if self.is_certain else Skipped):
            reason = None
        return self._given(scope, step, *values_of([score, reason, label]))

    def _given(self, scope: Scope, step: Step, score: Any, reason: str | None, label: Any) -> Any:
        if label is not None and not isinstance(label, str):
            raise Failed(f"A label must be text, but `{self.label.text}` is {describe(label)}.")
        value = label if score is None and label else as_score(score, self.score.text)
        step.label = label
        step.reason = scope.words = reason or ""
        return value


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


KIND = Verdict
