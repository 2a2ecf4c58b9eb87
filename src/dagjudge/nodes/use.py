from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

from dagjudge.engine import types
from dagjudge.engine.graph import Definition
from dagjudge.engine.operators import as_score
from dagjudge.engine.origins import FieldOrigins
from dagjudge.engine.scope import Expression, Member, Outcome, Scope
from dagjudge.engine.stops import Failed, Skipped
from dagjudge.engine.walker import Walk
from dagjudge.errors import DagjudgeError
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.language import syntax
from dagjudge.model.result import Answer, Step
from dagjudge.nodes.base import Kind
from dagjudge.nodes.each import EACH_PARTS, EACH_SETTINGS, Each
from dagjudge.resolver.names import check_field, match_arguments
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Use(Kind):
    metric: Definition | None
    """None only while its error is being reported."""
    arguments: Mapping[str, Expression]
    fields: Mapping[str, Expression]
    each: Each | None

    keyword = "use"
    summary = "The result of another metric: once, or with `each` once for every unit."
    settings = ("with", *EACH_SETTINGS)
    exits = ("empty",)
    parts = Kind.parts | EACH_PARTS

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        head = context.node.head
        call = head if isinstance(head, syntax.Call) else syntax.Call(head.span, head, ())
        metric, each = context.find_metric(call.callee), Each.build(context)
        with context.resolver.inside(each.loop, is_certain=True) if each else nullcontext():
            arguments, fields = _arguments(context, metric, call), _fields(context)
        if metric:
            needs = context.resolver.needs
            needs.waits += metric.waits
            needs.tools |= metric.named_tools
            needs.fields |= metric.fields - fields.keys()
            needs.optional |= metric.optional_fields - fields.keys()
            needs.certain |= set() if each else metric.certain_fields - fields.keys()
        return cls(metric, arguments, fields, each)

    @property
    def gives(self) -> types.Type:
        if self.each:
            return self.each.gives
        return self.metric.gives if self.metric else types.NOTHING

    @property
    def used(self) -> Definition | None:
        return self.metric

    @property
    def is_share(self) -> bool:
        return bool(self.each and self.each.is_share)

    def judges(self) -> Iterator[JudgeNeed]:
        return iter(self.metric.judges if self.metric else ())

    async def answer(self, scope: Scope, step: Step) -> Any:
        if not self.each:
            outcome = await self._run(scope, step.node, step)
            step.label = outcome.label
            return outcome.value

        async def of_unit(member: Member) -> Any:
            return (await self._run(member.scope, step.node, member.record)).value

        return await self.each.run(of_unit, scope, step, concurrently=scope.walk.waits)

    async def assume(self, answer: Any, scope: Scope, step: Step) -> Any:
        if isinstance(answer, str) and self.gives.may_be(types.LABEL):
            step.label = answer
            return answer
        if self.each and isinstance(answer, list):
            answers = [
                item if item is None else as_score(item, "an assumed answer") for item in answer
            ]
            return await self.each.assume(answers, scope, step, with_tally=False)
        return as_score(answer, "the assumed answer")

    async def count_units(self, scope: Scope) -> int | None:
        return await self.each.count(scope) if self.each else None

    async def _run(self, scope: Scope, node: str, record: Answer) -> Outcome:
        assert self.metric
        values = await scope.child().locate((*self.arguments.values(), *self.fields.values()))
        arguments = dict(zip(self.arguments, values, strict=False))
        fields = dict(zip(self.fields, values[len(arguments) :], strict=True))
        try:
            case = (
                scope.walk.case.replace(**{n: v for n, (v, _) in fields.items()})
                if fields
                else scope.walk.case
            )
        except DagjudgeError as error:
            raise Failed(f"`with` gives a wrong value: {error}") from None
        given = {**self.metric.defaults, **{name: value for name, (value, _) in arguments.items()}}
        outer = scope.walk
        assert isinstance(outer, Walk)
        walk = outer.inner(node, self.metric, given, case)
        walk.origins = FieldOrigins(walk.timeline, outer.origins, fields)
        walk.argument_origins = {name: origin for name, (_, origin) in arguments.items()}
        try:
            outcome = await walk.outcome()
        finally:  # A deadline keeps the record of what was asked.
            record.steps = walk.steps()
        scope.inner = outcome
        if isinstance(stop := outcome.stop, Failed):
            raise stop.of_node(f"{node}.{stop.node}")
        if isinstance(stop, Skipped):
            raise Skipped(stop.reason)
        return outcome


def _arguments(
    context: NodeContext, metric: Definition | None, call: syntax.Call
) -> dict[str, Expression]:
    values = [context.resolver.resolve(argument.value) for argument in call.arguments]
    names = match_arguments(metric.name, metric.signature, call, context.reporter) if metric else ()
    return dict(zip(names or (), values, strict=False))


def _fields(context: NodeContext) -> dict[str, Expression]:
    fields = {}
    for name, value in context.settings.assignments("with").items():
        check_field(name, context.reporter)
        wanted = types.widened(types.FIELDS.get(name.text, types.ANY))
        if wanted.item == types.TEXT:
            wanted |= types.TEXTUAL
        fields[name.text] = context.resolver.resolve(value)
        if fields[name.text].type != types.NULL:
            context.resolver.require(fields[name.text], wanted, value.span)
    return fields


KIND = Use
