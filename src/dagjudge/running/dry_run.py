"""Walks a metric without asking a judge, and finds the requests that a real walk could make.

Free nodes really run, and cached replies are followed. Any other judged node is answered twice,
by the cheapest judge there could be and by the most costly, and its answer is then unknown. From
what each vertex read, the possible *routes* follow: the sets of requests that a walk can make.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from dagjudge.engine import types
from dagjudge.engine.graph import Behaviour, Branch, Definition, Node, Vertex
from dagjudge.engine.scope import Outcome, Scope
from dagjudge.engine.stops import Failed, Stop
from dagjudge.engine.walker import Walk
from dagjudge.judges.base import DelegatingJudge, Judge
from dagjudge.judges.managed import ManagedJudge, apart, batches, content_key
from dagjudge.judges.protocol import (
    Choice,
    Embedding,
    Instruction,
    Question,
    Reply,
    Request,
    is_shared,
)
from dagjudge.model.case import CaseData
from dagjudge.model.result import Step
from dagjudge.running.merging import Group, Merging

Value = TypeVar("Value")

ASSUMED_ITEMS = 20
"""The length taken for a list that a judge has yet to write."""
_UNWRITTEN = "(yet to be written)"
_MOST_ROUTES = 64


@dataclass(frozen=True)
class Ask:
    """A request that the cache cannot answer. Those with equal keys are sent once."""

    key: object
    judge: ManagedJudge = field(compare=False)
    request: Request = field(compare=False)

    @property
    def is_shared(self) -> bool:
        return is_shared(self.request)

    @property
    def is_sent_once(self) -> bool:
        """However many metrics need it."""
        return self.is_shared or isinstance(self.key, Group)


Routes = set[frozenset[Ask]]
_FREE: Routes = {frozenset()}


@dataclass
class _Trace:
    """What one vertex, or one leaf, did."""

    reads: set[Vertex] = field(default_factory=set)
    asks: list[Ask] = field(default_factory=list)
    inner: list[DryRun] = field(default_factory=list)
    is_worst_case: bool = False
    """Judges disagree and doubt all they can, and unknown values have stand-ins."""


_trace: ContextVar[_Trace] = ContextVar("trace")


@dataclass
class DryRunState:
    """What all the dry runs of one case share."""

    judges: Callable[[str | None], ManagedJudge]
    use_cache: bool
    merging: Merging | None = None
    cached: list[Ask] = field(default_factory=list)
    is_estimate: bool = False
    """A request had to be worked out from a stand-in."""


class DryRun(Walk):
    def __init__(
        self,
        definition: Definition,
        arguments: Mapping[str, Any],
        case: CaseData,
        state: DryRunState,
        outer: Walk | None = None,
    ) -> None:
        super().__init__(definition, arguments, case, self._stand_in, outer)
        self.state = state
        self._forget()

    def _forget(self) -> None:
        self._traces: dict[Vertex, _Trace] = defaultdict(_Trace)
        self._unknown: set[Vertex] = set()
        self._routes: dict[tuple[Vertex, bool], Routes] = {}

    async def routes(self, *, worst_case: bool, reported: bool = False) -> Routes:
        """The requests of every way through the graph, in the best case or the worst."""
        roots = self.start, *(self.definition.reported if reported else ())
        return _together(
            [await self._from(Vertex(root, True), worst_case) for root in roots], worst_case
        )

    # The walk, observed.

    def _stand_in(self, name: str | None) -> Judge:
        return _DryJudge(self.state.judges(name), self.state)

    def inner(
        self, node: str, definition: Definition, arguments: Mapping[str, Any], case: CaseData
    ) -> Walk:
        walk = DryRun(definition, arguments, case, self.state, self)
        _trace.get().inner.append(walk)
        return walk

    async def outcome(self) -> Outcome:
        if self.is_of_unit:
            self._forget()
            _trace.get().inner.append(self)
        return await _traced(_Trace(), super().outcome())

    def answer(self, name: str) -> Coroutine[Any, Any, Outcome]:
        return self._read(Vertex(name, False), super().answer(name))

    def result(self, name: str) -> Coroutine[Any, Any, Outcome]:
        return self._read(Vertex(name, True), super().result(name))

    async def _read(self, vertex: Vertex, reading: Awaitable[Outcome]) -> Outcome:
        reader, trace = _trace.get(_Trace()), self._traces[vertex]
        outcome = await _traced(trace, reading)
        if trace.asks or self._reads_unknown(trace):
            self._unknown.add(vertex)
        reader.reads.add(vertex)
        if reader.is_worst_case and vertex in self._unknown:
            self.state.is_estimate = True
            return _placeholder(self.definition.nodes[vertex.node], Scope(self, {}))
        return outcome

    def _reads_unknown(self, trace: _Trace) -> bool:
        starts = (Vertex(walk.start, True) in walk._unknown for walk in trace.inner)
        return bool(trace.reads & self._unknown) or any(starts)

    async def respond(self, kind: Behaviour, scope: Scope, step: Step) -> Any:
        try:
            value = await kind.answer(scope, step)
        except Stop:
            if not _trace.get().asks:
                raise
        if _trace.get().asks:
            raise Failed("A judge has yet to give this answer.", kind="not_asked")
        return value

    # From the observations to routes.

    async def _from(self, vertex: Vertex, worst_case: bool) -> Routes:
        if (vertex, worst_case) not in self._routes:
            node = self.definition.nodes[vertex.node]
            await _traced(_Trace(), (self.result if vertex.is_result else self.answer)(node.name))
            if vertex not in self._unknown:
                routes = _FREE
            elif vertex.is_result:
                routes = await self._of_result(node, worst_case)
            else:
                routes = await self._of_answer(node, worst_case)
            self._routes[vertex, worst_case] = routes
        return self._routes[vertex, worst_case]

    async def _of_answer(self, node: Node, worst_case: bool) -> Routes:
        trace = self._traces[Vertex(node.name, False)]
        is_blocked = bool(trace.reads & self._unknown)
        reads = {*trace.reads, *(node.reads if worst_case and is_blocked else ())}
        if worst_case and node.judged and (is_blocked or trace.asks):
            trace = _Trace(is_worst_case=True)
            with suppress(Stop):
                step = Step(node=node.name, kind=node.kind.keyword)
                await _traced(trace, node.kind.answer(Scope(self, {}), step))
            if is_blocked and not (trace.asks or trace.inner):
                # The stand-ins led nowhere, but real answers may.
                for need in node.kind.judges():
                    judge = self.state.judges(need.name or self.default_judge)
                    trace.asks.append(Ask(object(), judge, Request(text="", node=node.name)))
        parts = [await self._from(vertex, worst_case) for vertex in reads]
        parts += [await walk.routes(worst_case=worst_case) for walk in trace.inner]
        return _together([{frozenset(trace.asks)}, *parts], worst_case)

    async def _of_result(self, node: Node, worst_case: bool) -> Routes:
        answer, taken = Vertex(node.name, False), self._steps[node.name].branch
        reads = {*self._traces[Vertex(node.name, True)].reads}
        open_to = [branch for branch in node.routing.everything() if taken in (None, branch.text)]
        ways = [await self._of_branch(node, branch, worst_case) for branch in open_to]
        # An unknown value may turn out to be skipped, and then no branch is taken.
        may_end = taken is None and not (node.routing.branches and self._traces[answer].asks)
        if may_end or not open_to:
            ways.append(_FREE)
        if worst_case and taken is None:
            reads.update(node.branch_reads[None])
        parts = [await self._from(vertex, worst_case) for vertex in reads]
        return _together([*parts, set().union(*ways)], worst_case)

    async def _of_branch(self, node: Node, branch: Branch, worst_case: bool) -> Routes:
        if isinstance(branch.target, str):
            return await self._from(Vertex(branch.target, True), worst_case)
        leaf = _Trace()
        await _traced(leaf, self._run(branch.target, Step(node=node.name, kind=""), ()))
        if worst_case and leaf.reads & self._unknown:
            leaf.reads.update(node.branch_reads[branch.text])
        return _together(
            [await self._from(vertex, worst_case) for vertex in leaf.reads], worst_case
        )


async def _traced(trace: _Trace, work: Awaitable[Value]) -> Value:
    token = _trace.set(trace)
    try:
        return await work
    finally:
        _trace.reset(token)


def _together(parts: Iterable[Routes], worst_case: bool) -> Routes:
    """One route of each part. Too many give way to one route that bounds them all."""
    routes = _FREE
    for part in parts:
        routes = {route | other for route in routes for other in part}
        if len(routes) > _MOST_ROUTES:
            routes = {(frozenset.union if worst_case else frozenset.intersection)(*routes)}
    return routes


def _placeholder(node: Node, scope: Scope) -> Outcome:
    gives, text = node.kind.gives, next(iter(node.kind.options or ()), _UNWRITTEN)
    value: Any = text if gives.is_always(types.TEXTUAL) else True
    if not gives.is_always(types.TEXTUAL | types.NUMERIC):
        value = [f"{_UNWRITTEN} {number}" for number in range(1, ASSUMED_ITEMS + 1)]
    step = Step(node=node.name, kind="", question="", reason=_UNWRITTEN, confidence=0)
    return Outcome(value, text, (), None, step, scope)


class _DryJudge(DelegatingJudge):
    """Gives the cache's reply or, where there is none, notes the request and invents one."""

    judge: ManagedJudge

    def __init__(self, judge: ManagedJudge, state: DryRunState) -> None:
        super().__init__(judge)
        self.state = state

    async def choose(self, question: Question) -> Sequence[Choice]:
        choices: list[Choice] = []
        member = self.state.merging and self.state.merging.member(self.judge, question)
        for batch in batches(self.judge.fitted(question), self.judge.batch_size):
            labels = [option.label for option in batch.options]
            # Votes rotate the options, so choosing the first each time splits them evenly.
            is_worst_case = _trace.get().is_worst_case
            chosen = labels[0] if is_worst_case else min(labels)
            shares = {label: float((label == chosen) != is_worst_case) for label in labels}
            invented = [Choice(chosen, "", shares)] * (len(batch.units) or 1)
            if not member:
                choices += cast(Sequence[Choice], self._reply(batch, invented))
            elif reply := self._reply(member[0].merged, [], member[0]):
                choices += apart(member[0].merged, reply)[member[1]]
            else:
                choices += invented
        return choices

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        invented = [_UNWRITTEN] if instruction.as_list else _UNWRITTEN
        return cast(Sequence[str], self._reply(instruction, invented))

    async def embed(self, embedding: Embedding) -> Sequence[float]:
        return cast(Sequence[float], self._reply(embedding, [1.0]))

    def _reply(self, request: Request, invented: Reply, group: Group | None = None) -> Reply:
        trace = _trace.get()
        ask = Ask(group or content_key(self.name, replace(request, node="")), self.judge, request)
        # After an invented reply, a real walk may ask something else, which the cache lacks.
        may_differ = trace.is_worst_case and trace.asks
        looks = self.state.use_cache and not may_differ
        if looks and (reply := self.judge.cached(self.judge.key(request))) is not None:
            self.state.cached += [] if trace.is_worst_case or ask.is_shared else [ask]
            return reply
        is_own = trace.is_worst_case and not ask.is_shared and not group
        trace.asks.append(replace(ask, key=object()) if is_own else ask)
        return invented


async def known_steps(use_cache: bool, judge: ManagedJudge, instruction: Instruction) -> Reply:
    """G-Eval's steps as a dry run has them."""
    return (use_cache and judge.cached(judge.key(instruction))) or [_UNWRITTEN]
