"""Runs a `test` block, and counts the branches that a metric's tests take."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, Self

from dagjudge.engine import types, words
from dagjudge.engine.graph import Behaviour, BoundMetric, Definition
from dagjudge.engine.operators import as_truth
from dagjudge.engine.origins import NOWHERE
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop
from dagjudge.engine.walker import Walk
from dagjudge.errors import DagjudgeError
from dagjudge.model.result import Result, Step, named_steps, own_steps
from dagjudge.model.values import counted

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData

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
    rule: BoundMetric
    given: Mapping[str, Expression]
    assumed: Mapping[str, Expression | str]
    """An answer, or the name of an exit or `skip`."""
    expectations: tuple[Expression, ...]

    async def run(self, make_case: Callable[[Mapping[str, Any]], CaseData]) -> RuleTestResult:
        """No judge is asked."""
        blank = Scope(Walk(self.rule.definition, {}, make_case({}), _no_judge), {})
        try:
            values = await blank.evaluate(list(self.given.values()))
            case = make_case(dict(zip(self.given, values, strict=True)))
        except (Stop, DagjudgeError) as error:
            return RuleTestResult(self, None, [f"given: {_cause(error)}"])
        walk = _AssumingWalk(self.rule.definition, self.rule.arguments, case, _Script(self.assumed))
        result = await walk.measure(self.rule.threshold)
        problems = walk.script.problems + [
            f"`{name}` was reached. {_UNASSUMED}"
            for name, step in named_steps(result.steps)
            if step.status == "error" and step.question is not None
        ]
        seen = {name: (getattr(result, name), NOWHERE) for name in EXPECTABLE}
        for expectation in () if problems else self.expectations:
            if problem := await _unmet(expectation, blank.child(seen)):
                problems.append(problem)
        problems, warnings = (
            list(dict.fromkeys(said)) for said in (problems, walk.script.warnings)
        )
        return RuleTestResult(self, result, problems, warnings)


async def _unmet(expectation: Expression, scope: Scope) -> str | None:
    try:
        if as_truth(await expectation.evaluate(scope), expectation.text):
            return None
        facts = " ".join(filter(None, map(words.fact, scope.notes)))
        return f"Expected `{expectation.text}`, but {facts or 'it does not hold.'}"
    except Stop as stop:
        return f"`{expectation.text}`: {_cause(stop)}"


@dataclass(frozen=True)
class RuleTestResult:
    """How a test went. It passed if it has no problems."""

    test: RuleTest
    result: Result | None
    problems: list[str]
    warnings: Sequence[str] = ()
    """Assumptions that do not fit the case, so that the test may pass for nothing."""


@dataclass
class _Script:
    assumed: Mapping[str, Expression | str]
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _AssumingWalk(Walk):
    def __init__(
        self,
        definition: Definition,
        arguments: Mapping[str, Any],
        case: CaseData,
        script: _Script,
        prefix: str = "",
    ) -> None:
        super().__init__(definition, arguments, case, _no_judge)
        self.script, self.prefix = script, prefix

    def inner(
        self, node: str, definition: Definition, arguments: Mapping[str, Any], case: CaseData
    ) -> Walk:
        return _AssumingWalk(definition, arguments, case, self.script, f"{self.prefix}{node}.")

    def respond(self, kind: Behaviour, scope: Scope, step: Step) -> Awaitable[Any]:
        is_own = kind is self.definition.nodes[step.node].kind
        if is_own and self.prefix + step.node in self.script.assumed:
            return self._assume(kind, scope, step)
        return super().respond(kind, scope, step)

    async def _assume(self, kind: Behaviour, scope: Scope, step: Step) -> Any:
        name = self.prefix + step.node
        if isinstance(assumed := self.script.assumed[name], str):
            if assumed == "empty":
                await self._compare_units(kind, name, [])
            raise Skipped("Assumed.") if assumed == "skip" else Exit(assumed, "Assumed.")
        try:
            answer = await assumed.evaluate(scope.child())
            await self._compare_units(kind, name, answer)
            return await kind.assume(answer, scope, step)
        except Failed as failed:
            self.script.problems.append(f"assume {name}: {failed.cause}")
            raise

    async def _compare_units(self, kind: Behaviour, name: str, answer: Any) -> None:
        """On a walk of its own, so that finding the units leaves no step in the test's."""
        aside = _AssumingWalk(
            self.definition, self.arguments, self.case, _Script(self.script.assumed), self.prefix
        )
        aside.origins, aside.argument_origins = self.origins, self.argument_origins
        try:
            count = await kind.count_units(Scope(aside, {}))
        except Stop:  # The test does not give what the units come from.
            return
        if count == 0 and answer != []:
            self.script.warnings.append(
                f"`{name}` has no units for this case, so no judge would be asked."
            )
        elif count and isinstance(answer, list) and len(answer) != count:
            have = f"`{name}` has {counted(count, 'unit')} for this case"
            self.script.warnings.append(f"{have}, but the test assumes {len(answer)}.")


def _no_judge(_name: str | None) -> NoReturn:
    raise Failed(_UNASSUMED)


def _cause(error: Exception) -> str:
    return error.cause if isinstance(error, Failed) else getattr(error, "reason", str(error))


@dataclass(frozen=True)
class Coverage:
    definition: Definition
    results: list[Result]

    @classmethod
    def of(cls, definition: Definition, verdicts: Iterable[RuleTestResult]) -> Self:
        results = [
            result
            for verdict in verdicts
            if verdict.result is not None
            for owner, result in _walks(verdict.test.rule.definition, verdict.result)
            if owner is definition
        ]
        return cls(definition, results)

    @property
    def branches(self) -> list[tuple[str, str]]:
        nodes = self.definition.nodes.values()
        return [(node.name, branch.text) for node in nodes for branch in node.routing.everything()]

    @property
    def missed(self) -> list[tuple[str, str]]:
        taken = {(s.node, s.branch) for result in self.results for s in own_steps(result.steps)}
        return [branch for branch in self.branches if branch not in taken]


def _walks(definition: Definition, result: Result) -> Iterator[tuple[Definition, Result]]:
    yield definition, result
    for step in own_steps(result.steps):
        for answer in (step, *step.units):
            if answer.steps and (used := definition.nodes[step.node].kind.used):
                status = "scored" if answer.status == "answered" else answer.status
                yield from _walks(used, Result(status=status, steps=list(answer.steps)))
