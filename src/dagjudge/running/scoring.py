"""The one place where a case is scored: by its metrics, with the run's judges, by the deadline."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, Self, TypeVar

from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.scope import Judges
from dagjudge.engine.stops import finish, settle, values_of
from dagjudge.engine.timeline import Timeline
from dagjudge.engine.walker import Walk
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.protocol import Asker, asker
from dagjudge.model.case import CaseError, ToolCall
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Failure, Result, own_steps
from dagjudge.readers.case import Case
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.names import fold
from dagjudge.readers.rows import case_from_row
from dagjudge.running.judges import RunJudges
from dagjudge.running.merging import Merging
from dagjudge.running.options import ScorerOptions
from dagjudge.running.selection import Chosen, MetricSet, Selection

Value = TypeVar("Value")

_MOST_SHARED = 1_000


@dataclass(frozen=True)
class Scoring:
    """What stays the same from case to case. Every caller scores through `score`."""

    options: ScorerOptions
    metrics: Selection
    judges: RunJudges
    _alike: dict[object, Result] = field(default_factory=dict, repr=False)
    """Results that many cases have in common: an `on` with no call, or a bare check's."""

    @classmethod
    def of(cls, metrics: MetricSet, options: ScorerOptions) -> Self:
        """Refuses a metric whose judges cannot serve it."""
        judges = RunJudges.of(options, metrics.config)
        return cls(options, Selection(metrics, options.threshold, judges), judges)

    @classmethod
    def of_one(cls, rule: BoundMetric, config: Config, options: ScorerOptions) -> Self:
        scoring = cls.of(MetricSet([rule], {}, config), options)
        scoring.judges.log_notes()
        return scoring

    async def only_result(self, case: Any, fields: Mapping[str, Any]) -> Result:
        """The result of its one metric, for a case as a caller gives it."""
        (result,) = (await self.score(as_case(case, fields), self.metrics.common)).results.values()
        return result

    @property
    def merges(self) -> bool:
        return self.judges.config.merge if self.options.merge is None else self.options.merge

    def wait_for(self, work: Coroutine[Any, Any, Value], chosen: Chosen) -> Value:
        """Run work from synchronous code. It gets an event loop only if a chosen metric waits."""
        return self.judges.wait_for(work) if any_waits(chosen) else finish(work)

    async def score(
        self,
        case: Case,
        chosen: Chosen,
        index: int = 0,
        *,
        attempt: int = 1,
        spent: float = 0,
        proposed: Sequence[ToolCall] | None = None,
        explains: bool = True,
    ) -> CaseResult:
        """The results of the chosen metrics for one case.

        Args:
            spent: How many seconds of the deadline are already used, as by a task.
            proposed: The only calls that a metric's `on` is to judge.
            explains: Whether the scored results get their reasons.
        """
        started, timeline = monotonic() - spent, Timeline(case, proposed)
        results: dict[str, Any] = dict(chosen)
        waiting = {}
        # Free metrics come first, so that a judge cannot use up their time.
        for name, rule in chosen.items():
            if isinstance(rule, Result):
                continue
            if rule.definition.tools and not timeline.may_call(rule.definition.tools):
                results[name] = await self._shared(rule, timeline, "idle", explains)
            elif rule.definition.waits:
                waiting[name] = rule
            else:
                walk = self._walk(rule, timeline, self.judges, explains)
                if not self.options.deadline and (ending := walk.bare_ending()):
                    results[name] = await self._shared(rule, timeline, ending, explains)
                else:
                    results[name] = await self._measure(walk, rule.threshold, started)
        if waiting:
            token = asker.set(Asker(attempt, self.options.on_call))
            try:
                judges = await self._merging(waiting, timeline, started)
                jobs = [
                    self._measure(self._walk(r, timeline, judges, explains), r.threshold, started)
                    for r in waiting.values()
                ]
                results.update(zip(waiting, values_of(await settle(jobs)), strict=True))
            finally:
                asker.reset(token)
        seconds = round(monotonic() - started - spent, 6)
        return CaseResult(index, case.id or str(index + 1), case, results, seconds=seconds)

    async def _merging(
        self, rules: Mapping[str, BoundMetric], timeline: Timeline, started: float
    ) -> Judges:
        if not self.merges:
            return self.judges
        merging, deadline = Merging(self.judges), self.options.deadline
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline and started + deadline - monotonic()):
                await merging.find_groups(rules.values(), timeline)
        return merging

    async def _shared(
        self, rule: BoundMetric, timeline: Timeline, ending: object, explains: bool
    ) -> Result:
        key = rule.definition, rule.threshold, ending, explains
        if (result := self._alike.get(key)) is None or self.options.on_step:
            result = await self._walk(rule, timeline, self.judges, explains).measure(rule.threshold)
            if len(self._alike) < _MOST_SHARED:
                self._alike[key] = result
        return result

    def _walk(self, rule: BoundMetric, timeline: Timeline, judges: Judges, explains: bool) -> Walk:
        walk = Walk(rule.definition, rule.arguments, timeline, judges)
        walk.on_step, walk.explains = self.options.on_step, explains
        return walk

    def _measure(self, walk: Walk, threshold: float, started: float) -> Coroutine[Any, Any, Result]:
        if (deadline := self.options.deadline) is None:
            return walk.measure(threshold)
        return _in_time(walk, threshold, started, deadline)


async def _in_time(walk: Walk, threshold: float, started: float, deadline: float) -> Result:
    with suppress(TimeoutError):
        if walk.waits:
            async with asyncio.timeout(started + deadline - monotonic()):
                result = await walk.measure(threshold)
        else:
            result = await walk.measure(threshold)
        # Code that never yields cannot be cancelled.
        if monotonic() <= started + deadline:
            return result
    return _too_late(walk, deadline)


def any_waits(chosen: Chosen) -> bool:
    return any(isinstance(rule, BoundMetric) and rule.definition.waits for rule in chosen.values())


def _too_late(walk: Walk, deadline: float) -> Result:
    steps = walk.steps()
    node = next((step.node for step in reversed(list(own_steps(steps))) if step.error), "")
    result = Result(status="error", steps=steps)
    notes = [call.note for call in result.calls if call.note]
    cause = f"The deadline of {deadline:g} s has passed."
    failure = Failure(node, f"{cause} Before that: {notes[-1]}" if notes else cause)
    return replace(result, reason=str(failure), error=failure)


def as_case(case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Case:
    """A case as a caller gives it: whole, as a dict, as fields by name, or as a mix."""
    for name in fields:
        # As a column it would go to `metadata`, and a misspelt field or an option be lost.
        if fold(name) not in FIELDS:
            advice = "Use `.bind(…)` for a threshold or arguments, and `metadata=` for other data."
            if name in ("base_url", "timeout", "cache"):
                advice = f"`{name}` is an option of a `Scorer`."
            hint = suggest(name, Case.model_fields, advice)
            raise DagjudgeError(f"A case has no field `{name}`. {hint}")
    if isinstance(case, Case):
        return case.replace(**{FIELDS[fold(n)]: v for n, v in fields.items()}) if fields else case
    if not isinstance(case, Mapping | None):
        raise CaseError(f"Give a Case, a dict or fields such as `output=…`, not {case!r}.")
    return case_from_row({**(case or {}), **fields})
