"""`on` and `each` in a metric: the whole graph runs once for each call, or for each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.engine.expressions import Loop
from dagjudge.engine.graph import EACH_UNIT, Behaviour
from dagjudge.engine.operators import as_truth
from dagjudge.engine.origins import Deferred, Located
from dagjudge.engine.scope import Member, Outcome, Scope, named_parts
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop, settle
from dagjudge.engine.timeline import tool_matcher
from dagjudge.engine.types import NOTHING, Type
from dagjudge.engine.walker import Walk
from dagjudge.model.result import Step, Unit, passes
from dagjudge.model.values import counted, plain
from dagjudge.nodes.each import MAX_UNITS


@dataclass(frozen=True)
class ForEach(Behaviour):
    """A metric's `each`. Its variables are arguments of each unit's walk."""

    loop: Loop
    has_pure_conditions: bool

    keyword = "each"

    @property
    def gives(self) -> Type:
        return NOTHING

    @property
    def unit_name(self) -> str:
        return self.loop.variables[0] if len(self.loop.variables) == 1 else "item"

    async def items(self, scope: Scope) -> Sequence[Located]:
        return list(await self.loop.items(scope.child()))

    def why_empty(self) -> str:
        over = self.loop.over.text
        no_match = f"No {self.unit_name} of `{over}` meets the condition."
        return no_match if self.loop.conditions else f"`{over}` is empty."

    async def answer(self, scope: Scope, step: Step) -> Any:
        walk = scope.walk
        assert isinstance(walk, Walk)
        if len(items := await self.items(scope)) > MAX_UNITS:
            raise Failed(f"`{self.loop.over.text}` has too many units; the most is {MAX_UNITS:,}.")
        members = [Member(*item, scope.child(), Unit(unit=None), item[0]) for item in items]
        step.units = [member.record for member in members]
        jobs = (self._judge(walk, member) for member in members)
        applies = await settle(jobs, concurrently=walk.waits) if members else ()
        if not (members := [m for m, does in zip(members, applies, strict=True) if does]):
            step.units = ()
            raise Exit("empty", self.why_empty())
        step.units, step.branch = [member.record for member in members], EACH_UNIT
        return self._combined(members, walk.threshold, scope, step)

    async def _judge(self, whole: Walk, member: Member) -> bool:
        """Whether the unit meets the condition. If so, its record and scope get its outcome."""
        unit, walk = member.record, whole
        try:
            item = member.value, member.origin
            walk = whole.of_unit(named_parts(self.loop.variables, item, self.loop.over.text))
            if not await self._applies(Scope(walk, {})):
                return False
            unit.unit = plain(member.value)
            outcome = await walk.outcome()
        except Stop as stop:
            blank = Step(node=self.loop.variables[0], kind=self.keyword)
            outcome = Outcome(None, None, (), stop, blank, member.scope)
            unit.unit = plain(member.value)
        finally:  # A deadline keeps the record of what was asked.
            unit.steps = walk.steps() if walk is not whole else ()
        member.scope.inner, unit.answer, unit.label = outcome, outcome.value, outcome.label
        if isinstance(outcome.stop, Failed):
            unit.status, unit.reason = "error", str(outcome.stop.failure)
        elif isinstance(outcome.stop, Skipped):
            unit.status, unit.reason = "skipped", outcome.stop.reason
        return True

    async def _applies(self, scope: Scope) -> bool:
        for condition in self.loop.conditions:
            holds = self.has_pure_conditions and scope.walk.quick_value(condition, scope)
            if not self.has_pure_conditions or type(holds) is not bool:
                holds = as_truth(await condition.evaluate(scope), condition.text)
            if not holds:
                return False
        return True

    def _combined(self, members: list[Member], threshold: float, scope: Scope, step: Step) -> Any:
        """A failure beats an error, which beats a pass. Skipped units are left out."""
        answered = [member for member in members if member.record.status == "answered"]
        scored = [member for member in answered if not isinstance(member.record.answer, str)]
        failed = [member for member in scored if not passes(member.record.answer, threshold)]
        for number, member in enumerate(() if failed else members, 1):
            if member.scope.inner and isinstance(stop := member.scope.inner.stop, Failed):
                scope.inner = member.scope.inner
                spot = next(member.origin.spots(), None)
                raise stop.about(spot.path if spot else f"{self.unit_name} {number}")
        if not answered:
            scope.inner = members[0].scope.inner
            raise Skipped(members[0].record.reason)
        lowest = min(scored, key=lambda member: member.record.answer, default=answered[0])
        first = failed[0] if failed else lowest
        scope.members, scope.inner = failed or scored, first.scope.inner
        step.label = first.record.label
        if scored:
            total = counted(len(scored), self.unit_name)
            step.reason = f"It holds for {len(scored) - len(failed):,} of {total}."
        return lowest.record.answer


@dataclass(frozen=True)
class OnCalls(ForEach):
    """A metric's `on`: an `each call in tools_called`, for the calls of some tools."""

    tools: tuple[str, ...]

    keyword = "on"

    async def items(self, scope: Scope) -> Sequence[Located]:
        walk, fits = scope.walk, tool_matcher(self.tools)
        calls = walk.timeline.proposed or walk.case.tools_called
        if calls is None:
            raise Failed(walk.case.why_absent("tools_called"))
        return [(call, Deferred(walk.origins.of_call, call)) for call in calls if fits(call.name)]

    def why_empty(self) -> str:
        tools = " or ".join(f"`{tool}`" for tool in self.tools)
        return f"No call of {tools}{' meets the condition' if self.loop.conditions else ''}."
