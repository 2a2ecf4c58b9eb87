"""`test` blocks: a case, stand-ins for the judged nodes, and what must hold of the result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.graph import types
from dagjudge.graph.call_resolver import match_arguments
from dagjudge.graph.definition import Definition, Rule
from dagjudge.graph.draft import Settings
from dagjudge.graph.expressions import Expression
from dagjudge.graph.kind import Kind
from dagjudge.graph.operators import as_truth
from dagjudge.graph.resolver import Resolver, check_field
from dagjudge.graph.result import Result, Step, all_steps
from dagjudge.graph.scope import Scope
from dagjudge.graph.stops import Exit, Failed, Skipped, Stop
from dagjudge.graph.walker import Walk
from dagjudge.language import syntax

if TYPE_CHECKING:
    from dagjudge.cases.case import Case

TEST_SETTINGS = ("given", "assume", "expect")
EXPECTABLE = {
    "score": types.NUMBER | types.NULL,
    "passed": types.TRUTH | types.NULL,
    "label": types.TEXT | types.NULL,
    "status": types.TEXT,
    "reason": types.TEXT,
    "path": types.list_of(types.TEXT),
}
_UNASSUMED = "It needs a judge, and the test assumes no answer for it."


@dataclass(frozen=True)
class RuleTest:
    title: str
    line: int
    rule: Rule
    given: Mapping[str, Expression]
    assumed: Mapping[str, Expression | str]
    """An answer, or the name of an exit or `skip`."""
    expectations: tuple[Expression, ...]

    async def run(self, make_case: Callable[[Mapping[str, Any]], Case]) -> Verdict:
        """No judge is asked."""
        blank = Scope(Walk(self.rule.definition, {}, make_case({}), _no_judge), {})
        try:
            values = await blank.evaluate(list(self.given.values()))
            case = make_case(dict(zip(self.given, values, strict=True)))
        except (Stop, DagjudgeError) as error:
            return Verdict(self, None, [f"given: {_cause(error)}"])
        walk = _AssumingWalk(self, case)
        result = await walk.measure(self.rule.threshold)
        problems = walk.problems + [
            f"`{step.node}` was reached. {_UNASSUMED}"
            for step in all_steps(result.steps)
            if step.status == "error" and step.question is not None
        ]
        seen = {name: getattr(result, name) for name in EXPECTABLE}
        for expectation in () if problems else self.expectations:
            scope = blank.child(seen)
            try:
                if not as_truth(await expectation.evaluate(scope), expectation.text):
                    problems.append(f"Expected `{expectation.text}`, but {scope.reason() or 'no'}.")
            except Stop as stop:
                problems.append(f"`{expectation.text}`: {_cause(stop)}")
        return Verdict(self, result, problems)


@dataclass(frozen=True)
class Verdict:
    """How a test went. It passed if it has no problems."""

    test: RuleTest
    result: Result | None
    problems: list[str]


class _AssumingWalk(Walk):
    def __init__(self, test: RuleTest, case: Case) -> None:
        super().__init__(test.rule.definition, test.rule.arguments, case, _no_judge)
        self.assumed = test.assumed
        self.problems: list[str] = []

    def respond(self, kind: Kind, scope: Scope, step: Step) -> Awaitable[Any]:
        is_assumed = step.node in self.assumed and kind is self.definition.nodes[step.node].kind
        return self._assume(kind, scope, step) if is_assumed else kind.answer(scope, step)

    async def _assume(self, kind: Kind, scope: Scope, step: Step) -> Any:
        assumed = self.assumed[step.node]
        if isinstance(assumed, str):
            raise Skipped("Assumed.") if assumed == "skip" else Exit(assumed, "Assumed.")
        try:
            return await kind.assume(await assumed.evaluate(scope.child()), scope, step)
        except Failed as failed:
            self.problems.append(f"assume {step.node}: {failed.cause}")
            raise


def _no_judge(_name: str | None) -> NoReturn:
    raise Failed(_UNASSUMED)


def _cause(error: Exception) -> str:
    return error.cause if isinstance(error, Failed) else getattr(error, "reason", str(error))


def compile_test(
    written: syntax.Test,
    resolver: Resolver,
    find_metric: Callable[[syntax.Expression], Definition | None],
) -> RuleTest | None:
    reporter, head = resolver.reporter, written.metric
    resolver = replace(resolver, fields={})
    call = head if isinstance(head, syntax.Call) else syntax.Call(head.span, head, ())
    metric, title = find_metric(call.callee), resolver.literal(written.title)
    values = [resolver.literal(argument.value) for argument in call.arguments]
    names = match_arguments(metric.name, metric.signature, call, reporter) if metric else None
    settings = Settings(written.body, TEST_SETTINGS, "A test", resolver)
    for line in written.body:
        if not isinstance(line, syntax.Setting):
            message = "A test holds only `given`, `assume` and `expect`."
            reporter.error("misplaced", line.span, message)

    given = {}
    for name, value in settings.assignments("given").items():
        check_field(name, reporter)
        given[name.text] = resolver.resolve(value)
    assumed = {
        name.text: _assumption(name, value, metric, resolver)
        for name, value in settings.assignments("assume").items()
        if metric
    }
    reader = replace(resolver, variables=dict(EXPECTABLE))
    expectations = []
    for clause in settings.clauses("expect", ["name"]):
        if clause.name:
            reporter.error("single-equals", clause.span, "`=` does not compare.", "Write `==`.")
        else:
            expectations.append(reader.condition(clause.value))
    if not settings.span("expect"):
        hint = "For example: `expect score == 1`."
        reporter.error("missing-setting", written.title.span, "This test expects nothing.", hint)
    if not metric or names is None:
        return None
    rule = replace(
        Rule.of(metric), arguments={**metric.defaults, **dict(zip(names, values, strict=True))}
    )
    line_number, _ = reporter.source.position(written.span.start)
    return RuleTest(str(title), line_number, rule, given, assumed, tuple(expectations))


def _assumption(
    name: syntax.Name, value: syntax.Expression, metric: Definition, resolver: Resolver
) -> Expression | str:
    node = metric.nodes.get(name.text)
    if not node:
        message = f"`{metric.name}` has no node named `{name.text}`."
        resolver.reporter.error(
            "unknown-node", name.span, message, suggest(name.text, metric.nodes)
        )
        return "skip"
    if type(node.kind).assume is Kind.assume:
        message = f"`{name.text}` needs no judge, so its answer cannot be assumed."
        resolver.reporter.error("bad-setting", name.span, message, "Give it fields with `given`.")
    if isinstance(value, syntax.Name) and value.text in (*node.kind.exits, "skip"):
        return value.text
    return resolver.resolve(value)
