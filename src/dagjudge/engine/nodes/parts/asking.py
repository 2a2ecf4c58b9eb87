"""What all judged nodes share: the question, what the judge sees, and which judge it is."""

from __future__ import annotations

from collections.abc import Awaitable, Collection, Coroutine, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from dagjudge.compiler.resolving.context import NodeContext
from dagjudge.engine.expressions.core import VARIES, Expression, Loop
from dagjudge.engine.kind import Kind
from dagjudge.engine.nodes.parts.evidence import Exhibits
from dagjudge.engine.nodes.parts.examples import read_examples
from dagjudge.engine.nodes.parts.polling import Poll
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, values_of
from dagjudge.judges.protocol import Example, JudgeNeed, Option, Question, Request
from dagjudge.language.source import SourceRange
from dagjudge.model.result import Answer, Step
from dagjudge.model.values import describe

AnyRequest = TypeVar("AnyRequest", bound=Request)
Value = TypeVar("Value")


@dataclass(frozen=True)
class Asking:
    question: Expression
    names: tuple[str, ...]
    evidence: tuple[Expression, ...]
    judge: str | None
    reads_unit: bool = False
    examples: tuple[Example, ...] = ()

    @classmethod
    def build(
        cls, context: NodeContext, *, shows_more: bool = False, loop: Loop | None = None
    ) -> Asking:
        """`shows_more` says that the judge also gets units or contestants."""
        resolver, units = context.resolver, loop.variables if loop else ()
        hint = "Units can share a request. The judge sees each {0}: just say 'the {0}'."
        resolver.out_of_reach = {name: hint.format(name) for name in units}
        question = context.question()
        resolver.out_of_reach, resolver.variables_read = {}, set()
        seen: dict[str, SourceRange] = {}
        evidence = []
        for clause in context.settings.clauses("sees", ["name"]):
            with resolver.inside(loop, is_certain=True) if loop else nullcontext():
                value = resolver.resolve(clause.value)
            name = clause.name.text if clause.name else value.text
            if seen.setdefault(name, clause.span) == clause.span:
                evidence.append(value)
            else:
                context.reporter.duplicate(f"`{name}`", clause.span, seen[name])
        fixed = question.type.kinds and question.constant() is not VARIES
        if fixed and not shows_more and not context.settings.span("sees"):
            message = "The judge would be shown nothing of the case."
            hint = "Add a block with, for example, `sees input, output`."
            context.reporter.error("sees-nothing", context.span, message, hint)
        judge = context.settings.word("judge")
        context.resolver.needs.waits += 1
        return cls(
            question,
            tuple(seen),
            tuple(evidence),
            judge.text if judge else None,
            not resolver.variables_read.isdisjoint(units),
        )

    def with_examples(
        self, context: NodeContext, labels: Collection[str], unit: str | None = None
    ) -> Asking:
        return replace(self, examples=read_examples(context, labels, self.names, unit))

    def need(self, name: str | None = None) -> JudgeNeed:
        return JudgeNeed(name or self.judge, has_examples=bool(self.examples))

    async def first(self, work: Awaitable[Value], scope: Scope) -> Value:
        """What a kind needs before it can ask. If that skips, an error in `sees` still wins."""
        try:
            return await work
        except Skipped as skipped:
            if not isinstance(skipped, Exit):
                shared = (self.question, *(() if self.reads_unit else self.evidence))
                values_of([skipped, *await scope.child().settle(shared)])
            raise

    async def request(
        self, shape: type[AnyRequest], scope: Scope, step: Step, **more: Any
    ) -> AnyRequest:
        """Evaluate the question and the evidence, and record them in the step."""
        text, *values = await scope.child().evaluate((self.question, *self.evidence))
        request = self.worded(shape, text, values, Exhibits(), scope, step, **more)
        step.evidence, step.calls, step.images = request.evidence, request.calls, request.images
        return request

    def worded(
        self,
        shape: type[AnyRequest],
        text: Any,
        values: Sequence[Any],
        exhibits: Exhibits,
        scope: Scope,
        step: Step,
        **more: Any,
    ) -> AnyRequest:
        if not isinstance(text, str) or not text.strip():
            raise Failed(f"`{self.question.text}` must be a question, but is {describe(text)}.")
        evidence = self.shown(values, exhibits)
        step.question = text
        if self.examples:
            more["examples"] = self.examples
        return shape(
            text=text,
            evidence=evidence,
            images=exhibits.images,
            language=scope.walk.language,
            node=step.node,
            **more,
        )

    def shown(self, values: Sequence[Any], exhibits: Exhibits) -> dict[str, Any]:
        pairs = zip(self.names, values, strict=True)
        return {name: exhibits.show(value, name) for name, value in pairs if value is not None}

    def refuse_blindness(self, request: Request) -> None:
        if not request.evidence and self.question.constant() is not VARIES:
            raise Failed("Everything in `sees` is null, so the judge would be shown nothing.")


@dataclass(frozen=True)
class Chooser(Kind):
    """A kind whose judge picks among options, with votes and confidence where they are set."""

    asking: Asking
    poll: Poll

    settings: ClassVar[tuple[str, ...]] = (
        "sees",
        "judge",
        "example",
        "votes",
        "confidence",
        "escalate",
    )
    parts = Kind.parts | {"confidence"}

    def judges(self) -> Iterator[JudgeNeed]:
        yield self.asking.need()
        if self.poll.escalate:
            yield self.asking.need(self.poll.escalate)

    def decide(
        self, question: Question, scope: Scope, answers: Sequence[Answer]
    ) -> Coroutine[Any, Any, None]:
        return self.poll.decide(question, scope.walk, self.asking.judge, answers)

    async def choose_one(self, options: tuple[Option, ...], scope: Scope, step: Step) -> str:
        question = await self.asking.request(Question, scope, step, options=options)
        self.asking.refuse_blindness(question)
        await self.decide(question, scope, [step])
        if self.poll.has_exit and self.poll.doubts(step):
            leaning = f"leaning to {step.answer}" if step.answer else "its votes tied"
            raise Exit("unsure", f"The judge is unsure, {leaning} ({step.confidence:.0%}).")
        return str(step.answer)
