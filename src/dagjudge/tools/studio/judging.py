"""Scores cases for the page, and says meanwhile how far it has come."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from dagjudge.api import config_of
from dagjudge.engine.graph import BoundMetric
from dagjudge.judges.protocol import Asker, Call, asker
from dagjudge.language.source import Source
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Step
from dagjudge.model.values import counted
from dagjudge.render.figures import number
from dagjudge.running.options import ScorerOptions
from dagjudge.running.planning import Plan
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet

Value = TypeVar("Value")
_SECONDS_BETWEEN_NEWS = 0.25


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

    def news(self) -> dict[str, Any]:
        return {"progress": vars(self)}

    def on_step(self, step: Step) -> None:
        self.nodes[step.node] += 1

    def on_call(self, call: Call) -> None:
        self.requests += not call.cached
        if call.note and call.input_tokens is None and not call.cached:
            self.retries, self.trouble = self.retries + 1, call.note


@dataclass(frozen=True)
class Judging:
    source: Source
    """The file whose configuration holds."""
    cache: Path
    judge: str | None = None
    base_url: str | None = None

    def options(self) -> dict[str, Any]:
        """For anything that takes a Scorer's."""
        return {"judge": self.judge, "base_url": self.base_url, "cache": self.cache}

    @asynccontextmanager
    async def scorer(
        self, rule: BoundMetric | None, *, asks: bool, progress: Progress | None = None
    ) -> AsyncIterator[Scoring]:
        """Unless it `asks`, it answers from the cache alone."""
        lineup, progress = (
            MetricSet([rule] if rule else [], {}, config_of(self.source)),
            progress or Progress(),
        )
        options = self.options()
        options.update(offline=not asks, on_step=progress.on_step, on_call=progress.on_call)
        scorer = await asyncio.to_thread(Scoring.of, lineup, ScorerOptions.of(options))
        async with scorer.judges:
            yield scorer

    async def score(
        self,
        rule: BoundMetric,
        rows: Iterable[CaseResult],
        into: dict[int, CaseResult],
        progress: Progress,
        *,
        asks: bool,
    ) -> None:
        """Each result is kept as it comes, so a cancelled run loses none."""
        waiting = iter(rows)

        async def work(scorer: Scoring) -> None:
            for row in waiting:
                if row.case:
                    into[row.index] = replace(
                        row, results=(await scorer.score(row.case, scorer.metrics.common)).results
                    )
                progress.done += 1
                # A metric of free checks never waits, and would hold up the page's other requests.
                await asyncio.sleep(0)

        async with self.scorer(rule, asks=asks, progress=progress) as scorer:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(scorer.judges.requests_at_once):
                        group.create_task(work(scorer))
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def cost(self, rule: BoundMetric, rows: Iterable[CaseResult]) -> str:
        """What it would take to judge these cases, as a phrase."""
        plan = Plan(use_cache=True)
        async with self.scorer(rule, asks=False) as scorer:
            for case in filter(None, (row.case for row in rows)):
                await plan.add(case, scorer)
                await asyncio.sleep(0)
        least, most = plan.total.least, plan.total.most
        requests = counted(most.requests, "request")
        if least.requests != most.requests:
            requests = f"{least.requests:,} to {requests}"
        if most.cost is None:
            price = f"up to about {counted(most.tokens, 'token')}, price not set"
        else:
            price = f"costs up to about {number(most.cost)}" if most.cost else "free"
        return f"{requests} to {', '.join(scorer.judges.names)} ({price})"


@asynccontextmanager
async def running(work: Coroutine[Any, Any, Value]) -> AsyncIterator[asyncio.Task[Value]]:
    """The work as a task, which is cancelled if it is left unfinished."""
    task = asyncio.create_task(work)
    try:
        yield task
        task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])


async def counting(work: Awaitable[Value], progress: Progress) -> Value:
    """Counts the requests of work that asks a judge outside the scoring of a case."""
    asker.set(Asker(on_call=progress.on_call))
    return await work


async def is_busy(task: asyncio.Task[Any]) -> bool:
    """Waits a moment for it first."""
    return not (await asyncio.wait([task], timeout=_SECONDS_BETWEEN_NEWS))[0]
