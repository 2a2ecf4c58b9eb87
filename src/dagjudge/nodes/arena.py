from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

from dagjudge.engine.expressions import INVALID
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.engine.types import LABEL, MAP, Type
from dagjudge.judges.protocol import Option, Question
from dagjudge.model.result import Answer, Step, Unit
from dagjudge.model.values import describe
from dagjudge.nodes.asking import Asking, Chooser, Exhibits
from dagjudge.nodes.base import Kind
from dagjudge.nodes.polling import Poll, read_votes
from dagjudge.resolver.settings import NodeContext

TIE = "tie"
MAX_CONTESTANTS = 100
_SIDES = (Option("A", "A is the better one"), Option("B", "B is the better one"))


@dataclass(frozen=True)
class Arena(Chooser):
    contestants: Expression

    keyword = "arena"
    summary = 'The judge compares every pair in both orders. The label is the winner, or "tie".'
    settings = ("among", "sees", "judge", "votes")
    parts = Kind.parts | {"units"}

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        if not (clause := context.settings.clause("among")):
            context.lacks("among")
        contestants = context.resolver.resolve(clause.value, MAP) if clause else INVALID
        asking = Asking.build(context, shows_more=True)
        if {"A", "B"} & set(asking.names) and (where := context.settings.span("sees")):
            message = "The judge knows the two contestants as `A` and `B`."
            context.reporter.error("duplicate", where, message, "Choose another name.")
        # Split votes are a tie here, which is an answer, so they need no error.
        return cls(asking, Poll(read_votes(context), None, None, has_exit=True), contestants)

    @property
    def gives(self) -> Type:
        return LABEL

    async def answer(self, scope: Scope, step: Step) -> str:
        contestants = await self.asking.first(self.contestants.evaluate(scope.child()), scope)
        outputs = self._outputs(contestants)
        text, *values = await scope.child().evaluate((self.asking.question, *self.asking.evidence))
        whole = Exhibits()
        question = self.asking.worded(Question, text, values, whole, scope, step, options=_SIDES)
        step.evidence, step.calls = question.evidence, question.calls
        whole.show(outputs, self.contestants.text)
        step.images = whole.images

        async def ask(first: str, second: str) -> Answer:
            exhibits, sides = Exhibits(), {"A": outputs[first], "B": outputs[second]}
            evidence = self.asking.shown(values, exhibits) | exhibits.show(sides, "a contestant")
            answer = Answer()
            await self.decide(
                replace(question, evidence=evidence, images=exhibits.images), scope, [answer]
            )
            answer.answer = {"A": first, "B": second, None: TIE}[answer.answer]
            answer.reason = f"With {first} as A and {second} as B: {answer.reason or answer.answer}"
            return answer

        pairs = list(combinations(outputs, 2))
        answers = values_of(await settle(ask(*p) for pair in pairs for p in (pair, pair[::-1])))
        step.units = list(map(_match, pairs, answers[::2], answers[1::2]))
        step.label, step.reason = _standings(step.units)
        return step.label

    async def assume(self, answer: Any, scope: Scope, step: Step) -> Any:
        if not isinstance(answer, str):
            raise Failed(f"An arena answers with a name, not {describe(answer)}.")
        step.label = answer
        return answer

    def _outputs(self, value: Any) -> dict[str, Any]:
        name = self.contestants.text
        if not isinstance(value, Mapping) or not 2 <= len(value) <= MAX_CONTESTANTS:
            wanted = f"a map of 2 to {MAX_CONTESTANTS} outputs"
            raise Failed(f"`{name}` must be {wanted}, but is {describe(value)}.")
        outputs = {str(contestant): output for contestant, output in value.items()}
        if TIE in outputs:
            raise Failed(f'A contestant in `{name}` is named "{TIE}", which means no winner.')
        for contestant, output in outputs.items():
            if output is None:
                raise Failed(f"The contestant `{contestant}` has no output.")
        return outputs


def _match(pair: tuple[str, str], forth: Answer, back: Answer) -> Unit:
    agreed = forth.answer == back.answer
    return Unit(
        unit=list(pair),
        answer=forth.answer if agreed else TIE,
        reason=forth.reason if agreed else f"The orders disagree.\n{forth.reason}\n{back.reason}",
        judge=forth.judge,
        votes=dict(Counter((forth.answer, back.answer))),
    )


def _standings(matches: list[Unit]) -> tuple[str, str]:
    """The winner and why. A win is worth one point, and a tie half."""
    points: dict[str, float] = {}
    for match in matches:
        for name in match.unit:
            points[name] = points.get(name, 0) + {name: 1, TIE: 0.5}.get(match.answer, 0)
    first, second, *_ = ranked = sorted(points, key=lambda name: -points[name])
    winner = first if points[first] > points[second] else TIE
    if len(matches) == 1:
        return winner, matches[0].reason
    return winner, "Points: " + ", ".join(f"{name} {points[name]:g}" for name in ranked) + "."


KIND = Arena
