from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from dagjudge.engine.expressions import Constant
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import LABEL, TEXT, Type
from dagjudge.errors import suggest
from dagjudge.judges.protocol import JudgeNeed, Option
from dagjudge.language import syntax
from dagjudge.language.source import SourceRange
from dagjudge.model.result import Step
from dagjudge.model.values import brief, composed
from dagjudge.nodes.asking import Asking, Chooser
from dagjudge.nodes.polling import Poll
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Nonbinary(Chooser):
    labels: tuple[str, ...]
    descriptions: tuple[Expression, ...]
    asks: Literal["topic"] | None

    keyword = "nonbinary"
    summary = "The judge answers a question with one of the branch labels, or of `options`."
    settings = (*Chooser.settings, "options", "asks")
    exits = ("unsure",)

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        errors = context.reporter.errors
        patterns = [branch.pattern for branch in context.branches]
        written: list[tuple[syntax.Expression, syntax.Text | None]] = [
            (label.text, label.description) for label in patterns if isinstance(label, syntax.Label)
        ]
        listing = context.settings.span("options")
        if written and listing:
            message = "The options of a node with branches are its branch labels."
            context.reporter.error("bad-setting", listing, message, "Remove this line.")
        elif listing:
            written = [(c.value, c.note) for c in context.settings.clauses("options", ["note"])]
        spans: dict[str, SourceRange] = {}
        options: dict[str, Expression] = {}
        for text, description in written:
            if isinstance(label := context.resolver.literal(text, TEXT), str):
                label = composed(label)
                if spans.setdefault(label, text.span) != text.span and listing:
                    context.reporter.duplicate(
                        f"The option {brief(label)}", text.span, spans[label]
                    )
                options[label] = (
                    context.resolver.resolve(description) if description else Constant(None)
                )
        if len(written) < 2 and context.reporter.errors == errors:
            message = "The judge needs at least two labels to choose from."
            hint = 'Write branches such as `"billing" -> TARGET`, or `options "a", "b"`.'
            context.reporter.error("missing-branch", context.span, message, hint)
        if (asks := context.settings.word("asks")) and asks.text != "topic":
            message = "A `nonbinary` can only ask `topic`."
            context.reporter.error("bad-setting", asks.span, message, "Write `asks topic`.")
        elif asks and not context.settings.span("sees"):
            message = "There is no text whose topic could be found."
            context.reporter.error("sees-nothing", asks.span, message, "Add it with `sees`.")
        poll = Poll.build(context, can_exit=True)
        return cls(
            Asking.build(context).with_examples(context, options),
            poll,
            tuple(options),
            tuple(options.values()),
            "topic" if asks else None,
        )

    @property
    def gives(self) -> Type:
        return LABEL

    @property
    def options(self) -> tuple[str, ...]:
        return self.labels

    def judges(self) -> Iterator[JudgeNeed]:
        return (need._replace(verb=self.asks or "choose") for need in super().judges())

    async def answer(self, scope: Scope, step: Step) -> str:
        descriptions = await scope.child().evaluate(self.descriptions)
        options = tuple(map(Option, self.labels, descriptions))
        step.label = await self.choose_one(options, scope, step, asks=self.asks)
        return step.label

    async def assume(self, answer: Any, scope: Scope, step: Step) -> Any:
        if answer not in self.labels:
            raise Failed(f"{brief(answer)} is no option. {suggest(str(answer), self.labels)}")
        step.label = answer
        return answer


KIND = Nonbinary
