"""`each` with `shown`, `weight` and `score`: from a list to units, and on to a score."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

from dagjudge.engine.calls import Function
from dagjudge.engine.codegen import Code, compiled, compiled_loop
from dagjudge.engine.expressions import INVALID, Loop
from dagjudge.engine.operators import as_number, as_score
from dagjudge.engine.origins import NOWHERE
from dagjudge.engine.scope import Expression, Member, Said, Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop, finish, settle, values_of
from dagjudge.engine.types import LIST, NOTHING, NUMERIC, SCORE, TRUTH, Type
from dagjudge.functions import BUILTINS
from dagjudge.model.result import Step, Unit
from dagjudge.model.values import as_text, counted, plain
from dagjudge.resolver.calls import find_function
from dagjudge.resolver.settings import NodeContext

MAX_UNITS = 5_000
EACH_SETTINGS = ("each", "shown", "weight", "score")
EACH_PARTS = frozenset({"units", "items"})
_MEAN = Function("mean", BUILTINS["mean"], built_in=True)


@dataclass(frozen=True)
class Each:
    loop: Loop
    score: Function = _MEAN
    shown: Expression | None = None
    weight: Expression | None = None

    @classmethod
    def build(cls, context: NodeContext, *, required: bool = False) -> Each | None:
        settings, resolver = context.settings, context.resolver
        clause = settings.clause("each", ["name"])
        if not clause or not clause.name:
            if required or context.exit("empty") or any(map(settings.span, EACH_SETTINGS)):
                context.lacks("each")
            return cls(Loop(("",), INVALID, ())) if required else None
        loop = resolver.loop((clause.name, *clause.others), clause.value, clause.conditions)
        with resolver.inside(loop):
            shown = (given := settings.clause("shown")) and resolver.resolve(given.value)
            weight = (given := settings.clause("weight")) and resolver.resolve(given.value, NUMERIC)
        if weight and (where := settings.span("score")):
            hint = "Remove one. For another formula, read the node's `.items` in a verdict."
            context.reporter.error(
                "bad-setting", where, "With `weight`, the points give the score.", hint
            )
        return cls(loop, _score_function(context), shown or None, weight or None)

    @property
    def name(self) -> str:
        """What one unit is called."""
        return self.loop.variables[0] if len(self.loop.variables) == 1 else "item"

    @property
    def gives(self) -> Type:
        if not self.loop.over.type.kinds:
            return NOTHING
        if self.score.gives == TRUTH:
            return TRUTH
        return SCORE if self.score.built_in else SCORE | TRUTH

    @property
    def is_share(self) -> bool:
        return self.score is _MEAN and not self.weight

    def run_quickly(self, of_unit: Code, scope: Scope, step: Step) -> Any:
        """`run` by the compiled form, for a pure node."""
        if self.weight:
            return NotImplemented
        variables, units = self.loop.variables, []
        show = self.shown and compiled(self.shown, variables)
        if len(items := compiled_loop(self.loop)(scope)) > MAX_UNITS:
            return NotImplemented
        for parts in items:
            shown = show(scope, *parts) if show else parts[0] if len(parts) == 1 else parts
            units.append(Unit(unit=plain(shown), answer=as_score(of_unit(scope, *parts), "")))
        if not units:
            raise self._empty()
        total = finish(self.score.apply(scope, [[unit.answer for unit in units]], {}, waits=False))
        step.units = units
        return as_score(total, "")

    def _empty(self) -> Exit:
        over = self.loop.over.text
        no_match = f"No {self.name} of `{over}` meets the condition."
        return Exit("empty", no_match if self.loop.conditions else f"`{over}` is empty.")

    async def gather(self, scope: Scope) -> list[Member]:
        members, over = [], self.loop.over.text
        for item in await self.loop.items(scope.child()):
            if inner := await self.loop.enter(item, scope):
                members.append(Member(*item, inner, Unit(unit=None), item[0]))
                if len(members) > MAX_UNITS:
                    raise Failed(f"`{over}` has too many units; the most is {MAX_UNITS:,}.")
        if not members:
            raise self._empty()
        for number, member in enumerate(members if self.shown or self.weight else (), 1):
            try:
                if self.shown:
                    member.shown = await self.shown.evaluate(member.scope.child())
                if self.weight:
                    weight = await self.weight.evaluate(member.scope.child())
                    member.record.weight = float(as_number(weight, self.weight.text))
            except Failed as failed:
                raise self.blame(failed, number) from None
        return members

    async def count(self, scope: Scope) -> int:
        try:
            return len(await self.gather(scope))
        except Exit:
            return 0

    def blame(self, failed: Failed, number: int) -> Failed:
        return failed.about(f"{self.name} {number}")

    async def run(
        self,
        answer: Callable[[Member], Awaitable[Any]],
        scope: Scope,
        step: Step,
        *,
        concurrently: bool,
    ) -> float | bool:
        """Answer for every unit, one by one, and give the score."""

        async def one(number: int, member: Member) -> None:
            unit = member.record
            try:
                unit.answer = await answer(member)
            except Skipped as skipped:
                unit.status, unit.reason = "skipped", skipped.reason
            except Failed as failed:
                unit.status, unit.reason = "error", failed.cause
                raise self.blame(failed, number) from None

        members = await self.gather(scope)
        for member in members:
            member.record.unit = plain(member.shown)
        step.units = [member.record for member in members]
        jobs = (one(number, member) for number, member in enumerate(members, 1))
        values_of(await settle(jobs, concurrently=concurrently))
        return await self.total(members, scope, step)

    async def assume(
        self, answers: Sequence[Any], scope: Scope, step: Step, *, with_tally: bool
    ) -> float | bool:
        """A test's answers, one for each unit. Null stands for a unit that is skipped."""
        members = await self.gather(scope) if self.weight else await self._at_hand(scope)
        if self.weight and len(members) != len(answers):
            raise Failed(
                f"There are {counted(len(members), 'weighted unit')}, so the list needs as many "
                f"answers, not {len(answers)}."
            )
        if not answers:
            raise Exit("empty", "There are no units.")
        if len(members) != len(answers):
            members = [Member(None, NOWHERE, scope.child(), Unit(unit=None)) for _ in answers]
        for member, answer in zip(members, answers, strict=True):
            member.record.unit, member.record.answer = plain(member.shown), answer
            member.record.status = "skipped" if answer is None else "answered"
        return await self.total(members, scope, step, with_tally=with_tally)

    async def _at_hand(self, scope: Scope) -> list[Member]:
        """The real units, if the test gives the fields and no judge is needed to find them."""
        if any(part.waits for part in (self.loop.over, *self.loop.conditions)):
            return []
        try:
            return await self.gather(scope)
        except Stop:
            return []

    async def total(
        self, members: Sequence[Member], scope: Scope, step: Step, *, with_tally: bool = False
    ) -> float | bool:
        scope.members = members
        step.units = units = [member.record for member in members]
        if not (answered := [unit for unit in units if unit.status == "answered"]):
            raise Exit("empty", f"Every {self.name} was skipped: {units[0].reason}")
        if self.weight:
            score, scope.words = _points(units, answered)
            step.reason = scope.words
            return score
        results = [unit.answer for unit in answered]
        total = await self.score.apply(scope, [results], {}, self.score.waits)
        tally = [f"Yes for {sum(results)} of {len(results)}."] if with_tally else []
        said = [note.text for note in scope.notes if isinstance(note, Said)]
        scope.words = " ".join([*(tally if isinstance(total, float) else ()), *said])
        step.reason = " ".join([*tally, *said])
        return as_score(total, f"{self.score.name}(units)")


def _score_function(context: NodeContext) -> Function:
    """Only the default is `_MEAN` itself, so that a written `score mean` can be told from it."""
    name = context.settings.word("score")
    if not name or not (function := find_function(context.resolver, name)):
        return _MEAN
    if not _scores_a_list(function):
        message = f"`{name.text}` does not take one list and give a score."
        hint = "Use `mean`, `min`, `max`, `all`, `any`, `average_precision` or your own."
        context.reporter.error("type-mismatch", name.span, message, hint)
    return function


def _scores_a_list(function: Function) -> bool:
    signature = function.signature
    if len(signature.required) > 1 or not (signature.by_place or signature.any_places):
        return False
    demand = function.demand(signature.by_place[0]) if function.built_in else None
    return function.gives.may_be(NUMERIC) and (not demand or demand.type.may_be(LIST))


def _points(units: Sequence[Unit], answered: Sequence[Unit]) -> tuple[float, str]:
    """The score and its tally. A skipped unit takes its weight with it."""
    weights = [unit.weight or 0 for unit in answered]
    results = [as_score(unit.answer, "a weighted unit's result") for unit in answered]
    earned = fsum(weight * result for weight, result in zip(weights, results, strict=True))
    has_rewards = any((unit.weight or 0) > 0 for unit in units)
    if not (possible := fsum(w for w in weights if w > 0) if has_rewards else -fsum(weights)):
        raise Exit("empty", "No unit that has points is left.")
    share, most = earned / possible, as_text(round(possible, 4))
    if has_rewards:
        tally = f"It earned {as_text(round(earned, 4))} of {most} points."
    else:
        share, tally = (
            1 + share,
            f"It incurred {as_text(round(abs(earned), 4))} of {most} penalty points.",
        )
    return float(as_score(min(max(share, 0), 1), "the points")), tally
