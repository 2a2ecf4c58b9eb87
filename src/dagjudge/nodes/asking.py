"""What all judged nodes share: the question, the evidence, the examples and the judge."""

from __future__ import annotations

from collections.abc import Awaitable, Collection, Coroutine, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from dagjudge.engine.expressions import Loop
from dagjudge.engine.operators import as_evidence
from dagjudge.engine.scope import VARIES, Expression, Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, values_of
from dagjudge.engine.types import TEXT
from dagjudge.errors import listed, suggest
from dagjudge.judges.protocol import Example, JudgeNeed, Option, Question, Request
from dagjudge.language import syntax
from dagjudge.language.source import SourceRange
from dagjudge.model.media import Media, TextWithMedia, media_in
from dagjudge.model.result import Answer, Step
from dagjudge.model.values import as_text, brief, composed, describe
from dagjudge.nodes.base import Kind
from dagjudge.nodes.polling import Poll
from dagjudge.resolver.settings import NodeContext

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

    async def choose_one(
        self, options: tuple[Option, ...], scope: Scope, step: Step, **more: Any
    ) -> str:
        question = await self.asking.request(Question, scope, step, options=options, **more)
        self.asking.refuse_blindness(question)
        await self.decide(question, scope, [step])
        if self.poll.has_exit and self.poll.doubts(step):
            leaning = f"leaning to {step.answer}" if step.answer else "its votes tied"
            raise Exit("unsure", f"The judge is unsure, {leaning} ({step.confidence:.0%}).")
        return str(step.answer)


MAX_IMAGES = 100


class Exhibits:
    """Collects the images of one request."""

    def __init__(self) -> None:
        self._numbers: dict[Media, int] = {}

    @property
    def images(self) -> tuple[Media, ...]:
        return tuple(self._numbers)

    def show(self, value: Any, name: str) -> Any:
        try:
            return as_evidence(self._marked(value), name)
        except ValueError as error:
            raise Failed(f"`{name}` {error}.") from None

    def _marked(self, value: Any) -> Any:
        if next(media_in(value), None) is None:
            return value
        if isinstance(value, TextWithMedia):
            return " ".join([str(value), *map(self._mark, value.media)])
        if media := Media.recognise(value):
            return self._mark(media)
        if isinstance(value, Mapping):
            return {key: self._marked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._marked, value))
        # A turn or another record, whose own dump says which fields a judge is shown.
        names = value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else vars(value)
        return {name: self._marked(getattr(value, name)) for name in names}

    def _mark(self, media: Media) -> str:
        media.require_visible()
        number = self._numbers.setdefault(media, len(self._numbers) + 1)
        if number > MAX_IMAGES:
            raise ValueError(f"would put more than {MAX_IMAGES} images into one request")
        return f"[image {number}]"


def read_examples(
    context: NodeContext, labels: Collection[str], evidence: Sequence[str], unit: str | None = None
) -> tuple[Example, ...]:
    written = context.settings.each_written("example")
    return tuple(
        filter(None, (_example(each, context, labels, evidence, unit) for each in written))
    )


def _example(
    written: syntax.Setting,
    context: NodeContext,
    labels: Collection[str],
    evidence: Sequence[str],
    unit: str | None,
) -> Example | None:
    resolver, report = context.resolver, context.reporter.error
    errors, (head, *clauses) = context.reporter.errors, written.clauses
    if (
        head.name
        or head.upper
        or not head.note
        or any(not c.name or c.upper or c.note for c in clauses)
    ):
        context.settings.misshapen("example", written.span)
        return None
    answer, reason = resolver.literal(head.value), resolver.literal(head.note, TEXT)
    label = brief(answer) if isinstance(answer, bool) else composed(as_text(answer))
    if answer is not VARIES and label not in labels:
        options = [*labels]
        hint = f"Give a grade from {options[0]} to {options[-1]}." if len(options) > 20 else ""
        message = f"{brief(answer)} is not an answer of this node."
        report("bad-value", head.value.span, message, hint or suggest(label, labels))
    names, values = [*evidence, *([unit] if unit else [])], {}
    for name, value in ((clause.name, clause.value) for clause in clauses if clause.name):
        if name.text not in names:
            message = f"The judge is shown nothing named `{name.text}`."
            report("unknown-name", name.span, message, suggest(name.text, names))
        elif name.text in values:
            context.reporter.duplicate(f"`{name.text}`", name.span, written.span)
        values[name.text] = resolver.literal(value)
    missing = [name for name in names if name not in values]
    missing += [unit] if unit and values.get(unit, "") is None else []
    if missing and context.reporter.errors == errors:
        hint = f"Add `{missing[0]} = …`, or `= null` for evidence that this example lacks."
        if not missing[0].replace(".", "_").isidentifier():
            hint = f"Give it a name in `sees`, as in `sees NAME = {missing[0]}`."
        report("missing-setting", written.span, f"This example lacks {listed(missing)}.", hint)
    if context.reporter.errors > errors:
        return None
    shown = {name: values[name] for name in evidence if values[name] is not None}
    return Example(label, str(reason), shown, values[unit] if unit else None)
