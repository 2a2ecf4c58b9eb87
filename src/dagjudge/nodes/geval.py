"""G-Eval (Liu et al. 2023): criteria, steps, a grade, and the grade weighted by probability."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self

from dagjudge.engine.expressions import Constant
from dagjudge.engine.operators import as_score
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.engine.types import SCORE, TEXTUAL, Type
from dagjudge.judges.protocol import Choice, Instruction, JudgeNeed, Option, Question
from dagjudge.language.source import SourceRange
from dagjudge.model.result import Step
from dagjudge.model.values import describe
from dagjudge.nodes.asking import Asking
from dagjudge.nodes.base import Kind
from dagjudge.nodes.polling import read_votes
from dagjudge.resolver.settings import NodeContext

_HIGHEST_GRADE = 100


def steps_instruction(criteria: str) -> Instruction:
    """It depends on the criteria alone, so that every case is graded by the same steps."""
    text = (
        "An evaluator will grade many texts by the criteria given. Write three or four short "
        "steps for the evaluator to follow: what to look for, and what raises or lowers the "
        "grade. Use the language of the criteria. Mention no scale and no numbers."
    )
    return Instruction(text=text, evidence={"criteria": criteria}, as_list=True, shared=True)


@dataclass(frozen=True)
class GEval(Kind):
    asking: Asking
    grades: range
    rubric: tuple[Expression, ...]
    """The meaning of each grade, or null."""
    steps: tuple[Expression, ...]
    votes: int

    keyword = "geval"
    summary = "The judge grades by criteria on a scale, which is mapped onto 0 to 1."
    settings = ("sees", "scale", "step", "level", "example", "judge", "votes")

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        grades = _scale(context)
        clauses = context.settings.clauses("step")
        steps = tuple(context.resolver.resolve(clause.value, TEXTUAL) for clause in clauses)
        return cls(
            Asking.build(context).with_examples(context, [*map(str, grades)]),
            grades,
            _rubric(context, grades),
            steps,
            read_votes(context),
        )

    @property
    def gives(self) -> Type:
        return SCORE

    def judges(self) -> Iterator[JudgeNeed]:
        yield self.asking.need()

    async def answer(self, scope: Scope, step: Step) -> float:
        texts = await self.asking.first(scope.child().evaluate((*self.rubric, *self.steps)), scope)
        for written, text in zip(self.steps, texts[len(self.rubric) :], strict=True):
            if not isinstance(text, str):
                raise Failed(f"A step must be text, but `{written.text}` is {describe(text)}.")
        options = tuple(map(Option, map(str, self.grades), texts))
        question = await self.asking.request(Question, scope, step, options=options, graded=True)
        self.asking.refuse_blindness(question)
        judge, asked = scope.walk.judge(self.asking.judge), scope.walk.asked
        step.judge = judge.name
        step.evaluation_steps = texts[len(self.rubric) :]
        if not self.steps and judge.can_write:
            instruction = replace(
                steps_instruction(question.text), node=step.node, calls=question.calls
            )
            step.evaluation_steps = await asked(judge.write(instruction))
        question = replace(question, steps=tuple(step.evaluation_steps))
        if self.votes == 1:
            samples = await asked(judge.choose(question))
            step.probabilities = samples[0].probabilities
            step.method = "weighted" if step.probabilities else "single"
        else:
            ballots = (replace(question, vote=vote) for vote in range(self.votes))
            replies = values_of(await settle(asked(judge.choose(ballot)) for ballot in ballots))
            samples = [choice for (choice,) in replies]
            chosen = [sample.option for sample in samples]
            step.votes = {label: chosen.count(label) for label in sorted(set(chosen), key=int)}
            step.method = "sampled"
        grade = fmean(map(_expected_grade, samples))
        step.reason = min(samples, key=lambda sample: abs(int(sample.option) - grade)).reason
        return as_score((grade - self.grades[0]) / (len(self.grades) - 1), "the grade")

    async def assume(self, answer: Any, scope: Scope, step: Step) -> float:
        return float(as_score(answer, "the assumed answer"))


def _expected_grade(choice: Choice) -> float:
    weights = choice.probabilities or {choice.option: 1.0}
    return sum(int(label) * probability for label, probability in weights.items())


def _scale(context: NodeContext) -> range:
    settings = context.settings
    if not (clause := settings.clause("scale", ["upper"])):
        return range(1, 6)
    if not clause.upper:
        settings.misshapen("scale", clause.span)
        return range(_HIGHEST_GRADE + 1)
    low = settings.whole(clause.value, 0, _HIGHEST_GRADE - 1) or 0
    return range(low, (settings.whole(clause.upper, low + 1, _HIGHEST_GRADE) or _HIGHEST_GRADE) + 1)


def _rubric(context: NodeContext, grades: range) -> tuple[Expression, ...]:
    meanings: dict[int, Expression] = {}
    spans: dict[int, SourceRange] = {}
    for clause in context.settings.clauses("level", ["upper", "note"]):
        if not clause.note:
            context.settings.misshapen("level", clause.span)
            continue
        meaning = context.resolver.resolve(clause.note)
        low = high = context.settings.whole(clause.value, grades[0], grades[-1])
        if clause.upper and low is not None:
            high = context.settings.whole(clause.upper, low, grades[-1])
        for grade in range(low, high + 1) if low is not None and high is not None else ():
            if spans.setdefault(grade, clause.span) != clause.span:
                context.reporter.duplicate(f"Level {grade}", clause.span, spans[grade])
                break
            meanings[grade] = meaning
    return tuple(meanings.get(grade, Constant(None)) for grade in grades)


KIND = GEval
