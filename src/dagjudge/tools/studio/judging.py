"""Scores cases for the page, says meanwhile how far it has come, and keeps the results."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.stops import finish
from dagjudge.errors import DagjudgeError
from dagjudge.judges.protocol import Asker, asker
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import JudgeCall, Result, Step, named_steps
from dagjudge.model.values import counted
from dagjudge.readers.case import Case
from dagjudge.render.figures import number
from dagjudge.running.options import ScorerOptions
from dagjudge.running.planning import Plan
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet
from dagjudge.running.stream import Abandon, score_stream
from dagjudge.tools.studio.workspace import Workspace

Value = TypeVar("Value")
_SECONDS_BETWEEN_NEWS, _KEPT_SHEETS = 0.25, 4


@dataclass
class Progress:
    total: int = 0
    done: int = 0
    requests: int = 0
    nodes: Counter[str] = field(default_factory=Counter)
    """How many cases each node has answered."""
    retries: int = 0
    trouble: str | None = None
    """Why the last request failed."""

    def on_step(self, step: Step) -> None:
        self.nodes[step.node] += 1

    def on_call(self, call: JudgeCall) -> None:
        self.requests += not call.cached
        if call.note and call.input_tokens is None and not call.cached:
            self.retries, self.trouble = self.retries + 1, call.note

    async def follow(self, work: Awaitable[Value]) -> AsyncIterator["Progress | Value"]:
        """Yields itself while the work goes on, and then its result. Leaving cancels the work."""

        async def counting() -> Value:
            asker.set(Asker(on_call=self.on_call))
            return await work

        task = asyncio.create_task(counting())
        try:
            while not (await asyncio.wait([task], timeout=_SECONDS_BETWEEN_NEWS))[0]:
                yield self
        finally:
            task.cancel()
            await asyncio.wait([task])
        yield task.result()


@dataclass
class Sheet:
    """The results of one version of one metric, by the number of their case."""

    rule: BoundMetric
    former: tuple[str, ...] = ()
    scored: dict[int, Result] = field(default_factory=dict)

    def judged(self) -> dict[int, Result]:
        """Without the results that wait for the judge."""
        return {n: result for n, result in list(self.scored.items()) if not is_pending(result)}

    def joined(self, row: CaseResult, result: Result | None) -> CaseResult:
        return row if result is None else replace(row, results={self.rule.name: result})


def erred(result: Result) -> list[Result]:
    return [part for part in (result, *result.reported.values()) if part.error]


def is_pending(result: Result) -> bool:
    """Whether it needs an answer that the judge has not been asked for."""
    steps = [step for part in erred(result) for _, step in named_steps(part.steps)]
    return any(step.error and step.error.kind == "not_asked" for step in steps)


@dataclass
class Judging:
    workspace: Workspace
    options: dict[str, Any]
    """The judge and the cache, as a Scorer takes them."""
    _sheets: dict[str, Sheet] = field(default_factory=dict)

    def keep(self, key: str, sheet: Sheet) -> Sheet:
        """The last few sheets are kept, so that undoing an edit brings its results back."""
        self._sheets[key] = sheet = self._sheets.pop(key, sheet)
        self._sheets = dict([*self._sheets.items()][-_KEPT_SHEETS:])
        return sheet

    def sheet(self, key: str) -> Sheet:
        if key not in self._sheets:
            raise DagjudgeError("These results are out of date. Reload the page.")
        return self._sheets[key]

    def scoring(self, rules: list[BoundMetric], **options: Any) -> Scoring:
        metrics = MetricSet(rules, {}, self.workspace.config())
        return Scoring.of(metrics, ScorerOptions.of(self.options | options))

    async def score(
        self, sheet: Sheet, cases: dict[int, Case], progress: Progress, *, asks: bool
    ) -> str | None:
        """Unless it `asks`, it answers from the cache alone. Gives the cause of an early stop.

        Each result is kept as it comes, so a cancelled run loses none.
        """
        hooks = {"on_step": progress.on_step, "on_call": progress.on_call} if asks else {}
        scoring = await asyncio.to_thread(self.scoring, [sheet.rule], offline=not asks, **hooks)
        judges, name = scoring.judges, sheet.rule.name
        # Reasons are most of the cost of a failure, so they wait until a case is opened.
        judges.budget.gives_up, explains = asks, asks or len(cases) == 1

        async def judge(index: int, case: Case) -> CaseResult:
            scored = await scoring.score(case, {name: sheet.rule}, index, explains=explains)
            if judges.budget.stopped and not scored.is_complete:
                raise Abandon  # The case is not in error. It is still to be judged.
            return scored

        def keep(scored: CaseResult) -> None:
            sheet.scored[scored.index] = scored.results[name]
            progress.done += 1

        jobs = (partial(judge, *case) for case in cases.items() if not judges.budget.stopped)
        async with judges:
            stream = jobs if sheet.rule.definition.waits else (finish(job()) for job in jobs)
            await score_stream(stream, keep, 2 * judges.requests_at_once, in_order=False)
        return str(judges.budget.stopped) if judges.budget.stopped else None

    async def cost(self, rule: BoundMetric, cases: Iterable[Case]) -> str:
        """What it would take to judge these cases, as a phrase."""
        plan = Plan(use_cache=True)
        scoring = await asyncio.to_thread(self.scoring, [rule], offline=True)
        async with scoring.judges:
            for case in cases:
                await plan.add(case, scoring)
                await asyncio.sleep(0)
        least, most = plan.total.least, plan.total.most
        requests = counted(most.requests, "request")
        if least.requests != most.requests:
            requests = f"{least.requests:,} to {requests}"
        if most.cost is None:
            price = f"up to about {counted(most.tokens, 'token')}, price not set"
        else:
            price = f"costs up to about {number(most.cost)}" if most.cost else "free"
        return f"{requests} to {', '.join(scoring.judges.names)} ({price})"
