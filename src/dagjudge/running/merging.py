"""Sends a case's questions together where they have the same judge and the same evidence.

A first walk, in which no question is answered, reaches exactly those that are certain to be
asked. So the groups are fixed before the real walk, and neither timing nor the cache moves them.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dagjudge.engine.calls import CallExpression
from dagjudge.engine.expressions import Template
from dagjudge.engine.graph import Behaviour, BoundMetric, Definition
from dagjudge.engine.paths import Parameter
from dagjudge.engine.scope import VARIES, Expression, Scope
from dagjudge.engine.stops import Failed, settle
from dagjudge.engine.timeline import Timeline
from dagjudge.engine.walker import Walk
from dagjudge.functions import RANGES
from dagjudge.judges.base import DelegatingJudge, Judge
from dagjudge.judges.managed import ManagedJudge, content_key
from dagjudge.judges.protocol import (
    Choice,
    Instruction,
    JudgeError,
    Merged,
    NotAsked,
    Question,
    Request,
    TooLong,
)
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.model.case import CaseData
from dagjudge.model.result import JudgeCall, Step

_WORDINGS = ("steps", "rubric", "descriptions")
"""What a kind may put into its prompt beside its question."""

WriteSteps = Callable[[ManagedJudge, Instruction], Awaitable[Any]]


@dataclass(eq=False)
class Group:
    merged: Merged
    parts: Sequence[Sequence[Choice] | JudgeError] | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Merging:
    """Stands in for the judges during one case. `write_steps` gets G-Eval's steps."""

    def __init__(
        self, registry: JudgeRegistry, write_steps: WriteSteps = ManagedJudge.write
    ) -> None:
        self._registry, self._write_steps = registry, write_steps
        self._reached: dict[tuple[int, str], tuple[ManagedJudge, Question, object]] = {}
        self._members: dict[tuple[int, str], tuple[Group, int]] = {}
        self._steps_calls: list[JudgeCall] = []
        self.saved = 0
        """How many fewer requests there are."""

    async def find_groups(self, rules: Iterable[BoundMetric], case: CaseData | Timeline) -> None:
        def probe(name: str | None) -> Judge:
            return _Probe(self._registry(name), self)

        judged = [rule for rule in rules if rule.definition.judges]
        await settle(_FirstWalk(r.definition, r.arguments, case, probe).run() for r in judged)
        alike: dict[object, list[tuple[int, str]]] = {}
        for key, (_, _, shown) in sorted(
            self._reached.items(), key=lambda e: (e[1][1].text, e[0][1])
        ):
            alike.setdefault((key[0], shown), []).append(key)
        for keys in (chunk for same in alike.values() for chunk in self._chunks(same)):
            questions = tuple(self._reached[key][1] for key in keys)
            first, nodes = questions[0], ", ".join(question.node for question in questions)
            shared = {name: getattr(first, name) for name in ("evidence", "images", "language")}
            group = Group(Merged(text="", questions=questions, node=nodes, **shared))
            self._members |= {key: (group, position) for position, key in enumerate(keys)}
            self.saved += len(keys) - 1

    def __call__(self, name: str | None) -> Judge:
        return _Merger(self._registry(name), self)

    def member(self, judge: ManagedJudge, question: Question) -> tuple[Group, int] | None:
        return self._members.get(_key(judge, question)) if self._members else None

    def _chunks(self, keys: Sequence[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
        """A request has no more answers than the judge's `batch_size`."""
        chunks: list[list[tuple[int, str]]] = [[]]
        answers = 0
        for key in keys:
            judge, question, _ = self._reached[key]
            if (answers := answers + (len(question.units) or 1)) > judge.batch_size:
                chunks.append([])
                answers = len(question.units) or 1
            chunks[-1].append(key)
        return (chunk for chunk in chunks if len(chunk) > 1)


def _key(judge: ManagedJudge, question: Question) -> tuple[int, str]:
    return id(judge), content_key("", replace(judge.fitted(question), node=""))


class _FirstWalk(Walk):
    """It leaves out a question that would show the others more of the case than they may see."""

    runs_own_functions = False
    of_case: Collection[str] = ()
    """The parameters whose values may come from the case."""

    def inner(
        self, node: str, definition: Definition, arguments: Mapping[str, Any], case: CaseData
    ) -> Walk:
        walk, use = _FirstWalk(definition, arguments, case, self.judges, self), self._kind(node)
        walk.of_case = {name for name, given in use.arguments.items() if self._may_quote(given)}
        return walk

    async def run(self) -> None:
        await settle([self.outcome(), *map(self.result, self.definition.reported)])

    def judge(self, name: str | None) -> Judge:
        probe = super().judge(name)
        assert isinstance(probe, _Probe)
        probe.walk = self
        return probe

    def respond(self, kind: Behaviour, scope: Scope, step: Step) -> Awaitable[Any]:
        if asking := getattr(kind, "asking", None):
            more = (part for name in _WORDINGS for part in getattr(kind, name, ()))
            if any(map(self._may_quote, (asking.question, *more))):
                raise Failed("It is asked alone.")
        return super().respond(kind, scope, step)

    def shown(self, question: Question) -> object:
        """Units are evidence too, unless they are cut from a text that is shown whole."""
        kind, units = self._kind(question.node), question.units
        if units and not kind.each.shown and isinstance(cut := kind.each.loop.over, CallExpression):
            is_shown = cut.arguments[0].text in [part.text for part in kind.asking.evidence]
            units = (
                () if cut.function.built_in and cut.function.name in RANGES and is_shown else units
            )
        return json.dumps([question.evidence, units]), question.images, question.language

    def _kind(self, node: str) -> Any:
        return self.definition.nodes[node].kind

    def _may_quote(self, wording: Expression) -> bool:
        if isinstance(wording, Template):
            return any(map(self._may_quote, wording.parts))
        if isinstance(wording, Parameter):
            return wording.name in self.of_case or wording.name not in self.definition.parameters
        return wording.constant() is VARIES


class _StandIn(DelegatingJudge):
    judge: ManagedJudge

    def __init__(self, judge: ManagedJudge, merging: Merging) -> None:
        super().__init__(judge)
        self.merging = merging


class _Probe(_StandIn):
    """Notes the questions of the first walk, and answers none."""

    walk: _FirstWalk

    async def reply(self, request: Request) -> Any:
        if self.can_merge and isinstance(request, Question) and request.vote is None:
            fitted = replace(self.judge.fitted(request), calls=[])
            reached = self.judge, fitted, self.walk.shown(request)
            self.merging._reached.setdefault(_key(self.judge, request), reached)
        elif self.can_merge and isinstance(request, Instruction) and request.shared:
            own = replace(request, calls=[])
            try:
                return await self.merging._write_steps(self.judge, own)
            finally:
                self.merging._steps_calls += own.calls
        raise NotAsked("The first walk asks no question.")


class _Merger(_StandIn):
    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        if instruction.shared:
            instruction.calls.extend(self.merging._steps_calls)
            self.merging._steps_calls.clear()
        return await self.judge.write(instruction)

    async def choose(self, question: Question) -> Sequence[Choice]:
        if not (member := self.merging.member(self.judge, question)):
            return await self.judge.choose(question)
        group, position = member
        try:
            async with group.lock:
                if group.parts is None:
                    try:
                        group.parts = await self.judge.choose_many(group.merged)
                    except JudgeError as error:
                        group.parts = [error] * len(group.merged.questions)
        finally:
            # The request is charged once, to its first question.
            if position == 0:
                question.calls.extend(group.merged.calls)
                group.merged.calls.clear()
        if isinstance(part := group.parts[position], TooLong):
            return await self.judge.choose(question)
        if isinstance(part, JudgeError):
            raise part
        return part
