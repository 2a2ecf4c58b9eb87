import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from dagjudge.engine.operators import as_score, as_truth
from dagjudge.engine.scope import Member, Scope
from dagjudge.engine.stops import Failed, Skipped, settle, values_of
from dagjudge.engine.types import Type
from dagjudge.judges.protocol import YES_NO, JudgeNeed, Question
from dagjudge.model.result import Step
from dagjudge.nodes.asking import Asking, Chooser, Exhibits
from dagjudge.nodes.each import EACH_PARTS, EACH_SETTINGS, Each
from dagjudge.nodes.polling import Poll
from dagjudge.resolver.settings import NodeContext

Group = tuple[Sequence[Any], list[Member]]
"""Evidence, and the units that are to be judged by it."""


@dataclass(frozen=True)
class Qag(Chooser):
    each: Each
    asks: Literal["support"] | None

    keyword = "qag"
    summary = "The judge answers yes or no for each unit, and the answers make a score."
    settings = (*Chooser.settings, *EACH_SETTINGS, "asks")
    exits = ("empty",)
    parts = Chooser.parts | EACH_PARTS

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        each = Each.build(context, required=True)
        assert each
        asking = Asking.build(context, shows_more=True, loop=each.loop)
        if (asks := context.settings.word("asks")) and asks.text != "support":
            context.settings.misshapen("asks", asks.span)
        elif asks and not set(asking.names) - {"question"}:
            message = "There is no evidence that could support a unit."
            context.reporter.error("sees-nothing", asks.span, message, "Add it with `sees`.")
        asking = asking.with_examples(context, ("yes", "no"), each.name)
        return cls(asking, Poll.build(context, can_exit=False), each, "support" if asks else None)

    @property
    def gives(self) -> Type:
        return self.each.gives

    @property
    def is_share(self) -> bool:
        return self.each.is_share

    def judges(self) -> Iterator[JudgeNeed]:
        return (need._replace(verb=self.asks or "choose") for need in super().judges())

    async def answer(self, scope: Scope, step: Step) -> float | bool:
        members = await self.asking.first(self.each.gather(scope), scope)
        if self.asking.reads_unit:
            text = await self.asking.question.evaluate(scope.child())
            groups = await self._grouped(members)
        else:
            text, *values = await scope.child().evaluate(
                (self.asking.question, *self.asking.evidence)
            )
            groups = [(values, members)]
        questions = [self._question(text, group, scope, step) for group in groups]
        step.images = tuple(dict.fromkeys(image for asked in questions for image in asked.images))
        if len(questions) == 1:
            step.evidence = questions[0].evidence
        else:
            for question, (_, own) in zip(questions, groups, strict=True):
                for member in own:
                    member.record.evidence = question.evidence
        try:
            records = ([member.record for member in own] for _, own in groups)
            values_of(
                await settle(
                    self.decide(q, scope, r) for q, r in zip(questions, records, strict=True)
                )
            )
        finally:
            step.calls = [call for question in questions for call in question.calls]
        units = [member.record for _, own in groups for member in own]
        for unit in units:
            unit.answer = unit.answer == "yes"
        confidences = [unit.confidence for unit in units if unit.confidence is not None]
        step.confidence = min(confidences) if units and len(confidences) == len(units) else None
        return await self.each.total(members, scope, step, with_tally=True)

    async def assume(self, answer: Any, scope: Scope, step: Step) -> float | bool:
        if not isinstance(answer, list):
            return as_score(answer, "the assumed answer")
        answers = [item if item is None else as_truth(item, "an assumed answer") for item in answer]
        return await self.each.assume(answers, scope, step, with_tally=True)

    async def count_units(self, scope: Scope) -> int:
        return await self.each.count(scope)

    async def _grouped(self, members: Sequence[Member]) -> list[Group]:
        """Only units with equal evidence share a request, because `sees` is a promise."""
        jobs = (member.scope.child().evaluate(self.asking.evidence) for member in members)
        waits = any(evidence.waits for evidence in self.asking.evidence)
        groups: dict[object, Group] = {}
        for number, values in enumerate(await settle(jobs, concurrently=waits), 1):
            member, exhibits = members[number - 1], Exhibits()
            if isinstance(values, Failed):
                raise self.each.blame(values, number)
            if isinstance(values, Skipped):
                member.record.status, member.record.reason = "skipped", values.reason
                member.record.unit = exhibits.show(member.shown, self.each.name)
            elif isinstance(values, list):
                key = json.dumps(self.asking.shown(values, exhibits)), exhibits.images
                groups.setdefault(key, (values, []))[1].append(member)
        return list(groups.values())

    def _question(self, text: Any, group: Group, scope: Scope, step: Step) -> Question:
        (values, members), exhibits = group, Exhibits()
        name = (self.each.shown or self.each.loop.over).text
        for member in members:
            member.record.unit = exhibits.show(member.shown, name)
        units = tuple(member.record.unit for member in members)
        more = {"options": YES_NO, "units": units, "unit_name": self.each.name, "asks": self.asks}
        return self.asking.worded(Question, text, values, exhibits, scope, step, **more)


KIND = Qag
