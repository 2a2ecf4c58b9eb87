from collections.abc import Iterator
from dataclasses import dataclass
from math import fsum, hypot
from typing import Any, Self

from dagjudge.engine.expressions import INVALID
from dagjudge.engine.operators import as_score
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.engine.types import SCORE, TEXTUAL, Type
from dagjudge.judges.protocol import Embedding, JudgeNeed
from dagjudge.model.media import media_in
from dagjudge.model.result import Step
from dagjudge.model.values import describe
from dagjudge.nodes.base import Kind
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Similar(Kind):
    texts: tuple[Expression, Expression]
    judge: str | None

    keyword = "similar"
    summary = "How close two texts are in meaning: the cosine of their embeddings, or 0 if below."
    settings = ("against", "judge")

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        resolver, clause = context.resolver, context.settings.clause("against")
        if not clause:
            context.lacks("against")
        first = resolver.resolve(context.node.head, TEXTUAL)
        second = resolver.resolve(clause.value, TEXTUAL) if clause else INVALID
        resolver.needs.waits += 1
        judge = context.settings.word("judge")
        return cls((first, second), judge.text if judge else None)

    @property
    def gives(self) -> Type:
        return SCORE

    def judges(self) -> Iterator[JudgeNeed]:
        yield JudgeNeed(self.judge, verb="embed")

    async def answer(self, scope: Scope, step: Step) -> float:
        texts = await scope.child().evaluate(self.texts)
        for text, written in zip(texts, self.texts, strict=True):
            media = next(media_in(text), None)
            if media or not isinstance(text, str) or not text.strip():
                raise Failed(
                    f"`{written.text}` must be some text, but is {describe(media or text)}."
                )
        step.question = "How close are the two texts in meaning?"
        step.evidence = {"text": texts[0], "against": texts[1]}
        judge = scope.walk.judge(self.judge)
        step.judge = judge.name
        requests = [Embedding(text=text, node=step.node) for text in texts]
        try:
            first, second = values_of(
                await settle(scope.walk.asked(judge.embed(r)) for r in requests)
            )
        finally:
            step.calls = [call for request in requests for call in request.calls]
        if len(first) != len(second):
            raise Failed(f"The embeddings have {len(first):,} and {len(second):,} numbers.")
        product = fsum(a * b for a, b in zip(first, second, strict=True))
        cosine = product / hypot(*first) / hypot(*second)
        step.reason = f"The cosine of the embeddings is {cosine:.3f}."
        return float(as_score(min(max(cosine, 0), 1), "the cosine"))

    async def assume(self, answer: Any, scope: Scope, step: Step) -> float:
        return float(as_score(answer, "the assumed answer"))


KIND = Similar
