"""Walks a metric for one case. It knows no node kind by name."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from dagjudge.engine import words
from dagjudge.engine.causes import causes_of, said_of
from dagjudge.engine.codegen import compiled
from dagjudge.engine.graph import Behaviour, Definition, Node
from dagjudge.engine.operators import as_score, is_number
from dagjudge.engine.origins import Located
from dagjudge.engine.scope import Expression, Judges, Outcome, Said, Scope, WalkState
from dagjudge.engine.stops import Exit, Failed, Skipped, settle
from dagjudge.engine.timeline import Timeline
from dagjudge.model.result import Cause, Failure, Place, Result, Step, passes
from dagjudge.model.values import describe, plain

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData

_NO_VARIABLES: Mapping[str, Any] = {}


class Walk(WalkState):
    """All the state of one metric on one case, or on one unit of its `on` or `each`."""

    on_step: Callable[[Step], None] | None = None
    is_of_unit = False
    explains = True
    """Off where only the score is wanted, which then has no reason, places or causes."""

    def __init__(
        self,
        definition: Definition,
        arguments: Mapping[str, Any],
        case: CaseData | Timeline,
        judges: Judges | None,
        outer: Walk | None = None,
    ) -> None:
        """The metrics of one case share its Timeline, and a used metric shares its user's."""
        if not isinstance(case, Timeline):
            case = outer.timeline.of(case) if outer else Timeline(case)
        super().__init__(arguments, case, judges)
        self.definition, self.waits = definition, definition.waits
        self.threshold = definition.threshold
        self.language = definition.language or (outer.language if outer else None)
        self.default_judge = definition.judge or (outer.default_judge if outer else None)
        self._steps: dict[str, Step] = {}

    def inner(
        self, node: str, definition: Definition, arguments: Mapping[str, Any], case: CaseData
    ) -> Walk:
        """The walk of a used metric, which inherits the judge and language it does not set."""
        walk = Walk(definition, arguments, case, self.judges, self)
        walk.runs_own_functions = self.runs_own_functions
        return walk

    def of_unit(self, unit: Mapping[str, Located]) -> Self:
        """The walk of the same metric for one unit, which its nodes read as arguments."""
        walk = object.__new__(type(self))
        vars(walk).update(vars(self), is_of_unit=True, known={}, _steps={}, origins=self.origins)
        walk.arguments = {**self.arguments, **{name: part[0] for name, part in unit.items()}}
        walk.argument_origins = {**self.argument_origins, **{n: p[1] for n, p in unit.items()}}
        return walk

    def steps(self) -> list[Step]:
        if len(self._steps) == 1:
            return [*self._steps.values()]
        return [self._steps[name] for name in self.definition.nodes if name in self._steps]

    @property
    def start(self) -> str:
        per_unit = self.definition.per_unit
        return per_unit if per_unit and not self.is_of_unit else self.definition.start

    def quick_value(self, expression: Expression, scope: Scope) -> Any:
        try:
            values = [value for value, _ in scope.variables.values()]
            return compiled(expression, tuple(scope.variables))(Scope(self, {}), *values)
        except Exception:
            return NotImplemented

    def bare_ending(self) -> tuple[object, ...] | None:
        """All that the result of a bare check depends on, unless it has causes to be found."""
        if not (condition := self.definition.bare_check):
            return None
        try:
            holds = compiled(condition)(scope := Scope(self, _NO_VARIABLES))
        except Exception:
            return None
        if holds is True or (holds is False and not self.explains):
            return holds, *[note.text for note in scope.notes if type(note) is Said]
        return None

    def exits_of(self, node: str) -> Collection[str]:
        return self.definition.nodes[node].routing.exits

    def policy(self, node: str, outer: str) -> str:
        metric = self.definition
        own = metric.comments[node] or metric.description
        # What the user wrote above a `use` says more than a standard metric's general words.
        return (outer or own) if metric.source.name.startswith("std/") else (own or outer)

    async def measure(self, threshold: float) -> Result:
        self.threshold = threshold
        reported: dict[str, Result] = {}
        if names := self.definition.reported:
            jobs = [self.outcome(), *map(self.result, names)]
            outcome, *extras = await settle(jobs, concurrently=self.waits)
            assert isinstance(outcome, Outcome)
            for name, extra in zip(names, extras, strict=True):
                assert isinstance(extra, Outcome)
                reported |= _reported(name, extra)
        else:
            outcome = await self.outcome()
        if outcome.stop:
            return _stopped(outcome, self.steps(), reported)
        score = None if isinstance(outcome.value, str) else float(outcome.value)
        reason, places, causes = _explained(outcome, score) if self.explains else ("", [], ())
        return Result(
            status="scored",
            score=score,
            passed=None if score is None else passes(score, threshold),
            label=outcome.label,
            reason=reason,
            path=list(outcome.path),
            steps=self.steps(),
            reported=reported,
            places=places,
            causes=causes,
        )

    async def outcome(self) -> Outcome:
        """The start's result, which must be a score or a label."""
        outcome = await self.result(start := self.start)
        if start == self.definition.per_unit:
            outcome.path = outcome.scope.inner.path if outcome.scope.inner else ()
            return outcome
        value = outcome.value
        if outcome.stop or type(value) is bool or (isinstance(value, str) and outcome.label):
            return outcome
        try:
            if not is_number(value):
                raise Failed(f"The result must be a score or a label, but is {describe(value)}.")
            return replace(outcome, value=as_score(value, outcome.path[-1]))
        except Failed as failed:
            return _halt(failed, outcome.step, outcome.scope, outcome.path)

    def answer(self, name: str) -> Coroutine[Any, Any, Outcome]:
        return self.once(self.known, name, self._answer, self.definition.nodes[name])

    def result(self, name: str) -> Coroutine[Any, Any, Outcome]:
        node = self.definition.nodes[name]
        if node.routing.branches or node.routing.exits:
            return self.once(self.known, (name,), self._result, node)
        return self.answer(name)

    def respond(self, kind: Behaviour, scope: Scope, step: Step) -> Awaitable[Any]:
        """A node's answer. A test or a plan overrides this to stand in for the node."""
        return _quickly(kind, scope, step) if kind.is_pure else kind.answer(scope, step)

    async def _answer(self, node: Node) -> Outcome:
        step = self._steps[node.name] = Step(node=node.name, kind=node.kind.keyword)
        outcome = await self._run(node.kind, step, (node.name,))
        if isinstance(stop := outcome.stop, Skipped):
            step.status, step.reason = "skipped", stop.reason
        elif isinstance(stop, Failed):
            step.status, step.error = "error", replace(stop.failure, detail=None)
            step.reason = str(step.error)
        step.answer = value if type(value := outcome.value) is bool else plain(value)
        if self.on_step:
            self.on_step(step)
        return outcome

    async def _run(self, kind: Behaviour, step: Step, path: tuple[str, ...]) -> Outcome:
        scope = Scope(self, _NO_VARIABLES)
        try:
            value = await self.respond(kind, scope, step)
        except Exception as error:
            return _halt(error, step, scope, path)
        except asyncio.CancelledError:
            step.status, step.error = "error", Failure(step.node, "It was cancelled.")
            step.reason = str(step.error)
            raise
        if scope.notes and not step.reason:
            step.reason = words.lines(note.text for note in scope.notes if type(note) is Said)
        is_score = kind.scores and not isinstance(value, str)
        return Outcome(value, step.label, path, None, step, scope, is_score)

    async def _result(self, node: Node) -> Outcome:
        answer = await self.answer(node.name)
        routing, step = node.routing, self._steps[node.name]
        if isinstance(answer.stop, Exit) and answer.stop.name in routing.exits:
            branch = routing.exits[answer.stop.name]
        elif answer.stop or not routing.branches:
            return answer
        elif type(answer.value) is bool and routing.family == "truth":
            branch = routing.by_truth[answer.value]
        else:
            try:
                branch = await routing.choose(answer.value, node.name, Scope(self, _NO_VARIABLES))
            except Exception as error:
                return _halt(error, step, answer.scope, answer.path)
        step.branch = branch.text
        if isinstance(branch.target, str):
            end = await self.result(branch.target)
            is_fixed = self.definition.nodes[branch.target].kind.is_fixed
        else:
            end = await self._run(
                branch.target, Step(node=node.name, kind=branch.target.keyword), ()
            )
            is_fixed = branch.target.is_fixed
        stop, decision, gates = end.stop, end.decision, end.gates
        if isinstance(stop, Skipped) and not stop.reason:
            stop = Skipped(step.reason or words.node_value(node.name, answer.value))
        if is_fixed and not decision:
            decision = answer, routing.favours_high(branch, answer.value)
        elif node.judged:
            gates = (*gates, answer)
        path = (node.name, *end.path)
        return Outcome(
            end.value, end.label, path, stop, end.step, end.scope, end.is_score, decision, gates
        )


async def _quickly(kind: Behaviour, scope: Scope, step: Step) -> Any:
    """The answer of the compiled form. Whatever that cannot do, `answer` does, or words."""
    try:
        if (value := kind.quick_answer(scope, step)) is not NotImplemented:
            scope.replay = kind.answer, step
            return value
    except Exit:
        raise
    except Exception:
        scope.notes.clear()
    return await kind.answer(scope, step)


def _explained(outcome: Outcome, score: float | None) -> tuple[str, list[Place], Sequence[Cause]]:
    """A result's reason, places and causes."""
    if score is not None and score < 1:
        try:
            causes = causes_of(outcome)
        except Exception:  # The case's own objects run code when they are quoted.
            logging.getLogger("dagjudge").exception("A result is left without its causes.")
        else:
            places = dict.fromkeys(place for cause in causes for place in cause.places)
            return words.reason(causes), list(places), causes
    return said_of(outcome) or words.node_value(outcome.step.node, outcome.value), [], ()


def _halt(error: Exception, step: Step, scope: Scope, path: tuple[str, ...]) -> Outcome:
    if isinstance(error, Skipped):
        return Outcome(None, None, path, error.with_traceback(None), step, scope)
    failed = error if isinstance(error, Failed) else Failed.of(error)
    return Outcome(None, None, path, failed.of_node(failed.node or step.node), step, scope)


def _stopped(outcome: Outcome, steps: list[Step], reported: Mapping[str, Result]) -> Result:
    stop, path = outcome.stop, list(outcome.path)
    if isinstance(stop, Failed):
        return replace(Result.of_failure(stop.failure), path=path, steps=steps, reported=reported)
    assert isinstance(stop, Skipped)
    return Result(status="skipped", reason=stop.reason, path=path, steps=steps, reported=reported)


def _reported(name: str, outcome: Outcome) -> dict[str, Result]:
    """A reported node neither passes nor fails, and a count is not taken for a score."""
    if outcome.stop:
        return {name: _stopped(outcome, [], {})}
    values = {name: outcome.value}
    if isinstance(outcome.value, Mapping):
        values = {f"{name}.{key}": value for key, value in outcome.value.items()}
    results = {}
    for title, value in values.items():
        score = float(value) if isinstance(value, bool) or outcome.is_score else None
        reason, places, causes = _explained(outcome, score if title == name else None)
        results[title] = Result(
            status="scored",
            score=score,
            label=outcome.label,
            reason=reason,
            path=list(outcome.path),
            value=plain(value),
            places=places,
            causes=causes,
        )
    return results
