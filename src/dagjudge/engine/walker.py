"""Walks a metric for one case. It knows no node kind by name."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from dagjudge.engine.causes import Explanation, explain
from dagjudge.engine.graph import Definition, Kind, Node
from dagjudge.engine.operators import as_score, is_number
from dagjudge.engine.origins import FieldOrigins
from dagjudge.engine.scope import Judges, Outcome, Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop, settle
from dagjudge.judges.base import Judge
from dagjudge.judges.protocol import JudgeError, NotAsked
from dagjudge.model.result import Failure, Result, Step, passes
from dagjudge.model.values import brief, describe, plain

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData

Value = TypeVar("Value")
_NO_VARIABLES: Mapping[str, Any] = {}


class Walk:
    """All the state of one metric on one case."""

    on_step: Callable[[Step], None] | None = None
    runs_own_functions = True
    explains = True

    def __init__(
        self,
        definition: Definition,
        arguments: Mapping[str, Any],
        case: CaseData,
        judges: Judges,
        outer: Walk | None = None,
    ) -> None:
        self.definition = definition
        self.arguments = arguments
        self.case = case
        self.waits = definition.waits
        self.language: str | None = definition.language or (outer.language if outer else None)
        self._judge: str | None = definition.judge or (outer._judge if outer else None)
        self._judges = judges
        self._steps: dict[str, Step] = {}
        self._known: dict[Hashable, Any] = {}
        self.origins = FieldOrigins(case)

    def inner(
        self, node: str, definition: Definition, arguments: Mapping[str, Any], case: CaseData
    ) -> Walk:
        """The walk of a used metric, which inherits the judge and language it does not set."""
        walk = Walk(definition, arguments, case, self._judges, self)
        walk.runs_own_functions = self.runs_own_functions
        return walk

    def judge(self, name: str | None) -> Judge:
        return self._judges(name or self._judge)

    @staticmethod
    async def asked(reply: Awaitable[Value]) -> Value:
        try:
            return await reply
        except NotAsked as error:
            raise Failed(str(error), kind="not_asked") from None
        except JudgeError as error:
            raise Failed(str(error), error.reply) from None

    def steps(self) -> list[Step]:
        if len(self._steps) == 1:
            return [*self._steps.values()]
        return [self._steps[name] for name in self.definition.nodes if name in self._steps]

    async def measure(self, threshold: float) -> Result:
        reported: dict[str, Result] = {}
        if names := self.definition.reported:
            jobs = [self.outcome(), *map(self.result, names)]
            outcome, *extras = await settle(jobs, concurrently=self.waits)
            assert isinstance(outcome, Outcome)
            for name, extra in zip(names, extras, strict=True):
                assert isinstance(extra, Outcome)
                own = _reported(name, extra)
                reported |= {n: _explained(r, extra) if n == name else r for n, r in own.items()}
        else:
            outcome = await self.outcome()
        if outcome.stop:
            return replace(_stopped(outcome), steps=self.steps(), reported=reported)
        score = None if isinstance(outcome.value, str) else float(outcome.value)
        why = _explanation(outcome) if self.explains and score not in (None, 1) else None
        return Result(
            status="scored",
            score=score,
            passed=None if score is None else passes(score, threshold),
            label=outcome.label,
            reason=(why and why.reason)
            or outcome.reason
            or f"{outcome.path[-1]} is {brief(outcome.value)}",
            path=list(outcome.path),
            steps=self.steps(),
            reported=reported,
            places=why.places if why else [],
            causes=(why and why.causes) or (),
        )

    async def outcome(self) -> Outcome:
        """The start's result, which must be a score or a label."""
        outcome = await self.result(self.definition.start)
        value = outcome.value
        if outcome.stop or type(value) is bool or (isinstance(value, str) and outcome.label):
            return outcome
        try:
            if not is_number(value):
                raise Failed(f"The result must be a score or a label, but is {describe(value)}.")
            return replace(outcome, value=as_score(value, outcome.path[-1]))
        except Failed as failed:
            return _halt(failed, outcome.path[-1], outcome.path)

    def answer(self, name: str) -> Coroutine[Any, Any, Outcome]:
        return self.once(name, self._answer, self.definition.nodes[name])

    def result(self, name: str) -> Coroutine[Any, Any, Outcome]:
        routing = self.definition.nodes[name].routing
        if routing.branches or routing.exits:
            return self.once((name,), self._result, self.definition.nodes[name])
        return self.answer(name)

    async def once(
        self, key: Hashable, compute: Callable[..., Awaitable[Value]], *given: Any
    ) -> Value:
        """The first reader of a node or a `let` works it out, and any others wait for it."""
        known = self._known
        if key not in known:
            running = asyncio.Event() if self.waits else None
            if running:
                known[key] = running
            known[key] = await compute(*given)
            if running:
                running.set()
        elif isinstance(known[key], asyncio.Event):
            await known[key].wait()
        value: Value = known[key]
        return value

    async def _answer(self, node: Node) -> Outcome:
        step = self._steps[node.name] = Step(node=node.name, kind=node.kind.keyword)
        outcome = await self._run(node.kind, step, (node.name,))
        if outcome.stop:
            step.status = "skipped"
            if isinstance(outcome.stop, Failed):
                step.status, step.error = "error", replace(outcome.stop.failure, detail=None)
            step.answer, step.reason = None, outcome.reason
        else:
            step.answer = value if type(value := outcome.value) is bool else plain(value)
        if self.on_step:
            self.on_step(step)
        return outcome

    async def _run(self, kind: Kind, step: Step, path: tuple[str, ...]) -> Outcome:
        scope = Scope(self, _NO_VARIABLES)
        try:
            value = await self.respond(kind, scope, step)
        except Exception as error:
            return replace(_halt(error, step.node, path), step=step, scope=scope)
        except asyncio.CancelledError:
            step.status, step.error = "error", Failure(step.node, "It was cancelled.")
            step.reason = str(step.error)
            raise
        is_score = kind.scores and not isinstance(value, str)
        return Outcome(value, step.label, step.reason, path, None, step, is_score, scope)

    def respond(self, kind: Kind, scope: Scope, step: Step) -> Awaitable[Any]:
        """Where a test stands in for a node."""
        return kind.answer(scope, step)

    async def _result(self, node: Node) -> Outcome:
        answer = await self.answer(node.name)
        routing, step = node.routing, self._steps[node.name]
        if isinstance(answer.stop, Exit) and answer.stop.name in routing.exits:
            branch = routing.exits[answer.stop.name]
        elif answer.stop or not routing.branches:
            return answer
        else:
            try:
                branch = await routing.choose(answer.value, node.name, Scope(self, _NO_VARIABLES))
            except Exception as error:
                return _halt(error, node.name, answer.path)
        step.branch = branch.text
        if isinstance(branch.target, str):
            target = await self.result(branch.target)
            decides = is_fixed = _is_fixed(self.definition.nodes[branch.target].kind)
        else:
            leaf = Step(node=node.name, kind=branch.target.keyword)
            target, decides = await self._run(branch.target, leaf, ()), True
            is_fixed = _is_fixed(branch.target)
        reason = target.reason
        # Judges and the last decision explain a result. Free checks that were passed do not.
        if (node.judged or decides or not reason) and not isinstance(target.stop, Failed):
            line = answer.cite(node.name)
            if (answer.reason or not reason) and line not in reason:
                reason = f"{reason}\n{line}" if reason else line
        path = (node.name, *target.path)
        decision, gates = target.decision, target.gates
        if is_fixed and not decision:
            decision = answer, routing.favours_high(branch, answer.value)
        elif node.judged:
            gates = (*gates, answer)
        return replace(target, reason=reason, path=path, decision=decision, gates=gates)


def _is_fixed(kind: Kind) -> bool:
    bounds = kind.bounds()
    return bounds is not None and bounds[0] == bounds[1]


def _explanation(outcome: Outcome) -> Explanation | None:
    """The case's own objects run code when they are quoted. A score stands without a quote."""
    try:
        return explain(outcome)
    except Exception:
        logging.getLogger("dagjudge").exception("A result is left without its places.")
        return None


def _explained(result: Result, outcome: Outcome) -> Result:
    if result.score is None or result.score == 1:
        return result
    if not (found := _explanation(outcome)):
        return result
    reason = found.reason or result.reason
    return replace(result, reason=reason, places=found.places, causes=found.causes or ())


def _halt(error: Exception, node: str, path: tuple[str, ...]) -> Outcome:
    if isinstance(error, Skipped):
        return Outcome(reason=error.reason, path=path, stop=error.with_traceback(None))
    if not isinstance(error, Failed):
        error = Failed.of(error)
    failed = Failed(error.cause, error.detail, error.node or node, error.kind)
    return Outcome(reason=str(failed.failure), path=path, stop=failed)


def _stopped(outcome: Outcome) -> Result:
    stop: Stop | None = outcome.stop
    if isinstance(stop, Failed):
        return replace(Result.of_failure(stop.failure), path=list(outcome.path))
    return Result(status="skipped", reason=outcome.reason, path=list(outcome.path))


def _reported(name: str, outcome: Outcome) -> dict[str, Result]:
    """A reported node neither passes nor fails, and a count is not taken for a score."""
    if outcome.stop:
        return {name: _stopped(outcome)}
    is_map = isinstance(outcome.value, Mapping)
    values = (
        {f"{name}.{k}": v for k, v in outcome.value.items()} if is_map else {name: outcome.value}
    )
    return {
        title: Result(
            status="scored",
            score=float(value) if isinstance(value, bool) or outcome.is_score else None,
            label=outcome.label,
            reason=outcome.reason,
            path=list(outcome.path),
            value=plain(value),
        )
        for title, value in values.items()
    }


def finish(walking: Coroutine[Any, Any, Value]) -> Value:
    """Run a coroutine that waits for nothing, without the cost of an event loop."""
    try:
        walking.send(None)
    except StopIteration as end:
        value: Value = end.value
        return value
    raise AssertionError("A walk that was known not to wait has waited.")
